"""The few columns in which each cluster differs most from all rows, for its card."""

from dataclasses import dataclass

import numpy as np

from clustering.analysis.wording import least_worth_naming
from clustering.reports.scene import Record, Scene, Trait

MOST_FEATURES = 4
MOST_DESCRIBED = 2
FULL_BAR = 2.0
"""In SDs of all rows."""


@dataclass(frozen=True)
class Highlight:
    trait: Trait
    value: float
    effect: float

    @property
    def own(self) -> str:
        return self.trait.spell(self.value, digits=2)

    @property
    def overall(self) -> str:
        return self.trait.spell(self.trait.overall, digits=2)

    @property
    def side(self) -> str:
        return "above" if self.effect > 0 else "below"

    @property
    def bar_percent(self) -> int:
        return round(100 * min(1, abs(self.effect) / FULL_BAR))

    @property
    def is_described(self) -> bool:
        return self.trait.column.role == "describe"


def highlights(scene: Scene) -> list[tuple[Record, list[Highlight]]]:
    """Each shown cluster with its strongest features, and then its strongest describe-only columns."""
    # On a circle nothing is above or below the average. The cluster's sentence tells of a cyclic column.
    columns = [column for column in scene.columns if not column.cycle]
    traits = [trait for column in columns for trait in scene.traits(column, every_level=True)]
    if not traits:
        return [(cluster, []) for cluster in scene.clusters]
    effects = np.nan_to_num([trait.effects(scene.positions) for trait in traits])
    # What a cluster lacks of one level follows from what it has of the others.
    is_level = np.array([[trait.column.kind == "category"] for trait in traits])
    strengths = np.where(is_level, effects, np.abs(effects))
    strengths[_are_sparse(scene, traits)] = 0
    is_feature = np.array([trait.column.role == "feature" for trait in traits])
    cards = []
    for place, (cluster, position) in enumerate(zip(scene.clusters, scene.positions, strict=True)):
        strength = strengths[:, place]
        ranked = np.argsort(-strength, kind="stable")
        ranked = ranked[strength[ranked] >= least_worth_naming(strength[is_feature].max(initial=0))]
        shown = [*ranked[is_feature[ranked]][:MOST_FEATURES], *ranked[~is_feature[ranked]][:MOST_DESCRIBED]]
        found = [Highlight(traits[at], traits[at].values[position], effects[at, place]) for at in shown]
        cards.append((cluster, found))
    return cards


def _are_sparse(scene: Scene, traits: list[Trait]) -> np.ndarray:
    """(traits, shown clusters). The mean of a few of a cluster's rows is no headline for it."""
    sizes = np.array([cluster["size"] for cluster in scene.clusters])
    by_column, never = sizes > 2 * scene.solution.profile.count[scene.positions].T, np.zeros(len(sizes), bool)
    places = (scene.number_positions.get(trait.column.name) for trait in traits)
    return np.array([never if at is None else by_column[at] for at in places])
