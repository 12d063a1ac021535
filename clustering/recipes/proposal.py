"""A first recipe for any table, with the reason for each choice. It never removes a row."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from clustering.errors import RecipeError
from clustering.recipes import traits
from clustering.recipes.columns import Scope, in_words
from clustering.recipes.schema import Recipe, Scale, merge_equal_rules
from clustering.sources.summary import ColumnSummary
from clustering.sources.table import DATED, NUMERIC, TIMED, Column

OFTEN_MISSING, MOSTLY_MISSING = 0.2, 0.4
ENOUGH_NUMBERS = 3
MOST_DATES = 5
MANY_LEVELS = 100
PART_NAMES = {"month": "Month of {}", "weekday": "Weekday of {}", "hour": "Hour of {}", "days_until": "Days since {}"}
STANDARDISED = "Features are standardised, so that their units do not matter."
LOGGED = "Logged: a few large values would otherwise decide the result."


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
        self.derived: list[dict[str, Any]] = []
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
        recipe = Recipe.parse(
            {"derived": self.derived, "columns": merge_equal_rules(rules), "scale": self.chosen_scale or scale}
        )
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
    _describe_dates(draft, draft.features(summaries))
    _set_aside_labels(draft, draft.features(summaries))
    _set_aside_sparse(draft, draft.features(summaries))
    _set_aside_directions(draft, draft.features(summaries))
    usable = draft.features(summaries)
    if not usable:
        raise RecipeError(f"There is no usable column to cluster on. {' '.join(map(str, draft.list_reasons()))}")

    numbers = [column for column in usable if column.kind in NUMERIC]
    if traits.share_a_unit(numbers):
        _use(draft, usable, numbers)
        if scale != "none" and traits.all_want_log(numbers):
            for column in numbers:
                draft.decide(column, LOGGED, log=True)
        _close_circles(draft, summaries)
        return draft.proposal("none", "The numbered columns seem to share one unit, so they are not rescaled.")
    measures = _without_redundant(draft, traits.measures_among(usable))
    _use(draft, draft.features(usable), measures)
    if scale != "none":
        for column in measures:
            _tame(draft, column, len(measures))
    _close_circles(draft, summaries)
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
    elif traits.is_spoilt_number(column):
        reason = "Described only: numbers among other text. If that means “missing”, say so in the import settings."
        draft.decide(column, reason, role="describe")
    elif "free_text" in column.hints or (column.kind == "text" and column.distinct > MANY_LEVELS):
        draft.decide(column, "Left out: free text, or too many different values for a category.", role="ignore")
    elif traits.is_code(column):
        draft.decide(column, "Left out: by its name it is a code, not a measurement.", role="ignore")
    elif traits.is_serial(column):
        draft.decide(column, "Described only: by its name it is a serial number, not a measurement.", role="describe")


def _describe_dates(draft: _Draft, columns: list[ColumnSummary]) -> None:
    """Whether time should shape the clusters is the user's question, so its parts are only profiled."""
    taken = {name.casefold() for name in draft.rules}
    dates = [column for column in columns if column.kind in (*DATED, *TIMED)]
    n_described = MOST_DATES if len(dates) < len(columns) else 0  # With dates alone there are no clusters to describe.
    for at, column in enumerate(dates):
        names = {part: PART_NAMES[part].format(column.name) for part in traits.telling_parts(column)}
        if not names or at >= n_described or taken & {name.casefold() for name in names.values()}:
            draft.decide(column, "Left out: add a date part, such as the weekday or hour, to use it.", role="ignore")
            continue
        listed = in_words([f"“{name}”" for name in names.values()])
        draft.decide(column, f"Described only, as {listed}: make one a feature to cluster on it.", role="ignore")
        for part, name in names.items():
            latest = traits.last_day(column) if part == "days_until" else None
            draft.derived.append({"name": name, "part": part, "of": column.name, "date": latest})
            draft.rules[name] = {"role": "describe", "category": part in ("month", "weekday")}
            draft.rules[name] |= {"cycle": 24} if part == "hour" else {}


def _set_aside_labels(draft: _Draft, columns: list[ColumnSummary]) -> None:
    """Unless nothing else is left."""
    labels = [column for column in columns if traits.is_label(column)]
    if len(labels) == len(columns):
        return
    for column in labels:
        reason = "Described only: by its name it is a known answer, which the clusters can be held against."
        is_coded = traits.is_whole(column) and column.distinct <= MANY_LEVELS
        draft.decide(column, reason, role="describe", category=is_coded)


def _set_aside_sparse(draft: _Draft, columns: list[ColumnSummary]) -> None:
    """Filled gaps are all alike, and many of them make a cluster. The limit is strict where enough numbers meet it."""
    numbers = traits.measures_among(columns)
    n_full = sum(traits.gap_share(column) <= OFTEN_MISSING for column in numbers)
    limit = OFTEN_MISSING if n_full >= max(ENOUGH_NUMBERS, len(numbers) / 3) else MOSTLY_MISSING
    sparse = [column for column in columns if traits.gap_share(column) > limit]
    if len(sparse) == len(columns):
        # Nothing fuller is left. Those too sparse for the sample to hold a value cannot be judged.
        sparse = [column for column in sparse if column.kind in NUMERIC and not column.quantiles]
    for column in sparse:
        draft.decide(column, f"Described only: over {limit:.0%} of the values are missing.", role="describe")


def _set_aside_directions(draft: _Draft, columns: list[ColumnSummary]) -> None:
    """A calm has no direction, and any that it were given would be made up."""
    with_gaps = [column for column in columns if traits.gap_share(column) and traits.is_direction(column)]
    for column in with_gaps if len(with_gaps) < len(columns) else ():
        draft.decide(column, "Described only: a missing direction cannot be filled in.", role="describe")


def _close_circles(draft: _Draft, columns: Sequence[ColumnSummary]) -> None:
    for column in filter(traits.is_direction, columns):
        rule = draft.rules[column.name]
        if rule["role"] in ("feature", "describe") and not (rule.get("category") or rule.get("log")):
            draft.decide(column, "Cyclic: 360° lies next to 0°.", cycle=360)


def _without_redundant(draft: _Draft, measures: list[ColumnSummary]) -> list[ColumnSummary]:
    varied = {column.name for column in measures if not traits.is_nearly_constant(column)}
    for column in measures:
        if column.name not in varied and len(varied) >= 2:
            draft.decide(column, "Described only: it hardly varies, and scaling would inflate that.", role="describe")
        elif column.duplicate_of in varied and len(varied) >= ENOUGH_NUMBERS:
            reason = f"Described only: it nearly repeats {column.duplicate_of}, which would then count twice."
            draft.decide(column, reason, role="describe")
    return draft.features(measures)


def _use(draft: _Draft, columns: list[ColumnSummary], measures: list[ColumnSummary]) -> None:
    """The columns that are not among the measures are categories."""
    measured = {column.name for column in measures}
    _place_categories(draft, [column for column in columns if column.name not in measured], len(measures))
    for column in measures:
        _fill_gaps(draft, column)


def _place_categories(draft: _Draft, categories: list[ColumnSummary], n_measures: int) -> None:
    """k-means readily splits along a category and ignores the rest, so numbers go first where there are enough."""
    are_needed = n_measures < 2 or len(categories) > 2 * n_measures
    for column in categories:
        if are_needed and traits.is_flag(column):
            _use_flag(draft, column)
            continue
        if column.kind in NUMERIC:
            draft.rules[column.name]["category"] = True
        if not are_needed:
            reason = "Described only: a category or a flag tends to cut the clusters along its own levels."
            draft.decide(column, reason, role="describe")
            continue
        draft.decide(column, "Used as a category, which weighs no more than one number.")
        if traits.gap_share(column) and column.kind not in NUMERIC:
            draft.decide(column, "A missing value counts as a level of its own.", fill="(missing)")
        elif traits.gap_share(column):
            level = int(column.minimum or 0) - 1
            draft.decide(column, f"A missing value counts as a level of its own, {level}.", fill=level)


def _use_flag(draft: _Draft, column: ColumnSummary) -> None:
    if not draft.chosen_scale:
        draft.decide(column, "A flag stays on a scale of 0 to 1, so that a rare one is not inflated.", scale="minmax")
    _fill_gaps(draft, column)


def _fill_gaps(draft: _Draft, column: ColumnSummary) -> None:
    if traits.gap_share(column):
        draft.decide(column, "Missing values are filled with the median, so that no row is lost.", fill="median")


def _tame(draft: _Draft, column: ColumnSummary, n_measures: int) -> None:
    """Keep a few extreme rows from becoming clusters of their own beside one giant cluster."""
    if traits.is_direction(column):
        return
    is_logged = traits.wants_log(column)
    if is_logged:
        draft.decide(column, LOGGED, log=True)
    # With one or two features, a small group far away is more likely the finding than a nuisance.
    if n_measures <= 2:
        return
    is_far_out = not is_logged and traits.is_far_out(column)
    percent = column.quantiles
    is_mostly_one_value = percent[5] == percent[95] or (is_far_out and percent[25] == percent[75])
    if is_mostly_one_value and not draft.chosen_scale:
        reason = "Scaled from 0 to 1: most rows have the same value, and standardising would inflate the others."
        draft.decide(column, reason, scale="minmax")
    elif is_far_out and not is_mostly_one_value:
        draft.decide(column, "Outliers are capped at 3 interquartile ranges beyond the quartiles.", outliers="cap")
