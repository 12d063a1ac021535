"""A real server, and Chromium pages that fail their test on any console error or outside request."""

import os
import uuid
from contextlib import contextmanager

import pytest

from tests.platform.services import require
from tests.processes import Server

ACTION_MILLISECONDS = 60_000


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    from tests.conftest import DATA

    folder = tmp_path_factory.mktemp("server")
    with Server(folder, import_roots=os.pathsep.join([str(folder / "files"), str(DATA)])) as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    """Per module, as Django refuses database calls while Playwright's event loop exists."""
    from playwright.sync_api import expect, sync_playwright

    chromium = require("chromium", "This test needs a browser: install chromium.")
    expect.set_options(timeout=ACTION_MILLISECONDS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def allowed_errors():
    """Parts of console errors that the test provokes on purpose."""
    return []


@contextmanager
def strict_page(browser, base_url, allowed_errors=()):
    problems = []

    def note_error(message):
        if message.type == "error":
            problems.append(f"{message.text} at {message.location['url']}")

    def note_outside_request(request):
        if not request.url.startswith((f"{base_url}/", "blob:", "data:")):
            problems.append(f"Outside request: {request.url}")

    # With transitions, axe could measure a colour on its way from one theme to the other.
    screen = {"viewport": {"width": 1280, "height": 900}, "reduced_motion": "reduce"}
    with browser.new_context(base_url=base_url, **screen) as context:
        context.set_default_timeout(ACTION_MILLISECONDS)
        context.on("console", note_error)
        context.on("weberror", lambda failure: problems.append(str(failure.error)))
        context.on("request", note_outside_request)
        yield context.new_page()
    assert [problem for problem in problems if not any(part in problem for part in allowed_errors)] == []


def serious_violations(page):
    """A plot is one picture to a screen reader, and its thousands of marks would take axe many seconds."""
    from axe_playwright_python.sync_playwright import Axe

    violations = Axe().run(page, context={"exclude": [".plot .main-svg"]}).response["violations"]
    return [(one["id"], one["nodes"][0]["html"]) for one in violations if one["impact"] in ("serious", "critical")]


@pytest.fixture(scope="session")
def administrator(server):
    from tests.visitor import Visitor

    return Visitor(server, server.wait_for_line(r"http\S+sesame\S+\n")[0].strip())


@pytest.fixture
def page(browser, server, administrator, allowed_errors):
    """Signed in as a new user, who has nothing yet."""
    with strict_page(browser, server.url, allowed_errors) as page:
        page.request.get(administrator.add_user(f"user-{uuid.uuid4().hex[:8]}"), max_redirects=0)
        yield page
