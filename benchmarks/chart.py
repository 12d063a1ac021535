"""Draw the first table of docs/benchmarks.md as docs/images/iterations.png: `python -m benchmarks.chart`."""

import shutil
from itertools import dropwhile, takewhile
from pathlib import Path

import plotly.graph_objects as go
from playwright.sync_api import sync_playwright

DOCS = Path(__file__).parents[1] / "docs"
COLORS = {"ours": "#3b4fd8", "faiss": "#e69f00", "SuperKMeans": "#009e73", "scikit-learn": "#8a8f9c"}
SIZE = {"width": 820, "height": 360}


def first_table() -> list[dict[str, str]]:
    lines = dropwhile(lambda line: not line.startswith("|"), (DOCS / "benchmarks.md").read_text().splitlines())
    header, _, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in takewhile(bool, lines))
    return [dict(zip(header, row, strict=True)) for row in rows]


def main() -> None:
    rows = [row for row in first_table() if row["Data"] != "tiny"]
    figure = go.Figure(layout={"template": "plotly_white", "margin": {"t": 50, "b": 40, "l": 60, "r": 10}, **SIZE})
    for library, color in COLORS.items():
        own = [row for row in rows if row["Library"] == library]
        work, times = [f"{row['Data']}, k = {row['k']}" for row in own], [row["Time"] for row in own]
        seconds = [float(time.removesuffix(" s")) for time in times]
        figure.add_bar(name=library, x=work, y=seconds, text=times, textposition="outside", marker_color=color)
    figure.update_layout(title="20 iterations on 2 cores: lower is better", yaxis_title="seconds")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_content(figure.to_html(config={"staticPlot": True}))
        page.locator(".plotly-graph-div").screenshot(path=DOCS / "images" / "iterations.png")


if __name__ == "__main__":
    main()
