import json
import re
from html import unescape

import pytest
from django.urls import reverse

from tests.periods.samples import SIZES, recipe, visits
from tests.results.conftest import solved, start  # noqa: F401

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def charts(response):
    found = re.findall(r'data-title="(.*?)".*?<script type="application/json">(.*?)</script>', response.text, re.DOTALL)
    return {unescape(title): json.loads(figure)["data"] for title, figure in found}


@pytest.fixture
def split(solved):  # noqa: F811
    return lambda ks, frame=None, **rule: solved(ks, visits() if frame is None else frame, recipe(**rule))


def test_the_run_opens_on_its_parts_and_plots_each_statistic(split, signed_in):
    frame = visits({2019: {"low": 2}} | SIZES)
    response = signed_in.get(split([2, 3], frame).get_absolute_url(), follow=True)
    assert "3 clusters across 4 periods" in response.text
    assert "The part “2019” (2 rows) has too few rows, so k = 3 was skipped." in response.text
    assert response.text.count('<span class="badge warn">poor match') == 1

    drawn = charts(response)
    assert drawn["Share"][1]["y"] == pytest.approx([None, 60 / 180, 50 / 150, 70 / 135])
    assert [symbol.endswith("-open") for symbol in drawn["Share"][0]["marker"]["symbol"]] == [False] * 3 + [True]
    middle = frame[frame["group"] == "middle"].groupby(frame["day"].dt.year)["x"]
    for title, statistic in {"Mean": "mean", "SD": "std", "Minimum": "min", "Maximum": "max"}.items():
        assert drawn[f"{title} of x"][1]["y"] == pytest.approx([None, *middle.agg(statistic)])


def test_the_pages_of_a_part_show_that_part_and_keep_to_it(split, signed_in):
    run = split([2, 3])
    signed_in.post(reverse("results:names", args=[run.id, 3]), {"name-3": "<b>Top</b>"})
    response = signed_in.get(reverse("results:clusters", args=[run.id]), {"k": 3, "part": 2}, follow=True)
    assert "3 clusters in 150 rows" in response.text
    assert "3 · &lt;b&gt;Top&lt;/b&gt;" in response.text
    pages = {"compare": [], "pair": [], "solution": [3], "cluster": [3, 2]}
    for name, arguments in pages.items():
        text = signed_in.get(reverse(f"results:{name}", args=[run.id, *arguments]), {"part": 2}).text
        links = re.findall(r'href="(\?[^"]*|[^"]*/(?:compare|pair|k|\d+)/(?:\?[^"]*)?)"', text)
        assert len(links) > 5
        assert [link for link in links if "part=" not in link and str(run.id) + "/compare" in link] == []
        assert [link for link in links if "part=" not in link and ("/k/" in link or link[0] == "?")] == [], name
    assert signed_in.get(reverse("results:compare", args=[run.id]), {"part": "9"}).status_code == 404


@pytest.mark.parametrize(("fit", "described"), [("each", "in “2020”"), ("all", "over all parts together")])
def test_the_pages_and_the_report_say_which_part_the_automatic_names_describe(split, signed_in, fit, described):
    run = split([2, 3], visits({2019: {"low": 2}} | SIZES), fit=fit)
    pages = {"periods": [], "compare": [], "solution": [3], "cluster": [3, 2], "download": ["report.html"]}
    for name, arguments in pages.items():
        response = signed_in.get(reverse(f"results:{name}", args=[run.id, *arguments]), {"k": 3, "part": 3})
        assert f"Automatic names describe the clusters {described}," in response.getvalue().decode(), name


def test_every_page_and_download_copes_with_empty_clusters(split, signed_in):
    run = split([2, 4, 14, 30], visits(SIZES | {2023: {"new": 1}}), fit="all")
    pages = [("results:periods",), ("results:pair",), ("results:compare",), ("runs:algorithm",)]
    pages += [("results:solution", k) for k in (4, 30)] + [("results:cluster", 4, number) for number in (1, 4)]
    for part in (1, 4):
        for name, *arguments in pages:
            for view in ("mean", "distribution", "table") if name == "results:solution" else ("mean",):
                query = {"part": part, "k": 4, "b": 14, "view": view}
                response = signed_in.get(reverse(name, args=[run.id, *arguments]), query)
                assert response.status_code == 200
                assert not re.findall(r"\b(nan|None)\b", response.text), (name, arguments, query)
    for name in ("report.html", "workbook.xlsx", "rows.csv", "categories.csv", "model.json"):
        assert signed_in.get(reverse("results:download", args=[run.id, name]), {"k": 4}).getvalue()


def test_a_parts_name_stays_text(split, signed_in):
    frame = visits().assign(shop=["<b>x</b>", "=1+1", "plain"] * 155)
    run = split([2], frame, by="shop")
    for name in ("periods", "compare"):
        text = signed_in.get(reverse(f"results:{name}", args=[run.id])).text
        assert "&lt;b&gt;x&lt;/b&gt;" in text
        assert not re.search(r"(<|\\u003c)b>x", text)
    assert b'"=1+1' not in signed_in.get(reverse("results:download", args=[run.id, "metrics.csv"])).getvalue()


def test_a_poorly_matched_cluster_does_not_crowd_out_the_changes_of_the_others(solved, signed_in):  # noqa: F811
    frame = visits()
    drift = (frame["group"] == "middle") * (frame["day"].dt.year - 2020) * 0.5
    frame = frame.assign(y=frame["y"] + drift, **dict.fromkeys("abcdef", frame["x"]))
    run = solved([3], frame, recipe() | {"columns": [{"names": [*"xyabcdef"]}]})
    lines = signed_in.get(reverse("results:periods", args=[run.id])).context["changes"].lines
    assert [line.cells[-1].note for line in lines if line.label.startswith("1 ·")] == ["poor match"]
    assert [line.cells[-1].note for line in lines if re.fullmatch("2 ·.*: y", line.label)] == [""]


@pytest.mark.parametrize("fit", ["each", "first", "all"])
def test_every_tab_opens_without_a_k(split, signed_in, fit):
    run = split([2, 3], fit=fit)
    tabs = ["periods", "compare", "clusters", "exports"]
    pages = [reverse(f"results:{name}", args=[run.id]) for name in tabs]
    page = signed_in.get(pages[0]).text
    pages += re.findall(r'href="([^"?]+)', page.partition('id="run-tabs"')[2].partition("</nav>")[0])
    assert len(set(pages)) >= 8
    assert {signed_in.get(path, follow=True).status_code for path in pages} == {200}
