"""Small tables with known clusters, and one that keeps a worker busy."""

import io

import numpy as np

RULES = {"format": 1, "columns": [{"names": ["a", "b"]}]}
NOISE_RULES = {"format": 1, "columns": [{"names": list("abcdef")}]}
LONG_KS = "2-5,400,500,600"
"""On noise, the small k are out at once and the large ones take seconds."""


def as_csv(rows):
    text = io.BytesIO()
    np.savetxt(text, rows, fmt="%.4f", delimiter=",", header=",".join("abcdef"[: rows.shape[1]]), comments="")
    return text.getvalue()


def blobs():
    """Clusters of 150, 100 and 50 rows."""
    centers = np.repeat([[0, 0], [20, 0], [0, 20]], [150, 100, 50], axis=0)
    return as_csv(centers + np.random.default_rng(0).normal(size=centers.shape))


def noise(rows=40_000):
    return as_csv(np.random.default_rng(0).uniform(size=(rows, 6)))
