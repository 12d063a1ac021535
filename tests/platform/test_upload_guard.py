"""Uploads to a real server that cannot write a file as large as the stranger's."""

import re

import pytest
import requests

from tests.platform.tables import noise
from tests.processes import WORKBENCH, Server
from tests.visitor import Visitor

SMALL_FILES_ONLY = ["sh", "-c", 'ulimit -f 20000 && exec "$@"', "sh"]  # In blocks of 512 bytes.
TOO_LARGE = bytes(30_000_000)


@pytest.fixture(scope="module")
def web(tmp_path_factory):
    folder = tmp_path_factory.mktemp("strangers")
    with Server(folder, "web", program=[*SMALL_FILES_ONLY, *WORKBENCH], max_upload_gb=1) as server:
        yield server


@pytest.fixture
def stranger():
    with requests.Session() as session:
        session.trust_env = False
        yield session


def stored_upload(server, dataset):
    return (server.data_dir / "datasets" / dataset / "uploads" / "rows.csv").read_bytes()


@pytest.mark.parametrize(
    ("path", "headers", "status", "advice"),
    [
        ("/datasets/upload/", {}, 403, "reload the page"),
        ("/datasets/upload/", {"Cookie": "sessionid=long-since-expired"}, 403, "reload the page"),
        ("/api/v1/uploads", {"Authorization": "Bearer cwb_revoked"}, 401, "Send a valid token"),
    ],
)
@pytest.mark.parametrize("in_chunks", [False, True])
def test_a_strangers_upload_is_refused_without_being_stored(web, stranger, path, headers, status, advice, in_chunks):
    request = requests.Request("POST", web.url + path, headers, files={"files": ("rows.csv", TOO_LARGE)}).prepare()
    del request.headers["Content-Length"]
    body = iter([request.body]) if in_chunks else request.body
    response = stranger.post(request.url, body, headers=request.headers)
    assert response.status_code == status
    assert advice in response.text


def test_a_large_upload_arrives_whole_with_a_session_or_a_token(web, stranger):
    visitor, content = Visitor(web), noise()
    assert stored_upload(web, visitor.upload(content)) == content

    token = re.search(r"cwb_[\w-]{40,}", visitor.post("/accounts/tokens/", {"name": "tests"}).text)[0]
    headers, files = {"Authorization": f"Bearer {token}"}, {"files": ("rows.csv", content)}
    dataset = stranger.post(f"{web.url}/api/v1/uploads", headers=headers, files=files).json()["id"]
    assert stored_upload(web, dataset) == content


@pytest.mark.parametrize("in_chunks", [False, True])
def test_an_upload_that_finds_no_room_is_refused_with_the_cause(web, in_chunks):
    visitor = Visitor(web)
    before = visitor.query("id FROM workbench_dataset")
    response = visitor.post("/datasets/upload/", iter([TOO_LARGE]) if in_chunks else TOO_LARGE)
    assert response.status_code == 507
    assert "cannot store this upload: File too large." in response.text
    assert visitor.query("id FROM workbench_dataset") == before
    assert "Traceback" not in web.log


def test_the_api_refuses_in_json_what_never_reaches_django(web, stranger):
    url, headers = f"{web.url}/api/v1/uploads", {"Authorization": f"Bearer {Visitor(web).new_token()}"}
    no_room = stranger.post(url, TOO_LARGE, headers=headers)
    assert no_room.status_code == 507
    assert no_room.json() == {"detail": "The server cannot store this upload: File too large."}

    announced = requests.Request("POST", url, headers).prepare()
    announced.headers["Content-Length"] = str(2 * 10**9)
    past_limit = stranger.send(announced)
    assert past_limit.status_code == 413
    assert past_limit.json() == {"detail": "The upload is larger than the limit of 1 GB."}
