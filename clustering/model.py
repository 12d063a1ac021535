"""`model.json`: all that is needed to label rows as a run did."""

from typing import Literal, Self

from pydantic import BaseModel

from clustering.analysis.result import Result
from clustering.recipes.fitted import FittedRecipe
from clustering.reports.scene import Names


class ModelSolution(BaseModel):
    """Cluster c has place c - 1 in both lists. Centres lie in the space that the fitted recipe maps rows to."""

    k: int
    names: list[str]
    centers: list[list[float]]


class Model(BaseModel):
    format: Literal[1] = 1
    recommended_k: int
    fitted: FittedRecipe
    solutions: list[ModelSolution]

    @classmethod
    def from_result(cls, result: Result, names: Names | None = None) -> Self:
        edited, solutions = names or {}, []
        for solution in map(result.solution, result.ks):
            proposed = enumerate(solution.clusters["name"].to_pylist(), 1)
            chosen = [edited.get((solution.k, cluster), name) for cluster, name in proposed]
            solutions.append(ModelSolution(k=solution.k, names=chosen, centers=solution.centers.tolist()))
        return cls(recommended_k=result.recommendation.k, fitted=result.info.fitted, solutions=solutions)

    def to_json(self) -> str:
        return self.model_dump_json() + "\n"
