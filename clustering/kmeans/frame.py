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


def fit_frame(sample: np.ndarray, largest: float, fits_float32: bool, is_deep: bool = True) -> Frame:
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
    stage_axes = [min(d, STAGE_AXES[0])] + [
        count for count in STAGE_AXES[1 : None if is_deep else -1] if 2.5 * count <= d
    ]
    if len(sample) <= FEW_ROWS:
        axes = np.eye(stage_axes[-1], d)
    else:
        centered /= max(centered.max(), -centered.min()) or 1
        axes = _principal_axes(centered.astype(np.float32), stage_axes)
    zero = np.zeros(d)
    origin, tile_mean = (zero, mean) if lossless else (mean, zero)
    return Frame(origin, scale, lossless, tile_mean, axes, np.array(stage_axes))


def _principal_axes(centered: np.ndarray, counts: list[int]) -> np.ndarray:
    """The last stage comes from what the others leave, so theirs are the same with it and without."""
    d = centered.shape[1]
    axes = _leading_axes(centered, np.empty((d, 0)), counts[:2][-1])
    if len(counts) > 2:
        axes = np.hstack([axes, _leading_axes(centered, axes, counts[-1] - axes.shape[1])])
    return np.ascontiguousarray(axes.T)


def _leading_axes(centered: np.ndarray, known: np.ndarray, count: int) -> np.ndarray:
    """(d, count) by subspace iteration (Halko et al., 2011). Any orthonormal axes keep the bounds valid."""
    d, n_known = known.shape
    basis = np.random.default_rng(0).standard_normal((d, min(d - n_known, count + 8)))
    for _ in range(POWER_STEPS):
        basis = np.linalg.qr(np.hstack([known, centered.T @ (centered @ basis.astype(np.float32))]))[0][:, n_known:]
    projected = (centered @ basis.astype(np.float32)).astype(np.float64)
    return basis @ np.linalg.eigh(projected.T @ projected)[1][:, : -count - 1 : -1]
