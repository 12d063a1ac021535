"""A token from the page, the manual's example against the real server, and the pages that follow from it."""

import pandas as pd
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.api.manual import run_manual_example
from tests.platform.tables import RULES


def make_token(page):
    page.goto("/accounts/tokens/")
    page.get_by_label("What it is for").fill("Tests")
    page.get_by_role("button", name="Make token").click()
    return page.get_by_label("New token").input_value()


def serious_faults(page):
    violations = Axe().run(page).response["violations"]
    return [violation["id"] for violation in violations if violation["impact"] in ("serious", "critical")]


def test_a_request_can_be_tried_on_the_reference_page(page):
    """The fixture fails on a request to another host, and on whatever the content security policy blocks."""
    token = make_token(page)
    assert serious_faults(page) == []
    page.get_by_role("link", name="API reference").click()
    page.get_by_role("button", name="Authorize", exact=True).click()
    page.locator(".auth-container input").fill(token)
    page.get_by_role("button", name="Apply credentials").click()
    page.locator(".auth-container").get_by_role("button", name="Close").click()
    page.get_by_text("List Datasets").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"count": 0')


def test_the_manuals_example_and_then_a_refit_that_takes_its_names(page, server, tmp_path):
    token = make_token(page)
    refit = f"""
call("PATCH", f"runs/{{run}}/solutions/3/clusters/2", json={{"name": "East"}})
print(finish(call("POST", "runs", json={{"dataset_id": dataset, "k": 3, "seed": 5, "recipe": {RULES}}})))
"""
    *clusters, run = run_manual_example(server, token, tmp_path, refit)
    assert [line.split()[0] for line in clusters] == ["150", "100", "50"]
    assert pd.read_csv(tmp_path / "scores.csv")["cluster"].value_counts().tolist() == [150, 100, 50]

    page.goto(f"/runs/{run}/")
    page.get_by_role("link", name="Compare runs").click()
    expect(page.locator(".stat").first).to_contain_text("1.000")
    page.get_by_role("button", name="Carry 1 name over").click()
    expect(page.get_by_role("link", name="2 · East")).to_have_count(2)
    page.get_by_label("The other run’s k").select_option("2")
    expect(page.get_by_text("No partner")).to_be_visible()
    assert serious_faults(page) == []
    page.get_by_role("link", name="Record").click()
    expect(page.get_by_label("The command")).to_have_value("workbench repeat record.json customers.csv --out repeated")
    assert serious_faults(page) == []
