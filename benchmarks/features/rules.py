"""Each rule, alone and in a sweep; the proposal; and the live preview."""

from collections.abc import Callable
from functools import partial
from math import isclose
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchmarks.features.inputs import ONE_K, Input
from benchmarks.features.race import Case, Interface, Race
from benchmarks.features.scripts import rules as scripts
from benchmarks.features.scripts import sweeps
from benchmarks.features.shapes import HEAVY_TAILED, MANY_CATEGORIES, SHUFFLED, TALL, TINY, WIDE, Shape
from clustering import sweep
from clustering.recipes.pipeline import prepare
from clustering.recipes.prepared import Prepared
from clustering.recipes.preview import preview
from clustering.recipes.proposal import propose
from clustering.recipes.schema import Recipe
from clustering.recipes.splitting import find_parts, rows_of_part
from clustering.sources.dataset import open_dataset

Script = Callable[[scripts.Source], np.ndarray]
Rules = dict[str, Any]
"""A recipe that is unscaled unless it says otherwise. A column rule without `names` is for all of `x1`, `x2`, ..."""


def meter_readings(rows: int) -> pl.DataFrame:
    """As in the household study: a row a minute, with three meters that mostly read 0 and sometimes nothing."""
    rng = np.random.default_rng(5)
    moments = pl.Series(np.datetime64("2007-01-01", "ms") + np.arange(rows) * 60_000)
    readings = (rng.integers(0, 40, (3, rows)) * (rng.random((3, rows)) < 0.3)).astype(float)
    readings[:, rng.random(rows) < 0.01] = np.nan
    meters = {f"x{at + 1}": pl.Series(values, nan_to_null=True) for at, values in enumerate(readings)}
    return pl.DataFrame({"date": moments.dt.date(), "time": moments.dt.time(), **meters})


METERS = Shape("meter readings", 200_000, meter_readings)


def each(**rule: Any) -> Rules:
    return {"columns": [rule]}


def filled(fill: str | int) -> Rules:
    return {"columns": [{"names": "spend", "fill": fill}, {"names": "x1"}]}


def date_parts(*parts: str) -> Rules:
    derived = [{"name": part, "part": part, "of": "time", "date": "2022-01-01"} for part in parts]
    return {"derived": derived} | each(names=parts)


def formulas(**named: str) -> Rules:
    return {"derived": [{"name": name, "formula": formula} for name, formula in named.items()]} | each(names=[*named])


def groups(by: str, *summaries: tuple[str, str | None]) -> Rules:
    aggregates = [{"name": f"{take} of {of}", "take": take, "of": of} for take, of in summaries]
    return {"group": {"by": by, "aggregates": aggregates}} | each(names=[summary["name"] for summary in aggregates])


RANGES = [
    {"names": "x1", "min": -3, "max": 3, "outside": "drop"},
    {"names": "x2", "min": -3, "max": 3, "outside": "cap"},
    {"names": "x3", "min": -3, "outside": "missing", "fill": 0},
]
ROLES = [{"names": ["id", "customer", "time"], "role": "id"}, {"names": ["region", "spend"], "role": "describe"}, {}]
HOUSEHOLD = {
    "derived": [{"name": "weekday", "part": "weekday", "of": "date"}, {"name": "hour", "part": "hour", "of": "time"}],
    "columns": [{"names": ["weekday", "hour"]}, {"fill": 0}],
}
USUAL = each(fill="median", outliers="cap", log=True) | {"scale": "standard"}
NUMBER_FILTERS = {"filters": ["x1 > -1", "spend < 100"]}
CUSTOMERS = groups(
    "customer", ("count", None), ("recency", "time"), ("sum", "x1"), ("mean", "x2"), ("min", "x1"), ("max", "x2")
)
RULES: list[tuple[str, Rules, scripts.Rule, list[Shape]]] = [
    ("No scaling", {}, scripts.unscaled, [TALL]),
    ("Standard scaling", {"scale": "standard"}, scripts.standard, [TINY, TALL, WIDE]),
    ("Min-max scaling", {"scale": "minmax"}, scripts.min_max, [TALL]),
    ("Robust scaling", {"scale": "robust"}, scripts.robust, [WIDE, HEAVY_TAILED]),
    ("Missing codes", each(missing_codes=[-1, 0]), scripts.missing_codes, [TALL]),
    ("Valid ranges", {"columns": RANGES}, scripts.valid_ranges, [TALL]),
    ("Fill with a value", filled(0), scripts.fill_value, [TALL]),
    ("Fill with the mean", filled("mean"), scripts.fill_mean, [TALL]),
    ("Fill with the median", filled("median"), scripts.fill_median, [TALL]),
    ("Cap outliers by IQR", each(outliers="cap"), scripts.cap_by_iqr, [HEAVY_TAILED]),
    ("Cap by percentile", each(outliers="cap", outlier_test="percentile"), scripts.cap_by_percentile, [HEAVY_TAILED]),
    ("Drop outliers by SD", each(outliers="drop", outlier_test="sd"), scripts.drop_by_sd, [HEAVY_TAILED]),
    ("Multiply, divide, weight", each(multiply=9, divide=5, weight=2), scripts.units_and_weights, [TALL]),
    ("Log", each(log=True), scripts.log, [HEAVY_TAILED]),
    ("Cyclic hour", date_parts("hour") | each(names="hour", cycle=24), scripts.cyclic_hour, [TALL]),
    ("Categories", each(names=["c1", "c2", "c3", "c4", "c5"], rare_share=0.01), scripts.one_hot, [MANY_CATEGORIES]),
    (
        "Row weight",
        {"columns": [{}, {"names": "spend", "role": "weight"}], "scale": "standard"},
        scripts.row_weight,
        [TALL],
    ),
    (
        "Calendar parts",
        date_parts("year", "quarter", "month", "week", "day", "day_of_year"),
        scripts.calendar_parts,
        [SHUFFLED],
    ),
    ("Clock parts", date_parts("weekday", "hour", "minute", "time_of_day"), scripts.clock_parts, [TALL]),
    ("Days since and until", date_parts("days_since", "days_until"), scripts.days, [TALL]),
    (
        "Formulas: arithmetic",
        formulas(a="x1 * x2 + 1", b="x1 / (abs(x2) + 1)", c="sqrt(ln(x1 ^ 2 + 1))"),
        scripts.arithmetic,
        [TINY, TALL],
    ),
    (
        "Formulas: choices",
        formulas(a="if(x1 > 0 and x2 between -1 and 1, x1, 0)", b="coalesce(spend, x1)", c="greatest(x1, x2)"),
        scripts.choices,
        [TALL],
    ),
    (
        "Formulas: text and dates",
        formulas(a="length(upper(left(region, 2)) || customer)", b='year("time") * 12 + month("time")'),
        scripts.text_and_dates,
        [SHUFFLED],
    ),
    ("Filters on numbers", NUMBER_FILTERS, scripts.filter_numbers, [TALL]),
    (
        "Filters on text and dates",
        {"filters": ["region in ('North', 'East')", "\"time\" >= '2021-01-01'"]},
        scripts.filter_text_and_dates,
        [TALL],
    ),
    ("Duplicate rows", {"drop_duplicates": True}, scripts.distinct_rows, [SHUFFLED]),
    ("Duplicate keys", {"drop_duplicates": "customer"}, scripts.distinct_keys, [SHUFFLED]),
    ("Group by day", groups("date", ("sum", "x1"), ("sum", "x2"), ("sum", "x3")), scripts.daily_sums, [METERS]),
    ("Group by customer", CUSTOMERS, scripts.customers, [TALL, SHUFFLED]),
    ("Group: distinct values", groups("c5", ("distinct", "c3")), scripts.distinct_values, [MANY_CATEGORIES]),
    ("Sample", {"sample": 0.25}, scripts.sample, [TALL]),
    ("The household study", HOUSEHOLD, scripts.household, [METERS]),
    ("Median, cap, log, standard", USUAL, scripts.usual, [TINY, HEAVY_TAILED]),
]
WHOLE_SCRIPTS: list[tuple[str, Rules, Script, Shape]] = [
    ("Ids and described columns", {"columns": ROLES}, scripts.with_ids, SHUFFLED),
    ("Unit length", {"unit_length": True}, scripts.unit_length, WIDE),
    ("PCA", {"pca": 50}, scripts.pca, WIDE),
]
PERIODS = [{"start": 2020, "end": 2021}, {"start": 2022, "end": 2024}]
SPLITS = {
    "Split by month": ({"by": "time", "every": "month"}, scripts.TIME.dt.truncate("1mo")),
    "Split into periods": ({"by": "time", "periods": PERIODS}, scripts.TIME.dt.year() > 2021),
    "Split by category": ({"by": "region"}, pl.col("region")),
}
PREVIEWS: list[tuple[str, Rules, scripts.Rule, Shape]] = [
    ("Preview of filters", NUMBER_FILTERS, scripts.filter_numbers, TALL),
    ("Preview of groups", CUSTOMERS, scripts.customers, SHUFFLED),
    ("Preview of scaling", {"scale": "standard"}, scripts.standard, WIDE),
]


def recipe_for(rules: Rules, data: Input) -> Recipe:
    columns = [{"names": data.features} | rule for rule in rules.get("columns", [{}])]
    return Recipe.parse({"scale": "none"} | rules | {"columns": columns})


def parquet_files(data: Input) -> list[Path]:
    """Uncompressed, which Polars reads fastest."""
    return [data.written("-plain.parquet", partial(pl.DataFrame.write_parquet, compression="uncompressed"))]


def alike(prepared: Prepared, theirs: np.ndarray) -> bool:
    """By size, means and SDs: groups and levels come in another order, and samples and quantiles differ a little."""
    ours = np.concatenate([block.get().X for block in prepared.blocks])
    figures = [np.sort([X.mean(axis=0, dtype=float), X.std(axis=0, dtype=float)]) for X in (ours, theirs)]
    return np.allclose(ours.shape, theirs.shape, rtol=0.01) and np.allclose(*figures, rtol=0.01, atol=0.03)


def in_a_sweep(rules: Rules, script: Script, data: Input) -> Race:
    recipe, frame = recipe_for(rules, data), data.frame
    whole_script = partial(sweeps.cluster, partial(script, frame), ONE_K, frame if recipe.pca else None)
    return Race(lambda: sweep(frame, ONE_K, recipe).result.info.n_kept, whole_script, partial(isclose, rel_tol=0.01))


def alone(rules: Rules, script: Script, data: Input) -> Race:
    """From the stored rows to the matrix to cluster."""
    ours = partial(prepare, data.dataset.table, recipe_for(rules, data), data.engine)
    return Race(ours, partial(script, parquet_files(data)), alike)


def split(rule: Rules, part: pl.Expr, data: Input) -> Race:
    recipe, engine = recipe_for({"split": rule}, data), data.engine

    def part_sizes() -> list[int]:
        prepared = prepare(data.dataset.table, recipe, engine)
        return [rows_of_part(prepared, part, engine).n_kept for part in find_parts(prepared, engine)]

    script = partial(scripts.part_sizes, part, parquet_files(data))
    return Race(part_sizes, script, lambda ours, theirs: sorted(ours) == sorted(theirs))


def look_ahead(interface: Interface, rules: Rules, rule: scripts.Rule, data: Input) -> Race:
    """A sample of rows would break up the groups, so for them the script takes all rows."""
    recipe = recipe_for(rules, data)
    step = 1 if recipe.group else max(1, data.rows // len(data.dataset.sample()))
    script = partial(scripts.preview, rule, parquet_files(data), step)
    if interface == "step":
        ours = partial(preview, data.dataset, recipe)
        return Race(ours, script, lambda ours, theirs: np.isclose(ours.n_kept, theirs[0], rtol=0.05))
    path = f"/recipes/for/{data.served_dataset}/preview/"
    ours = partial(data.served.visitor.post, path, {"rules": recipe.to_json()})
    return Race(ours, script, lambda response, _: "share of the distance" in response.text.lower())


def suggest(interface: Interface, data: Input) -> Race:
    """Ours starts from the summaries that the import stored."""
    script = partial(scripts.proposal, parquet_files(data))
    if interface == "page":
        return Race(partial(data.served.visitor.get, f"/recipes/for/{data.served_dataset}/"), script)
    if interface == "API":
        ask = partial(data.served.api, "GET", f"datasets/{data.served_dataset}/proposal")
        return Race(lambda: Recipe.parse(ask().json()["recipe"]), script, has_features)
    return Race(lambda: propose(open_dataset(data.dataset.folder).summaries).recipe, script, has_features)


def has_features(recipe: Recipe, names: list[str]) -> bool:
    return recipe.names_with_role("feature") == names


STAGES: dict[Interface, Callable[[Rules, Script, Input], Race]] = {"step": alone, "library": in_a_sweep}
EACH_RULE = [
    *((feature, rules, partial(scripts.matrix, rule), shape) for feature, rules, rule, own in RULES for shape in own),
    *WHOLE_SCRIPTS,
]
CASES = [
    *(
        Case(feature, shape, interface, partial(stage, rules, script))
        for interface, stage in STAGES.items()
        for feature, rules, script, shape in EACH_RULE
    ),
    *(Case(feature, SHUFFLED, "step", partial(split, *sides)) for feature, sides in SPLITS.items()),
    *(
        Case(feature, shape, interface, partial(look_ahead, interface, rules, rule))
        for interface in ("step", "page")
        for feature, rules, rule, shape in PREVIEWS
    ),
    *(Case("Proposal", shape, "step", partial(suggest, "step")) for shape in (TINY, WIDE)),
    *(Case("Proposal", SHUFFLED, interface, partial(suggest, interface)) for interface in ("API", "page")),
]
