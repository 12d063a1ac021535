"""The arrays that the engine is timed on, all float32."""

from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd

from benchmarks.harness import DATA


def _kdd() -> np.ndarray:
    X = pd.read_csv(DATA / "kddcup.data_10_percent.gz", header=None).select_dtypes("number").to_numpy(float)
    X = X[:, X.std(axis=0) > 0]
    return (X - X.mean(axis=0)) / X.std(axis=0)


SOURCES: dict[str, Callable[[], np.ndarray]] = {
    "music": lambda: pd.read_parquet(DATA / "music_frames.parquet").to_numpy(),
    "KDD": _kdd,
    "Fashion-MNIST": lambda: np.load(DATA / "fashion_mnist.npz")["images"],
    "birch1": lambda: np.loadtxt(DATA / "known_clusters" / "birch1.data.gz"),
    "noise": lambda: np.random.default_rng(0).random((100_000, 64)),
    "tiny": lambda: np.random.default_rng(0).standard_normal((200, 4)),
}


@cache
def load(name: str) -> np.ndarray:
    return np.ascontiguousarray(SOURCES[name](), np.float32)


def distinct_start(X: np.ndarray, k: int) -> np.ndarray:
    """k random distinct rows: peers treat the empty clusters of equal ones each in their own way."""
    rng = np.random.default_rng(0)
    return rng.permutation(np.unique(X[rng.choice(len(X), min(len(X), 20 * k), replace=False)], axis=0))[:k]
