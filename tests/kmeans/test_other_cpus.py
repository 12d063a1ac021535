import os
import subprocess
import sys
from pathlib import Path


def test_the_kernels_are_exact_on_a_cpu_without_wide_vectors():
    tests = Path(__file__).with_name("test_assigning.py")
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", str(tests)]
    generic = os.environ | {"NUMBA_CPU_NAME": "generic"}
    finished = subprocess.run(command, env=generic, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout
