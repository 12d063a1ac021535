"""Real Redis, PostgreSQL and Spark clusters on loopback, for tests to start and to break."""

import shutil
import subprocess
import sysconfig
import tempfile
import venv
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from clustering.engines.java import java_is_installed
from tests.processes import Process, free_port, unprivileged


def require(program, advice):
    return shutil.which(program) or pytest.skip(advice)


def require_java():
    if not java_is_installed():
        pytest.skip("This test needs Spark: install Java 17 or later (default-jre-headless).")


class Redis:
    """It keeps nothing on disk, so a restart finds it empty."""

    password = "kept-out-of-logs"

    def __init__(self, folder):
        self.folder = folder
        self.port = free_port()
        self.url = f"redis://:{self.password}@127.0.0.1:{self.port}/0"

    def start(self):
        program = require("redis-server", "This test needs Redis: install redis-server.")
        options = ["--bind", "127.0.0.1", "--port", self.port, "--save", "", "--requirepass", self.password]
        self.process = Process([program, *options], self.folder / "redis.log", cwd=self.folder)
        self.process.wait_for_line("Ready to accept connections")

    def stop(self):
        self.process.stop()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()


@contextmanager
def postgresql():
    """The address of an empty database."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not found:
        pytest.skip("This test needs PostgreSQL: install postgresql.")
    programs = Path(found).resolve().parent
    # It refuses to run as root, and nobody else can enter root's pytest folder.
    with tempfile.TemporaryDirectory() as folder:
        if unprivileged():
            shutil.chown(folder, **unprivileged())
        who = {"cwd": folder, **unprivileged()}
        data, port = Path(folder, "data"), free_port()
        initdb = [programs / "initdb", data, "--username=workbench", "--auth=trust", "--encoding=UTF8", "--no-sync"]
        subprocess.run(initdb, check=True, capture_output=True, **who)
        postgres = [programs / "postgres", "-D", data, "-h", "127.0.0.1", "-p", port, "-k", folder, "-F"]
        with Process(postgres, Path(folder, "log"), **who) as server:
            server.wait_for_line("ready to accept connections")
            yield f"postgresql://workbench@127.0.0.1:{port}/postgres"


@dataclass
class SparkCluster:
    url: str
    python: Path
    master: Process
    workers: list[Process]

    def executors(self):
        processes = [process for worker in self.workers for process in worker.descendants()]
        return [process for process in processes if process.name() == "java"]


@contextmanager
def spark_cluster(folder, cores_each=1):
    """A standalone master and two workers, as on other machines: with their own folders and caches, and no checkout."""
    require_java()
    import pyspark

    home, port = Path(pyspark.__file__).parent, free_port()
    url = f"spark://127.0.0.1:{port}"

    def daemon(name, main_class, *arguments):
        own = folder / name
        own.mkdir()
        environment = {
            "SPARK_HOME": str(home),
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false",
            "SPARK_WORKER_DIR": str(own / "work"),
            "SPARK_LOCAL_DIRS": str(own / "local"),
            "NUMBA_CACHE_DIR": str(own / "numba"),
            "XDG_CACHE_HOME": str(own / "cache"),
            "PYTHONPATH": "",
        }
        command = [home / "bin" / "spark-class", f"org.apache.spark.deploy.{main_class}", "--host", "127.0.0.1"]
        return Process([*command, "--webui-port", 0, *arguments], own / "log", environment, cwd=own)

    with ExitStack() as stack:
        master = stack.enter_context(daemon("master", "master.Master", "--port", port))
        master.wait_for_line("ALIVE")
        size = ["--cores", cores_each, "--memory", "4g"]
        workers = [stack.enter_context(daemon(f"node{n}", "worker.Worker", *size, url)) for n in (1, 2)]
        for worker in workers:
            worker.wait_for_line("Successfully registered")
        yield SparkCluster(url, _python_without_checkout(folder / "python"), master, workers)


def _python_without_checkout(folder):
    """It sees our libraries, but not the .pth file among them that points to the checkout."""
    venv.create(folder, symlinks=True)
    libraries = Path(sysconfig.get_path("purelib", vars={"base": str(folder)}))
    (libraries / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "bin" / "python"
