"""Grows a short rule for each cluster on the sample, one condition at a time."""

import math

import numpy as np

from clustering.analysis.kernels import code_totals
from clustering.analysis.records import Profile, RunInfo
from clustering.analysis.rules import Condition, Features, Rule
from clustering.analysis.sample import Sample

MOST_CONDITIONS = 4
CANDIDATE_COLUMNS = 10
LEAST_GAIN = 0.02
"""A further condition must raise the harmonic mean of precision and coverage by this much."""
CODES = 256


class Coded:
    """The sample as (columns, m) codes: a number's rank among its cuts, or a category's level.

    A cyclic feature has a second column, whose ranks start halfway round, so that a rule can span midnight.
    """

    def __init__(self, sample: Sample, features: Features, wanted: list[int]) -> None:
        """Only the `wanted` columns are coded."""
        n_numbers, n_categories = len(features.numbers), len(features.categories)
        self.weight, self.cyclic, self.n_features = sample.weight, features.cyclic, n_numbers + n_categories
        self.is_category = np.repeat([False, True, False], [n_numbers, n_categories, len(self.cyclic)])
        self.codes = np.zeros((len(self.is_category), len(sample)), np.uint8)
        self.codes[n_numbers : self.n_features] = sample.levels[:n_categories]
        self.cuts = {at: _choose_cuts(sample.numbers[at]) for at in {*wanted, *self.cyclic} if at < n_numbers}
        for at, cuts in self.cuts.items():
            self.codes[at] = np.searchsorted(cuts[:, 0], sample.numbers[at])
        for column, at in enumerate(self.cyclic, self.n_features):
            count = len(self.cuts[at])
            self.codes[column] = (self.codes[at].astype(np.int64) - count // 2) % count

    def met(self, totals: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(2, columns, codes): from the weight at each code, the weight that meets each condition and its opposite."""
        running = np.cumsum(totals, axis=1)
        met = np.where(self.is_category[columns, None], totals, running)
        return np.array([met, running[:, -1:] - met])

    def select(self, rows: np.ndarray, negated: bool, column: int, code: int) -> np.ndarray:
        codes = self.codes[column].take(rows)
        return rows.compress((codes == code if self.is_category[column] else codes <= code) != negated)

    def condition(self, negated: bool, column: int, code: int) -> Condition:
        if self.is_category[column]:
            return Condition(column, code - 1, code, negated)
        if column < self.n_features:
            bound = _roundest(*self.cuts[column][code].tolist())
            return Condition(column, *((bound, math.inf) if negated else (-math.inf, bound)), False)
        feature = self.cyclic[column - self.n_features]
        cuts, half = self.cuts[feature], len(self.cuts[feature]) // 2
        start, stop = (_roundest(*cuts[place % len(cuts)].tolist()) for place in (half - 1, half + code))
        return Condition(feature, min(start, stop), max(start, stop), negated != (stop <= start))


def find_rules(sample: Sample, profile: Profile, population: Profile, info: RunInfo) -> list[Rule]:
    features = Features.of(info)

    # A feature helps where the cluster lies off the average, or is narrow. On a circle the mean and SD cannot tell.
    narrowness = np.maximum(0, 1 - profile.sd / np.where(population.sd > 0, population.sd, np.nan))
    promise = [np.nan_to_num(np.abs(profile.effect) + narrowness)[:, : len(features.numbers)]]
    excess = np.abs(profile.level_share - population.level_share)
    promise += [2 * excess[:, info.level_span(category.name)].sum(axis=1) for category in features.categories]
    promise += [np.ones(sample.k)] * len(features.cyclic)
    candidates = np.sort(np.argsort(-np.column_stack(promise), axis=1, kind="stable")[:, :CANDIDATE_COLUMNS])

    wanted = np.unique(candidates)
    coded, everyone = Coded(sample, features, wanted.tolist()), np.arange(len(sample))
    totals = code_totals(coded.codes, wanted, everyone, coded.weight)
    return [
        _grow(coded, columns, everyone[sample.span(label)], everyone, totals[wanted.searchsorted(columns)])
        for label, columns in enumerate(np.ascontiguousarray(candidates))
    ]


def _choose_cuts(values: np.ndarray) -> np.ndarray:
    """(codes, 2): each code's largest value, and the next value above that."""
    ranked = np.sort(values)
    cuts = distinct = ranked[np.append(ranked[1:] > ranked[:-1], True)]
    if len(distinct) > CODES:
        cuts = np.unique(ranked[np.linspace(0, len(values) - 1, CODES).astype(np.int64)])
    return np.column_stack([cuts, np.append(distinct, np.inf)[np.searchsorted(distinct, cuts, side="right")]])


def _grow(coded: Coded, columns: np.ndarray, members: np.ndarray, rows: np.ndarray, totals: np.ndarray) -> Rule:
    """At each step, try ending with the best last condition, then go on with one that keeps nearly all members."""

    def pick(merits: np.ndarray) -> tuple[bool, int, int]:
        negated, place, code = np.unravel_index(merits.argmax(), merits.shape)
        return bool(negated), int(columns[place]), int(code)

    if len(members) == len(rows):
        return []
    whole = coded.weight[members].sum()
    precision = whole / totals[0].sum()
    path: list[tuple[bool, int, int]] = []
    best, best_score = [], -1.0
    while True:
        hits = coded.met(code_totals(coded.codes, columns, members, coded.weight), columns)
        met = coded.met(totals, columns)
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
        totals = code_totals(coded.codes, columns, rows, coded.weight)


def _roundest(low: float, high: float) -> float:
    """The number with the fewest digits from `low` up to, but without, `high`."""
    if math.isfinite(high):
        coarsest = -math.ceil(math.log10(max(abs(low), abs(high))))
        for decimals in range(coarsest, coarsest + 17):
            for guess in (round((low + high) / 2, decimals), round(low, decimals)):
                if low <= guess < high:
                    return guess + 0.0
    return low
