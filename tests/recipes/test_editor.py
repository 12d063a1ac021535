"""The rules editor in Chromium."""

import io
import json
from pathlib import Path

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from clustering.recipes.schema import ColumnRule, Recipe
from tests.recipes.helpers import real_files

SALES = "customer,at,price,units,country\n" + "".join(
    f"c{row % 6},2024-01-{row % 28 + 1:02} {row % 24:02}:00,{'' if row == 7 else row % 9 + 0.5},"
    f"{row % 4},{'DE' if row % 2 else 'FR'}\n"
    for row in range(60)
)


def open_editor(page, name, content):
    page.goto("/datasets/new/")
    page.set_input_files("input[type=file]", {"name": name, "mimeType": "text/plain", "buffer": content})
    page.get_by_role("link", name="Cluster", exact=True).click()
    settled(page)


def settled(page):
    """The recipe that Run would send, once the preview has caught up without an error."""
    expect(page.locator("#preview")).to_have_attribute("aria-busy", "false")
    assert page.locator("#preview [role=alert]").all_inner_texts() == []
    return Recipe.parse(page.locator("#run-form [name=rules]").input_value())


def label(page, text):
    return page.get_by_label(text, exact=True)


def click(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_rules_are_set_without_json_previewed_saved_and_run(page, allowed_errors):
    allowed_errors.append("status of 422")
    open_editor(page, "sales.csv", SALES.encode())
    expect(page.locator(".reasons")).to_contain_text("price. Missing values are filled with the median")
    expect(page.locator("#rows-kept")).to_have_text("60")

    label(page, "If missing in price").select_option("")
    label(page, "Lowest valid units").fill("1")
    click(page, "Date or time part")
    label(page, "Part").last.select_option("hour")
    page.get_by_label("Cyclic").last.check()
    click(page, "Formula")
    label(page, "Insert a column").select_option("price")
    page.keyboard.type(" * unitz")
    expect(page.locator("#preview")).to_contain_text("Did you mean “units”?")
    label(page, "Formula").fill("price * units")
    label(page, "Name of the new column").last.fill("spend")
    click(page, "More rules for spend")
    page.get_by_label("Take the log").check()
    page.get_by_label("Feature weight").fill("2")
    page.get_by_label("Multiply by").fill("5")
    click(page, "Done")
    click(page, "times 5: remove from spend")
    label(page, "Scaling of all features").select_option("robust")

    recipe = settled(page)
    rules = {name: rule for rule in recipe.columns for name in rule.names}
    assert (rules["hour"].cycle, rules["spend"].log, rules["spend"].weight, recipe.scale) == (24, True, 2, "robust")
    assert rules["spend"].multiply == 1
    assert Axe().run(page).response["violations"] == []
    expect(page.locator("#rows-kept")).to_have_text("44")
    expect(page.locator("#removed")).to_contain_text("units is outside its valid range15")
    expect(page.locator("#shares .truncate").first).to_have_text("spend")

    page.reload()
    assert settled(page) == recipe
    click(page, "Save recipe")
    click(page, "Save")
    expect(page.get_by_text("Saved the recipe")).to_be_visible()
    assert settled(page) == recipe

    page.get_by_label("Numbers of clusters").fill("none")
    click(page, "Run")
    expect(page.locator("#run-form .errorlist")).to_be_visible()
    page.get_by_label("Numbers of clusters").fill("2")
    click(page, "Run")
    page.wait_for_url("**/runs/**")


def test_a_proposed_date_part_becomes_a_cyclic_feature(page):
    open_editor(page, "sales.csv", SALES.replace(",at,", ",time,").encode())
    label(page, "Role of Weekday of time").select_option("feature")
    page.get_by_label("Cyclic").first.check()
    rules = {name: rule for rule in settled(page).columns for name in rule.names}
    assert rules["Weekday of time"] == ColumnRule(names=("Weekday of time",), cycle=7)


def test_transactions_are_grouped_into_customers(page):
    open_editor(page, "sales.csv", SALES.encode())
    click(page, "Formula")
    label(page, "Formula").fill("price * units")
    page.get_by_text("Group rows").click()
    label(page, "Add a column to group by").select_option("customer")
    click(page, "Summary")
    label(page, "Column to summarise").last.select_option("formula")
    click(page, "Summary")
    label(page, "Summary").last.select_option("recency")
    page.get_by_text("Choose rows").click()
    click(page, "Filter")
    label(page, "Condition").fill("country = 'DE'")

    assert settled(page).names_with_role("feature") == ["count", "sum_formula", "recency"]
    expect(page.locator("#rows-kept")).to_have_text("3")
    expect(label(page, "Role of price")).to_be_disabled()


def test_an_imported_recipe_with_every_rule_leaves_the_editor_unchanged(page):
    recipe = Recipe.parse({
        "derived": [{"name": "age", "part": "days_until", "of": "at", "date": "2024-03-01"}],
        "filters": ["price < 8"], "drop_duplicates": ["customer", "at"], "sample": 0.9,
        "columns": [
            {"names": "units", "category": True, "rare_share": 0.07, "missing_codes": [3], "fill": 0},
            {"names": "country", "missing_codes": ["?"], "fill": "none", "weight": 0.5},
            {"names": "price", "min": 1, "max": 7, "outside": "cap", "fill": "mean", "outliers": "drop",
             "outlier_test": "sd", "outlier_cutoff": 2, "multiply": 2, "divide": 3, "log": True, "scale": "minmax"},
            {"names": "age", "cycle": 7},
            {"names": "customer", "role": "id"},
        ],
        "scale": "robust", "unit_length": True, "pca": 0.9,
    })  # fmt: skip
    open_editor(page, "sales.csv", SALES.encode())
    page.get_by_text("More", exact=True).click()
    click(page, "Import a recipe file")
    file = {"name": "all.json", "mimeType": "application/json", "buffer": recipe.to_json().encode()}
    label(page, "Recipe file").set_input_files(file)
    click(page, "Import")
    expect(page.get_by_text("From the recipe “all”")).to_be_visible()
    settled(page)

    page.get_by_text("More", exact=True).click()
    with page.expect_download() as download:
        click(page, "Export these rules")
    assert json.loads(Path(download.value.path()).read_text()) == recipe.to_dict()


def test_784_columns_are_changed_at_once(page):
    content = io.BytesIO()
    np.save(content, np.random.default_rng(0).integers(0, 256, (50, 784), dtype=np.uint8))
    open_editor(page, "pixels.npy", content.getvalue())
    label(page, "Select all matching columns").check()
    label(page, "Role of the selected columns").select_option("feature")
    click(page, "Change rules")
    page.get_by_label("Divide by").fill("255")
    click(page, "Done")
    click(page, "Clear the selection")
    label(page, "Search columns").fill("x7")
    label(page, "Select all matching columns").check()
    label(page, "Role of the selected columns").select_option("ignore")

    recipe = settled(page)
    assert recipe.names_with_role("feature") == [f"x{at}" for at in range(1, 785) if not str(at).startswith("7")]
    assert {rule.divide for rule in recipe.columns if rule.role == "feature"} == {255}
    expect(page.locator("#feature-count")).to_have_text("688")

    label(page, "Search columns").fill("")
    label(page, "Select all matching columns").check()
    click(page, "Reset rules")
    assert settled(page).columns == (ColumnRule(names=recipe.names_with_role("feature")),)


@pytest.mark.full
def test_every_real_file_clusters_with_no_setting_changed(page, data):
    for path in real_files(data):
        page.goto("/datasets/new/")
        page.get_by_label("Path, pattern or address").fill(str(path))
        click(page, "Import")
        page.get_by_role("link", name="Cluster", exact=True).click()
        settled(page)
        expect(page.locator("#removed")).to_contain_text("No rows")
        click(page, "Run")
        page.wait_for_url("**/compare/**")


def test_grouping_can_take_the_mean_of_each_feature_and_be_undone(page):
    open_editor(page, "sales.csv", SALES.encode())
    before = settled(page)
    page.get_by_text("Group rows").click()
    label(page, "Add a column to group by").select_option("country")
    click(page, "Mean of each feature")
    assert settled(page).names_with_role("feature") == [f"mean_{name}" for name in before.names_with_role("feature")]
    expect(page.locator("#add-means")).to_be_hidden()
    label(page, "Remove country").click()
    assert settled(page) == before


def test_the_proposals_reasons_give_way_to_changes_and_the_recency_date_has_a_label(page):
    open_editor(page, "sales.csv", SALES.encode())
    heading = page.locator("#proposal summary")
    expect(heading).to_have_text("Why these rules were proposed")
    label(page, "If missing in price").select_option("")
    page.reload()
    expect(heading).to_have_text("The proposal, before your changes")

    page.get_by_text("Group rows").click()
    label(page, "Add a column to group by").select_option("customer")
    expect(heading).to_be_hidden()
    expect(page.get_by_text("Counted up to")).to_be_hidden()
    label(page, "Summary").select_option("recency")
    expect(page.get_by_text("Counted up to")).to_be_visible()
    page.get_by_label("Counted up to").fill("2024-02-01")
    assert str(settled(page).group.aggregates[0].as_of) == "2024-02-01"
