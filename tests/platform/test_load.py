from contextlib import nullcontext

import pytest

from tests.platform.load import browsing, invite, submit_at_once
from tests.platform.services import postgresql
from tests.processes import Server


@pytest.mark.parametrize(
    ("database", "users", "runs"),
    [
        ("sqlite", 3, 12),
        pytest.param("sqlite", 20, 50, marks=pytest.mark.full),
        pytest.param("postgresql", 20, 50, marks=pytest.mark.full),
    ],
)
def test_many_users_and_runs_at_once_lose_nothing_and_nobody_starves(tmp_path, database, users, runs):
    with (
        postgresql() if database == "postgresql" else nullcontext("") as database_url,
        Server(tmp_path, database_url=database_url, engine="local", run_workers=2) as server,
    ):
        busy, *others = crowd = invite(server, users)
        with browsing(crowd, pause=0.5) as seconds:
            # With the workers held, every run is in the queue before the first is taken.
            with busy.holding_write_lock():
                for worker in server.workers("runs"):
                    worker.suspend()
            submitted = submit_at_once([busy] * (runs - len(others)) + others)
            for worker in server.workers("runs"):
                worker.resume()
            jobs = [busy.wait_until_done(run) for run in submitted]
    assert len(seconds) >= users
    assert [job["attempt"] for job in jobs] == [1] * runs
    assert "Traceback" not in server.log
    turns = [job["owner_id"] for job in sorted(jobs, key=lambda job: job["started_at"])]
    # Each of the two workers may give the busy user a turn before the others have had theirs.
    assert len(set(turns[: users + 3])) == users
