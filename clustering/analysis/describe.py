"""Turns one fit into a stored solution: exact figures from passes over the rows, the rest from a bounded sample."""

import operator
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from clustering.analysis import storage
from clustering.analysis.drivers import dominating_clusters, find_drivers, tiny_clusters, warn_of
from clustering.analysis.flows import inherit_colors
from clustering.analysis.geometry import Geometry, write_geometry
from clustering.analysis.moments import sample_sd
from clustering.analysis.passes import Clusters, Measures, measure, tally
from clustering.analysis.profiles import build_profile, measure_shapes
from clustering.analysis.records import Binned, Extremes, Frame, Profile, RunInfo, SolutionSummary
from clustering.analysis.result import Result
from clustering.analysis.rule_search import find_rules
from clustering.analysis.rules import Rule, spell_rules, try_rules
from clustering.analysis.sample import Sample
from clustering.analysis.wording import describe_clusters
from clustering.engines.base import Engine
from clustering.engines.blas import one_blas_thread
from clustering.engines.store import Ref, discard
from clustering.kmeans.fitter import Fit
from clustering.recipes.prepared import PreparedBlock

ONE_CORE_CELLS, ONE_MACHINE_CELLS = 200_000, 50_000_000
"""Up to these sizes, one task that makes all the passes beats a Spark job for each. The result is the same."""


def write_solution(
    engine: Engine,
    blocks: Sequence[Ref[PreparedBlock]],
    fit: Fit,
    result: Result,
    part: Path,
    known: pa.Table | None = None,
) -> None:
    """`result` holds the solutions so far, all of a smaller k. Clusters that are `known` keep their name and colour."""
    job = partial(_write_solution, blocks, result, part, known)
    cells = result.info.n_kept * result.info.fitted.row_width
    if cells <= (ONE_MACHINE_CELLS if engine.is_one_machine else ONE_CORE_CELLS):
        list(engine.spread(job, [fit]))
    else:
        job(engine, fit)
    discard(fit.labels)


def _write_solution(
    blocks: Sequence[Ref[PreparedBlock]], result: Result, part: Path, known: pa.Table | None, engine: Engine, fit: Fit
) -> None:
    info, run = result.info, result.folder / storage.RUN
    earlier = result.solution(result.ks[-1]) if result.ks else None
    items = list(zip(range(len(blocks)), blocks, fit.labels, strict=True))
    clusters, flows = tally(engine, items, fit.centers, info, earlier.path if earlier else None)
    measures = measure(engine, items, clusters, info, part)
    tasks = [partial(task, clusters, measures, info, run, part) for task in (write_geometry, _write_portraits)]
    outcomes: list[Any] = engine.map(operator.call, tasks)
    geometry, (names, descriptions, rules) = outcomes
    met, hits = try_rules(engine, items, rules, info)
    discard(measures.pieces)

    if known is not None:
        names, colors = known["name"], known["color"]
    else:
        colors = inherit_colors(flows, earlier.clusters["color"].to_numpy(), fit.k) if earlier else np.arange(fit.k)
    columns = {
        "cluster": np.arange(1, fit.k + 1),
        "name": names,
        **_cluster_figures(clusters, measures, geometry, info),
        "color": colors,
        "description": descriptions,
        "rule": spell_rules(rules, info),
        "rule_precision": hits / np.where(met > 0, met, 1),
        "rule_coverage": np.minimum(hits / clusters.strata.weight, 1),
    }
    typical, distant = measures.typical, measures.distant
    with one_blas_thread():
        storage.save_record(part, _summarise(clusters, measures, geometry, info))
    storage.save_record(part, fit.trace)
    storage.save_table(part, "clusters", pa.table(columns))
    storage.save_array(part, "centers", fit.centers)
    storage.save_arrays(part, flows)
    storage.save_arrays(part, Extremes(typical.rows, typical.keys, distant.rows, -distant.keys))


def _write_portraits(
    clusters: Clusters, measures: Measures, info: RunInfo, run: Path, part: Path
) -> tuple[list[str], list[str], list[Rule]]:
    """Write the profiles, and return each cluster's name, sentence and rule."""
    sample, population = Sample.gather(measures.pieces, clusters.strata), storage.load_arrays(run, Profile)
    shapes = measure_shapes(sample, info, storage.load_arrays(run, Frame).edges)
    profile = build_profile(measures.moments, shapes, sample.strata, info, population)
    storage.save_arrays(part, profile)
    storage.save_arrays(part, Binned(shapes.bins, sample.labels, sample.weight))
    names, descriptions = describe_clusters(profile, population, sample, info)
    return names, descriptions, find_rules(sample, profile, population, info)


def _cluster_figures(clusters: Clusters, measures: Measures, geometry: Geometry, info: RunInfo) -> dict[str, Any]:
    weight, sums, (k, d) = clusters.strata.weight, measures.sums, clusters.centers.shape
    shares = weight / weight.sum()
    undefined = np.full(k, k == 1)
    return {
        "size": clusters.strata.size,
        "weight": weight,
        "share": shares,
        "mean_squared_distance": sums["squared"] / weight,  # the metrics paper's equation 5
        "mean_distance": sums["distance"] / weight,  # what its Table 3 holds
        "max_distance": -measures.distant.keys[:, 0],
        "pooled_sd": sample_sd(sums["squared_to_mean"] / d, weight, info.unit_weight),  # its equation 4
        "silhouette": pa.array(geometry.silhouettes.by_cluster, mask=undefined),
        "simplified_silhouette": pa.array(sums["simplified_silhouette"] / weight, mask=undefined),
        "separated": geometry.separation.by_cluster,
        "flag": np.select([dominating_clusters(shares), tiny_clusters(shares)], ["dominating", "tiny"], "").tolist(),
    }


def _summarise(clusters: Clusters, measures: Measures, geometry: Geometry, info: RunInfo) -> SolutionSummary:
    size, weight, k = clusters.strata.size, clusters.strata.weight, len(clusters.centers)
    shares = weight / weight.sum()
    offsets = clusters.means - clusters.means[0]
    offsets -= shares @ offsets
    between = float(weight @ (offsets**2).sum(axis=1))
    within = float(measures.sums["squared_to_mean"].sum())
    freedom = weight.sum() / info.unit_weight - k
    by_feature = weight[:, None] * info.fitted.squares_by_feature(offsets)
    drivers = find_drivers(by_feature, info)
    return SolutionSummary(
        k=k,
        sse=measures.sums["squared"].sum(),
        explained=between / (between + within) if between + within else None,
        calinski_harabasz=between / (k - 1) / (within / freedom) if k > 1 and within and freedom else None,
        davies_bouldin=geometry.davies_bouldin,
        silhouette=shares @ geometry.silhouettes.by_cluster if k > 1 else None,
        simplified_silhouette=measures.sums["simplified_silhouette"].sum() / weight.sum() if k > 1 else None,
        separated_share=geometry.separation.by_cluster.mean(),
        separated=geometry.separation.complete,
        silhouette_sampled=geometry.silhouettes.sampled,
        sampled=geometry.sample_rows < size.sum(),
        sample_rows=geometry.sample_rows,
        largest_share=shares.max(),
        dominating=(np.flatnonzero(dominating_clusters(shares)) + 1).tolist(),
        tiny=(np.flatnonzero(tiny_clusters(shares)) + 1).tolist(),
        drivers=drivers,
        warnings=warn_of(drivers, by_feature, size, shares, info),
    )
