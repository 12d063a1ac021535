"""A cluster's rule, in the user's own units: how it is written, and how well it holds on all rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from clustering.analysis.blocks import level_codes, number_values, row_weights
from clustering.analysis.kernels import rule_totals
from clustering.analysis.passes import Labelled
from clustering.analysis.records import Category, RunInfo
from clustering.engines.base import Engine


class Condition(NamedTuple):
    """`low < value <= high`, or the opposite. A category's value is the place of its level."""

    feature: int
    low: float
    high: float
    negated: bool


Rule = list[Condition]


@dataclass(frozen=True)
class Features:
    """Numbered with the numbers first."""

    numbers: list[str]
    categories: list[Category]
    cyclic: list[int]

    @classmethod
    def of(cls, info: RunInfo) -> "Features":
        features = [column for column in info.fitted.profile_columns if column.role == "feature"]
        numbers = [column for column in features if column.kind == "number"]
        # Features come before describe-only columns, among the numbers and among the categories.
        categories = info.categories[: len(features) - len(numbers)]
        cyclic = [at for at, column in enumerate(numbers) if column.cycle]
        return cls([column.name for column in numbers], categories, cyclic)


def spell_rules(rules: Sequence[Rule], info: RunInfo) -> list[str]:
    features = Features.of(info)

    def spell(feature: int, conditions: Rule) -> str:
        if feature < len(features.numbers):
            return _spell_range(features.numbers[feature], conditions)
        name = features.categories[feature - len(features.numbers)].name
        named = [condition for condition in conditions if not condition.negated] or conditions
        levels = " or ".join(info.levels(name)[int(condition.high)] for condition in named)
        return f"{name} is {'not ' if named[0].negated else ''}{levels}"

    texts = []
    for rule in rules:
        by_feature: dict[int, Rule] = {}
        for condition in rule:
            by_feature.setdefault(condition.feature, []).append(condition)
        texts.append(" and ".join(spell(*pair) for pair in by_feature.items()) or "all rows")
    return texts


def _spell_range(name: str, conditions: Rule) -> str:
    def digits(bound: float) -> str:
        return np.format_float_positional(bound, trim="-")

    parts = []
    if inside := [condition for condition in conditions if not condition.negated]:
        low, high = max(condition.low for condition in inside), min(condition.high for condition in inside)
        if math.isinf(high):
            parts.append(f"{name} > {digits(low)}")
        else:
            parts.append(f"{name} ≤ {digits(high)}" if math.isinf(low) else f"{digits(low)} < {name} ≤ {digits(high)}")
    # What a cyclic feature leaves out always touches the halfway point, so it is one stretch.
    if outside := [condition for condition in conditions if condition.negated]:
        low, high = min(condition.low for condition in outside), max(condition.high for condition in outside)
        parts.append(f"({name} > {digits(high)} or {name} ≤ {digits(low)})")
    return " and ".join(parts)


def try_rules(engine: Engine, items: Sequence[Labelled], rules: Sequence[Rule], info: RunInfo) -> np.ndarray:
    """(2, k): the weight of all rows that meet each rule, and of those among them in its cluster.

    The sample would flatter a rule that was grown on it, the more so the fewer rows it has of each cluster.
    """
    conditions = np.array([condition for rule in rules for condition in rule], np.float64).reshape(-1, 4)
    ends = np.cumsum([len(rule) for rule in rules])
    return engine.reduce(partial(_try_block, conditions, ends, Features.of(info)), items, np.add)


def _try_block(conditions: np.ndarray, ends: np.ndarray, features: Features, item: Labelled) -> np.ndarray:
    block, labels = item[1].get(), item[2].get()
    used, places = np.unique(conditions[:, 0].astype(np.int64), return_inverse=True)
    values = np.empty((len(used), len(labels)))
    for place, feature in enumerate(used):
        if feature < len(features.numbers):
            values[place] = number_values(block.profile, features.numbers[feature])
        else:
            values[place] = level_codes(block.profile, [features.categories[feature - len(features.numbers)]])
    return rule_totals(values, places, conditions[:, 1:].copy(), ends, labels, row_weights(block))
