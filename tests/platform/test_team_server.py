"""The same product on Redis, PostgreSQL and a Spark cluster, with separate web and worker commands."""

import csv
import io
import json
import os
import re
import subprocess
import sys
import sysconfig

import pytest
import redis
import requests

from tests.api.manual import run_manual_example
from tests.platform.faults import assert_resumes, start_long_run
from tests.platform.services import Redis, postgresql, spark_cluster
from tests.platform.tables import LONG_KS, NOISE_RULES, RULES, blobs, noise
from tests.processes import WORKBENCH, Server, Workers, free_port, wait_for
from tests.visitor import Visitor


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis")) as broker:
        yield broker


@pytest.fixture(scope="module")
def team(tmp_path_factory, broker):
    """A web server and, apart from it, two workers for runs."""
    folder = tmp_path_factory.mktemp("team")
    with (
        postgresql() as database,
        Server(folder, "web", database_url=database, redis_url=broker.url, engine="local", run_workers=2) as server,
        Workers(server, "workers") as workers,
    ):
        yield Visitor(server), workers
        assert broker.password not in server.log + workers.log


def sizes(files):
    return [int(row["size"]) for row in csv.DictReader(io.StringIO(files["clusters.csv"].decode("utf-8-sig")))]


def test_a_job_goes_through_redis_and_postgresql(team, broker):
    visitor, _ = team
    run = visitor.start_run(visitor.imported(blobs()), RULES, "3")
    assert sizes(visitor.results(run)) == [150, 100, 50]
    assert redis.Redis.from_url(broker.url).info("commandstats")["cmdstat_lpush"]["calls"] >= 2
    assert not (visitor.server.data_dir / "broker").exists()
    assert visitor.get("/health/").json()["healthy"]


MORE_CALLS = """
call("PATCH", f"runs/{run}/solutions/3/clusters/2", json={"name": "Größte"})
call("PUT", f"runs/{run}/chosen", json={"k": 3, "note": "Clear"})
saved = call("POST", "recipes", json={"name": "Same", "recipe": call("GET", f"runs/{run}").json()["recipe"]}).json()
refit = finish(call("POST", "runs", json={"dataset_id": dataset, "recipe_id": saved["id"], "k": 3, "name": "Refit"}))
print(call("POST", f"runs/{refit}/solutions/3/carry-names", json={"other_run_id": run, "other_k": 3}).json())
print(call("GET", "runs", params={"q": "REFIT", "dataset_id": dataset}).json()["count"])
call("DELETE", f"datasets/{dataset}")
print(*(call("GET", path).json()["count"] for path in ("datasets", "runs", "scorings")))
"""


def test_a_whole_job_goes_through_the_api_on_postgresql(team, tmp_path):
    visitor = Visitor(team[0].server)
    *clusters, carried, found, left = run_manual_example(visitor.server, visitor.new_token(), tmp_path, MORE_CALLS)
    assert [line.split()[0] for line in clusters] == ["150", "100", "50"]
    assert (carried, found, left) == ("{'2': 'Größte'}", "1", "0 0 1")
    assert len((tmp_path / "scores.csv").read_bytes().splitlines()) == 301


def test_a_run_submitted_while_redis_is_down_starts_when_it_is_back_empty(team, broker):
    visitor, _ = team
    dataset = visitor.imported(blobs())
    broker.stop()
    run = visitor.start_run(dataset, RULES, "3")
    assert "Waiting for the message broker" in visitor.get(f"/runs/{run}/").text
    assert "Start Redis" in visitor.get("/status/").text
    with pytest.raises(requests.HTTPError, match="503"):
        visitor.get("/health/")
    broker.start()
    assert sizes(visitor.results(run)) == [150, 100, 50]
    assert visitor.job(run)["attempt"] == 1


@pytest.mark.full
def test_a_run_goes_on_through_a_restart_of_redis(team, broker, undisturbed):
    visitor, _ = team
    run = start_long_run(visitor)
    broker.stop()
    broker.start()
    assert_resumes(visitor, run, undisturbed, attempts=1)


@pytest.mark.full
def test_a_message_delivered_twice_runs_the_job_once(team, broker, undisturbed):
    visitor, workers = team
    dataset, queue = visitor.imported(noise()), redis.Redis.from_url(broker.url)
    with queue.monitor() as commands:
        run = visitor.start_run(dataset, NOISE_RULES, LONG_KS)
        sent = next(each["command"] for each in commands.listen() if each["command"].startswith("LPUSH runs "))
    message = sent.removeprefix("LPUSH runs ")
    assert json.loads(message)["headers"]["task"] == "workbench.drain"
    queue.lpush("runs", message, message)
    assert visitor.results(run) == undisturbed
    wait_for(lambda: queue.llen("runs") == 0)
    assert workers.log.count(f"Job sweep {visitor.job(run)['id']} started") == 1


def test_a_backup_of_a_running_postgresql_server_restores_into_sqlite(team, tmp_path):
    visitor, _ = team
    link = visitor.server.link_for_new_user("keeper")
    keeper = Visitor(visitor.server, link)
    dataset = keeper.imported(blobs())
    run = keeper.start_run(dataset, RULES, "2-4")
    keeper.wait_until_done(run)
    keeper.post(f"/runs/{run}/k/3/names/", {"name-1": "Größte"}).raise_for_status()
    before, archive = keeper.results(run), tmp_path / "backup.tar"
    assert "Größte".encode() in before["clusters.csv"]
    visitor.server.command("backup", archive)
    assert archive.stat().st_mode & 0o077 == 0

    restore = [*WORKBENCH, "restore", archive, "--data-dir", tmp_path / "data"]
    subprocess.run(restore, check=True)
    assert "is in use" in subprocess.run(restore, capture_output=True, text=True).stderr
    with Server(tmp_path, engine="local") as restored:
        keeper = Visitor(restored, restored.command("link", "keeper", "--port", restored.port))
        assert keeper.results(run) == before
        assert sizes(keeper.results(keeper.start_run(dataset, RULES, "3"))) == [150, 100, 50]


# A Spark cluster

ON_THE_CLUSTER = """
import sys
from pathlib import Path
from clustering.engines import shipping
from clustering.engines.spark import SparkEngine, spark_context
from clustering.errors import EngineError

def origin(item):
    import clustering
    return clustering.__file__

def print_refusal(engine):
    try:
        engine.map(origin, [1, 2])
    except EngineError as error:
        print(error)

context = spark_context(sys.argv[1], {"spark.driver.host": "127.0.0.1"})
with SparkEngine(context, Path(sys.argv[2])) as engine:
    print(*engine.map(origin, [1, 2]))
    shipping.library_versions()["numpy"] = "0.1"
    print_refusal(engine)
    context.pythonVer = "3.0"  # What the driver tells executors, which compare it with their own.
    print_refusal(engine)
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with spark_cluster(tmp_path_factory.mktemp("cluster"), cores_each=2) as cluster:
        yield cluster


def on_cluster(folder, cluster, **settings):
    environment = {"PYSPARK_PYTHON": str(cluster.python)}
    spark = {"engine": "spark", "spark_master": cluster.url, "spark_driver_host": "127.0.0.1"}
    return Server(folder, environment=environment, **spark, **settings)


def test_executors_get_the_package_from_the_driver_and_a_version_mismatch_is_named(cluster, tmp_path):
    assert subprocess.run([cluster.python, "-c", "import clustering"], cwd=tmp_path, capture_output=True).returncode
    environment = os.environ | {"PYSPARK_PYTHON": str(cluster.python)}
    command = [sys.executable, "-c", ON_THE_CLUSTER, cluster.url, tmp_path]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    origins, other_library, other_python = done.stdout.splitlines()
    assert [path.startswith(str(tmp_path / "code-")) for path in origins.split()] == [True, True]
    assert re.search(r"has numpy \S+ instead of 0\.1", other_library)
    assert other_python == f"The Spark executors need Python {sysconfig.get_python_version()}, as here."


@pytest.mark.full
def test_two_runs_and_an_import_share_one_master(cluster, broker, tmp_path, undisturbed):
    with (
        postgresql() as database,
        on_cluster(
            tmp_path, cluster, database_url=database, redis_url=f"{broker.url[:-1]}1", spark_cores=1, run_workers=2
        ) as server,
    ):
        visitor = Visitor(server)
        part = noise(400_000)
        for number in range(4):
            (server.root / f"part{number}.csv").write_bytes(part)
        dataset = visitor.imported(noise())
        runs = [visitor.start_run(dataset, NOISE_RULES, LONG_KS) for _ in range(2)]
        subjects = [*runs, visitor.point_to(server.root / "part*.csv")]
        wait_for(lambda: len(cluster.executors()) == 3 and len({visitor.job(each)["worker"] for each in subjects}) == 3)
        assert [visitor.wait_until_done(each)["engine"] for each in subjects] == ["spark"] * 3
        assert [visitor.results(run) for run in runs] == [undisturbed] * 2


@pytest.mark.full
def test_a_run_survives_the_death_of_its_executors(cluster, tmp_path, undisturbed):
    with on_cluster(tmp_path, cluster, spark_cores=2) as server:
        visitor = Visitor(server)
        run = start_long_run(visitor)
        assert cluster.executors()
        for executor in cluster.executors():
            executor.kill()
        assert_resumes(visitor, run, undisturbed, attempts=1)


@pytest.mark.full
def test_a_master_that_is_not_there_is_named_on_the_run_and_the_status_page(tmp_path):
    master = f"spark://127.0.0.1:{free_port()}"
    with Server(tmp_path, engine="spark", spark_master=master, spark_driver_host="127.0.0.1") as server:
        visitor = Visitor(server)
        run = visitor.start_run(visitor.imported(blobs()), RULES, "3")
        assert f"Check that {master} is up" in visitor.wait_until_over(run)["error"]
        wait_for(lambda: f"Check that {master} is up" in visitor.get("/status/").text)
