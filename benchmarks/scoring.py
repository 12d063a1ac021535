"""Scoring from Parquet, beside Polars with scikit-learn's `predict`.

Both sides read the file, apply the frozen rules, and give each row its number, cluster, name and distance.
"""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.cluster import KMeans

from benchmarks.harness import DATA, begin, duration, show, timed_fairly
from benchmarks.rules import HOUSEHOLD, METERS, READINGS, STUDY, features
from clustering import score, sweep
from clustering.engines.local import LocalEngine
from clustering.model import Model
from clustering.recipes.fitted import NumberEncoding
from clustering.sources.importing import import_dataset

TRAINING_ROWS = 10_000
SECONDS_EACH = 0.7


def study(model: Model) -> list[pl.Expr]:
    return [pl.col("Date").dt.weekday(), pl.col("Time").dt.hour(), pl.col(METERS).fill_null(0)]


def filled_and_scaled(model: Model) -> list[pl.Expr]:
    repairs = model.fitted.repairs
    return [
        (pl.col(each.name).fill_null(repairs[each.name].fill) - each.center) * each.factor
        for each in model.fitted.encodings
        if isinstance(each, NumberEncoding)
    ]


def peer(path: Path, rules: list[pl.Expr], estimator: KMeans, names: list[str]) -> pl.DataFrame:
    X = pl.scan_parquet(path).select(rules).collect().to_numpy(order="c")
    labels = estimator.predict(X)
    offsets = X - estimator.cluster_centers_.take(labels, axis=0)
    columns = {
        "cluster": labels + 1,
        "name": pl.Series(names, dtype=pl.Enum(names)).gather(labels),
        "distance": np.sqrt(np.einsum("ij,ij->i", offsets, offsets)),
    }
    return pl.DataFrame(columns).with_row_index("row", 1)


def compare(path: Path, model: Model, rules: Callable[[Model], list[pl.Expr]]) -> list[str]:
    solution, out = model.solution(), path.with_name("labels.parquet")
    # The peer stays in float32 where the file does.
    centers = np.array(solution.centers, pl.read_parquet(path, n_rows=1).select(rules(model)).to_numpy().dtype)
    estimator = KMeans(solution.k, init=centers, n_init=1, max_iter=1).fit(centers)
    ours, theirs = partial(score, model, path), partial(peer, path, rules(model), estimator, solution.names)
    assert np.mean(ours().labels == theirs()["cluster"].to_numpy()) > 0.9999
    cells = []
    for pair in ((ours, theirs), (lambda: ours().write(out), lambda: theirs().write_parquet(out))):
        our_time, their_time = (timed_fairly(work, SECONDS_EACH)[0] for work in pair)
        cells += [duration(our_time), duration(their_time), f"{their_time / our_time:.1f}×"]
    return cells


def main() -> None:
    begin("polars", "scikit-learn")
    with tempfile.TemporaryDirectory() as folder, LocalEngine() as engine:
        household, music = Path(folder, "household.parquet"), Path(folder, "music.parquet")
        dataset = import_dataset([DATA / HOUSEHOLD], Path(folder, "rows"), engine)
        pl.read_parquet([dataset.folder / block.file for block in dataset.manifest.blocks]).write_parquet(household)
        # As pandas writes it, in row groups of a million.
        frames = pq.read_table(DATA / "music_frames.parquet")
        pq.write_table(pa.concat_tables([frames] * 3).slice(0, 2_000_000), music, use_dictionary=False)
        cases = [
            ("Household: the study", household, STUDY, 5, study),
            ("Household: median, standard", household, features(READINGS, "median"), 8, filled_and_scaled),
            ("Music ×2: median, standard", music, features(frames.column_names, "median"), 50, filled_and_scaled),
        ]
        rows = []
        for title, path, recipe, k, rules in cases:
            model = sweep(pl.read_parquet(path).sample(TRAINING_ROWS, seed=0), k, recipe).model
            rows.append([title, k, *compare(path, model, rules)])
    header = ["Data and rules", "k", "Ours", "Peer", "Speed-up", "Ours, to Parquet", "Peer, to Parquet", "Speed-up"]
    show("Scoring two million rows", header, rows)


if __name__ == "__main__":
    main()
