import os
import subprocess
import sys
import tempfile

from clustering.cache_folder import VERSIONS_KEPT, open_cache_folder
from clustering.precompiling import KERNEL_COUNT, STAGE

FIRST_RUN = """
from numba.core.event import install_recorder
from clustering import sweep
from clustering.sources.samples import SAMPLES

with install_recorder("numba:compile") as compiled:
    sweep(SAMPLES["iris"].path, k="2-4", progress=print)
print("Compiled late:", sorted({event.data["dispatcher"].__name__ for _, event in compiled.buffer}))
"""


def test_a_first_run_says_that_it_compiles_and_the_helpers_leave_it_nothing_to_compile(tmp_path):
    def run():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-c", FIRST_RUN], env=environment, text=True).splitlines()

    first = run()
    assert first[-1] == "Compiled late: []", "Bring clustering/signatures.py up to date."
    assert f"{STAGE} {KERNEL_COUNT} {KERNEL_COUNT}" in first
    assert [line for line in run() if line.startswith(STAGE)] == []


def test_only_the_versions_last_used_are_kept(tmp_path):
    (tmp_path / "numba-of-another-project").mkdir()
    for age in range(1, VERSIONS_KEPT + 3):
        (tmp_path / f"kernels-{age}").mkdir()
        os.utime(tmp_path / f"kernels-{age}", (0, 1000 - age))
    oldest = open_cache_folder(str(VERSIONS_KEPT + 2), str(tmp_path))
    recent = {f"kernels-{age}" for age in range(1, VERSIONS_KEPT)}
    assert {path.name for path in tmp_path.iterdir()} == {oldest.name, *recent, "numba-of-another-project"}


def test_without_a_home_the_cache_is_in_a_temporary_folder_that_nobody_else_can_write(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    no_home = os.devnull
    usual = open_cache_folder("1", no_home).parent
    assert usual.parent == tmp_path
    assert open_cache_folder("1", no_home).parent == usual
    usual.chmod(0o777)
    other = open_cache_folder("1", no_home).parent
    assert other != usual
    assert other.stat().st_mode & 0o077 == 0
