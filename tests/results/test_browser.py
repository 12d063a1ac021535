"""The result pages in Chromium. Any console error or outside request fails the test."""

import re
from dataclasses import dataclass

import pandas as pd
import pytest
from playwright.sync_api import Page, expect

from clustering.reports.palette import DARK, SURFACE
from tests.analysis.helpers import CORNERS, blobs, rules
from tests.browser_fixtures import serious_violations, strict_page
from tests.processes import wait_for
from tests.reports.samples import MARKUP, RECIPE, customers
from tests.visitor import Visitor

ANYTHING = re.compile(".")


@dataclass
class Analyst:
    page: Page
    visitor: Visitor

    def open(self, run, path):
        self.page.goto(f"/runs/{run}/{path}")
        return self.page


@pytest.fixture(scope="module")
def visitor(server):
    return Visitor(server)


@pytest.fixture
def analyst(browser, server, visitor, allowed_errors):
    with strict_page(browser, server.url, allowed_errors) as page:
        cookies = visitor.session.cookies.items()
        page.context.add_cookies([{"name": name, "value": value, "url": server.url} for name, value in cookies])
        yield Analyst(page, visitor)


def solve(visitor, frame, recipe, ks):
    run = visitor.start_run(visitor.imported(frame.to_csv(index=False).encode()), recipe, ks)
    visitor.wait_until_done(run)
    return run


@pytest.fixture(scope="module")
def run(visitor):
    return solve(visitor, customers(), RECIPE, "2-5,30")


def chart(page, title):
    figure = page.locator("figure.chart").filter(has=page.get_by_role("heading", name=title, exact=True))
    figure.scroll_into_view_if_needed()
    expect(figure).to_have_attribute("data-drawn", ANYTHING)
    return figure


def point_at(page, mark):
    """Plotly listens on a sheet above its marks, and takes a click for the point that is hovered."""
    box = mark.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=3)
    expect(page.locator(".hovertext").first).to_be_visible()


def click_on(page, mark):
    point_at(page, mark)
    page.mouse.down()
    page.mouse.up()


def selected_place(figure):
    return figure.locator(".plot").evaluate("plot => (plot.layout.shapes[0].x0 + plot.layout.shapes[0].x1) / 2")


def test_a_click_in_one_chart_selects_the_k_everywhere_and_in_the_address(analyst, run):
    page = analyst.open(run, "compare/")
    silhouette = chart(page, "Silhouette")
    silhouette.evaluate("figure => figure.scrollIntoView({block: 'end'}) || scrollBy(0, 300)")
    height = silhouette.bounding_box()["y"]
    click_on(page, silhouette.locator(".point").nth(3))
    expect(page).to_have_url(re.compile(r"\?k=5$"))
    expect(page.locator("tr.selected")).to_contain_text("k = 5")
    assert silhouette.bounding_box()["y"] == pytest.approx(height, abs=1), "the clicked chart stays where it was"
    assert [selected_place(chart(page, title)) for title in ("Silhouette", "SSE", "Size")] == [3, 3, 3]

    click_on(page, chart(page, "How rows move between k").locator(".bars .point").first)
    expect(page.get_by_role("link", name="Explore k = 2")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("link", name="Explore k = 5")).to_be_visible()
    assert selected_place(chart(page, "SSE")) == 3


def test_the_keyboard_selects_chooses_and_renames(analyst):
    page = analyst.open(solve(analyst.visitor, customers(), RECIPE, "2-4"), "compare/")
    page.locator("#select-k-3").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Choose k = 4")).to_be_visible()
    expect(page.locator("#select-k-4")).to_be_focused()
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    page.keyboard.type("Four teams")
    page.get_by_role("button", name="Save the choice").press("Enter")
    expect(page.locator(".chosen-note")).to_have_text("Chosen: k = 4. Four teams")

    page.get_by_role("link", name="Explore k = 4").press("Enter")
    page.get_by_role("button", name="Rename cluster 2").press("Enter")
    page.keyboard.press("Control+A")
    page.keyboard.type("<b>Owls</b>\n")
    expect(page.get_by_role("heading", name="2 · <b>Owls</b>")).to_be_visible()
    expect(chart(page, "Profile lines").locator(".legend")).to_contain_text("2 · <b>Owls</b>")


def test_a_name_that_is_saved_while_the_charts_still_load_is_kept(analyst):
    page, held = analyst.page, []
    run = solve(analyst.visitor, customers(), RECIPE, "2")
    page.route(re.compile("plotly.min"), lambda route: held.append(route), times=1)
    page.goto(f"/runs/{run}/k/2/", wait_until="commit")
    page.wait_for_selector("dialog", state="attached")
    opener = page.get_by_role("button", name="Rename cluster 2")
    wait_for(lambda: opener.dispatch_event("click") or page.locator("dialog[open]").count())
    page.keyboard.type("Owls\n")
    held[0].continue_()
    expect(page.get_by_role("heading", name="2 · Owls")).to_be_visible()


def test_a_refusal_appears_at_its_field_and_nothing_typed_is_lost(analyst, allowed_errors):
    allowed_errors.append("400")
    page = analyst.open(solve(analyst.visitor, customers(), RECIPE, "3"), "k/3/?view=table")
    page.get_by_role("button", name="Name the clusters").click()
    first, second = (page.get_by_label(f"Cluster {number}", exact=True) for number in (1, 2))
    first.fill("Owls")
    second.fill("owls")
    first.press("Enter")
    expect(page.locator("#name-2 + [role=alert]")).to_have_text("Cluster 1 is already named “Owls”.")
    expect(second).to_be_focused()
    second.fill("Larks")
    expect(page.get_by_role("alert")).to_have_count(0)
    second.press("Enter")
    expect(page.locator(".cluster-card h3")).to_contain_text(["1 · Owls", "2 · Larks"])
    expect(page).to_have_url(re.compile("view=table"))

    page.get_by_role("button", name="Share").click()
    page.get_by_label("The reader’s username").fill("nobody")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("no active account named “nobody”")


def test_the_files_to_share_follow_the_selected_k(analyst, run):
    page = analyst.open(run, "compare/")
    page.locator("#select-k-4").click()
    expect(page.get_by_role("link", name="Explore k = 4")).to_be_visible()
    page.get_by_role("button", name="Share").click()
    with page.expect_download() as workbook:
        page.get_by_role("link", name="Workbook").click()
    assert workbook.value.suggested_filename == "workbook_k4.xlsx"


def test_markup_is_text_in_labels_and_hovers_and_a_click_opens_the_cluster(analyst, run):
    page = analyst.open(run, "k/3/")
    expect(chart(page, "Clusters by feature").locator(".yaxislayer-above")).to_contain_text(MARKUP)
    lines = chart(page, "Profile lines")
    place = lines.locator(".xtick").all_text_contents().index(MARKUP)
    click = lines.locator(".trace").first.locator(".point").nth(place)
    point_at(page, click)
    expect(lines.locator(".hovertext")).to_contain_text(f"{MARKUP}: ")
    click_on(page, click)
    expect(page).to_have_url(re.compile("/k/3/clusters/1/$"))

    page.get_by_role("navigation", name="Pages", exact=True).get_by_role("link", name="Next").click()
    expect(page.get_by_text("21–40 of")).to_be_in_viewport()


def test_the_views_of_a_profile_and_the_two_sides_can_be_switched(analyst, run):
    page = analyst.open(run, "k/3/")
    page.get_by_role("link", name="Distribution").click()
    expect(page).to_have_url(re.compile("view=distribution"))
    assert chart(page, "balance").locator(".bars .point").count() > 12
    page.get_by_role("link", name="Table").click()
    expect(page.get_by_role("group", name="region")).to_contain_text("lift")

    page.get_by_role("link", name="Compare k").click()
    page.get_by_role("link", name="Side by side").click()
    page.get_by_label("Right").select_option("5")
    expect(page).to_have_url(re.compile(r"\?a=3&b=5$"))
    expect(chart(page, "Map, k = 5").locator(".textpoint")).to_have_text(["1", "2", "3", "4", "5"])


def test_many_clusters_are_sorted_paged_and_searched_in_place(analyst, run):
    page = analyst.open(run, "k/30/")
    names = page.get_by_role("table", name="All clusters").get_by_role("rowheader")
    page.get_by_role("link", name="Cluster", exact=True).click()
    expect(names.first).to_contain_text("30 · ")
    page.get_by_role("link", name="Next", exact=True).click()
    expect(names).to_have_count(10)
    page.get_by_role("searchbox", name="Find a cluster").press_sequentially("27", delay=300)
    expect(names).to_have_text([re.compile("^\\s*27 · ")])
    expect(page.get_by_role("searchbox", name="Find a cluster")).to_be_focused()
    expect(page).to_have_url(re.compile(r"\?sort=-cluster&q=27$"))


def test_a_chart_is_saved_as_png_and_the_report_opens_offline(analyst, run):
    page = analyst.open(run, "k/3/")
    with page.expect_download() as picture:
        page.get_by_role("button", name="Save Clusters by feature as PNG").click()
    assert picture.value.path().read_bytes().startswith(b"\x89PNG")

    with page.expect_download() as report:
        page.get_by_role("link", name="Report").click()
    page.goto("about:blank")
    page.context.set_offline(True)
    page.set_content(report.value.path().read_text("utf-8"))
    expect(page.get_by_role("heading", level=1)).to_have_text("3 clusters in 298 rows")
    expect(page.locator(".plot:has(svg)")).to_have_count(page.locator("figure").count())
    assert serious_violations(page) == []


def test_one_click_extends_the_range_and_the_new_k_appear(analyst):
    frame = pd.DataFrame(blobs(CORNERS, 40), columns=["x", "y"])
    page = analyst.open(solve(analyst.visitor, frame, rules(["x", "y"]), "2-3"), "compare/")
    expect(page.get_by_text("The best k is at the edge")).to_be_visible()
    page.get_by_role("button", name="Add k = 4-7").click()
    expect(page.get_by_role("heading", name="k = 4 is recommended")).to_be_visible()
    expect(page.get_by_text("The answer", exact=True)).to_be_visible()
    expect(chart(page, "SSE").locator(".point")).to_have_count(6)


def test_a_published_k_appears_in_place_and_keeps_the_selection_and_a_half_written_note(analyst):
    run = solve(analyst.visitor, customers(), RECIPE, "2-3")
    page = analyst.open(run, "compare/?k=2")
    page.get_by_role("button", name="Choose k = 2").click()
    page.keyboard.type("Two")
    analyst.visitor.post(f"/runs/{run}/extend/", {"ks": "4"})
    analyst.visitor.wait_until_done(run)
    page.locator("body").dispatch_event("job-published")
    expect(page.locator("#select-k-4")).to_be_attached()
    expect(page.locator("tr.selected")).to_contain_text("k = 2")
    page.keyboard.type(" teams")
    expect(page.get_by_label("Why this k?")).to_have_value("Two teams")


@pytest.mark.parametrize(("button", "rows"), [("Run again without them", 900), ("Cluster its members again", 850)])
def test_one_click_acts_on_a_tiny_or_a_dominating_cluster(analyst, button, rows):
    frame = pd.DataFrame(blobs([(0, 0), (60, 0), (900, 900)], [850, 50, 2]), columns=["x", "y"])
    page = analyst.open(solve(analyst.visitor, frame, rules(["x", "y"]), "3"), "compare/")
    page.get_by_role("button", name=button).click()
    expect(page.get_by_text(f"{rows} rows on 2 features")).to_be_visible()


@pytest.mark.parametrize(
    "path", ["compare/", "compare/pair/", "k/3/", "k/30/?view=table", "k/3/clusters/2/", "exports/"]
)
def test_a_page_fits_1024_and_390_pixels_and_passes_axe_in_light_and_dark(analyst, run, path):
    analyst.page.set_viewport_size({"width": 1024, "height": 6000})
    page = analyst.open(run, path)
    for theme, surface in (("light", SURFACE), ("dark", DARK[SURFACE])):
        expect(page.locator(f".chart:not([data-drawn={theme}])")).to_have_count(0)
        backgrounds = page.locator(".plot").evaluate_all(
            "plots => plots.map(one => one.layout.template.layout.plot_bgcolor)"
        )
        assert backgrounds == [surface] * page.locator(".chart").count()
        assert page.evaluate("document.documentElement.scrollWidth") <= 1024
        assert serious_violations(page) == []
        page.get_by_label("Switch between light and dark").click()
    page.set_viewport_size({"width": 390, "height": 800})
    page.reload()
    assert page.evaluate("document.documentElement.scrollWidth") == 390
