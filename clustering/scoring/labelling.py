"""One pass that takes each block from its source rows to its labels."""

import datetime
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import count
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustering.analysis.blocks import for_all_rows
from clustering.analysis.kernels import squared_distances_to
from clustering.engines.base import Engine
from clustering.engines.sharing import side_by_side
from clustering.engines.store import Held, Ref, Store
from clustering.engines.waves import in_waves
from clustering.kmeans.arrays import nearest_centers
from clustering.model import Model, ModelSolution
from clustering.progress import Progress, silent
from clustering.recipes.columns import in_words
from clustering.recipes.date_parts import spell_day
from clustering.recipes.encoding import owners, places_among
from clustering.recipes.fitted import CategoryEncoding, FittedRecipe
from clustering.recipes.frozen import absent_inputs, plan_for_table
from clustering.recipes.pipeline import prepare_block, recency_notes, select_source, tally_notes
from clustering.recipes.plan import Plan
from clustering.recipes.prepared import PreparedBlock
from clustering.recipes.rows import Rows, Tally, as_mask
from clustering.reports.joining import join_columns
from clustering.scoring.report import ClusterShare, Report, Unseen
from clustering.scoring.shifts import SampleSums, shifted_features
from clustering.sources.columns import rows_per_block
from clustering.sources.importing import Imported
from clustering.sources.packing import decoded

STAGE = "Labelling rows"
FIRST_STAGE = "Compiling once, then labelling"
PIECE_CELLS = 800_000
LEAST_PIECE_ROWS = 2**13
EXAMPLES = 3
LONGEST_EXAMPLE = 60
ROUNDING = 1e-9


@dataclass(frozen=True)
class Labelled:
    """The blocks last as long as the engine's store."""

    blocks: Sequence[Ref[pa.Table]]
    report: Report

    def tables(self) -> Iterator[pa.Table]:
        return (block.get() for block in self.blocks)


@dataclass(frozen=True)
class _Clusters:
    centers: np.ndarray
    radii: np.ndarray
    names: pa.Array
    parts: dict[str, tuple[np.ndarray, np.ndarray]]
    """The centres and radii of each part that was fitted on its own."""

    @classmethod
    def of(cls, solution: ModelSolution) -> Self:
        parts = {name: (np.array(part.centers), np.array(part.radii)) for name, part in solution.parts.items()}
        return cls(np.array(solution.centers), np.array(solution.radii), pa.array(solution.names, pa.string()), parts)


@dataclass(frozen=True)
class _Totals:
    blocks: list[Ref[pa.Table]]
    sizes: np.ndarray
    far: np.ndarray
    tally: Tally
    unseen_examples: dict[str, list[str]]
    sample: SampleSums

    def merge(self, other: "_Totals") -> "_Totals":
        examples = dict(self.unseen_examples)
        for name, values in other.unseen_examples.items():
            examples[name] = list(dict.fromkeys([*examples.get(name, ()), *values]))[:EXAMPLES]
        counts = self.sizes + other.sizes, self.far + other.far, self.tally.add(other.tally)
        return _Totals(self.blocks + other.blocks, *counts, examples, self.sample.merge(other.sample))


def label(
    new: Imported,
    model: Model,
    k: int | None,
    engine: Engine,
    as_of: datetime.date | None = None,
    progress: Progress = silent,
) -> Labelled:
    """Raises `RecipeError` if the table lacks a column that the labels depend on."""
    solution, fitted, table = model.solution(k), model.fitted, new.table
    plan = plan_for_table(fitted, table.columns, as_of)
    stage = STAGE if _is_compiled(squared_distances_to) else FIRST_STAGE
    progress(stage, 0, len(table.blocks))
    source = select_source(plan, table, engine, fitted.seed, fitted.as_of)
    clusters = _Clusters.of(solution)
    task = partial(_label_block, plan, fitted, clusters, source.read, engine.store)
    totals = reduce(_Totals.merge, in_waves(engine, task, source.blocks, stage, progress))
    totals = replace(totals, tally=source.tally.add(totals.tally))

    notes = [*new.notes, *tally_notes(totals.tally)]
    notes += [f"“{name}” is counted up to {spell_day(day)}." for name, day in source.as_of.items()]
    notes += recency_notes(source)
    if ids := [f"“{name}”" for name in absent_inputs(fitted, table.columns) if name in fitted.id_columns]:
        notes.append(f"The data has no {in_words(ids)}, so the labels come without that id.")
    report = _report(solution, totals, table.n_rows, source.n_rows, notes)
    if not solution.parts:
        report.shifted = shifted_features(totals.sample, plan, fitted, clusters.centers, solution.sizes)
    return Labelled(totals.blocks, report)


def _is_compiled(kernel: Any) -> bool:
    return bool(kernel.overloads) or any(Path(kernel.stats.cache_path).glob(f"*.{kernel.__name__}-*"))


def _label_block(
    plan: Plan, fitted: FittedRecipe, clusters: _Clusters, read: Callable[[Any], Rows], store: Store, item: Any
) -> _Totals:
    """In pieces that stay within the cache: a Parquet row group may hold a million rows."""
    width = len(owners(fitted.encodings))
    size = min(rows_per_block(width), max(LEAST_PIECE_ROWS, PIECE_CELLS // width))
    totals = reduce(_Totals.merge, side_by_side(partial(_label_piece, plan, fitted, clusters), read(item).pieces(size)))
    return replace(totals, blocks=[store.put(pa.concat_tables(piece.get() for piece in totals.blocks))])


def _label_piece(plan: Plan, fitted: FittedRecipe, clusters: _Clusters, rows: Rows) -> _Totals:
    capped = _outliers_to_cap(plan, fitted, rows)
    block = prepare_block(plan, fitted, rows)
    labels, distances, is_far = _nearest_by_part(block, clusters)
    unseen = _unseen_rows(fitted, block, rows.tally.unseen)

    reasons = rows.dropped + [(f"{name} has an unseen value", block.kept[at]) for name, at in unseen.items()]
    places = _with_gaps(block, labels, rows.keep)
    columns = {
        "cluster": pc.add(places, pa.scalar(1, pa.int32())),
        "name": pa.DictionaryArray.from_arrays(places, clusters.names, safe=False),
        "distance": _with_gaps(block, distances, rows.keep),
        "far": _with_gaps(block, is_far, rows.keep),
        "note": _notes(reasons + capped, block.n_rows),
    }
    numbers = pa.array(np.arange(block.first_row + 1, block.first_row + block.n_rows + 1))
    k = len(clusters.centers)
    return _Totals(
        [Held(join_columns({"row": numbers}, block.ids, columns))],
        np.bincount(labels, minlength=k),
        np.bincount(labels[is_far], minlength=k),
        rows.tally,
        {name: _examples(block.profile[name].take(at)) for name, at in unseen.items()},
        SampleSums.of(block.X),
    )


def _outliers_to_cap(plan: Plan, fitted: FittedRecipe, rows: Rows) -> list[tuple[str, np.ndarray]]:
    """Once capped, an extreme row is no longer far, so only its note can tell of it."""
    return [
        (f"{name} was capped", np.flatnonzero(rows.outside(name, limits.low, limits.high)))
        for name, limits in fitted.repairs.items()
        if name in plan.rules and plan.rules[name].outliers == "cap"
        if limits.low is not None and limits.high is not None
    ]


def _nearest(X: np.ndarray, centers: np.ndarray, radii: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's centre, from 0, its distance and whether that is far: by the same kernels as in training."""
    labels = nearest_centers(X, centers)
    squares = squared_distances_to(X, labels, centers)
    distances = np.sqrt(squares, out=squares)
    return labels, distances, distances > (radii * (1 + ROUNDING)).take(labels)


def _nearest_by_part(block: PreparedBlock, clusters: _Clusters) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    labels, distances, is_far = _nearest(block.X, clusters.centers, clusters.radii)
    if block.periods is not None:
        periods = block.periods.take(block.kept)
        for name in clusters.parts.keys() & set(periods.unique().to_pylist()):
            own = as_mask(pc.equal(periods, name))
            labels[own], distances[own], is_far[own] = _nearest(block.X[own], *clusters.parts[name])
    return labels, distances, is_far


def _unseen_rows(fitted: FittedRecipe, block: PreparedBlock, counts: Counter[str]) -> dict[str, np.ndarray]:
    """By feature, places among the kept rows."""
    unseen = {}
    for encoding in fitted.encodings:
        if isinstance(encoding, CategoryEncoding) and counts[encoding.name]:
            known = encoding.levels + encoding.rare
            places = places_among(known, block.profile[encoding.name]).to_numpy()
            unseen[encoding.name] = np.flatnonzero(places == len(known))
    return unseen


def _examples(values: pa.ChunkedArray) -> list[str]:
    return [value[:LONGEST_EXAMPLE] for value in decoded(values).unique()[:EXAMPLES].to_pylist()]


def _with_gaps(block: PreparedBlock, values: np.ndarray, keep: np.ndarray) -> pa.Array:
    """From the values of the kept rows, with null for the others."""
    return pa.array(for_all_rows(block, values), mask=None if len(values) == len(keep) else ~keep)


def _notes(reasons: Sequence[tuple[str, np.ndarray]], n_rows: int) -> pa.Array:
    """Each row's first reason."""
    if not reasons:
        return pa.nulls(n_rows, pa.dictionary(pa.int32(), pa.string()))
    codes = np.full(n_rows, -1, np.int32)
    for code in reversed(range(len(reasons))):
        codes[reasons[code][1]] = code
    return pa.DictionaryArray.from_arrays(codes, pa.array([text for text, _ in reasons], pa.string()), mask=codes < 0)


def _report(solution: ModelSolution, totals: _Totals, n_source_rows: int, n_rows: int, notes: list[str]) -> Report:
    n_scored, trained = int(totals.sizes.sum()), np.array(solution.sizes)
    shares, training_shares = totals.sizes / max(1, n_scored), trained / trained.sum()
    figures = (column.tolist() for column in (totals.sizes, shares, training_shares, totals.far))
    return Report(
        k=solution.k,
        n_source_rows=n_source_rows,
        n_rows=n_rows,
        n_scored=n_scored,
        clusters=list(map(ClusterShare, count(1), solution.names, *figures)),
        n_far=int(totals.far.sum()),
        # Of n + 1 like rows, each is as likely as any other to be the farthest.
        far_by_chance=(totals.sizes / (trained + 1)).sum(),
        moved_share=np.abs(shares - training_shares).sum() / 2 if n_scored else 0,
        removed=list((+totals.tally.removed).items()),
        unseen=[
            Unseen(feature=name, rows=rows, examples=totals.unseen_examples[name])
            for name, rows in (+totals.tally.unseen).most_common()
        ],
        notes=notes,
    )
