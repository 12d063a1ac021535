"""The algorithm's settings, each declared once for the run form, the command line and the docs."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, model_validator

Seeding = Literal["lsh", "k-means++", "k-means||", "sample", "random"]
Switch = Literal["auto", "on", "off"]
MAX_K = 100_000


class KMeansOptions(BaseModel):
    """`None` and "auto" mean: chosen from the data."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    init: Seeding = Field(
        default="lsh",
        title="Seeding",
        description="lsh seeds on the skeleton; k-means++ and k-means|| seed on all rows; "
        "sample clusters a random sample first; random starts from random rows.",
    )
    centers: list[list[FiniteFloat]] | None = Field(
        default=None,
        title="Starting centres",
        description="One row of scaled feature values per cluster. Plain Lloyd iterations run from them.",
    )
    restarts: int | None = Field(
        default=None, ge=1, le=100, title="Restarts", description="Seedings to try for each k."
    )
    refine: bool = Field(
        default=True, title="Refine", description="Move the least useful centres to where the error is largest."
    )
    max_iter: int = Field(default=300, ge=1, le=100_000, title="Most iterations", description="The limit on all rows.")
    tol: float = Field(
        default=1e-4,
        ge=0,
        title="Centre tolerance",
        description="Stop when the centres' squared moves add up to less than this times the mean feature variance.",
    )
    cost_tol: float | None = Field(
        default=None,
        ge=0,
        lt=1,
        title="Cost tolerance",
        description="Stop when an iteration lowers the SSE by less than this share of it.",
    )
    skeleton: Switch = Field(default="auto", title="Skeleton", description="Search on weighted representatives first.")
    bucket_width: float | None = Field(
        default=None, gt=0, title="Bucket width (r)", description="Of the first LSH round."
    )
    epsilon: float | None = Field(
        default=None, gt=0, title="Member radius (ε)", description="How far a row may lie from its representative."
    )
    rounds: int | None = Field(
        default=None, ge=1, le=20, title="LSH rounds", description="Outliers go on to the next round."
    )
    theorem1: Switch = Field(
        default="auto",
        title="Theorem 1 pruning",
        description="Settle a group of rows at once where one centre clearly wins.",
    )
    theorem2: Switch = Field(
        default="auto",
        title="Theorem 2 pruning",
        description="Skip centres that are far away along the hash directions.",
    )

    @property
    def asks_for_skeleton(self) -> bool:
        return self.skeleton == "on" or any((self.bucket_width, self.epsilon, self.rounds))

    @model_validator(mode="after")
    def _centers_form_a_table(self) -> Self:
        if self.centers is not None and len({len(center) for center in self.centers}) != 1:
            raise ValueError("Give one or more starting centres, all with the same number of values.")
        return self
