"""Making room on a disk that is full, with stand-ins for the disk."""

import shutil
import subprocess
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from django.db import OperationalError, connection

from tests.api.caller import Caller
from tests.platform.owned import owned_things
from tests.processes import PATIENCE_SECONDS, WORKBENCH, Server
from workbench.services.reserve import RESERVE_BYTES, RESERVE_FILE, reserve_lent

FULL = OperationalError("database or disk is full")


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("kind", ["dataset", "run", "scoring", "model"])
def test_a_deletion_finds_room_in_the_reserve(kind, user, run, work, data_dir, monkeypatch):
    api, id = Caller(user), owned_things(user, run, work)[f"{kind}_id"]
    reserve, commit = data_dir / RESERVE_FILE, connection.commit
    reserve.touch()

    def commit_if_there_is_room():
        if reserve.exists():
            raise FULL
        commit()

    with monkeypatch.context() as patch:
        patch.setattr(connection, "commit", commit_if_there_is_room)
        api.send("delete", f"{kind}s/{id}", status=204)
    api.get(f"{kind}s/{id}", 404)
    assert not (data_dir / f"{kind}s" / str(id)).exists()
    assert reserve.stat().st_size == RESERVE_BYTES


@pytest.mark.django_db(transaction=True)
def test_a_deletion_that_still_finds_no_room_loses_nothing(user, run, data_dir, monkeypatch):
    api, files = Caller(user), set(data_dir.glob("*/*/**/*"))
    with monkeypatch.context() as patch:
        patch.setattr(connection, "commit", Mock(side_effect=FULL))
        api.send("delete", f"datasets/{run.dataset_id}", status=507)
    assert api.get(f"runs/{run.id}")["finished_ks"] == [2, 3, 4]
    assert set(data_dir.glob("*/*/**/*")) == files


def test_the_reserve_never_fills_the_disk_itself(data_dir, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=1000))
    with reserve_lent():
        pass
    assert (data_dir / RESERVE_FILE).stat().st_size == 500


def test_a_token_works_although_its_use_cannot_be_noted(user, monkeypatch):
    api = Caller(user)
    monkeypatch.setattr("django.db.models.QuerySet.update", Mock(side_effect=FULL))
    assert api.get("datasets")["count"] == 0


def test_a_server_sets_the_reserve_aside_as_it_starts(tmp_path):
    with Server(tmp_path, "web") as server:
        assert (server.data_dir / RESERVE_FILE).stat().st_size == RESERVE_BYTES


@pytest.mark.parametrize("blocks", [8, 4000], ids=["for the database", "for the static files"])
def test_a_start_without_room_gets_one_line(tmp_path, blocks):
    launcher = ["sh", "-c", f'ulimit -f {blocks} && exec "$@"', "sh"]
    command = [*launcher, *WORKBENCH, "serve", "--port", "0", "--no-browser", "--data-dir", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_SECONDS)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    assert f"The data folder {tmp_path} cannot be used" in done.stderr
