"""The model of a run. It is kept apart from `clustering.model`, so that scoring does not load the analysis."""

import numpy as np
import pyarrow as pa

from clustering.analysis.result import Result
from clustering.model import FileHabits, Model, ModelSolution, PartClusters
from clustering.reports.scene import Names, named_clusters
from clustering.sources.options import GUESS_ALL, ImportOptions


def model_from_result(result: Result, names: Names | None = None, options: ImportOptions | None = None) -> Model:
    """`options` are those that the training files were read with."""
    return Model(
        recommended_k=result.recommendation.k,
        files=FileHabits.of(options or GUESS_ALL),
        fitted=result.info.fitted,
        solutions=[_solution(result, k, names) for k in result.ks],
    )


def _solution(result: Result, k: int, names: Names | None) -> ModelSolution:
    solution, parts = result.solution(k), {}
    if result.split and not result.split.is_fitted_once:
        fits = {str(part.period): part.solution(k) for part in result.parts if k in part.ks}
        parts = {period: _clusters(fit.centers, fit.clusters) for period, fit in fits.items()}
        sizes = np.sum([fit.clusters["size"] for fit in fits.values()], axis=0).tolist()
        *_, main = parts.values()
    else:
        trained = solution.clusters
        if result.split and solution.match:
            trained = Result(result.split.fitted_folder).solution(k).clusters.take(solution.match.order)
        sizes, main = trained["size"].to_pylist(), _clusters(solution.centers, trained)
    named = named_clusters(solution, names)["name"].to_pylist()
    return ModelSolution(k=k, names=named, centers=main.centers, sizes=sizes, radii=main.radii, parts=parts)


def _clusters(centers: np.ndarray, clusters: pa.Table) -> PartClusters:
    return PartClusters(centers=centers.tolist(), radii=clusters["max_distance"].fill_null(0).to_pylist())
