"""Time and size of each result page, and the row exports beside Polars, for 2M rows, k = 3000 and 784 features.

Requests go through all of Django, without a network. Pages are measured before compression, and without the scripts
and styles that a browser caches. Give a folder to keep the runs for the next time: `python -m benchmarks.pages DIR`.
"""

import io
import os
import sys
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import django
import polars as pl
from django.core.management import call_command
from django.test import Client

from benchmarks.harness import DATA, begin, duration, show, timed
from clustering.recipes.schema import Recipe

MOST_SECONDS = 0.2
MOST_BYTES = 1_000_000
REPEATS = 5
HOUSEHOLD_RECIPE = Path(__file__).parents[1] / "docs/recipes/household.json"
RUNS = {
    "household_power_consumption.txt.gz": [3, 4, 5, 6, 7],
    "music_frames.parquet": [8, 500, 3000],
    "fashion_mnist.npz": [2, 8, 100],
}


def main() -> None:
    begin("django", "pyarrow", "polars")
    with TemporaryDirectory() as temporary:
        start_django(sys.argv[1] if len(sys.argv) > 1 else temporary)
        runs = [finished_run(file, ks) for file, ks in RUNS.items()]
        client = Client(headers={"host": "localhost"})
        client.force_login(runs[0].owner, backend="django.contrib.auth.backends.ModelBackend")
        for run in runs:
            show_pages(client, run)
        show_exports(client, runs[0])


def start_django(data_dir: str) -> None:
    os.environ.update(
        DJANGO_SETTINGS_MODULE="workbench.settings", WORKBENCH_DATA_DIR=data_dir, WORKBENCH_IMPORT_ROOTS=str(DATA)
    )
    django.setup()
    call_command("migrate", verbosity=0)
    call_command("collectstatic", interactive=False, verbosity=0, ignore_patterns=["widgetbundle.js"])


def finished_run(file: str, ks: list[int]) -> Any:
    # Models can be imported only once Django has started.
    from workbench.job_kinds import Queue
    from workbench.models import Run, User
    from workbench.services.datasets import dataset_point_to
    from workbench.services.runs import RunSettings, run_create
    from worker.runner import Runner

    if kept := Run.objects.filter(name=file).first():
        return kept
    owner, _ = User.objects.get_or_create(username="benchmark")
    dataset = dataset_point_to(owner=owner, location=str(DATA / file))
    Runner("benchmark", Queue.IMPORTS, spark=None).drain()
    dataset.refresh_from_db()
    every_column = Recipe.from_features([column.name for column in dataset.table().columns], scale="none")
    recipe = Recipe.read(HOUSEHOLD_RECIPE) if file.startswith("household") else every_column
    run = run_create(owner=owner, dataset=dataset, recipe=recipe, settings=RunSettings(ks, name=file))
    Runner("benchmark", Queue.RUNS, spark=None).drain()
    return run


def fetch(client: Client, run: Any, page: str) -> int:
    response = client.get(f"/runs/{run.id}/{page}")
    if response.status_code != 200:
        raise RuntimeError(f"{page} answered with status {response.status_code}")
    return sum(map(len, response))


def show_pages(client: Client, run: Any) -> None:
    least, k = run.ks[0], run.ks[-1]
    pages = {
        "Compare k": f"compare/?k={k}",
        "Side by side": f"compare/pair/?a={least}&b={k}",
        "Solution": f"k/{k}/",
        "Solution, searched and sorted": f"k/{k}/?q=high&sort=-pooled_sd&view=distribution",
        "Cluster": f"k/{k}/clusters/1/",
        "Cluster, last page of members": f"k/{k}/clusters/{k}/?page=1000000",
        "Exports": "exports/",
    }
    rows = []
    for title, page in pages.items():
        times, sizes = zip(*(timed(partial(fetch, client, run, page)) for _ in range(REPEATS)), strict=True)
        within = median(times) < MOST_SECONDS and sizes[0] < MOST_BYTES
        rows.append(
            [title, duration(times[0]), duration(median(times)), f"{sizes[0] // 1000} kB", "yes" if within else "NO"]
        )
    title = f"{run.name}: {run.dataset.n_rows:,} rows, {run.dataset.n_columns} columns, k = {k}"
    show(title, ["Page", "First request", "Median", "Size", "Under 200 ms and 1 MB"], rows)


def show_exports(client: Client, run: Any) -> None:
    """The peer starts from the same rows in memory, so it has neither to read them nor to guard against formulas."""
    rows = []
    for name in ("assignments.csv", "rows.csv?k=5", "rows.parquet?k=5"):
        seconds, size = timed(partial(fetch, client, run, f"exports/{name}"), repeats=2)
        content = client.get(f"/runs/{run.id}/exports/{name}").getvalue()
        if ".csv" in name:
            write = pl.read_csv(content, try_parse_dates=True, infer_schema_length=100_000).write_csv
        else:
            write = partial(pl.read_parquet(content).write_parquet, compression="snappy")
        peer, _ = timed(partial(write, io.BytesIO()), repeats=2)
        rows.append([name, f"{size / 1e6:.0f} MB", duration(seconds), duration(peer), f"{seconds / peer:.1f}×"])
    show(f"Exports of {run.name}", ["File", "Size", "Download", "Polars, from memory", "Ratio"], rows)


if __name__ == "__main__":
    main()
