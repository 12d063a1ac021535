"""Two solutions of different runs: what differs, how far they agree, and carrying names from one to the other."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from django.db.models import Q

from clustering.analysis.agreement import Agreement, measure_agreement
from clustering.analysis.ks import format_ks
from clustering.analysis.result import Result
from clustering.errors import ClusteringError
from clustering.recipes.differences import Difference, differences, recipe_differences
from clustering.recipes.schema import Recipe
from clustering.reports.scene import Scene, make_scene
from clustering.sources.identity import data_hash
from workbench.access import accessible
from workbench.models import Run, User
from workbench.services.results import cluster_rename, names_of

MOST_RUNS_OFFERED = 50
HASH_SHOWN = 12


@dataclass(frozen=True)
class Side:
    run: Run
    result: Result
    k: int

    @property
    def in_part(self) -> str:
        """Ends a heading above figures that are those of one part of a split run."""
        return f" in {self.result.period}" if self.result.split else ""

    @cached_property
    def scene(self) -> Scene:
        return make_scene(self.result, self.k, names_of(self.run))

    @cached_property
    def data_hash(self) -> str:
        return data_hash(self.run.dataset.stored())


@dataclass(frozen=True)
class RunPair:
    """Rows move, and names are carried, from the source to the target."""

    source: Side
    target: Side

    @property
    def has_same_data(self) -> bool:
        """The first hash of a dataset that an earlier version stored reads all of its rows."""
        source, target = self.source, self.target
        return source.run.dataset_id == target.run.dataset_id or source.data_hash == target.data_hash

    @cached_property
    def agreement(self) -> Agreement:
        source, target = self.source, self.target
        return measure_agreement(source.result, source.k, target.result, target.k, same_data=self.has_same_data)

    @cached_property
    def differences(self) -> list[Difference]:
        sides = (self.source, self.target)
        found = differences(_settings(self.source), _settings(self.target))
        if not self.has_same_data:
            found.insert(0, Difference("Data", *(f"{s.run.dataset.name} ({s.data_hash[:HASH_SHOWN]})" for s in sides)))
        return found + recipe_differences(*(Recipe.parse(side.run.recipe) for side in sides))

    @property
    def sse_is_comparable(self) -> bool:
        """SSE is a sum over certain rows, in the units that a recipe gives them."""
        source, target = self.source, self.target
        same_rules = source.run.recipe == target.run.recipe and self.has_same_data
        return same_rules and source.result.info.fingerprint == target.result.info.fingerprint

    def names_to_carry(self) -> dict[int, str]:
        """By cluster of the target: the names that the user gave to good matches. A given name is never replaced."""
        given, kept = names_of(self.source.run), names_of(self.target.run)
        matching = self.agreement.matching
        good = zip(matching.source[~matching.poor].tolist(), matching.target[~matching.poor].tolist(), strict=True)
        return {
            target: given[self.source.k, source]
            for source, target in good
            if (self.source.k, source) in given and (self.target.k, target) not in kept
        }


def side_of(run: Run, k: int) -> Side:
    result = Result(run.folder)
    return Side(run, result, result.solution(k).k)


def runs_to_compare(user: User, run: Run) -> list[Run]:
    """Those with a solution. First come the earlier runs of its dataset, as the latest of them is the likely one."""
    others = accessible(user, Run).exclude(id=run.id).defer("recipe")
    ranked = others.annotate(
        is_related=Q(dataset=run.dataset_id), is_earlier=Q(created_at__lt=run.created_at)
    ).order_by("-is_related", "-is_earlier", "-created_at")
    solved = (other for other in ranked.iterator() if Result(other.folder).ks)
    return list(islice(solved, MOST_RUNS_OFFERED))


def names_carry(*, pair: RunPair) -> dict[int, str]:
    """The names that were carried. One that another cluster of the target has is passed over."""
    carried = {}
    for cluster, name in pair.names_to_carry().items():
        with suppress(ClusteringError):
            cluster_rename(run=pair.target.run, k=pair.target.k, cluster=cluster, name=name)
            carried[cluster] = name
    return carried


def _settings(side: Side) -> dict[str, Any]:
    run, info = side.run, side.result.info
    rows = "all"
    if chosen := run.selection:
        rows = f"{chosen['mode']} cluster {format_ks(chosen['clusters'])} of an earlier run's {chosen['k']}"
    return {
        "k": side.k,
        "Rows chosen": rows,
        "Seed": run.seed,
        **{str(field.title): getattr(info.options, name) for name, field in type(info.options).model_fields.items()},
        **{f"Version of {name}": versions for name, versions in run.versions.items()},
    }
