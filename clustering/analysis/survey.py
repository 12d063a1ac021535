"""Looks once at all rows of a run, for what its solutions share: the population's profile, levels and rulers."""

import hashlib
import operator
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from clustering.analysis import storage
from clustering.analysis.blocks import row_weights
from clustering.analysis.histograms import MOST_BINS, as_shares
from clustering.analysis.kernels import code_totals
from clustering.analysis.moments import Moments
from clustering.analysis.profiles import build_profile, measure_shapes
from clustering.analysis.projection import choose_map, principal_axes
from clustering.analysis.records import Category, Frame, RunInfo
from clustering.analysis.sample import Piece, Sample, Strata, priorities
from clustering.engines.base import Engine
from clustering.engines.sharing import side_by_side
from clustering.engines.store import Ref, Store, discard
from clustering.kmeans.options import KMeansOptions
from clustering.recipes.encoding import weigh_levels
from clustering.recipes.fitted import FittedRecipe
from clustering.recipes.plan import make_plan
from clustering.recipes.prepared import Prepared, PreparedBlock

MOST_LEVELS = 50
LEVELS_TRACKED = 2_000
VALUE_COLUMNS = 12
AXIS_ROWS = 2_000


@dataclass(frozen=True)
class Census:
    blocks: list[tuple[int, int]]
    checksums: list[int]
    weighted: bool
    weight: float
    lightest: float
    first_priority: float
    levels: dict[str, Counter[str]]
    """For each category, the weight of its commonest values."""

    def merge(self, other: "Census") -> "Census":
        return Census(
            self.blocks + other.blocks,
            self.checksums + other.checksums,
            self.weighted or other.weighted,
            self.weight + other.weight,
            min(self.lightest, other.lightest),
            min(self.first_priority, other.first_priority),
            {name: _commonest(counts + other.levels[name]) for name, counts in self.levels.items()},
        )


def take_census(engine: Engine, prepared: Prepared, seed: int) -> Census:
    categories = [column.name for column in prepared.fitted.profile_columns if column.kind == "category"]
    return engine.reduce(partial(_count_block, categories, seed), prepared.blocks, Census.merge)


def describe_run(prepared: Prepared, census: Census, options: KMeansOptions, seed: int) -> RunInfo:
    fitted = prepared.fitted
    return RunInfo(
        seed=seed,
        options=options,
        fitted=fitted,
        fingerprint=hashlib.sha256(np.array(census.checksums, "<u4").tobytes()).hexdigest(),
        n_source_rows=prepared.n_source_rows,
        n_rows=prepared.n_rows,
        n_kept=prepared.n_kept,
        weighted=census.weighted,
        unit_weight=min(1.0, census.lightest),
        removed=[(removal.rule, removal.rows) for removal in prepared.removed],
        notes=list(prepared.notes),
        numbers=[column.name for column in fitted.profile_columns if column.kind == "number"],
        cycles=_cycles(fitted),
        categories=[
            Category(name=name, levels=[level for level, _ in counts.most_common(MOST_LEVELS)])
            for name, counts in census.levels.items()
        ],
        blocks=census.blocks,
    )


def write_run(engine: Engine, blocks: Sequence[Ref[PreparedBlock]], census: Census, info: RunInfo, part: Path) -> None:
    strata = Strata.plan(np.array([info.n_kept]), np.array([census.weight]), np.array([census.first_priority]), info)
    task = partial(_survey_block, engine.store, strata, info, part)
    moments, pieces = engine.reduce(task, list(enumerate(blocks)), _merge_surveys)
    engine.map(partial(_write_population, moments, strata, info, part), [pieces])
    discard(pieces)
    storage.save_record(part, info)


def _cycles(fitted: FittedRecipe) -> dict[str, float]:
    cyclic = {column.name: column.cycle for column in fitted.profile_columns if column.cycle}
    rules = make_plan(fitted.recipe, fitted.inputs).rules if cyclic else {}
    return {name: abs(cycle * rules[name].divide / (rules[name].multiply or 1)) for name, cycle in cyclic.items()}


def _count_block(categories: list[str], seed: int, ref: Ref[PreparedBlock]) -> Census:
    block = ref.get()
    weight = row_weights(block)
    return Census(
        [(block.first_row, block.n_rows)],
        [zlib.crc32(np.ascontiguousarray(array).data) for array in (block.kept, block.X, weight)],
        block.sample_weight is not None,
        float(weight.sum()),
        float(weight.min(initial=np.inf)),
        float(priorities(block, seed).min(initial=np.inf)),
        {name: _count_levels(block.profile[name], weight) for name in categories},
    )


def _count_levels(column: pa.ChunkedArray, weight: np.ndarray) -> Counter[str]:
    levels, totals = weigh_levels(column, weight)
    top = np.argsort(-totals, kind="stable")[:LEVELS_TRACKED]
    return Counter(dict(zip(levels.take(top).to_pylist(), totals[top].tolist(), strict=True)))


def _commonest(counts: Counter[str]) -> Counter[str]:
    return Counter(dict(counts.most_common(LEVELS_TRACKED)))


def _survey_block(
    store: Store, strata: Strata, info: RunInfo, part: Path, item: tuple[int, Ref[PreparedBlock]]
) -> tuple[Moments, list[Ref[Piece]]]:
    number, ref = item
    block = ref.get()
    _write_rows(block, number, part)
    labels = np.zeros(len(block.X), np.int32)
    piece = Piece.draw(block, labels, np.zeros(len(labels)), strata, info)
    return Moments.of(block.profile, labels, row_weights(block), 1, info), [store.put(piece)]


def _merge_surveys(
    left: tuple[Moments, list[Ref[Piece]]], right: tuple[Moments, list[Ref[Piece]]]
) -> tuple[Moments, list[Ref[Piece]]]:
    return left[0].merge(right[0]), left[1] + right[1]


def _write_rows(block: PreparedBlock, number: int, part: Path) -> None:
    values = block.profile.select(range(min(VALUE_COLUMNS, block.profile.num_columns)))
    storage.save_packed(part, f"values/{number}", values)
    storage.save_packed(part, f"ids/{number}", block.ids)
    if len(block.kept) < block.n_rows:
        storage.save_table(part, f"kept/{number}", pa.table({"position": block.kept}))


def _write_population(moments: Moments, strata: Strata, info: RunInfo, part: Path, pieces: list[Ref[Piece]]) -> None:
    sample = Sample.gather(pieces, strata)
    few = sample.thin(AXIS_ROWS)
    tasks: list[Callable[[], Any]] = [
        partial(principal_axes, few.X, few.weight),
        partial(measure_shapes, sample, info, None),
    ]
    principal, shapes = side_by_side(operator.call, tasks, len(sample) * len(info.numbers) // 4)
    origin, axes, titles = choose_map(principal, info.fitted)
    overall = code_totals(shapes.bins, np.arange(len(shapes.bins)), np.arange(len(sample)), sample.weight)[
        :, :MOST_BINS
    ]
    storage.save_arrays(part, build_profile(moments, shapes, strata, info, None))
    storage.save_arrays(
        part, Frame(origin, axes, np.array(titles), principal.extents, shapes.edges, as_shares(overall))
    )
