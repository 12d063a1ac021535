"""The walk-throughs in Chromium, as docs/walkthroughs.md tells them."""

import re
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect

from clustering.recipes.schema import Recipe
from tests import journeys
from tests.browser_fixtures import serious_violations, strict_page
from tests.periods.samples import check_weather
from tests.processes import Process, variables

PROJECT = Path(__file__).parents[2]
COUNT_CLICKS = "addEventListener('click', () => sessionStorage.clicks = Number(sessionStorage.clicks ?? 0) + 1, true)"
ROWS = "".join(f"{row},k{row % 3},{row**3}.5\n" for row in range(200))
TABLE = f"id,kind,amount\n{ROWS}200,k0,oops\n".encode()
TEXTS = "items => items.map(item => item.textContent.trim())"


def take(journey, page, title):
    """Every bold phrase of the walk-through must be the whole text of something on the way."""
    seen = {"Add data"}  # The link that leads to the first screen.
    for _ in journey:
        page.wait_for_load_state()
        seen.update(page.locator("main :not(script)").evaluate_all(TEXTS))
    sections = (PROJECT / "docs/walkthroughs.md").read_text().split("\n## ")
    (section,) = [section for section in sections if section.startswith(title)]
    promised = set(re.findall(r"\*\*(.+?)\*\*", section))
    assert promised
    assert promised - seen == set()


def downloaded(page, name):
    with page.expect_download() as download:
        journeys.follow(page, name)
    return pd.read_csv(download.value.path())


def test_three_clicks_lead_from_scripts_serve_to_a_samples_comparison(browser, tmp_path):
    command = [PROJECT / "scripts/serve", "--port", 0, "--no-browser"]
    settings = variables(data_dir=tmp_path / "data", engine="local")
    with Process(command, tmp_path / "serve.log", settings, cwd=tmp_path) as serve:
        link, site = serve.wait_for_line(r"((http://[\d.:]+)\S+sesame\S+)\n").groups()
        with strict_page(browser, site) as page:
            page.add_init_script(COUNT_CLICKS)
            page.goto(link)  # As `serve` does in the user's browser.
            page.get_by_role("button", name="Iris").click()
            journeys.follow(page, "Cluster")
            journeys.press(page, "Run")
            recommendation = page.get_by_role("heading", name=re.compile(r"k = \d is recommended"))
            expect(recommendation).to_be_visible(timeout=journeys.RUN_MILLISECONDS)
            assert (page.url.endswith("/compare/"), page.evaluate("sessionStorage.clicks")) == (True, "3")


def test_named_segments_are_handed_over(page, data):
    take(journeys.segments(page, data), page, "Named segments")
    rows = downloaded(page, "rows.csv")
    assert rows["name_k4"].value_counts().index.tolist() == journeys.SEGMENTS
    assert rows.groupby("name_k4")["Income"].mean().idxmax() == "Premium"
    assert rows.groupby("name_k4")["NumDealsPurchases"].mean().idxmax() == "Deal-seeking families"
    assert rows["ID"].tolist() == pd.read_csv(data / "tables/marketing_campaign.csv", sep="\t")["ID"].tolist()


@pytest.mark.full
def test_the_household_study_is_built_by_clicks(page, data):
    take(journeys.household(page, data), page, "The household study")
    journeys.follow(page, "Exports")
    assert downloaded(page, "clusters.csv")["size"].tolist() == [673913, 660524, 638556, 55224, 47042]
    with page.expect_download() as download:
        journeys.follow(page, "recipe.json")
    features = Recipe.read(download.value.path()).names_with_role("feature")
    assert features[:3] == ["Weekday of Date", "Hour of Time", "Sub_metering_1"], "as the paper lists its centres"


def test_the_weather_study_is_built_by_clicks(page, data):
    take(journeys.weather(page, data), page, "The weather study")
    largest = page.get_by_role("group", name="What changed most").locator("tbody tr").first
    # The last period has two optima, 0.04% apart.
    expect(largest).to_have_text(
        re.compile(r"3 · Cold: temperature\s*-10\.9\s*(-3\.5\s*\+7\.4|-4\s*\+6\.9)\s*poor match\s*$")
    )
    journeys.follow(page, "Exports")
    metrics, clusters, profiles = (downloaded(page, f"{name}.csv") for name in ("metrics", "clusters", "profiles"))
    check_weather(metrics, clusters, profiles)


def test_turning_scaling_off_offers_to_drop_the_proposed_logs(page):
    page.goto("/")
    page.get_by_role("button", name="Gapminder").click()
    journeys.follow(page, "Cluster")
    notice = page.locator("#own-scales")
    expect(page.get_by_role("button", name="log: remove from pop")).to_be_visible()
    expect(notice).to_be_hidden()
    journeys.field(page, "Scaling of all features").select_option("none")
    expect(notice).to_contain_text("pop")
    journeys.press(page, "Use their own units too")
    expect(notice).to_be_hidden()
    assert not any(rule.log for rule in Recipe.parse(page.locator("#run-form [name=rules]").input_value()).columns)


def test_run_options_are_sent_with_the_rules_and_a_wrong_one_is_shown(page, allowed_errors):
    allowed_errors.append("422")
    page.goto("/")
    page.get_by_role("button", name="Iris").click()
    journeys.follow(page, "Cluster")
    page.get_by_label("Run name").fill("Flowers")
    page.get_by_text("Algorithm options").click()
    page.get_by_label("Seed", exact=True).fill("-1")
    journeys.press(page, "Run")
    expect(page.locator("#run-form")).to_contain_text("Check the run options")
    expect(page.locator("#run-options .errorlist")).to_be_visible()
    page.get_by_label("Seed", exact=True).fill("7")
    journeys.run(page, "3")
    expect(page.get_by_role("heading", level=1)).to_have_text("Flowers")
    journeys.follow(page, "Algorithm")
    expect(page.locator(".stat", has_text="Seed")).to_contain_text("7")


def test_the_pages_of_datasets_and_lists_pass_axe_and_fit_a_phone(page):
    page.goto("/")
    assert serious_violations(page) == []
    page.set_input_files("input[type=file]", {"name": "a.csv", "mimeType": "text/csv", "buffer": TABLE})
    expect(page.get_by_text("Download the rejects")).to_be_visible()
    dataset = page.url
    page.set_viewport_size({"width": 390, "height": 800})
    editor = page.get_by_role("link", name="Cluster", exact=True).get_attribute("href")
    lists = ["/datasets/", "/datasets/new/", "/recipes/", "/scoring/"]
    for address in (dataset, f"{dataset}import/", f"{dataset}delete/", editor, *lists):
        page.goto(address)
        assert page.evaluate("document.documentElement.scrollWidth") == 390, address
        for _ in ("light", "dark"):
            assert serious_violations(page) == [], address
            page.get_by_label("Switch between light and dark").click()
