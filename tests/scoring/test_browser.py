import pandas as pd
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from clustering import sweep

SLOW = 90_000


def test_a_model_is_uploaded_and_scores_a_file(page, tmp_path):
    days = pd.to_datetime(["2024-01-01", "2024-01-03", "2024-03-01", "2024-03-02"])
    pd.DataFrame({"who": list("abcd"), "day": days.date}).to_csv(tmp_path / "visits.csv", index=False)
    group = {"by": "who", "aggregates": [{"name": "age", "take": "recency", "of": "day"}]}
    sweep(tmp_path / "visits.csv", [2, 3], {"group": group, "columns": [{"names": "age"}]}).write(tmp_path)

    page.goto("/scoring/")
    page.get_by_label("Upload a model").set_input_files(tmp_path / "model.json")
    page.get_by_role("navigation", name="Which k to score with").get_by_role("link", name="2").click()
    page.wait_for_url("**/?k=2")
    page.get_by_label("Database").select_option("postgresql")
    expect(page.locator("#query")).to_contain_text("k = 2, for PostgreSQL")
    assert not Axe().run(page).violations_count

    page.get_by_label("Count recency up to").fill("2024-05-01")
    page.get_by_label("Files to upload").set_input_files(tmp_path / "visits.csv")
    expect(page.get_by_text("“age” is counted up to 2024-05-01.")).to_be_visible(timeout=SLOW)
    assert not Axe().run(page).violations_count
    with page.expect_download() as download:
        page.get_by_role("link", name="scores.csv").click()
    labels = pd.read_csv(download.value.path())
    assert (labels["who"].tolist(), labels["cluster"].nunique()) == (list("abcd"), 1)
