"""The float32 coordinates and the principal axes that ordering and bounds use. No reported figure depends on them."""

from typing import NamedTuple

import numpy as np

from clustering.errors import ClusteringError

STAGE_AXES = (8, 24, 72)
"""How many leading axes each stage of Theorem 2 compares."""
LARGEST_VALUE = 1e140
FEW_ROWS = 512
POWER_STEPS = 2


class Frame(NamedTuple):
    """A tile holds `(x - origin) * scale`. Where `lossless`, that is x itself."""

    origin: np.ndarray
    scale: float
    lossless: bool
    mean: np.ndarray
    """(d,) in tile coordinates."""
    axes: np.ndarray
    """(m, d) orthonormal, by falling variance."""
    stage_axes: np.ndarray
    """The first entries of `STAGE_AXES` that are worth having for d features."""


def fit_frame(sample: np.ndarray, largest: float, fits_float32: bool) -> Frame:
    """Choose a frame from a (rows, d) float64 sample and two facts about all rows."""
    if not largest <= LARGEST_VALUE:
        raise ClusteringError(f"A value of size {largest:.3g} is too large to square and sum. Scale its column.")
    mean = sample.mean(axis=0)
    centered = sample - mean
    d = len(mean)
    # Rounding a centre to float32 blurs by its size, so rows far from zero are shifted even if they fit.
    lossless = bool(
        fits_float32 and 1e-6 < largest < 1e15 and mean @ mean * len(sample) < 1e3 * np.vdot(centered, centered)
    )
    scale = 1.0 if lossless else 2.0 ** min(30 - int(np.frexp(largest)[1]), 1000)
    stage_axes = [min(d, STAGE_AXES[0])] + [count for count in STAGE_AXES[1:] if 2.5 * count <= d]
    axes = np.eye(stage_axes[-1], d) if len(sample) <= FEW_ROWS else _principal_axes(centered * scale, stage_axes[-1])
    zero = np.zeros(d)
    origin, tile_mean = (zero, mean) if lossless else (mean, zero)
    return Frame(origin, scale, lossless, tile_mean, axes, np.array(stage_axes))


def _principal_axes(centered: np.ndarray, count: int) -> np.ndarray:
    """Subspace iteration (Halko et al., 2011): linear in d, and any orthonormal axes keep the bounds valid."""
    d = centered.shape[1]
    basis = np.random.default_rng(0).standard_normal((d, min(d, count + 8)))
    for _ in range(POWER_STEPS):
        basis = np.linalg.qr(centered.T @ (centered @ basis))[0]
    projected = centered @ basis
    rotation = np.linalg.eigh(projected.T @ projected)[1][:, ::-1]
    return np.ascontiguousarray((basis @ rotation[:, :count]).T)
