"""Solves a split run part by part. Each is an ordinary result, whose clusters are those of the parts before it."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustering.analysis import storage
from clustering.analysis.blocks import row_weights
from clustering.analysis.brief import fill_folder
from clustering.analysis.describe import write_solution
from clustering.analysis.matching import match_centers
from clustering.analysis.records import PartInfo, PartMatch, SplitInfo
from clustering.analysis.result import Result
from clustering.analysis.solving import Sweep, is_resumed, mark_skipped, open_run, solve
from clustering.analysis.split import SplitRun, StoredPart
from clustering.analysis.storage import Publisher
from clustering.analysis.survey import describe_run, take_census
from clustering.analysis.vacancies import restore_vacant_clusters
from clustering.engines.base import Engine
from clustering.engines.store import Ref, Store, discard
from clustering.errors import ClusteringError, TooFewRowsError
from clustering.kmeans.arrays import nearest_centers
from clustering.kmeans.fitter import Fit
from clustering.recipes.prepared import Prepared, PreparedBlock
from clustering.recipes.schema import Split
from clustering.recipes.splitting import Part, rows_of_part

Blocks = Sequence[Ref[PreparedBlock]]
Labels = tuple[list[Ref[np.ndarray]], np.ndarray]
"""Each block's labels, and (k,) the clusters' weights."""


def solve_parts(split: Split, parts: list[Part], prepared: Prepared, sweep: Sweep, publisher: Publisher) -> None:
    """A part with too few rows is marked and passed over. Raises `TooFewRowsError` if that leaves none."""
    run = _open_split(sweep, prepared, parts, publisher)
    if split.fit != "each":
        first = next(part for part in parts if part.n_kept)
        _fit_once(sweep, prepared, first if split.fit == "first" else None, publisher)

    latest: dict[int, StoredPart] = {}
    for done, (part, stored) in enumerate(zip(parts, run.parts, strict=True)):
        own = replace(publisher, folder=stored.folder)
        if not part.n_kept:
            mark_skipped(sweep.ks, own)
        elif set(sweep.ks) - {*stored.ks, *stored.skipped}:
            within = replace(sweep, progress=partial(_report_part, sweep, part.name, done, len(parts)))
            rows = rows_of_part(prepared, part, sweep.engine)
            work = _fit_part if split.fit == "each" else partial(_score_part, run.fitted_folder)
            fill_folder(partial(work, latest), within, rows, own)
            discard(rows.blocks)
        latest |= dict.fromkeys(Result(own.folder).ks, stored)
    if not latest:
        raise TooFewRowsError(f"No part has enough distinct rows for k = {sweep.ks[0]:,}. Take fewer, larger parts.")


def share_evidence(split: SplitRun, ks: Sequence[int], publisher: Publisher) -> None:
    """After one fit for all parts, each part shows that fit's stability and gap statistic."""
    fitted = Result(split.fitted_folder)
    for part in split.parts:
        result = Result(part.folder)
        for k in set(ks) & set(part.ks):
            if (evidence := fitted.solution(k).evidence) and (match := result.solution(k).match):
                in_order = [evidence.cluster_stability[place] for place in match.order]
                own = evidence.model_copy(update={"cluster_stability": in_order})
                replace(publisher, folder=part.folder).add(storage.EVIDENCE.format(k), own)


def _report_part(sweep: Sweep, name: str, done: int, total: int, stage: str, *_: int) -> None:
    sweep.progress(f"{name}: {stage}", done, total)


def _open_split(sweep: Sweep, prepared: Prepared, parts: list[Part], publisher: Publisher) -> SplitRun:
    engine = sweep.engine
    census = take_census(engine, prepared, sweep.seed)
    checksums = census.checksums + engine.map(_checksum_of_periods, prepared.blocks)
    info = describe_run(prepared, replace(census, checksums=checksums), sweep.options, sweep.seed)
    listed = SplitInfo(
        parts=[PartInfo(name=part.name, n_kept=part.n_kept, blocks=list(part.block_sizes)) for part in parts]
    )
    if not is_resumed(publisher.folder, info):
        with publisher.part(storage.RUN) as folder:
            engine.map(partial(_write_periods, folder), list(enumerate(prepared.blocks)))
            storage.save_record(folder, info)
            storage.save_record(folder, listed)
    return SplitRun(publisher.folder, listed)


def _checksum_of_periods(ref: Ref[PreparedBlock]) -> int:
    periods = pc.dictionary_encode(ref.get().periods, null_encoding="encode")
    return zlib.crc32(periods.indices.to_numpy().data, zlib.crc32(repr(periods.dictionary.to_pylist()).encode()))


def _write_periods(folder: Path, item: tuple[int, Ref[PreparedBlock]]) -> None:
    number, block = item[0], item[1].get()
    storage.save_packed(folder, f"ids/{number}", block.ids)
    storage.save_packed(folder, f"periods/{number}", pa.table({"period": block.periods}))


def _fit_once(sweep: Sweep, prepared: Prepared, only: Part | None, publisher: Publisher) -> None:
    rows = rows_of_part(prepared, only, sweep.engine) if only else prepared
    try:
        solve(rows, sweep, replace(publisher, folder=publisher.folder / storage.FITTED))
    except TooFewRowsError as error:
        if only:
            raise ClusteringError(f"The first part, “{only.name}”, cannot be fitted. {error}") from None
        raise


def _fit_part(latest: dict[int, StoredPart], rows: Prepared, sweep: Sweep, publisher: Publisher) -> None:
    try:
        solve(rows, sweep, publisher, partial(_write_matched, latest))
    except TooFewRowsError:
        mark_skipped(sweep.ks, publisher)


def _write_matched(
    latest: dict[int, StoredPart], engine: Engine, blocks: Blocks, fit: Fit, result: Result, folder: Path
) -> None:
    """Each part is matched with the one before it, so a cluster can drift far from where it began."""
    if fit.k not in latest:
        write_solution(engine, blocks, fit, result, folder)
        return
    earlier = Result(latest[fit.k].folder).solution(fit.k)
    matching = match_centers(earlier.centers, fit.centers)
    order = matching.target - 1
    discard(fit.labels)
    _write_as(earlier.clusters, engine, blocks, replace(fit, centers=fit.centers[order]), result, folder)
    match = PartMatch(order=order.tolist(), against=latest[fit.k].name, quality=matching.quality.tolist())
    storage.save_record(folder, match)


def _score_part(
    fitted_folder: Path, latest: dict[int, StoredPart], rows: Prepared, sweep: Sweep, publisher: Publisher
) -> None:
    engine, fitted = sweep.engine, Result(fitted_folder)
    sweep.progress("Profiling all rows", 0, 1)
    open_run(sweep, rows, publisher)
    mark_skipped(fitted.skipped, publisher)
    publisher.add(storage.SEARCH, fitted.trace)
    for k in sorted(set(fitted.ks) - set(Result(publisher.folder).ks)):
        sweep.progress(f"Describing k = {k}", 0, 1)
        solution = fitted.solution(k)
        match = Result(latest[k].folder).solution(k).match if k in latest else None
        if match is None:
            labels, weights = _label(engine, rows.blocks, solution.centers.copy())
            discard(labels)
            match = PartMatch(order=np.argsort(-weights, kind="stable").tolist())
        fit = Fit(solution.centers[match.order], solution.summary.sse, [], solution.trace)
        with publisher.part(storage.SOLUTION.format(k)) as folder:
            _write_as(solution.clusters.take(match.order), engine, rows.blocks, fit, Result(publisher.folder), folder)
            storage.save_record(folder, match)


def _write_as(known: pa.Table, engine: Engine, blocks: Blocks, fit: Fit, result: Result, folder: Path) -> None:
    """Describe the rows nearest to each of the fit's centres, under the names and colours of `known` clusters.

    The rows are labelled anew because a tie goes to the lower number, and scoring must give the same labels.
    """
    labels, weights = _label(engine, blocks, fit.centers)
    occupied = np.flatnonzero(weights)
    if len(occupied) < fit.k:
        discard(labels)
        labels, _ = _label(engine, blocks, fit.centers[occupied])
    described = replace(fit, centers=fit.centers[occupied], labels=labels)
    write_solution(engine, blocks, described, result, folder, known.select(["name", "color"]).take(occupied))
    if len(occupied) < fit.k:
        restore_vacant_clusters(engine, occupied, fit.centers, known, result, folder)


def _label(engine: Engine, blocks: Blocks, centers: np.ndarray) -> Labels:
    return engine.reduce(partial(_label_block, engine.store, centers), blocks, _merge_labels)


def _merge_labels(left: Labels, right: Labels) -> Labels:
    return left[0] + right[0], left[1] + right[1]


def _label_block(store: Store, centers: np.ndarray, ref: Ref[PreparedBlock]) -> Labels:
    block = ref.get()
    labels = nearest_centers(block.X, centers)
    return [store.put(labels)], np.bincount(labels, row_weights(block), len(centers))
