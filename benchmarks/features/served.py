"""A real server with default settings, as a browser and a program reach it."""

import os
import time
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

import requests

from tests.processes import Server
from tests.visitor import Visitor

POLL_SECONDS = 0.02


class Served:
    """The server starts on first use, and may read the files under `root`."""

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self.root = folder / "files"
        self.root.mkdir()
        self._stack = stack

    @cached_property
    def visitor(self) -> Visitor:
        server = Server(self.root.parent, engine=os.environ.get("WORKBENCH_ENGINE", "spark"))
        self._stack.enter_context(server).wait_until_warm()
        return Visitor(server)

    @cached_property
    def _program(self) -> requests.Session:
        session = requests.Session()
        session.trust_env = False
        session.headers["Authorization"] = f"Bearer {self.visitor.new_token()}"
        return session

    def api(self, method: str, path: str, **arguments: Any) -> requests.Response:
        response = self._program.request(method, f"{self.visitor.server.url}/api/v1/{path}", **arguments)
        assert response.ok, response.text
        return response

    def download(self, path: str, out: Path) -> Path:
        """From the API if the path starts with `/api/`. As a browser does, it saves the file as it comes."""
        session = self._program if path.startswith("/api/") else self.visitor.session
        with session.get(self.visitor.server.url + path, stream=True) as response, out.open("wb") as file:
            assert response.ok, response.text
            file.writelines(response.iter_content(2**20))
        return out

    def job(self, path: str, **arguments: Any) -> str:
        """Start long work through the API and wait for it. Returns the id of what it made."""
        return self.finish(self.api("POST", path, **arguments).json())

    def finish(self, made: dict[str, Any]) -> str:
        while (job := self.api("GET", f"jobs/{made['job']['id']}").json())["status"] in ("queued", "running"):
            time.sleep(POLL_SECONDS)
        assert job["status"] == "done", job["error"]
        return made["id"]
