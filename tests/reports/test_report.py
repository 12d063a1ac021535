"""What the report tells a reader who has nothing else."""

import re
from html import unescape

import numpy as np
import pandas as pd
import pytest

from clustering.reports.report import Cover, report_html
from tests.analysis.helpers import solve
from tests.periods.samples import recipe, visits


def report(result, cover=None):
    """Without the scripts."""
    return report_html(result, result.ks, {}, cover or Cover()).partition("</main>")[0]


def method(html):
    return [unescape(line) for line in re.findall("<li>(.*?)</li>", html.partition('id="method"')[2])]


def test_the_method_tells_the_grouping_and_the_rules_of_columns(tmp_path):
    sales = pd.DataFrame({"<i>who": np.arange(200) % 40, "price": np.arange(200.0) ** 2, "units": 2})
    summaries = [{"name": "orders", "take": "count"}, {"name": "spend", "take": "sum", "of": "paid"}]
    rules = {
        "derived": [{"name": "paid", "formula": "price * units"}],
        "filters": ["price > 0"],
        "group": {"by": "<i>who", "aggregates": summaries},
        "columns": [
            {"names": "orders", "log": True, "min": 0, "outside": "cap"},
            {"names": "spend", "log": True, "fill": "median", "outliers": "cap"},
        ],
    }
    html = report(solve(tmp_path, sales, [2], rules))
    assert method(html) == [
        "The data’s 200 rows were grouped by <i>who into 40 groups: orders = count of rows; spend = sum of paid.",
        "New columns: paid = price * units.",
        "Filters: price > 0.",
        "k-means on 40 of 40 groups, with seed 0 and scaling “standard”.",
        "Features: orders, spend.",
        "Values below 0 capped: orders.",
        "Log taken, as ln(1 + x): orders, spend.",
        "Gaps filled with the median: spend.",
        "Outliers (3 IQRs from the quartiles) capped: spend.",
        "Rows left out: 1 (Fails the filter price > 0).",
    ]
    assert "2 clusters in 40 groups" in html
    assert "<i>who" not in html


def test_the_method_defines_only_the_new_columns_that_the_run_uses(tmp_path):
    derived = [
        {"name": "age", "part": "days_until", "of": "day", "date": "2023-01-01"},
        {"name": "wait", "part": "days_since", "of": "day", "date": "2019-01-01"},
        {"name": "season", "part": "day_of_year", "of": "day"},
        {"name": "spare", "formula": "x + y"},
        {"name": "weeks", "formula": "WAIT / 7"},
    ]
    columns = [{"names": ["AGE", "weeks"]}, {"names": "spare", "role": "ignore"}]
    result = solve(tmp_path, visits(), [2], {"derived": derived, "filters": "season > 1", "columns": columns})
    assert method(report(result))[0] == (
        "New columns: age = days from day to 2023-01-01; wait = days from 2019-01-01 to day; "
        "season = day of year of day; weeks = WAIT / 7."
    )


@pytest.mark.parametrize(("as_of", "told"), [(None, "2024-03-02 17:45"), ("2024-05-01", "2024-05-01")])
def test_the_method_dates_a_recency(tmp_path, as_of, told):
    days = pd.date_range(end="2024-03-02 17:45", periods=8)
    group = {"by": "who", "aggregates": [{"name": "age", "take": "recency", "of": "day", "as_of": as_of}]}
    sales = pd.DataFrame({"who": list("abcdabcd"), "day": days})
    result = solve(tmp_path, sales, [2], {"group": group, "columns": [{"names": "age"}]})
    assert method(report(result))[0].endswith(f"age = recency in days of day, up to {told}.")


def test_the_method_of_a_split_run_counts_all_parts_and_the_rest_names_its_part(tmp_path):
    html = report(solve(tmp_path, visits(), [3], recipe()))
    lines = " ".join(method(html))
    assert "k-means on 465 of 465 rows" in lines
    assert "split by year of day: 2020 (180), 2021 (150), 2022 (135). Each part was fitted on its own" in lines
    assert "another part" not in lines
    assert all(f"{text} in 2020" in html for text in ("90 rows", "Profiles", "Each k"))


def test_the_reasons_name_the_k_that_they_are_about(result):
    html = report(result, Cover(chosen_k=4))
    assert f"This report describes k = 4. {result.solution(4).verdict_reason}" in html
    assert re.search(r"Why k = 3 is recommended</strong></p>\s*<ul>\s*<li>It has the highest silhouette", html)


def test_hints_for_the_pointer_are_not_printed(result, browser):
    with browser.new_page(java_script_enabled=False) as page:
        page.set_content(report(result))
        for media, hints in (("screen", 2), ("print", 0)):
            page.emulate_media(media=media)
            assert len(re.findall("Drag to zoom|Click the legend", page.inner_text("main"))) == hints


def test_the_shares_of_the_parts_fit_a_phone(tmp_path, browser):
    with browser.new_page(java_script_enabled=False, viewport={"width": 390, "height": 800}) as page:
        page.set_content(report(solve(tmp_path, visits(), [3], recipe())))
        plot = page.get_by_role("group", name="Share", exact=True).bounding_box()
        assert plot["x"] + plot["width"] < 390


def test_the_verdict_does_not_deny_the_gaps_that_its_reason_counts(tmp_path):
    line = pd.DataFrame({"x": np.r_[np.linspace(0, 10, 400), np.linspace(50, 51, 100)]})
    html = report(solve(tmp_path, line, [3], {"columns": [{"names": "x"}]}))
    assert "Clear gaps set only 1 of the 3 clusters apart" in html
    assert "no gap" not in html
