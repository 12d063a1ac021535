"""One Excel workbook with a run's tables."""

import io
from collections.abc import Iterable, Sequence
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import xlsxwriter

from clustering.analysis.glossary import CLUSTER_METRICS, METRICS
from clustering.analysis.result import Result
from clustering.reports import palette, tables
from clustering.reports.joining import join_columns
from clustering.reports.labelled_rows import assignment_tables
from clustering.reports.method import rule_lines
from clustering.reports.period_charts import Timeline, names_note
from clustering.reports.report import Cover, featured_k
from clustering.reports.scene import SHOWN_CLUSTERS, Names, make_scene
from clustering.reports.text import share

MOST_CELLS = 500_000
"""Of one sheet. It keeps a download to a few seconds; CSV has no limit."""
MOST_COLUMNS = 16_384
LARGEST_EXACT_INTEGER = 10**15
OPTIONS = {"constant_memory": True, "strings_to_formulas": False, "strings_to_urls": False, "nan_inf_to_errors": True}
Lines = list[tuple[str, str | int]]


def workbook_bytes(result: Result, ks: Sequence[int], names: Names, cover: Cover) -> bytes:
    pieces: dict[str, Iterable[pa.Table]] = {
        "Metrics": [tables.metrics_table(result, ks)],
        "Clusters": [tables.clusters_table(result, ks, names)],
        "Profiles wide": tables.wide_profile_tables(result, ks, names),
        "Profiles": tables.profile_tables(result, ks, names),
        "Categories": tables.category_tables(result, ks, names),
        "Assignments": assignment_tables(result, ks, names),
    }
    sheets = {title: _whole(parts) for title, parts in pieces.items()}
    k = featured_k(result, ks, cover)
    clusters = _cluster_totals(result, k, names)
    if len(ks) > 1 and (assigned := sheets["Assignments"]) is not None:
        named = pa.array([None, *clusters["name"].to_pylist()]).take(assigned[f"cluster_k{k}"])
        sheets["Assignments"] = join_columns({}, assigned, {f"name_k{k}": named})
    too_large = [title for title, table in sheets.items() if table is None]
    file = io.BytesIO()
    # XlsxWriter dates its temporary files to 1980, so a cleaner of old files would take them while they are in use.
    with TemporaryDirectory() as folder, xlsxwriter.Workbook(file, OPTIONS | {"tmpdir": folder}) as book:
        _write_summary(book, _summary(result, cover, _cluster_lines(result, k, clusters), too_large))
        for title, table in sheets.items():
            if table is not None and len(table):
                _write_table(book, title, table)
    return file.getvalue()


def _whole(pieces: Iterable[pa.Table]) -> pa.Table | None:
    """`None` as soon as it proves too large for a sheet."""
    taken, cells = [], 0
    for piece in pieces:
        cells += piece.num_rows * piece.num_columns
        if cells > MOST_CELLS or piece.num_columns > MOST_COLUMNS:
            return None
        taken.append(piece)
    return pa.concat_tables(taken)


def _cluster_totals(result: Result, k: int, names: Names) -> pa.Table:
    """Over all parts of a split run."""
    by_cluster = tables.clusters_table(result, [k], names).group_by(["cluster", "name"])
    return by_cluster.aggregate([("size", "sum"), ("weight", "sum")]).sort_by("cluster")


def _part_lines(timeline: Timeline) -> Lines:
    split, k = timeline.split, timeline.scene.solution.k
    solved, n_parts = sum(k in part.ks for part in split.parts), len(split.parts)
    parts = f"all {n_parts} parts" if solved == n_parts > 1 else f"{solved} of {n_parts} parts"
    lines: Lines = [("Poor matches", timeline.warning)] if timeline.warning else []
    return [*lines, ("Clusters", f"The sizes below are totals over {parts}. {names_note(split, k)}")]


def _cluster_lines(result: Result, k: int, clusters: pa.Table) -> Lines:
    lines = _part_lines(Timeline.of(make_scene(result, k))) if result.split else []
    unit = "group" if result.overall.fitted.recipe.group else "row"
    whole = pc.sum(clusters["weight_sum"]).as_py()
    for one in clusters.slice(0, SHOWN_CLUSTERS).to_pylist():
        size = f"{one['size_sum']:,} {unit}{'s' * (one['size_sum'] != 1)}, share {share(one['weight_sum'] / whole)}"
        lines.append((f"Cluster {one['cluster']} of {k:,}", f"{one['name']}: {size}"))
    if k > SHOWN_CLUSTERS:
        lines.append(("", f"The Clusters sheet has all {k:,}."))
    return lines


def _summary(result: Result, cover: Cover, clusters: Lines, too_large: list[str]) -> Lines:
    advice = result.recommendation
    lines: Lines = [("Run", cover.title), ("Rows clustered", result.overall.n_kept)]
    if group := result.overall.fitted.recipe.group:
        lines.append(("", f"A row here is a group: all of the data’s rows with the same {' and '.join(group.by)}."))
    lines += [("" if at else "Method", line) for at, line in enumerate(rule_lines(result))]
    lines += [("Rows left out", f"{rows:,}: {rule}") for rule, rows in result.overall.removed]
    lines += [("Values changed", note) for note in result.overall.repair_notes]
    lines += [("Too few rows", shortfall) for shortfall in (result.split.shortfalls if result.split else [])]
    lines += [("Recommended k", advice.k), *(("", reason) for reason in advice.reasons)]
    if advice.edge_note:
        lines.append(("", advice.edge_note))
    if cover.chosen_k:
        lines += [("Chosen k", cover.chosen_k), ("", cover.note)]
    lines += clusters
    for title in too_large:
        lines.append(("Not in this workbook", f"{title}: too large for a sheet. Download it as CSV."))
    return [*lines, ("", ""), *((key, metric.full_explanation) for key, metric in (CLUSTER_METRICS | METRICS).items())]


def _write_summary(book: xlsxwriter.Workbook, lines: Lines) -> None:
    sheet = book.add_worksheet("Summary")
    sheet.hide_gridlines(2)
    sheet.set_column(0, 0, 26, book.add_format({"bold": True, "valign": "top"}))
    sheet.set_column(1, 1, 110, book.add_format({"text_wrap": True, "align": "left", "valign": "top"}))
    sheet.add_write_handler(str, _write_text)
    for row, line in enumerate(lines):
        sheet.write_row(row, 0, line)


def _write_table(book: xlsxwriter.Workbook, title: str, table: pa.Table) -> None:
    sheet = book.add_worksheet(title)
    sheet.add_write_handler(str, _write_text)
    columns = [_cells(column) for column in table.columns]
    for at, (name, cells) in enumerate(zip(table.column_names, columns, strict=True)):
        longest = max((len(cell) for cell in cells[:200] if isinstance(cell, str)), default=0)
        style = book.add_format({"num_format": "0.0%"}) if name.endswith(("share", "precision", "coverage")) else None
        sheet.set_column(at, at, min(60, max(9, len(name) + 4, longest + 2)), style)
    head = book.add_format({"bold": True, "font_color": palette.SURFACE, "bg_color": palette.ACCENT})
    sheet.write_row(0, 0, table.column_names, head)
    for row, values in enumerate(zip(*columns, strict=True), 1):
        sheet.write_row(row, 0, values)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(table), table.num_columns - 1)


def _cells(column: pa.ChunkedArray) -> list[Any]:
    """Excel would round an id of 16 digits, and has no dates before 1900, so those are written as text."""
    cells = column.to_pylist()
    is_long = pa.types.is_integer(column.type) and any(abs(cell or 0) >= LARGEST_EXACT_INTEGER for cell in cells)
    if is_long or pa.types.is_temporal(column.type):
        return [None if cell is None else str(cell) for cell in cells]
    return cells


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any = None) -> int:
    """`write` takes `{=...}` for a formula whatever the options say."""
    return sheet.write_string(row, column, text, style)
