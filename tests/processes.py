"""Real `workbench` processes for tests to talk to."""

import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

import psutil

WORKBENCH = [sys.executable, "-m", "manage"]
PATIENCE_SECONDS = 180
"""Generous, because the first job on a machine compiles the kernels."""


def wait_for(condition, seconds=PATIENCE_SECONDS):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Still not true after {seconds} s: {condition}"
        time.sleep(0.05)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def unprivileged():
    """Options of a new process that keep it from being root."""
    return {"user": "nobody"} if os.geteuid() == 0 else {}


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Process:
    """A program that logs to a file, and is stopped with all that it started."""

    def __init__(self, command, log_file, environment=None, **options):
        self.log_file = log_file
        with log_file.open("w") as log:
            self.popen = subprocess.Popen(
                [str(word) for word in command],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                env=os.environ | (environment or {}),
                **options,
            )

    @property
    def log(self):
        return self.log_file.read_text()

    def wait_for_line(self, pattern):
        def match():
            found = re.search(pattern, self.log)
            assert found or self.popen.poll() is None, f"It ended early:\n{self.log}"
            return found

        return wait_for(match)

    def descendants(self):
        return psutil.Process(self.popen.pid).children(recursive=True) if self.popen.poll() is None else []

    def wait_until_warm(self):
        self.wait_for_line(r"Worker runs-\S+ is ready")

    def workers(self, queue):
        """The worker processes that this `serve` or `worker` command supervises."""
        children = psutil.Process(self.popen.pid).children()
        return [child for child in children if is_alive(child) and queue in child.cmdline()]

    def stop(self):
        descendants = self.descendants()
        self.popen.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            self.popen.wait(20)
        self.popen.kill()
        self.popen.wait()
        for process in descendants:
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.stop()


class Workers(Process):
    """`workbench worker` beside a server, with its settings."""

    def __init__(self, server, name, *options):
        super().__init__([*WORKBENCH, "worker", *options], server.log_file.with_name(f"{name}.log"), server.environment)


class Server(Process):
    """`workbench serve` in `folder`. Keyword arguments are WORKBENCH_* settings by their lower-case names."""

    def __init__(self, folder, command="serve", environment=None, port=0, program=WORKBENCH, user=None, **settings):
        self.data_dir = folder / "data"
        self.root = folder / "files"
        self.root.mkdir(exist_ok=True)
        self.environment = variables(data_dir=self.data_dir, **settings) | (environment or {})
        options = ["--no-browser"] if command == "serve" else []
        super().__init__(
            [*program, command, "--port", port, *options],
            folder / f"{command}.log",
            self.environment,
            cwd=self.root,
            user=user,
        )
        self.port = self.wait_for_line(r"running at http://127.0.0.1:(\d+)")[1]
        self.url = f"http://127.0.0.1:{self.port}"

    def command(self, *arguments):
        """Run another `workbench` command with this server's settings, and return its output."""
        command = [*WORKBENCH, *map(str, arguments)]
        done = subprocess.run(command, env=os.environ | self.environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def link_for_new_user(self, username):
        return self.command("link", username, "--create", "--port", self.port)


def variables(**settings):
    return {f"WORKBENCH_{name.upper()}": str(value) for name, value in settings.items()}
