"""A prepared block as the arrays that the analysis works on."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from clustering.analysis.records import Category
from clustering.recipes.encoding import places_among
from clustering.recipes.prepared import PreparedBlock


def row_weights(block: PreparedBlock) -> np.ndarray:
    return np.ones(len(block.X)) if block.sample_weight is None else block.sample_weight


def row_numbers(block: PreparedBlock, places: np.ndarray) -> np.ndarray:
    """From 1, of the kept rows at these places."""
    return block.kept[places].astype(np.int64) + (block.first_row + 1)


def for_all_rows(block: PreparedBlock, values: np.ndarray) -> np.ndarray:
    """From the values of the kept rows, with 0 for the others."""
    if len(values) == block.n_rows:
        return values
    spread = np.zeros(block.n_rows, values.dtype)
    spread[block.kept] = values
    return spread


def of_kept_rows(block: PreparedBlock, values: np.ndarray) -> np.ndarray:
    return values if len(block.kept) == block.n_rows else values.take(block.kept)


def number_values(profile: pa.Table, name: str) -> np.ndarray:
    """NaN where the value is missing. Always read-only, so that Numba compiles for one array type."""
    values = profile[name].to_numpy().astype(np.float64, copy=False).view()
    values.flags.writeable = False
    return values


def level_codes(profile: pa.Table, categories: Sequence[Category]) -> np.ndarray:
    """(categories, m) places among a category's levels, followed by "other" and "missing"."""
    codes = np.empty((len(categories), profile.num_rows), np.uint8)
    for at, category in enumerate(categories):
        codes[at] = places_among(category.levels, profile[category.name]).fill_null(len(category.levels) + 1).to_numpy()
    return codes
