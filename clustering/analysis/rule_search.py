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

    def __init__(self, sample: Sample, features: Features) -> None:
        self.weight = sample.weight
        self.cuts = [_choose_cuts(values) for values in sample.numbers[: len(features.numbers)]]
        ranks = [np.searchsorted(cuts[:, 0], sample.numbers[at]) for at, cuts in enumerate(self.cuts)]
        turned = [(ranks[at] - len(self.cuts[at]) // 2) % len(self.cuts[at]) for at in features.cyclic]
        self.codes = np.array([*ranks, *sample.levels[: len(features.categories)], *turned], np.uint8)
        self.n_features = len(self.codes) - len(turned)
        self.cyclic = features.cyclic
        self.is_category = np.repeat([False, True, False], [len(ranks), len(features.categories), len(turned)])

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
    coded = Coded(sample, features)

    # A feature helps where the cluster lies off the average, or is narrow. On a circle the mean and SD cannot tell.
    narrowness = np.maximum(0, 1 - profile.sd / np.where(population.sd > 0, population.sd, np.nan))
    promise = [np.nan_to_num(np.abs(profile.effect) + narrowness)[:, : len(features.numbers)]]
    excess = np.abs(profile.level_share - population.level_share)
    promise += [2 * excess[:, info.level_span(category.name)].sum(axis=1) for category in features.categories]
    promise += [np.ones(sample.k)] * len(features.cyclic)
    candidates = np.sort(np.argsort(-np.column_stack(promise), axis=1, kind="stable")[:, :CANDIDATE_COLUMNS])

    everyone = np.arange(len(sample))
    totals = np.array([np.bincount(codes, sample.weight, CODES) for codes in coded.codes])
    return [
        _grow(coded, columns, everyone[sample.span(label)], everyone, totals[columns])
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
