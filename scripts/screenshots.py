"""Takes the pictures in docs/images, by following the walk-throughs on a new server.

    .venv/bin/python -m scripts.screenshots

It needs `chromium` and the tests' real data (see CONTRIBUTING.md).
"""

import io
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from PIL import Image
from playwright.sync_api import Page, expect, sync_playwright

from tests import journeys
from tests.conftest import DATA
from tests.processes import Server

IMAGES = Path(__file__).parents[1] / "docs" / "images"
WIDTH, HEIGHT = 1280, 860
TALLER = {"cluster": 1360, "periods": 1560, "solution": 1080}


def save(page: Page, name: str) -> None:
    height = TALLER.get(name, HEIGHT)
    page.set_viewport_size({"width": WIDTH, "height": height})
    page.wait_for_load_state()
    page.mouse.move(0, 0)
    for chart in page.locator("figure.chart").all():
        if chart.evaluate("chart => chart.getBoundingClientRect().top") < height:
            expect(chart).to_have_attribute("data-drawn", "light")
    picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    # With a palette, the file is a third of the size.
    picture = picture.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1000, dither=Image.Dither.NONE)
    picture.save(IMAGES / f"{name}.png", optimize=True)


def report_and_scoring(page: Page, folder: Path) -> Iterator[str]:
    """Goes on from the exports of the named segments."""
    with page.expect_download() as report:
        journeys.follow(page, "report.html")
    report.value.save_as(folder / "report.html")

    customers = pd.read_csv(DATA / "tables/marketing_campaign.csv", sep="\t")
    customers[customers["Response"] == 1].to_csv(folder / "responders.csv", index=False)
    journeys.follow(page, "Score")
    page.set_input_files("input[type=file]", folder / "responders.csv")
    expect(page.get_by_role("link", name="scores.csv")).to_be_visible()
    yield "scoring"
    page.goto((folder / "report.html").as_uri())
    yield "report"


def main() -> None:
    expect.set_options(timeout=journeys.RUN_MILLISECONDS)
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(base_url=server.url, viewport={"width": WIDTH, "height": HEIGHT})
        page.goto(server.wait_for_line(r"http\S+sesame\S+(?=\n)")[0])
        for journey, pictured in (
            (journeys.segments(page, DATA), {"dataset", "rules", "names", "solution", "cluster"}),
            (report_and_scoring(page, Path(folder)), {"scoring", "report"}),
            (journeys.household(page, DATA), {"compare"}),
            (journeys.weather(page, DATA), {"periods"}),
        ):
            for screen in journey:
                if screen in pictured:
                    save(page, screen)


if __name__ == "__main__":
    main()
