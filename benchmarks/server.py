"""The server as users meet it: the household study from file to comparison page, cancelling, and pages under load.

python -m benchmarks.server [household] [cancel] [load]
"""

import gzip
import json
import shutil
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import polars as pl
import psutil
from sklearn.cluster import KMeans
from sklearn.metrics import calinski_harabasz_score

from benchmarks.harness import DATA, begin, duration, show, timed
from tests.platform.faults import job_scratch
from tests.platform.load import browsing, invite
from tests.platform.services import postgresql
from tests.platform.tables import NOISE_RULES, noise
from tests.processes import Server, wait_for
from tests.visitor import Visitor

RULES = json.loads((Path(__file__).parents[1] / "docs" / "recipes" / "household.json").read_text())
METERS = ["Sub_metering_1", "Sub_metering_2", "Sub_metering_3"]
USERS = 20
READING_SECONDS = 2


@contextmanager
def warm_server(**settings: object) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder), engine="spark", **settings) as server:
        server.wait_until_warm()
        yield server


def plain_household_file(server: Server) -> Path:
    path = server.root / "household_power_consumption.txt"
    with gzip.open(DATA / f"{path.name}.gz") as packed, path.open("wb") as plain:
        shutil.copyfileobj(packed, plain)
    return path


def study(visitor: Visitor, path: Path) -> dict[str, float]:
    """The seconds since the start at which each step is done."""
    began, reached = time.perf_counter(), {}
    dataset = visitor.point_to(path)
    visitor.wait_until_done(dataset)
    visitor.get(f"/datasets/{dataset}/")
    reached["dataset page"] = time.perf_counter() - began
    run = visitor.start_run(dataset, RULES, "3-7")
    last_solution = visitor.server.data_dir / "runs" / run / "k7"
    wait_for(lambda: last_solution.exists() or visitor.job(run)["error"])
    reached["all five k"] = time.perf_counter() - began
    visitor.wait_until_done(run)
    visitor.get(f"/runs/{run}/compare/")
    reached["comparison page, with stability"] = time.perf_counter() - began
    return reached


def notebook(path: Path, n_init: int) -> None:
    """What an analyst would write: the same features, then sizes, profiles and one metric for each k."""
    rows = pl.read_csv(path, separator=";", null_values="?").select(
        pl.col("Date").str.to_date("%d/%m/%Y").dt.weekday(),
        pl.col("Time").str.to_time().dt.hour(),
        pl.col(METERS).fill_null(0),
    )
    X = rows.to_numpy().astype(float)
    for k in range(3, 8):
        labels = KMeans(k, n_init=n_init, random_state=0).fit_predict(X)
        calinski_harabasz_score(X, labels)
        groups = rows.group_by(pl.Series("cluster", labels))
        groups.agg(pl.len(), *(getattr(pl.all(), of)().name.suffix(of) for of in ("mean", "std", "min", "max")))


@contextmanager
def peak_memory(server: Server) -> Iterator[dict[str, int]]:
    """Bytes, with pages that processes share counted once. Spark's Python processes count as the worker's."""
    peaks, stop = {"workers without the JVM": 0, "JVM": 0}, threading.Event()

    def watch() -> None:
        while not stop.wait(0.05):
            now = dict.fromkeys(peaks, 0)
            for process in server.descendants():
                with suppress(psutil.Error):
                    now["JVM" if process.name() == "java" else "workers without the JVM"] += (
                        process.memory_full_info().pss
                    )
            peaks.update({name: max(peaks[name], now[name]) for name in peaks})

    threading.Thread(target=watch, daemon=True).start()
    yield peaks
    stop.set()


def household() -> None:
    with warm_server() as server:
        visitor, path = Visitor(server), plain_household_file(server)
        reached = study(visitor, path)
        with peak_memory(server) as peaks:
            study(visitor, path)
        peers = {f"Polars and scikit-learn, n_init={n}": timed(lambda n=n: notebook(path, n))[0] for n in (1, 10)}
    ours = max(reached.values())
    rows = [[step, duration(seconds), f"{seconds / ours:.2f}×"] for step, seconds in (reached | peers).items()]
    show("From the plain household file, k = 3 to 7, first job of a warm worker", ["Until", "Time", "Of ours"], rows)
    show("Peak memory", ["Processes", "PSS"], [[name, f"{size / 1e9:.2f} GB"] for name, size in peaks.items()])


def cancel_delays(visitor: Visitor, dataset: str) -> list[list[str]]:
    rows = []
    for seconds in (0, 0.3, 1, 2, 4):
        run = visitor.start_run(dataset, NOISE_RULES, "2-5,2000,3000")
        wait_for(lambda run=run: visitor.job(run)["engine"])
        time.sleep(seconds)
        job, began = visitor.job(run), time.perf_counter()
        visitor.cancel(run)
        visitor.server.wait_for_line(rf"Job sweep {job['id'][:8]}\S+ was stopped")
        wait_for(lambda: not job_scratch(visitor.server))
        rows.append([job["stage"] or "Starting", duration(time.perf_counter() - began)])
    return rows


def cancel() -> None:
    with warm_server() as server:
        visitor = Visitor(server)
        rows = cancel_delays(visitor, visitor.imported(noise(1_000_000)))
    show("Cancel on Spark, 1M rows", ["During", "Until the worker is free and its files are gone"], rows)


def page_times(crowd: list[Visitor], long_dataset: str, seconds: float) -> list[str]:
    run = crowd[0].start_run(long_dataset, NOISE_RULES, "2000-2020")
    wait_for(lambda: crowd[0].job(run)["engine"])
    with browsing(crowd, pause=READING_SECONDS) as times:
        time.sleep(seconds)
    assert crowd[0].job(run)["status"] == "running", "The run ended too early to load the machine."
    crowd[0].cancel(run)
    return [str(len(times)), duration(statistics.median(times)), duration(statistics.quantiles(times, n=20)[-1])]


def load() -> None:
    rows = []
    for name, database in (("SQLite", nullcontext("")), ("PostgreSQL", postgresql())):
        with database as url, warm_server(database_url=url) as server:
            crowd = invite(server, USERS)
            rows.append([name, *page_times(crowd, crowd[0].imported(noise(1_000_000)), seconds=20)])
    title = f"{USERS} users, each opening a page every {READING_SECONDS} s, while a run takes every core"
    show(title, ["Database", "Pages", "Median", "95th percentile"], rows)


if __name__ == "__main__":
    begin("django", "pyspark", "polars", "scikit-learn")
    for part in (household, cancel, load):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
