"""Files from rows that have a column `cluster_k3`, `cluster_k4` and so on: a frame, or its Parquet file."""

import json
from pathlib import Path

import polars as pl
import polars.selectors as cs

Rows = pl.DataFrame | Path
NUMBERS, CLUSTERS = cs.matches(r"^x\d+$"), cs.starts_with("cluster_k")
MOST_SHEET_CELLS = 500_000
CHARTED_COLUMNS, CHARTED_ROWS = 12, 5_000


def scan(rows: Rows) -> pl.LazyFrame:
    return pl.scan_parquet(rows) if isinstance(rows, Path) else rows.lazy()


def for_each_k(rows: Rows, *figures: pl.Expr, by: tuple[str, ...] = ()) -> pl.DataFrame:
    labelled = scan(rows)
    groups = (
        labelled.group_by(pl.col(name).alias("cluster"), *by).agg(*figures).with_columns(k=pl.lit(name))
        for name in cs.expand_selector(labelled, CLUSTERS)
    )
    return pl.concat(groups).sort("k", "cluster").collect()


def metrics(rows: Rows) -> pl.DataFrame:
    spread = pl.sum_horizontal(NUMBERS.var(ddof=0)) * pl.len()
    return for_each_k(rows, spread.alias("sse")).group_by("k").agg(pl.col("sse").sum())


def clusters(rows: Rows) -> pl.DataFrame:
    return for_each_k(rows, pl.len().alias("size"), pl.mean_horizontal(NUMBERS.var()).sqrt().alias("pooled_sd"))


def profiles_wide(rows: Rows) -> pl.DataFrame:
    figures = (getattr(NUMBERS, figure)().name.suffix(f" {figure}") for figure in ("mean", "std", "min", "max"))
    return for_each_k(rows, *figures)


def profiles(rows: Rows) -> pl.DataFrame:
    return profiles_wide(rows).unpivot(index=["k", "cluster"])


def categories(rows: Rows) -> pl.DataFrame:
    counts = for_each_k(rows, pl.len(), by=("region",))
    return counts.with_columns(share=pl.col("len") / pl.col("len").sum().over("k", "cluster"))


def assignments(rows: Rows) -> pl.LazyFrame:
    return scan(rows).select(cs.by_name("id", require_all=False) | CLUSTERS).with_row_index("row", 1)


TABLES = {table.__name__: table for table in (metrics, clusters, profiles, profiles_wide, categories, assignments)}


def table(rows: Rows, out: Path) -> None:
    TABLES[out.stem](rows).lazy().sink_csv(out)


def labelled_rows(rows: Rows, out: Path, k: int, names: list[str]) -> None:
    cluster = pl.col(f"cluster_k{k}")
    name = pl.lit(pl.Series(["", *names], dtype=pl.Categorical)).gather(cluster).alias(f"name_k{k}")
    named = scan(rows).select(~CLUSTERS, cluster, name)
    if out.suffix == ".csv":
        named.sink_csv(out, datetime_format="%Y-%m-%d %H:%M:%S")
    else:
        named.sink_parquet(out, compression="snappy")


def grouped_rows(rows: pl.DataFrame, out: Path, groups: pl.DataFrame) -> None:
    named = rows.lazy().join(groups.lazy(), "customer", "left", maintain_order="left")
    named.sink_csv(out, datetime_format="%Y-%m-%d %H:%M:%S")


def workbook(rows: Rows, out: Path) -> None:
    import xlsxwriter

    with xlsxwriter.Workbook(out) as book:
        for make in (metrics, clusters, profiles_wide, profiles, assignments):
            sheet = make(rows).lazy().collect()
            if sheet.height * sheet.width <= MOST_SHEET_CELLS:
                sheet.write_excel(book, make.__name__)


def report(rows: Rows, out: Path, k: int) -> None:
    import plotly.express as px

    cluster, labelled = f"cluster_k{k}", scan(rows).collect()
    means = labelled.group_by(cluster).agg(NUMBERS.mean()).sort(cluster).drop(cluster)
    sample = labelled.sample(min(len(labelled), CHARTED_ROWS), seed=0)
    figures = [px.imshow(means.to_numpy()), px.scatter(sample, "x1", "x2", color=cluster)]
    figures += [px.box(sample, cluster, name) for name in means.columns[:CHARTED_COLUMNS]]
    parts = (figure.to_html(full_html=False, include_plotlyjs=at == 0) for at, figure in enumerate(figures))
    out.write_text("".join(parts))


def standard_files(rows: Rows, out: Path, k: int, model: dict) -> None:
    for name in ("metrics", "clusters", "profiles", "assignments"):
        table(rows, out / f"{name}.csv")
    report(rows, out / "report.html", k)
    settings(model, out / "model.json")


def settings(values: dict, out: Path) -> None:
    out.write_text(json.dumps(values))
