"""What happens to servers, done to real processes."""

import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import time
import uuid
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from tests.platform.faults import assert_resumes, first_solution, job_scratch, start_long_run, written_at
from tests.platform.services import require_java
from tests.platform.tables import LONG_KS, NOISE_RULES, RULES, blobs, noise
from tests.processes import WORKBENCH, Server, Workers, is_alive, wait_for
from tests.visitor import Visitor


@pytest.fixture(scope="module")
def visitor(tmp_path_factory):
    """On a server without Java, which restarts quickly."""
    folder = tmp_path_factory.mktemp("faults")
    with Server(folder, environment={"JAVA_HOME": str(folder)}, max_attempts=2) as server:
        yield Visitor(server)


def jvm_of(server):
    (jvm,) = [process for process in server.descendants() if process.name() == "java"]
    return jvm


def test_without_java_the_local_engine_serves(visitor):
    run = visitor.start_run(visitor.imported(blobs()), RULES, "3")
    assert visitor.wait_until_done(run)["engine"] == "local"
    assert "Java was not found" in visitor.get(f"/runs/{run}/").text


def test_a_killed_workers_run_resumes(visitor, undisturbed):
    run = start_long_run(visitor)
    visitor.server.workers("runs")[0].kill()
    assert_resumes(visitor, run, undisturbed)


def test_a_dataset_deleted_under_its_run_takes_only_its_own_with_it(visitor):
    server = visitor.server
    bystander = visitor.start_run(visitor.imported(blobs()), RULES, "3")
    before = visitor.results(bystander)
    dataset = visitor.imported(noise())
    run = start_long_run(visitor, dataset)
    job = visitor.job(run)["id"]
    visitor.post(f"/datasets/{dataset}/delete/")
    server.wait_for_line(rf"Job sweep {job[:8]}\S+ was stopped")
    wait_for(lambda: not job_scratch(server))
    assert [*server.data_dir.glob(f"*/{dataset}"), *server.data_dir.glob(f"*/{run}")] == []
    assert visitor.results(bystander) == before
    assert "Traceback" not in server.log


def test_a_broken_off_upload_leaves_nothing(visitor):
    server, cookies = visitor.server, visitor.session.cookies
    before = set(server.data_dir.glob("datasets/*")), visitor.query("id FROM workbench_dataset")
    head = (
        f"POST /datasets/upload/ HTTP/1.1\r\nHost: 127.0.0.1\r\nX-CSRFToken: {cookies['csrftoken']}\r\n"
        f"Cookie: csrftoken={cookies['csrftoken']}; sessionid={cookies['sessionid']}\r\n"
        "Content-Type: multipart/form-data; boundary=cut\r\nContent-Length: 9000000\r\n\r\n"
        '--cut\r\nContent-Disposition: form-data; name="files"; filename="rows.csv"\r\n\r\n'
    )
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall(head.encode() + noise())
        connection.shutdown(socket.SHUT_WR)
        assert connection.recv(1) == b""
    assert (set(server.data_dir.glob("datasets/*")), visitor.query("id FROM workbench_dataset")) == before
    assert [path for path in server.data_dir.glob("scratch/*") if path.is_file()] == []


def test_a_pointed_to_file_may_change_or_vanish_after_its_import(visitor):
    file = visitor.server.root / "rows.csv"
    file.write_bytes(blobs())
    dataset = visitor.point_to(file)
    visitor.wait_until_done(dataset)
    before = visitor.results(visitor.start_run(dataset, RULES, "3"))
    file.write_bytes(noise(100))
    assert visitor.results(visitor.start_run(dataset, RULES, "3")) == before
    file.unlink()
    assert visitor.results(visitor.start_run(dataset, RULES, "3")) == before


@pytest.mark.full
def test_a_pointed_to_file_that_vanishes_before_its_import_is_named(visitor):
    file = visitor.server.root / "gone.csv"
    file.write_bytes(blobs())
    (importer,) = visitor.server.workers("imports")
    importer.suspend()
    dataset = visitor.point_to(file)
    file.unlink()
    importer.resume()
    assert "gone.csv" in visitor.wait_until_over(dataset)["error"]
    assert list(visitor.server.data_dir.glob(f"datasets/{dataset}/*")) == []


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can limit the memory of a running process.")
def test_a_run_that_meets_a_memory_limit_says_so_and_resumes_once_there_is_room(visitor):
    dataset = visitor.imported(noise(1_000_000))
    visitor.server.wait_until_warm()
    visitor.wait_until_done(visitor.start_run(visitor.imported(blobs()), RULES, "3"))
    (worker,) = visitor.server.workers("runs")
    usual = worker.rlimit(psutil.RLIMIT_DATA)
    worker.rlimit(psutil.RLIMIT_DATA, (worker.memory_info().data + 40 * 2**20, usual[1]))
    run = visitor.start_run(dataset, NOISE_RULES, "3")
    job = visitor.wait_until_over(run)
    worker.rlimit(psutil.RLIMIT_DATA, usual)
    assert (job["status"], job["attempt"]) == ("failed", 1)
    assert "ran out of memory" in visitor.get(f"/runs/{run}/").text
    assert job_scratch(visitor.server) == []
    visitor.post(f"/jobs/{uuid.UUID(job['id'])}/retry/").raise_for_status()
    visitor.wait_until_done(run)


@pytest.mark.full
def test_a_run_whose_worker_is_killed_at_every_attempt_fails_and_the_next_one_works(visitor):
    run = start_long_run(visitor)
    for attempt in (1, 2):
        wait_for(lambda attempt=attempt: visitor.job(run)["attempt"] == attempt)
        visitor.server.workers("runs")[0].kill()  # As the kernel does to the process that takes too much.
    job = visitor.wait_until_over(run)
    assert (job["status"], job["attempt"]) == ("failed", 2)
    assert "ran out of memory" in visitor.get(f"/runs/{run}/").text
    visitor.wait_until_done(visitor.start_run(visitor.imported(blobs()), RULES, "3"))
    assert job_scratch(visitor.server) == []


def test_a_cancel_stops_spark_and_leaves_no_files(server):
    require_java()
    visitor = Visitor(server)
    run = start_long_run(visitor)
    workers = server.workers("runs")
    visitor.cancel(run)
    published = written_at(first_solution(visitor, run).parent)
    server.wait_for_line(rf"Job sweep {visitor.job(run)['id'][:8]}\S+ was stopped")
    visitor.wait_until_done(visitor.start_run(visitor.imported(blobs()), RULES, "3"))
    wait_for(lambda: not job_scratch(server))
    assert written_at(first_solution(visitor, run).parent) == published
    assert server.workers("runs") == workers


@pytest.mark.full
def test_a_run_survives_the_death_of_its_jvm(tmp_path, undisturbed):
    require_java()
    with Server(tmp_path, engine="spark") as server:
        visitor = Visitor(server)
        run = start_long_run(visitor)
        jvm_of(server).kill()
        assert_resumes(visitor, run, undisturbed)


@pytest.mark.parametrize(
    "how", [signal.SIGINT, pytest.param(signal.SIGKILL, marks=pytest.mark.full)], ids=["Ctrl-C", "kill -9"]
)
def test_nothing_outlives_the_server_and_its_run_resumes_at_the_next_start(tmp_path, undisturbed, how):
    require_java()
    with Server(tmp_path, engine="spark", spark_properties='{"spark.driver.memory": "777m"}') as server:
        visitor = Visitor(server)
        run = start_long_run(visitor)
        processes = server.descendants()
        assert "-Xmx777m" in jvm_of(server).cmdline()
        server.popen.send_signal(how)
        assert server.popen.wait() == (0 if how == signal.SIGINT else -how)
        if how == signal.SIGKILL:
            wait_for(lambda: not any(map(is_alive, processes)))
        assert [process for process in processes if is_alive(process)] == []
    with Server(tmp_path, port=server.port, engine="local", stale_seconds=10):
        assert_resumes(visitor, run, undisturbed)


@pytest.mark.full
def test_a_frozen_worker_that_wakes_after_a_takeover_changes_nothing(tmp_path, undisturbed):
    with Server(tmp_path, "web", engine="local", stale_seconds=8) as server, Workers(server, "first") as first:
        visitor = Visitor(server)
        run = start_long_run(visitor)
        with visitor.holding_write_lock():
            (sleeper,) = first.workers("runs")
            first.popen.send_signal(signal.SIGSTOP)
            sleeper.suspend()
        with Workers(server, "second", "--queue", "runs"):
            wait_for(lambda: visitor.job(run)["attempt"] == 2)
            sleeper.resume()
            first.wait_for_line(r"Job sweep \S+ was stopped")
            first.popen.send_signal(signal.SIGCONT)
            assert_resumes(visitor, run, undisturbed)


@pytest.mark.full
def test_a_frozen_worker_is_replaced_by_its_own_supervisor(tmp_path, undisturbed):
    with Server(tmp_path, engine="local", stale_seconds=8) as server:
        visitor = Visitor(server)
        run = start_long_run(visitor)
        with visitor.holding_write_lock():
            server.workers("runs")[0].suspend()
        assert_resumes(visitor, run, undisturbed)


@pytest.mark.full
def test_a_worker_that_freezes_with_sqlites_write_lock_is_replaced(tmp_path):
    with Server(tmp_path, engine="local", stale_seconds=8) as server:
        visitor = Visitor(server)
        dataset = visitor.imported(blobs())
        visitor.wait_until_done(visitor.start_run(dataset, RULES, "3"))
        (worker,) = server.workers("runs")
        with closing(sqlite3.connect(server.data_dir / "workbench.sqlite3", timeout=2)) as database:
            while is_writable_without(worker, database):
                worker.resume()
                time.sleep(0.0005)
        wait_for(lambda: not is_alive(worker))
        visitor.wait_until_done(visitor.start_run(dataset, RULES, "3"))


def is_writable_without(worker, database):
    worker.suspend()
    wait_for(lambda: worker.status() == psutil.STATUS_STOPPED)
    try:
        database.executescript("BEGIN IMMEDIATE; ROLLBACK")
    except sqlite3.OperationalError:
        return False
    return True


@pytest.mark.full
def test_a_full_disk_fails_the_run_with_a_message_and_it_resumes_once_there_is_room(tmp_path, undisturbed):
    if subprocess.run("unshare --map-root-user --mount true", shell=True, capture_output=True).returncode:
        pytest.skip("A small disk of the test's own needs Linux user namespaces.")
    (tmp_path / "data").mkdir()
    mount = f'mount -t tmpfs -o size=100m small {tmp_path / "data"} && exec "$@"'
    launcher = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
    with Server(tmp_path, program=[*launcher, *WORKBENCH], engine="local") as server:
        server.data_dir = Path(f"/proc/{server.popen.pid}/root{server.data_dir}")
        visitor = Visitor(server, link=server.wait_for_line(r"http\S+sesame\S+")[0])
        dataset = visitor.upload(noise())
        server.wait_for_line(r"Job import \S+ finished")
        server.wait_until_warm()
        ballast = server.data_dir / "ballast"
        ballast.write_bytes(bytes(shutil.disk_usage(server.data_dir).free - 1_000_000))
        run = visitor.start_run(dataset, NOISE_RULES, LONG_KS)
        job = server.wait_for_line(r"Job sweep (\S+) failed")[1]
        assert "disk is full" in visitor.get(f"/runs/{run}/").text
        assert job_scratch(server) == []
        ballast.unlink()
        visitor.post(f"/jobs/{job}/retry/")
        server.wait_for_line(r"Job sweep \S+ finished")
        assert visitor.download(run) == undisturbed
