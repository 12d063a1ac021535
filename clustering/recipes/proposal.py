"""A first recipe for any table, with the reason for each choice. It never removes a row."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from clustering.errors import RecipeError
from clustering.recipes.columns import NUMERIC, Scope, in_words
from clustering.recipes.schema import Recipe, Scale, merge_equal_rules
from clustering.sources.summary import ColumnSummary
from clustering.sources.table import Column

MOSTLY_MISSING = 0.4
MANY_LEVELS = 100
LOPSIDED = 4
"""How many times as far as the lower tail the upper one must reach to call for a log."""
FAR_OUT = 6
"""In standard deviations."""
SIMILAR_RANGES = 4
STANDARDISED = "Features are standardised, so that their units do not matter."
LOGGED = "Logged: a few large values would otherwise decide the result."
SERIAL_NAME = re.compile(r"([ _.](?i:number|no|nr)|[a-z](Number|No|Nr))\.?$")


@dataclass(frozen=True)
class Reason:
    columns: tuple[str, ...]
    """Empty for a reason that concerns the whole recipe."""
    text: str

    @property
    def subject(self) -> str:
        return in_words(self.columns)

    def __str__(self) -> str:
        return f"{self.subject}: {self.text}" if self.columns else self.text


@dataclass(frozen=True)
class Proposal:
    recipe: Recipe
    reasons: tuple[Reason, ...]


class _Draft:
    def __init__(self, summaries: Sequence[ColumnSummary], chosen_scale: str | None) -> None:
        self.chosen_scale = chosen_scale
        self.rules: dict[str, dict[str, Any]] = {column.name: {"role": "feature"} for column in summaries}
        self.reasons: dict[str, list[str]] = defaultdict(list)

    def decide(self, column: ColumnSummary, reason: str, **rule: Any) -> None:
        self.rules[column.name] |= rule
        self.reasons[reason].append(column.name)

    def features(self, columns: Sequence[ColumnSummary]) -> list[ColumnSummary]:
        return [column for column in columns if self.rules[column.name]["role"] == "feature"]

    def list_reasons(self) -> list[Reason]:
        return [Reason(tuple(columns), text) for text, columns in self.reasons.items()]

    def proposal(self, scale: Scale, why_this_scale: str) -> Proposal:
        rules = [(name, rule) for name, rule in self.rules.items() if rule != {"role": "ignore"}]
        recipe = Recipe.parse({"columns": merge_equal_rules(rules), "scale": self.chosen_scale or scale})
        overall = [] if self.chosen_scale else [Reason((), why_this_scale)]
        return Proposal(recipe, (*overall, *self.list_reasons()))


def propose(
    summaries: Sequence[ColumnSummary], features: Sequence[str] | None = None, scale: str | None = None
) -> Proposal:
    """Raises `RecipeError` if no column is usable.

    Given `features`, only ids and missing codes are proposed. Given the scale "none", nothing is logged or capped.
    """
    if features:
        return _around_features(summaries, features, scale)
    draft = _Draft(summaries, scale)
    for column in summaries:
        _declare_codes(draft, column)
        _set_aside_unusable(draft, column)
    _set_aside_sparse(draft, draft.features(summaries))
    usable = draft.features(summaries)
    if not usable:
        raise RecipeError(f"There is no usable column to cluster on. {' '.join(map(str, draft.list_reasons()))}")

    numbers = [column for column in usable if column.kind in NUMERIC]
    shares_unit = _share_a_unit(numbers)
    measures = numbers if shares_unit else [column for column in numbers if not _is_coded(column)]
    if len(measures) > 2 and not shares_unit:
        measures = _without_near_duplicates(draft, measures)
    measured = {column.name for column in measures}
    categories = [column for column in draft.features(usable) if column.name not in measured]
    _place_categories(draft, categories, len(measures))
    for column in measures:
        _fill_gaps(draft, column)

    if scale != "none" and not shares_unit:
        for column in measures:
            _tame(draft, column, len(measures))
    elif scale != "none" and sum(map(_wants_log, measures)) > len(measures) / 2 and max(map(_span, measures)) > 1000:
        for column in measures:
            draft.decide(column, LOGGED, log=True)
    if shares_unit:
        return draft.proposal("none", "The numbered columns seem to share one unit, so they are not rescaled.")
    return draft.proposal("standard", STANDARDISED)


def _around_features(summaries: Sequence[ColumnSummary], features: Sequence[str], scale: str | None) -> Proposal:
    scope = Scope(Column(column.name, column.kind) for column in summaries)
    by_name = {column.name: column for column in summaries}
    chosen = {column.name: by_name[column.name] for column in map(scope.find, features)}
    ids = [column for column in summaries if "id" in column.hints and column.name not in chosen]
    draft = _Draft([*chosen.values(), *ids], scale)
    for column in chosen.values():
        _declare_codes(draft, column)
    for column in ids:
        _set_aside_unusable(draft, column)
    return draft.proposal("standard", STANDARDISED)


def _declare_codes(draft: _Draft, column: ColumnSummary) -> None:
    if column.missing_codes:
        codes = [int(code) if code.is_integer() else code for code in column.missing_codes]
        draft.decide(column, f"{in_words([str(code) for code in codes])} is read as missing.", missing_codes=codes)


def _set_aside_unusable(draft: _Draft, column: ColumnSummary) -> None:
    if "empty" in column.hints:
        draft.decide(column, "Left out: no values.", role="ignore")
    elif "constant" in column.hints:
        draft.decide(column, "Left out: the same in every row, so it contributes nothing.", role="ignore")
    elif "id" in column.hints:
        draft.decide(column, "Used as the id: it names rows and says nothing about them.", role="id")
    elif "quality_flag" in column.hints:
        draft.decide(column, "Left out: a quality flag of another column.", role="ignore")
    elif column.kind in ("date", "time", "datetime"):
        draft.decide(column, "Left out: add a date part, such as the weekday or hour, to use it.", role="ignore")
    elif "free_text" in column.hints or (column.kind == "text" and column.distinct > MANY_LEVELS):
        draft.decide(column, "Left out: free text, or too many different values for a category.", role="ignore")
    elif column.kind == "integer" and column.distinct > 12 and SERIAL_NAME.search(column.name):
        draft.decide(column, "Described only: by its name it is a serial number, not a measurement.", role="describe")


def _set_aside_sparse(draft: _Draft, columns: list[ColumnSummary]) -> None:
    """Unless nothing fuller is left."""
    sparse = [column for column in columns if _missing_share(column) > MOSTLY_MISSING]
    if len(sparse) == len(columns):
        # Those too sparse for the sample to hold a value cannot be judged.
        sparse = [column for column in sparse if column.kind in NUMERIC and not column.quantiles]
    for column in sparse:
        draft.decide(column, f"Described only: over {MOSTLY_MISSING:.0%} of the values are missing.", role="describe")


def _without_near_duplicates(draft: _Draft, measures: list[ColumnSummary]) -> list[ColumnSummary]:
    names = {column.name for column in measures}
    for column in measures:
        if column.duplicate_of in names:
            reason = f"Described only: it nearly repeats {column.duplicate_of}, which would then count twice."
            draft.decide(column, reason, role="describe")
    return draft.features(measures)


def _place_categories(draft: _Draft, categories: list[ColumnSummary], n_measures: int) -> None:
    """k-means readily splits along a category and ignores the rest, so numbers go first where there are enough."""
    are_needed = n_measures < 2 or len(categories) > 2 * n_measures
    for column in categories:
        if are_needed and _is_flag(column):
            _use_flag(draft, column)
            continue
        if column.kind in NUMERIC:
            draft.rules[column.name]["category"] = True
        if not are_needed:
            reason = "Described only: a category tends to cut the clusters along its own levels."
            draft.decide(column, reason, role="describe")
            continue
        draft.decide(column, "Used as a category, which weighs no more than one number.")
        if _missing_share(column) and column.kind not in NUMERIC:
            draft.decide(column, "A missing value counts as a level of its own.", fill="(missing)")
        elif _missing_share(column):
            level = int(column.minimum or 0) - 1
            draft.decide(column, f"A missing value counts as a level of its own, {level}.", fill=level)


def _use_flag(draft: _Draft, column: ColumnSummary) -> None:
    if not draft.chosen_scale:
        draft.decide(column, "A flag stays on a scale of 0 to 1, so that a rare one is not inflated.", scale="minmax")
    _fill_gaps(draft, column)


def _fill_gaps(draft: _Draft, column: ColumnSummary) -> None:
    if _missing_share(column):
        draft.decide(column, "Missing values are filled with the median, so that no row is lost.", fill="median")


def _tame(draft: _Draft, column: ColumnSummary, n_measures: int) -> None:
    """Keep a few extreme rows from becoming clusters of their own beside one giant cluster."""
    if "direction" in column.name.casefold() and column.quantiles[1] >= 0 and 300 < column.quantiles[99] <= 360:
        draft.decide(column, "Cyclic: 360° lies next to 0°.", cycle=360)
        return
    is_logged = _wants_log(column)
    if is_logged:
        draft.decide(column, LOGGED, log=True)
    # With one or two features, a small group far away is more likely the finding than a nuisance.
    if n_measures <= 2:
        return
    is_far_out = not is_logged and _farthest(column) > FAR_OUT * (column.sd or 0)
    percent = column.quantiles
    is_mostly_one_value = percent[5] == percent[95] or (is_far_out and percent[25] == percent[75])
    if is_mostly_one_value and not draft.chosen_scale:
        reason = "Scaled from 0 to 1: most rows have the same value, and standardising would inflate the others."
        draft.decide(column, reason, scale="minmax")
    elif is_far_out and not is_mostly_one_value:
        draft.decide(column, "Outliers are capped at 3 interquartile ranges beyond the quartiles.", outliers="cap")


def _wants_log(column: ColumnSummary) -> bool:
    """Judged by percentiles, which one wild value cannot sway. Below 10, ln(1 + x) changes little."""
    low, middle, high = (column.quantiles[percent] for percent in (1, 50, 99))
    is_lopsided = high - middle > LOPSIDED * (middle - low) and (column.skew or 0) > 1
    return is_lopsided and low >= 0 and high >= max(10, 2 * middle)


def _extremes(column: ColumnSummary) -> tuple[float, float]:
    """The minimum and maximum, or a percentile in place of one that is a missing code."""
    low, high = column.minimum or 0, column.maximum or 0
    return (
        column.quantiles[1] if low in column.missing_codes else low,
        column.quantiles[99] if high in column.missing_codes else high,
    )


def _span(column: ColumnSummary) -> float:
    low, high = _extremes(column)
    return high - low


def _farthest(column: ColumnSummary) -> float:
    return max(abs(extreme - (column.mean or 0)) for extreme in _extremes(column))


def _missing_share(column: ColumnSummary) -> float:
    return column.missing_share + column.missing_code_share


def _is_flag(column: ColumnSummary) -> bool:
    return column.kind in NUMERIC and column.distinct == 2 and _span(column) == 1 and column.minimum in (0, 1)


def _is_coded(column: ColumnSummary) -> bool:
    return _is_flag(column) or "coded_category" in column.hints


def _share_a_unit(numbers: Sequence[ColumnSummary]) -> bool:
    """Whether these are years, or pixels, coordinates or an embedding: numbered, and of like ranges."""
    matches = [re.fullmatch(r"(\D*)\d+\]?", column.name) for column in numbers]
    stems = {match and match[1] for match in matches}
    if len(numbers) < 2 or len(stems) > 1 or stems == {None}:
        return False
    if all(re.fullmatch(r"(19|20)\d\d", column.name) for column in numbers):
        return True
    spans = sorted(map(_span, numbers))
    tenth = len(spans) // 10
    return spans[-1] <= SIMILAR_RANGES * spans[tenth]
