"""The weather study in Chromium, against the real server and worker."""

import re
from pathlib import Path

import pandas as pd
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from clustering.recipes.schema import Recipe
from tests.periods.samples import WEATHER, check_weather

RECIPE = Path(__file__).parents[2] / "docs" / "recipes" / "weather.json"


def downloaded(page, control):
    with page.expect_download() as download:
        control.click()
    return download.value.path()


def exported_split(page):
    page.get_by_text("More", exact=True).click()
    return Recipe.read(downloaded(page, page.get_by_role("button", name="Export these rules"))).split


def serious_violations(page):
    return [each for each in Axe().run(page).response["violations"] if each["impact"] in ("serious", "critical")]


def test_the_weather_study_from_the_editor_to_the_exports(page, data):
    page.goto("/")
    page.set_input_files("input[type=file]", sorted((data / "noaa").glob("010010-*")))
    page.get_by_role("link", name="Cluster", exact=True).click()

    page.get_by_text("Split into periods").click()
    page.get_by_label("Column to split by").select_option("time")
    expect(page.locator("#parts")).to_contain_text("1988")
    page.get_by_label("Parts", exact=True).select_option("periods")
    starts, ends = page.get_by_label("Start of the period"), page.get_by_label("End of the period")
    starts.fill("1986")
    ends.fill("1990")
    page.get_by_role("button", name="Period", exact=True).click()
    page.get_by_role("button", name="Period", exact=True).click()
    starts.last.fill("1995")
    expect(page.locator("#preview")).to_contain_text("overlap, as both hold 1995-01-01")
    starts.last.fill("2016")
    ends.last.fill("2020")
    expect(page.locator("#parts")).to_contain_text("2016-2020")
    assert serious_violations(page) == []
    assert [period.label for period in exported_split(page).periods] == list(WEATHER)

    page.reload()
    page.get_by_text("More", exact=True).click()
    page.get_by_role("button", name="Import a recipe file").click()
    page.locator("#import-dialog input[type=file]").set_input_files(RECIPE)
    page.locator("#import-dialog").get_by_role("button", name="Import").click()
    expect(page.locator("#feature-count")).to_have_text("4")
    page.get_by_label("Numbers of clusters").fill("3")
    page.get_by_role("button", name="Run", exact=True).click()

    expect(page.get_by_text("For all parts, k = 3 is recommended")).to_be_visible(timeout=180_000)
    page.get_by_label("Rename cluster 3").click()
    page.keyboard.type("Cold")
    page.keyboard.press("Enter")
    expect(page.get_by_role("columnheader", name="3 · Cold")).to_be_visible()
    for title in ("Share", "Mean of temperature", "Maximum of temperature"):
        chart = page.locator(f'figure.chart[data-title="{title}"]')
        chart.scroll_into_view_if_needed()
        expect(chart).to_have_attribute("data-drawn", re.compile(".*"))
        expect(chart.locator(".scatterlayer .point")).to_have_count(9)
    assert serious_violations(page) == []

    page.set_viewport_size({"width": 390, "height": 800})
    changes = page.get_by_role("group", name="What changed most")
    assert changes.evaluate("table => table.scrollWidth <= table.clientWidth")
    page.locator(".parts-table").evaluate("table => table.scrollIntoView({block: 'center'})")
    expect(page.locator(".parts-table td a").nth(1)).to_be_in_viewport(ratio=1)
    page.locator(".parts-table td a").last.scroll_into_view_if_needed()
    expect(page.get_by_role("link", name="2016-2020")).to_be_in_viewport(ratio=1)

    page.get_by_role("link", name="2016-2020").click()
    expect(page.get_by_role("heading", name="3 clusters in 8,799 rows")).to_be_visible()
    page.get_by_role("link", name="3 · Cold").click()
    expect(page.get_by_role("link", name="2016-2020")).to_have_attribute("aria-current", "true")

    page.get_by_role("link", name="Exports").click()
    links = (page.get_by_role("link", name=f"{name}.csv", exact=True) for name in ("metrics", "clusters", "profiles"))
    metrics, clusters, profiles = (pd.read_csv(downloaded(page, link)) for link in links)
    check_weather(metrics, clusters, profiles)
    assert profiles.query("name == 'Cold' and feature == 'temperature'")["mean"].max() < -3

    page.get_by_role("link", name="Change and run again").click()
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.get_by_text("For all parts, k = 3 is recommended")).to_be_visible(timeout=180_000)
    page.get_by_role("link", name="Compare runs").click()
    matches = page.get_by_role("group", name="Matched clusters", exact=True)
    matches.scroll_into_view_if_needed()
    expect(matches.get_by_role("columnheader", name="Match")).to_be_in_viewport(ratio=0.99)
    other_run, other_k, this_k = (page.locator(f"#{id_}").bounding_box() for id_ in ("other-run", "other-k", "this-k"))
    assert other_run["y"] == other_k["y"] < this_k["y"]
