"""Grows a short rule for each cluster on the sample, one condition at a time."""

import math

import numpy as np

from clustering.analysis.kernels import code_totals, count_below
from clustering.analysis.records import Profile, RunInfo
from clustering.analysis.rules import Condition, Features, Rule
from clustering.analysis.sample import Sample
from clustering.kmeans.compiling import kernel

MOST_CONDITIONS = 4
CANDIDATE_COLUMNS = 10
LEAST_GAIN = 0.02
"""A further condition must raise the harmonic mean of precision and coverage by this much."""
CODES = 256

Step = tuple[bool, int, int]
"""A condition on the codes: whether it is negated, its column and its code."""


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
        self.cuts: dict[int, np.ndarray] = {}
        for at in {*wanted, *self.cyclic}.intersection(range(n_numbers)):
            values = sample.numbers(at)
            self.cuts[at] = cuts = _choose_cuts(values)
            self.codes[at] = count_below(np.append(cuts[:, 0], np.full(CODES - len(cuts), np.inf)), values)
        for column, at in enumerate(self.cyclic, self.n_features):
            count = len(self.cuts[at])
            self.codes[column] = (self.codes[at].astype(np.int64) - count // 2) % count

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
    if len(members) == len(rows):
        return []
    whole = coded.weight[members].sum()
    precision, is_category = whole / totals[0].sum(), coded.is_category[columns]
    path: list[Step] = []
    best, best_score = [], -1.0
    while True:
        hits = code_totals(coded.codes, columns, members, coded.weight)
        score, last, gain, further, precision = _best_steps(hits, totals, columns, is_category, whole, precision)
        if score > best_score + LEAST_GAIN:
            best, best_score = [*path, last], score
        if len(path) == MOST_CONDITIONS - 1 or best_score > 1 - LEAST_GAIN or gain < 1e-9:
            return [coded.condition(*step) for step in best]
        path.append(further)
        members, rows = coded.select(members, *further), coded.select(rows, *further)
        totals = code_totals(coded.codes, columns, rows, coded.weight)


@kernel
def _best_steps(
    hits: np.ndarray, totals: np.ndarray, columns: np.ndarray, is_category: np.ndarray, whole: float, precision: float
) -> tuple[float, Step, float, Step, float]:
    """From the (columns, codes) weights of the members and of all rows.

    Return the best score of a last condition, and the best gain of a further one with the precision after it.
    """
    best_score, best_gain, best_precision = -1.0, 0.0, precision
    last = further = (False, columns[0], 0)
    for negated in (False, True):
        for place, column in enumerate(columns):
            all_hits, all_rows, hit, met = hits[place].sum(), totals[place].sum(), 0.0, 0.0
            for code in range(CODES):
                hit = hits[place, code] + (0.0 if is_category[place] else hit)
                met = totals[place, code] + (0.0 if is_category[place] else met)
                own, meeting = (all_hits - hit, all_rows - met) if negated else (hit, met)
                if 2 * own / (meeting + whole) > best_score:
                    best_score, last = 2 * own / (meeting + whole), (negated, column, code)
                after, kept = own / max(meeting, whole * 1e-9), np.square(np.square(own / whole))
                # A logarithm is below its argument less 1, so most need not be taken.
                if kept * (after / precision - 1) > best_gain and kept * np.log(after / precision) > best_gain:
                    best_gain, further = kept * np.log(after / precision), (negated, column, code)
                    best_precision = after
    return best_score, last, best_gain, further, best_precision


def _roundest(low: float, high: float) -> float:
    """The number with the fewest digits from `low` up to, but without, `high`."""
    if math.isfinite(high):
        coarsest = -math.ceil(math.log10(max(abs(low), abs(high))))
        for decimals in range(coarsest, coarsest + 17):
            for guess in (round((low + high) / 2, decimals), round(low, decimals)):
                if low <= guess < high:
                    return guess + 0.0
    return low
