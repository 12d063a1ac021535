"""How a run's clusters were made, in sentences. All figures are those of the whole run, whatever part is shown."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from clustering.analysis.records import RunInfo
from clustering.analysis.result import Result
from clustering.analysis.split import SplitRun
from clustering.recipes.date_parts import spell_day
from clustering.recipes.differences import spell
from clustering.recipes.plan import make_plan
from clustering.recipes.schema import Aggregate, ColumnRule, Derived, Recipe

MOST_LISTED = 30
SUMMARIES = {"distinct": "number of different values", "min": "minimum", "max": "maximum", "recency": "recency in days"}
OUTSIDE = {"drop": "left out", "missing": "taken as missing", "cap": "capped"}
OUTLIER_LIMITS = {"iqr": " IQRs from the quartiles", "sd": " SDs from the mean", "percentile": "% at each end"}
FITS = {
    "each": "Each part was fitted on its own, and its clusters were matched with those of the part before.",
    "all": "One fit, on all parts, labels every part.",
    "first": "One fit, on the first part, labels every part.",
}


def method_lines(result: Result) -> list[str]:
    info = result.overall
    removals = (f"Rows left out: {rows:,} ({rule})." for rule, rows in info.removed)
    return [*rule_lines(result), *removals, *info.notes]


def rule_lines(result: Result) -> list[str]:
    """The method without the counts of rows left out and values changed."""
    info = result.overall
    return [
        *_table_lines(info),
        *_fit_lines(info),
        *(_split_lines(result.split) if result.split else []),
        *_column_lines(info.fitted.recipe),
    ]


def _table_lines(info: RunInfo) -> Iterator[str]:
    fitted, recipe = info.fitted, info.fitted.recipe
    if recipe.group:
        summaries = _listed([_summary(aggregate, fitted.as_of) for aggregate in recipe.group.aggregates], "; ")
        keys = _listed(recipe.group.by)
        yield f"The data’s {info.n_source_rows:,} rows were grouped by {keys} into {info.n_rows:,} groups: {summaries}."
    needed = make_plan(recipe, fitted.inputs).needed if recipe.derived else ()
    if definitions := [_definition(column) for column in recipe.derived if column.name in needed]:
        yield f"New columns: {_listed(definitions, '; ')}."
    if recipe.filters:
        yield f"Filters: {_listed(recipe.filters, '; ')}."


def _fit_lines(info: RunInfo) -> Iterator[str]:
    recipe = info.fitted.recipe
    rows = f"{info.n_kept:,} of {info.n_rows:,} {'groups' if recipe.group else 'rows'}"
    yield f"k-means on {rows}, with seed {info.seed} and scaling “{recipe.scale}”."
    yield f"Features: {_listed(info.fitted.feature_names)}."
    if recipe.unit_length:
        yield "Each row was scaled to length 1."
    yield from (f"Rows are weighted by {name}." for name in recipe.names_with_role("weight"))


def _split_lines(split: SplitRun) -> Iterator[str]:
    every = f"{split.rule.every} of " if split.rule.every else ""
    parts = _listed([f"{part.name} ({part.info.n_kept:,})" for part in split.parts])
    yield f"The rows were split by {every}{split.rule.by}: {parts}. {FITS[split.rule.fit]}"
    yield "The rules were fitted to all parts together, and the counts below cover all parts."


def _column_lines(recipe: Recipe) -> list[str]:
    """Columns that took the same step share a line."""
    columns: dict[str, list[str]] = defaultdict(list)
    for rule in recipe.columns:
        for step in _steps(rule):
            columns[step] += rule.names
    lines = [f"{step}: {_listed(names)}." for step, names in columns.items()]
    if len(lines) > MOST_LISTED:
        lines[MOST_LISTED:] = ["The other rules for columns are in recipe.json."]
    return lines


def _steps(rule: ColumnRule) -> list[str]:
    limits = (("below", rule.min), ("above", rule.max))
    beyond = " or ".join(f"{side} {spell(limit)}" for side, limit in limits if limit is not None)
    fill = f"the {rule.fill}" if rule.has_fitted_fill else f"“{spell(rule.fill)}”"
    outliers = f"Outliers ({rule.cutoff:g}{OUTLIER_LIMITS[rule.outlier_test]})"
    steps = {
        f"{spell(rule.missing_codes)} taken as missing": bool(rule.missing_codes),
        f"Values {beyond} {OUTSIDE[rule.outside]}": rule.has_range,
        f"Gaps filled with {fill}": rule.fill is not None,
        f"{outliers} {OUTSIDE.get(rule.outliers)}": rule.outliers != "keep",
    }
    if rule.role == "feature":
        steps |= {
            f"Multiplied by {spell(rule.multiply)}": rule.multiply != 1,
            f"Divided by {spell(rule.divide)}": rule.divide != 1,
            "Log taken, as ln(1 + x)": rule.log,
            f"Cyclic, with period {spell(rule.cycle)}": bool(rule.cycle),
            "Taken as a category": rule.category,
            f"Scaling “{rule.scale}”": bool(rule.scale),
            f"Feature weight {spell(rule.weight)}": rule.weight != 1,
        }
    return [step for step, is_taken in steps.items() if is_taken]


def _summary(aggregate: Aggregate, as_of: Mapping[str, float]) -> str:
    up_to = f", up to {spell_day(as_of[aggregate.name])}" if aggregate.name in as_of else ""
    return f"{aggregate.name} = {SUMMARIES.get(aggregate.take, aggregate.take)} of {aggregate.of or 'rows'}{up_to}"


def _definition(column: Derived) -> str:
    if column.part == "days_since":
        return f"{column.name} = days from {column.date} to {column.of}"
    if column.part == "days_until":
        return f"{column.name} = days from {column.of} to {column.date}"
    if column.part:
        return f"{column.name} = {column.part.replace('_', ' ')} of {column.of}"
    return f"{column.name} = {column.formula}"


def _listed(items: Sequence[str], separator: str = ", ") -> str:
    more = f" and {len(items) - MOST_LISTED:,} more" if len(items) > MOST_LISTED else ""
    return separator.join(items[:MOST_LISTED]) + more
