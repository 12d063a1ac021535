"""A short rule for each cluster, in the user's own units: grown on the sample, then tried on all rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from clustering.analysis.blocks import level_codes, number_values, row_weights
from clustering.analysis.kernels import code_totals, rule_totals
from clustering.analysis.passes import Labelled
from clustering.analysis.records import Category, Profile, RunInfo
from clustering.analysis.sample import Sample
from clustering.engines.base import Engine

MOST_CONDITIONS = 4
CANDIDATE_COLUMNS = 10
LEAST_GAIN = 0.02
"""A further condition must raise the harmonic mean of precision and coverage by this much."""
CODES = 256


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

    @classmethod
    def of(cls, info: RunInfo) -> "Features":
        # Features come before describe-only columns, among the numbers and among the categories.
        kinds = [column.kind for column in info.fitted.profile_columns if column.role == "feature"]
        return cls(info.numbers[: kinds.count("number")], info.categories[: kinds.count("category")])


@dataclass(frozen=True)
class Coded:
    """The sample's features as (features, m) codes: a number's rank among its cuts, or a category's level."""

    codes: np.ndarray
    cuts: list[np.ndarray]
    """For each number, (codes, 2): a code's largest value and the next value above that."""
    weight: np.ndarray

    def met(self, totals: np.ndarray, features: np.ndarray) -> np.ndarray:
        """(2, features, codes): from the weight at each code, the weight that meets each condition and its opposite."""
        running = np.cumsum(totals, axis=1)
        met = np.where((features >= len(self.cuts))[:, None], totals, running)
        return np.array([met, running[:, -1:] - met])

    def select(self, rows: np.ndarray, negated: int, feature: int, code: int) -> np.ndarray:
        codes = self.codes[feature].take(rows)
        return rows.compress((codes <= code if feature < len(self.cuts) else codes == code) != bool(negated))

    def condition(self, negated: int, feature: int, code: int) -> Condition:
        if feature >= len(self.cuts):
            return Condition(feature, code - 1, code, bool(negated))
        bound = _roundest(*self.cuts[feature][code].tolist())
        return Condition(feature, bound, math.inf, False) if negated else Condition(feature, -math.inf, bound, False)


def find_rules(sample: Sample, profile: Profile, population: Profile, info: RunInfo) -> list[Rule]:
    features = Features.of(info)
    cuts = [_choose_cuts(values) for values in sample.numbers[: len(features.numbers)]]
    ranks = [np.searchsorted(own[:, 0], sample.numbers[at]).astype(np.uint8) for at, own in enumerate(cuts)]
    coded = Coded(np.array([*ranks, *sample.levels[: len(features.categories)]]), cuts, sample.weight)

    # A feature helps where the cluster lies off the average, or is narrow.
    narrowness = np.maximum(0, 1 - profile.sd / np.where(population.sd > 0, population.sd, np.nan))
    promise = [np.nan_to_num(np.abs(profile.effect) + narrowness)[:, : len(cuts)]]
    excess = np.abs(profile.level_share - population.level_share)
    promise += [2 * excess[:, info.level_span(category.name)].sum(axis=1) for category in features.categories]
    candidates = np.argsort(-np.column_stack(promise), axis=1, kind="stable")[:, :CANDIDATE_COLUMNS]

    everyone = np.arange(len(sample))
    totals = np.array([np.bincount(codes, sample.weight, CODES) for codes in coded.codes])
    return [
        _grow(coded, own.copy(), everyone[sample.span(label)], everyone, totals[own])
        for label, own in enumerate(candidates)
    ]


def _choose_cuts(values: np.ndarray) -> np.ndarray:
    ranked = np.sort(values)
    cuts = distinct = ranked[np.append(ranked[1:] > ranked[:-1], True)]
    if len(distinct) > CODES:
        cuts = np.unique(ranked[np.linspace(0, len(values) - 1, CODES).astype(np.int64)])
    return np.column_stack([cuts, np.append(distinct, np.inf)[np.searchsorted(distinct, cuts, side="right")]])


def _grow(coded: Coded, features: np.ndarray, members: np.ndarray, rows: np.ndarray, totals: np.ndarray) -> Rule:
    """At each step, try ending with the best last condition, then go on with one that keeps nearly all members."""

    def pick(merits: np.ndarray) -> tuple[int, int, int]:
        negated, place, code = np.unravel_index(merits.argmax(), merits.shape)
        return int(negated), int(features[place]), int(code)

    if len(members) == len(rows):
        return []
    whole = coded.weight[members].sum()
    precision = whole / totals[0].sum()
    path: list[tuple[int, int, int]] = []
    best, best_score = [], -1.0
    while True:
        hits = coded.met(code_totals(coded.codes, features, members, coded.weight), features)
        met = coded.met(totals, features)
        scores = 2 * hits / (met + whole)
        if scores.max() > best_score + LEAST_GAIN:
            best, best_score = [*path, pick(scores)], scores.max()

        precisions = hits / np.maximum(met, whole * 1e-9)
        gains = np.square(np.square(hits / whole)) * np.log(np.maximum(precisions / precision, 1))
        if len(path) == MOST_CONDITIONS - 1 or best_score > 1 - LEAST_GAIN or gains.max() < 1e-9:
            return [coded.condition(*step) for step in best]
        path.append(pick(gains))
        precision = precisions.flat[gains.argmax()]
        members, rows = coded.select(members, *path[-1]), coded.select(rows, *path[-1])
        totals = code_totals(coded.codes, features, rows, coded.weight)


def _roundest(low: float, high: float) -> float:
    """The number with the fewest digits from `low` up to, but without, `high`."""
    if math.isfinite(high):
        coarsest = -math.ceil(math.log10(max(abs(low), abs(high))))
        for decimals in range(coarsest, coarsest + 17):
            for guess in (round((low + high) / 2, decimals), round(low, decimals)):
                if low <= guess < high:
                    return guess + 0.0
    return low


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
    low, high = max(condition.low for condition in conditions), min(condition.high for condition in conditions)
    above, up_to = (np.format_float_positional(bound, trim="-") for bound in (low, high))
    if math.isinf(low):
        return f"{name} ≤ {up_to}"
    return f"{name} > {above}" if math.isinf(high) else f"{above} < {name} ≤ {up_to}"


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
