"""A short rule for each cluster, in the user's own units, grown one condition at a time on the sample."""

import math
from dataclasses import dataclass

import numpy as np

from clustering.analysis.kernels import code_totals
from clustering.analysis.records import Profile, RunInfo
from clustering.analysis.sample import Sample

MOST_CONDITIONS = 4
CANDIDATE_COLUMNS = 10
LEAST_GAIN = 0.02
"""A further condition must raise the harmonic mean of precision and coverage by this much."""
CODES = 256


@dataclass(frozen=True)
class Rule:
    text: str
    precision: float
    coverage: float


@dataclass(frozen=True)
class Condition:
    """A number's code is at most `code`, or a category's is equal to it; or the opposite of that."""

    column: int
    code: int
    negated: bool


@dataclass(frozen=True)
class Coded:
    """The sample's features as codes: a number's rank among some cuts, or a category's level."""

    names: list[str]
    codes: np.ndarray
    is_category: np.ndarray
    numbers: np.ndarray
    weight: np.ndarray

    def select(self, rows: np.ndarray, condition: Condition) -> np.ndarray:
        codes = self.codes[condition.column].take(rows)
        met = codes == condition.code if self.is_category[condition.column] else codes <= condition.code
        return rows.compress(met != condition.negated)


def find_rules(sample: Sample, profile: Profile, population: Profile, info: RunInfo) -> list[Rule]:
    # Features come before describe-only columns, among the numbers and among the categories.
    kinds = [column.kind for column in info.fitted.profile_columns if column.role == "feature"]
    n_numbers = kinds.count("number")
    categories = [category.name for category in info.categories[: len(kinds) - n_numbers]]
    ranks = [_rank_codes(values) for values in sample.numbers[:n_numbers]]
    codes = np.array([*ranks, *sample.levels[: len(categories)]])
    is_category = np.arange(len(codes)) >= n_numbers
    coded = Coded(info.numbers[:n_numbers] + categories, codes, is_category, sample.numbers, sample.weight)

    # A column helps where the cluster lies off the average, or is narrow.
    narrowness = np.maximum(0, 1 - profile.sd / np.where(population.sd > 0, population.sd, np.nan))
    promise = [np.nan_to_num(np.abs(profile.effect) + narrowness)[:, :n_numbers]]
    for span in map(info.level_span, categories):
        promise.append(np.abs(profile.level_share[:, span] - population.level_share[:, span]).sum(1, keepdims=True) * 2)
    candidates = np.argsort(-np.hstack(promise), axis=1, kind="stable")[:, :CANDIDATE_COLUMNS]

    everyone = np.arange(len(sample))
    totals = np.array([np.bincount(column, sample.weight, CODES) for column in codes])
    rules = []
    for label, columns in enumerate(candidates):
        members = everyone[sample.span(label)]
        conditions, precision, coverage = _grow(coded, columns.copy(), members, everyone, totals[columns])
        rules.append(Rule(_spell(conditions, coded, info), min(precision, 1.0), min(coverage, 1.0)))
    return rules


def _rank_codes(values: np.ndarray) -> np.ndarray:
    cuts = np.unique(values)
    if len(cuts) > CODES:
        cuts = np.unique(np.sort(values)[np.linspace(0, len(values) - 1, CODES).astype(np.int64)])
    return np.searchsorted(cuts, values).astype(np.uint8)


def _grow(
    coded: Coded, columns: np.ndarray, members: np.ndarray, rows: np.ndarray, totals: np.ndarray
) -> tuple[list[Condition], float, float]:
    """At each step, try ending with the best last condition, then go on with one that keeps nearly all members."""
    whole = coded.weight[members].sum()
    precision = whole / totals[0].sum()
    best: tuple[list[Condition], float, float] = ([], precision, 1.0)
    best_score = 0.0 if precision < 1 - 1e-12 else 1.0
    path: list[Condition] = []
    while True:
        hits = _met(code_totals(coded.codes, columns, members, coded.weight), coded.is_category[columns])
        met = _met(totals, coded.is_category[columns])
        precisions, coverages = hits / np.maximum(met, whole * 1e-9), hits / whole

        scores = 2 * hits / (met + whole)
        last = np.unravel_index(scores.argmax(), scores.shape)
        if scores[last] > best_score + LEAST_GAIN * bool(path):
            best = ([*path, _condition(last, columns)], float(precisions[last]), float(coverages[last]))
            best_score = scores[last]

        gains = (coverages**2) ** 2 * np.log(np.maximum(precisions / precision, 1))
        step = np.unravel_index(gains.argmax(), gains.shape)
        if len(path) == MOST_CONDITIONS - 1 or best_score > 1 - LEAST_GAIN or gains[step] < 1e-9:
            return best
        path.append(_condition(step, columns))
        precision = precisions[step]
        members, rows = coded.select(members, path[-1]), coded.select(rows, path[-1])
        totals = code_totals(coded.codes, columns, rows, coded.weight)


def _met(totals: np.ndarray, is_category: np.ndarray) -> np.ndarray:
    """(2, columns, codes): the weight that meets each possible condition, and its opposite."""
    running = np.cumsum(totals, axis=1)
    met = np.where(is_category[:, None], totals, running)
    return np.array([met, running[:, -1:] - met])


def _condition(place: tuple[np.intp, ...], columns: np.ndarray) -> Condition:
    negated, column, code = place
    return Condition(int(columns[column]), int(code), bool(negated))


def _spell(conditions: list[Condition], coded: Coded, info: RunInfo) -> str:
    parts = []
    for column in dict.fromkeys(condition.column for condition in conditions):
        name = coded.names[column]
        own = [condition for condition in conditions if condition.column == column]
        if coded.is_category[column]:
            named = [condition for condition in own if not condition.negated] or own
            levels = " or ".join(info.levels(name)[condition.code] for condition in named)
            parts.append(f"{name} is {'not ' if named[0].negated else ''}{levels}")
            continue
        above = max((condition.code for condition in own if condition.negated), default=None)
        up_to = min((condition.code for condition in own if not condition.negated), default=None)
        low, high = (None if code is None else _threshold(coded, column, code) for code in (above, up_to))
        if low and high:
            parts.append(f"{low} < {name} ≤ {high}")
        else:
            parts.append(f"{name} > {low}" if low else f"{name} ≤ {high}")
    return " and ".join(parts) or "all rows"


def _threshold(coded: Coded, column: int, code: int) -> str:
    """The roundest number that parts the values with up to this code from the others."""
    values, lower = coded.numbers[column], coded.codes[column] <= code
    low, high = float(values.max(where=lower, initial=-np.inf)), float(values.min(where=~lower, initial=np.inf))
    if math.isinf(high):
        return f"{low:.15g}"
    for decimals in range(-math.ceil(math.log10(max(abs(low), abs(high)))), 330):
        # Rounding up or down from the middle: either may fall into the gap.
        for guess in (round((low + high) / 2, decimals), round(low, decimals)):
            if low <= guess < high:
                return np.format_float_positional(guess + 0.0, trim="-")
    return repr(low)
