"""The main job in Chromium, against the real server, worker and Spark."""

import csv
import re
from collections import Counter

import pytest
from playwright.sync_api import expect

from tests.browser_fixtures import serious_violations
from tests.platform.services import require_java

METERS = ["Sub_metering_1", "Sub_metering_2", "Sub_metering_3"]
BEST_KNOWN_SSE = {3: 1.86517e8, 4: 1.26364e8, 5: 7.45845e7, 6: 5.97296e7, 7: 5.21361e7}
HOUSEHOLD_ROWS = 2_075_259


def downloaded_rows(page, name):
    with page.expect_download() as download:
        page.get_by_role("link", name=name, exact=True).click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        yield from csv.DictReader(file)


def wait_for_run_to_end(page):
    expect(page.get_by_text("The answer", exact=True)).to_be_visible(timeout=180_000)
    expect(page.locator(".job")).to_have_count(0)
    page.wait_for_load_state()


def set_the_studys_rules(page):
    page.get_by_label("Select all matching columns").check()
    page.get_by_label("Role of the selected columns").select_option("ignore")
    page.get_by_role("button", name="Date or time part").click()
    page.get_by_role("button", name="Date or time part").click()
    for meter in METERS:
        page.get_by_label(f"Role of {meter}", exact=True).select_option("feature")
        page.get_by_label(f"If missing in {meter}").select_option("value")
        page.get_by_label(f"Lowest valid {meter}").fill("0")
        page.get_by_label(f"Highest valid {meter}").fill("100")
        page.get_by_label(f"More rules for {meter}").click()
        dialog = page.get_by_role("dialog")
        dialog.get_by_label("Take the log").uncheck()
        dialog.get_by_label("Scaling").select_option("")
        dialog.get_by_label("What to do").select_option("keep")
        dialog.get_by_role("button", name="Done").click()
    page.get_by_label("Scaling of all features").select_option("none")
    expect(page.locator("#feature-count")).to_contain_text("5")


def test_the_household_study_from_upload_to_csv(page, server, data):
    require_java()
    page.goto("/")
    page.set_input_files("input[type=file]", data / "household_power_consumption.txt.gz")
    expect(page.get_by_role("link", name="Cluster", exact=True)).to_be_visible()
    expect(page.locator("main")).to_contain_text("2,075,259")
    expect(page.get_by_role("row").filter(has_text="Voltage").first).to_contain_text("1.3%")

    page.get_by_role("link", name="Cluster", exact=True).click()
    set_the_studys_rules(page)
    page.get_by_label("Numbers of clusters").fill("3-7")
    server.wait_until_warm()
    page.get_by_role("button", name="Run", exact=True).click()

    expect(page.locator(".job")).to_contain_text("on Spark")
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("alert")).to_contain_text("Run cancelled")
    page.get_by_role("button", name="Resume").click()
    wait_for_run_to_end(page)

    chart = page.locator("figure.chart").first
    chart.scroll_into_view_if_needed()
    expect(chart).to_have_attribute("data-drawn", re.compile(".*"))
    page.get_by_role("link", name="Profiles of k = 5").click()
    expect(page.locator("main")).to_contain_text("Sub_metering_3")
    page.get_by_role("link", name="Algorithm").click()
    expect(page.locator(".stats")).to_contain_text(re.compile(r"63,636.*Spark", re.DOTALL))

    page.get_by_role("link", name="Exports").click()
    sse = {int(row["k"]): float(row["sse"]) for row in downloaded_rows(page, "metrics.csv")}
    assert sse == pytest.approx(BEST_KNOWN_SSE, rel=0.002)
    sizes = {row["cluster"]: int(row["size"]) for row in downloaded_rows(page, "clusters.csv") if row["k"] == "5"}
    assert sum(sizes.values()) == HOUSEHOLD_ROWS
    assert {row["feature"] for row in downloaded_rows(page, "profiles.csv")} == {"weekday", "hour", *METERS}
    assert Counter(row["cluster_k5"] for row in downloaded_rows(page, "assignments.csv")) == sizes


def test_three_clicks_lead_from_signing_in_to_a_samples_comparison(page):
    page.goto("/")
    page.get_by_role("button", name="Iris").click()
    page.get_by_role("link", name="Cluster", exact=True).click()
    page.get_by_role("button", name="Run", exact=True).click()
    wait_for_run_to_end(page)
    expect(page.get_by_role("heading", name=re.compile(r"k = \d is recommended"))).to_be_visible()

    page.get_by_label("More actions").click()
    page.get_by_role("button", name="Rename", exact=True).click()
    page.get_by_label("New run name").fill("<b>Flowers</b>")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("<b>Flowers</b>")

    run = page.url.removesuffix("compare/")
    for address in (f"{run}algorithm/", f"{run}delete/", "/runs/", "/status/", "/accounts/password/"):
        page.goto(address)
        for _ in ("light", "dark"):
            assert serious_violations(page) == [], address
            page.get_by_label("Switch between light and dark").click()
            page.reload()
