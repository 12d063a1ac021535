"""Every file that a run can be exported as. The pages, the command and the library all write them from here."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

from clustering.analysis.result import Result
from clustering.reports import tables
from clustering.reports.csv_text import csv_chunks
from clustering.reports.labelled_rows import assignment_tables
from clustering.reports.report import Cover, report_html
from clustering.reports.scene import Names
from clustering.reports.workbook import workbook_bytes

STANDARD_FILES = ("metrics.csv", "clusters.csv", "profiles.csv", "assignments.csv", "report.html")


@dataclass(frozen=True)
class Export:
    result: Result
    ks: Sequence[int]
    names: Names = field(default_factory=dict)
    cover: Cover = field(default_factory=Cover)


def _csv(pieces: Callable[[Result, Sequence[int], Names], Iterable[pa.Table]]) -> Callable[[Export], Iterator[bytes]]:
    return lambda export: csv_chunks(pieces(export.result, export.ks, export.names))


FILES: dict[str, Callable[[Export], Iterable[bytes]]] = {
    "metrics.csv": _csv(lambda result, ks, _: [tables.metrics_table(result, ks)]),
    "clusters.csv": _csv(lambda result, ks, names: [tables.clusters_table(result, ks, names)]),
    "profiles.csv": _csv(tables.profile_tables),
    "profiles_wide.csv": _csv(tables.wide_profile_tables),
    "categories.csv": _csv(tables.category_tables),
    "assignments.csv": _csv(assignment_tables),
    "workbook.xlsx": lambda export: [workbook_bytes(export.result, export.ks, export.names, export.cover)],
    "report.html": lambda export: [report_html(export.result, export.ks, export.names, export.cover).encode()],
}


def write_files(result: Result, folder: Path, names: Names | None = None) -> None:
    """The standard files for all k, and the shares of categories if there are any."""
    export = Export(result, result.ks, names or {})
    folder.mkdir(parents=True, exist_ok=True)
    for name in (*STANDARD_FILES, *(["categories.csv"] if result.info.categories else [])):
        with (folder / name).open("wb") as file:
            file.writelines(FILES[name](export))
