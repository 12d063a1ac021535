"""Commands as a user types them."""

import os
import subprocess
import sys
from pathlib import Path


def run_in_shell(commands, folder):
    """Stops at the first that fails. `workbench` and `python` are those of this environment."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["sh", "-ec", commands], cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
