"""The package as a stranger gets it."""

import ast
import csv
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import dataclass
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

from tests.platform.tables import blobs
from tests.processes import Server, unprivileged
from tests.visitor import Visitor

ROOT = Path(__file__).parents[2]
PACKAGES = ("clustering", "workbench", "worker")
LOADED_BY_NAME = {"psycopg", "redis", "whitenoise"}


def imported_modules():
    for file in (file for package in PACKAGES for file in (ROOT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module.partition(".")[0]


def test_the_declared_dependencies_are_exactly_those_that_are_used():
    requirements = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    declared = {re.match(r"[\w-]+", requirement)[0] for requirement in requirements}
    outside = set(imported_modules()) - sys.stdlib_module_names - set(PACKAGES)
    distributions = packages_distributions()
    used = {distributions[module][0].lower().replace("_", "-") for module in outside}
    assert declared == used | LOADED_BY_NAME


@dataclass
class Installation:
    """Read-only, for a user who is not root and has neither Java nor a home to write in."""

    program: Path
    work: Path

    @property
    def environment(self):
        nowhere = {name: str(self.program.parent / "nowhere") for name in ("HOME", "JAVA_HOME")}
        unset = dict.fromkeys(("XDG_CACHE_HOME", "NUMBA_CACHE_DIR", "PYTHONPATH", "WORKBENCH_ENGINE"), "")
        # Without a place for bytecode, every process would compile all its imports again.
        return nowhere | unset | {"TMPDIR": str(self.work), "PYTHONPYCACHEPREFIX": str(self.work / "bytecode")}

    def run(self, *arguments, **variables):
        environment = os.environ | self.environment | variables
        options = {"cwd": self.work, "capture_output": True, "text": True, **unprivileged()}
        return subprocess.run([self.program, *arguments], env=environment, **options)


def uv(*arguments, **variables):
    subprocess.run([ROOT / "scripts" / "_uv", *arguments, "--quiet"], cwd=ROOT, env=os.environ | variables, check=True)


@pytest.fixture(scope="module")
def installation():
    """The wheel, built from the source package, with the locked dependencies and none of the test tools."""
    python = shutil.which("python3", path=os.defpath) if unprivileged() else sys.executable
    if not python:
        pytest.skip("Run as root, this test needs a Python that other users can read: install python3.")
    # Not pytest's folder, which only its owner can enter.
    with tempfile.TemporaryDirectory() as name:
        folder, environment = Path(name), Path(name, "environment")
        uv("build", "--out-dir", folder)
        locked = ["--frozen", "--no-dev", "--no-install-project"]
        uv("sync", *locked, "--python", python, UV_PROJECT_ENVIRONMENT=str(environment))
        uv("pip", "install", "--python", environment, *folder.glob("*.whl"))
        for part in (folder, *(path for path in environment.rglob("*") if path.is_dir() and not path.is_symlink())):
            part.chmod(0o555)
        with tempfile.TemporaryDirectory() as work:
            Path(work).chmod(0o777)
            yield Installation(environment / "bin" / "workbench", Path(work))


def test_the_installed_server_clusters_a_sample(installation):
    options = {"environment": installation.environment, "program": [installation.program], **unprivileged()}
    with Server(installation.work, **options) as server:
        visitor = Visitor(server, server.wait_for_line(r"(http\S+sesame\S+)\n")[1])
        dataset = visitor.add_sample("iris")
        visitor.wait_until_done(dataset)
        run = visitor.start_run(dataset, {"format": 1, "columns": [{"names": ["petal_length"]}]}, "2-3")
        assert visitor.wait_until_done(run)["engine"] == "local"
        page = visitor.get(f"/runs/{run}/compare/").text
        assert "is recommended" in page
        assets = set(re.findall(r'"(/static/[^"#]+)', page))
        assert {Path(asset).suffix for asset in assets if visitor.get(asset).content} >= {".css", ".js"}
        assert "Traceback" not in server.log


def test_the_installed_command_clusters_and_scores_and_compiles_only_once(installation):
    (installation.work / "rows.csv").write_bytes(blobs())
    command = ["cluster", "rows.csv", "--k", "2-4", "--out", "out"]
    done = installation.run(*command)
    assert "k = 3 is recommended" in done.stdout, done.stderr
    assert "<html" in (installation.work / "out" / "report.html").read_text()

    again = installation.run(*command, NUMBA_DEBUG_CACHE="1").stdout
    assert "data loaded" in again
    assert "data saved" not in again

    assert installation.run("score", "out", "rows.csv", "--out", "labels.csv").returncode == 0
    with (installation.work / "labels.csv").open(encoding="utf-8-sig") as file:
        assert [row["cluster"] for row in csv.DictReader(file)] == ["1"] * 150 + ["2"] * 100 + ["3"] * 50
    assert "Spark needs Java 17" in installation.run(*command, "--engine", "spark").stderr
