"""What `sweep` returns: a result as tables, figures and files, which shows itself in a terminal or a notebook."""

import os
from collections.abc import Sequence
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from clustering.analysis.choice import Recommendation
from clustering.analysis.glossary import METRICS
from clustering.analysis.ks import format_ks
from clustering.analysis.result import Result
from clustering.analysis.solution import check_cluster
from clustering.model import Model
from clustering.recipes.schema import Recipe
from clustering.reports import tables
from clustering.reports.files import write_files
from clustering.reports.labelled_rows import assignment_tables
from clustering.reports.period_charts import Timeline
from clustering.reports.scene import make_scene
from clustering.scoring.from_result import model_from_result
from clustering.sources.options import ImportOptions

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

SHOWN_FORMATS = {
    "sse": ",.6g",
    "calinski_harabasz": ",.1f",
    "davies_bouldin": ".3f",
    "silhouette": ".4f",
    "stability": ".2f",
}


class Outcome:
    """Tables are Arrow tables: `.to_pandas()` and `polars.from_arrow` turn them into frames."""

    def __init__(self, result: Result, reading_notes: Sequence[str], options: ImportOptions | None = None) -> None:
        self.result = result
        self._reading_notes = list(reading_notes)
        self._import_options = options
        self._names: dict[tuple[int, int], str] = {}

    @property
    def recommendation(self) -> Recommendation:
        return self.result.recommendation

    @property
    def recipe(self) -> Recipe:
        return self.result.info.fitted.recipe

    @property
    def model(self) -> Model:
        return model_from_result(self.result, self._names, self._import_options)

    @property
    def metrics(self) -> pa.Table:
        return tables.metrics_table(self.result)

    @property
    def clusters(self) -> pa.Table:
        return tables.clusters_table(self.result, names=self._names)

    @property
    def profiles(self) -> pa.Table:
        return tables.profiles_table(self.result, names=self._names)

    @property
    def assignments(self) -> pa.Table:
        return pa.concat_tables(assignment_tables(self.result))

    @property
    def notes(self) -> list[str]:
        """What was guessed, proposed, changed or left out on the way."""
        info = self.result.overall
        removed = [f"{rule}: {rows:,} {'row' if rows == 1 else 'rows'} left out." for rule, rows in info.removed]
        notes = list(dict.fromkeys([*self._reading_notes, *removed, *info.notes]))
        if self.result.split:
            notes += self.result.split.shortfalls
        elif self.result.skipped:
            distinct, skipped = self.result.trace.distinct_rows, format_ks(self.result.skipped)
            notes.append(f"The data has only {distinct:,} distinct rows, so k = {skipped} was skipped.")
        return notes

    def labels(self, k: int | None = None) -> np.ndarray:
        """Each row's cluster, from 1; 0 for a row that a rule left out."""
        k = k or self.recommendation.k
        return np.concatenate([block.clusters[k].fill_null(0).to_numpy() for block in self.result.assignments([k])])

    def rename(self, cluster: int, name: str, k: int | None = None) -> None:
        """The name reaches every table, figure and file."""
        k = self.result.solution(k or self.recommendation.k).k
        check_cluster(cluster, k)
        self._names[k, cluster] = name

    def figure(self, name: str, k: int | None = None, column: str | None = None) -> "Figure":
        from clustering.reports.figures import figure

        return figure(self.result, name, k, self._names, column)

    def write(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Write the CSV files, the report, the recipe and the model. Earlier ones stay until all are complete."""
        target = Path(folder)
        target.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".writing-", dir=target) as name:
            aside = Path(name)
            write_files(self.result, aside, self._names)
            (aside / "recipe.json").write_bytes(self.recipe.to_json().encode())
            (aside / "model.json").write_bytes(self.model.to_json().encode())
            if (target / "model.json").exists():
                # Only some results have this file, and an earlier one's would describe other clusters.
                (target / "categories.csv").unlink(missing_ok=True)
            return [path.replace(target / path.name) for path in sorted(aside.iterdir())]

    def __repr__(self) -> str:
        rows = self._cells()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.rjust, row, widths)).rstrip() for row in rows]
        headline, *points = self._advice()
        return "\n".join([self._counts(), "", *lines, "", headline, *(f"- {point}" for point in points)])

    def _repr_html_(self) -> str:
        def elements(tag: str, texts: Sequence[str]) -> str:
            return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)

        header, *rows = self._cells()
        headline, *points = self._advice()
        body = "".join(f"<tr>{elements('td', row)}</tr>" for row in rows)
        notes = f"<details><summary>Notes</summary><ul>{elements('li', self.notes)}</ul></details>"
        return (
            f"{elements('p', [self._counts()])}"
            f"<table><thead><tr>{elements('th', header)}</tr></thead><tbody>{body}</tbody></table>"
            f"<p>{elements('strong', [headline])}</p><ul>{elements('li', points)}</ul>{notes if self.notes else ''}"
        )

    def _counts(self) -> str:
        info = self.result.overall
        features = len(info.fitted.feature_names)
        counts = f"Clustered {info.n_kept:,} of {info.n_rows:,} rows on {features:,} feature{'s' * (features != 1)}"
        return f"{counts}, split by {self.result.split.rule.by}." if self.result.split else f"{counts}."

    def _cells(self) -> list[list[str]]:
        def cells(row: dict[str, Any]) -> list[str]:
            figures = ["-" if row[key] is None else format(row[key], spec) for key, spec in SHOWN_FORMATS.items()]
            return [str(row["k"]), *figures, row["verdict"], "recommended" if row["recommended"] else ""]

        header = ["k", *(METRICS[key].label for key in SHOWN_FORMATS), "Verdict", ""]
        if self.result.split:
            return [["Period", *header], *([row["period"], *cells(row)] for row in self.metrics.to_pylist())]
        return [header, *map(cells, self.result.metrics)]

    def _advice(self) -> list[str]:
        advice = self.recommendation
        lines = [f"k = {advice.k} is recommended.", *advice.reasons, *self.result.solution(advice.k).summary.warnings]
        lines += [f"Runner-up k = {other.k}: {other.reason}" for other in advice.runners_up]
        if self.result.split and (warning := Timeline.of(make_scene(self.result, advice.k)).warning):
            lines.append(warning)
        if advice.edge:
            lines.append(f"{advice.edge_note} Try k = {format_ks(advice.further_ks)}.")
        return lines
