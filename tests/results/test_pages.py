import numpy as np
import pandas as pd
import pytest
from pytest_django.asserts import assertContains, assertNotContains, assertRedirects

from clustering.analysis.result import Result
from tests.analysis.helpers import labels_of, rules
from tests.reports.samples import MARKUP, customers

PAGES = (
    *("compare/", "compare/pair/", "exports/", "k/{k}/", "k/{k}/clusters/{k}/"),
    *("k/{k}/?view=quartiles", "k/{k}/?view=distribution", "k/{k}/?view=table"),
)


@pytest.fixture
def get(signed_in):
    return lambda run, path, **query: signed_in.get(f"/runs/{run.id}/{path}", query, follow=True)


@pytest.fixture
def post(signed_in):
    return lambda run, page, **fields: signed_in.post(f"/runs/{run.id}/{page}", fields)


@pytest.fixture
def name(post):
    return lambda run, k, cluster, text: post(run, f"k/{k}/names/", **{f"name-{cluster}": text})


def listed(response):
    return [cluster["cluster"] for cluster in response.context["records"]]


def test_a_run_without_a_finished_k_shows_its_progress(start, signed_in):
    run = start([2])
    for page in ("compare/", "k/2/", "exports/metrics.csv"):
        assertRedirects(signed_in.get(f"/runs/{run.id}/{page}"), run.get_absolute_url())


def test_the_address_selects_a_k_and_the_recommended_one_is_the_default(run, get):
    assert [get(run, "compare/", k=k).context["k"] for k in ("4", "", "9", "x")] == [4, 3, 3, 3]
    assertContains(get(run, "compare/", k=4), "k = 3 is recommended")


def test_an_unknown_k_cluster_or_file_is_not_found(run, get):
    for page in ("k/9/", "k/3/clusters/0/", "k/3/clusters/4/", "exports/other.csv", "exports/metrics.csv?k=9"):
        assert get(run, page).status_code == 404, page


def test_markup_in_names_stays_text_on_every_page(run, get, name):
    name(run, 3, 3, '<i>"mine"</i>')
    for page in PAGES:
        response = get(run, page.format(k=3))
        assertNotContains(response, MARKUP)
        assertNotContains(response, "<i>")
        if page != "exports/":
            assertContains(response, "&lt;i&gt;&quot;mine&quot;")


def test_an_empty_name_brings_back_the_proposed_one(run, get, name):
    proposed = get(run, "k/3/clusters/1/").context["cluster"]["name"]
    name(run, 3, 1, "  Big \n savers ")
    assert get(run, "k/3/clusters/1/").context["cluster"]["name"] == "Big savers"
    assertNotContains(get(run, "k/4/"), "Big savers")
    name(run, 3, 1, " ")
    assert get(run, "k/3/clusters/1/").context["cluster"]["name"] == proposed


def test_proposed_names_that_differ_only_in_case_do_not_block_another(solved, post):
    run = solved(
        [3], pd.DataFrame({"city": ["Paris", "paris", "Rome"] * 9 + ["Rome"]}), {"columns": [{"names": "city"}]}
    )
    post(run, "k/3/names/", **{"name-1": "Romans", "name-2": "", "name-3": ""})
    assert [name.name for name in run.cluster_names.all()] == ["Romans"]


def test_a_taken_or_overlong_name_and_an_unknown_cluster_are_refused(run, name):
    name(run, 3, 1, "Savers")
    assertContains(name(run, 3, 2, "savers"), "Cluster 1 is already named", status_code=400)
    assertContains(name(run, 3, 2, "x" * 201), "at most 200", status_code=400)
    assertContains(name(run, 3, 4, "More"), "no cluster 4", status_code=400)
    assert [name.name for name in run.cluster_names.all()] == ["Savers"]


def test_names_are_saved_all_or_none_so_two_can_be_swapped(run, post):
    post(run, "k/3/names/", **{"name-1": "Owls", "name-2": "Larks"})
    post(run, "k/3/names/", **{"name-1": "Larks", "name-2": "Owls", "name-3": ""})
    refused = post(run, "k/3/names/", **{"name-1": "Hens", "name-2": "Owls", "name-3": "owls"})
    assert (refused.status_code, refused["Refused-Field"]) == (400, "name-3")
    assert dict(run.cluster_names.values_list("cluster", "name")) == {1: "Larks", 2: "Owls"}


def test_a_run_that_opens_on_another_k_points_to_the_named_clusters(run, get, name):
    assertNotContains(get(run, "compare/"), "have been named")
    name(run, 4, 1, "Owls")
    assertContains(get(run, "compare/"), f'have been named at <a href="/runs/{run.id}/k/4/">k = 4</a>.')
    assertContains(get(run, "exports/"), 'that you named, export <a href="?k=4">k = 4</a>.')


def test_a_card_sets_its_clusters_mean_and_shares_beside_those_of_all_rows(run, get):
    frame, labels = customers(), labels_of(Result(run.folder), 3)
    members, everyone = frame[labels == 2], frame[labels >= 0]
    _, highlights = get(run, "k/3/").context["cards"][2]
    strongest, described = highlights[0], highlights[-1]
    assert (strongest.trait.label, strongest.side) == ("balance", "above")
    assert (strongest.own, strongest.overall) == tuple(f"{rows['balance'].mean():.0f}" for rows in (members, everyone))
    assert (described.trait.label, described.own, described.is_described) == ("region = east", "100%", True)


def test_runs_with_nothing_in_common_say_so_in_place_of_empty_matches(run, solved, get):
    other = solved([2], pd.DataFrame({"z": [0.5, 1, 8, 9]}), rules(["z"]))
    response = get(other, "against/")
    assertContains(response, "nothing by which to match")
    assertNotContains(response, "No partner")


def test_codes_such_as_months_are_shown_in_their_order(solved, get):
    frame = pd.DataFrame({"x": np.arange(9.0), "month": [10, 10, 10, 10, 2, 2, 2, 1, 1]})
    run = solved([2], frame, {"columns": [{"names": "x"}, {"names": "month", "role": "describe", "category": True}]})
    assert get(run, "k/2/").context["column_charts"][1].layout["xaxis"]["ticktext"] == ["1", "2", "10"]
    grid = get(run, "k/2/", view="table").context["column_grids"][1]
    assert (grid.heads[2:], grid.lines[-1].cells[-1].text) == (["1", "2", "10"], "44.4%")


def test_a_card_tells_a_cyclic_feature_in_words_and_not_by_its_plain_mean(solved, get):
    frame = pd.DataFrame({"hour": [23, 0, 1, 23, 0, 1, 5, 6, 7]})
    response = get(solved([2], frame, {"columns": [{"names": "hour", "cycle": 24}]}), "k/2/")
    assertContains(response, "<p>Stands out for hour around 0.</p>")
    assert [highlights for _, highlights in response.context["cards"]] == [[], []]


def test_the_chosen_k_opens_first_until_it_is_cleared(run, get, post):
    post(run, "k/2/choose/", note="First thought")
    post(run, "k/4/choose/", note="We have four teams")
    assert post(run, "k/9/choose/").status_code == 400
    assert get(run, "k/").context["k"] == 4
    assertContains(get(run, "compare/"), "We have four teams")
    post(run, "k/4/choose/", clear="")
    assert get(run, "compare/").context["k"] == 3


def test_a_reader_sees_every_page_and_no_control_that_changes_the_run(run, other_user, client, get, post, name):
    run.shared_with.add(other_user)
    client.force_login(other_user, backend="django.contrib.auth.backends.ModelBackend")
    for page in PAGES:
        assertNotContains(get(run, page.format(k=3)), f'method="post" action="/runs/{run.id}')
        assertNotContains(get(run, page.format(k=3)), "hx-post")
    assert name(run, 3, 1, "Mine").status_code == 404
    assert post(run, "k/3/choose/").status_code == 404


def test_the_pages_of_members_hold_each_member_once(run, get):
    pages = [get(run, "k/3/clusters/3/", page=number).context["members"] for number in (1, 2, 3)]
    rows = [int(line.label) for grid in pages for line in grid.lines]
    assert rows == (np.flatnonzero(labels_of(Result(run.folder), 3) == 2) + 1).tolist()


def test_any_two_k_stand_side_by_side_with_their_moves_counted(run, get):
    response = get(run, "compare/pair/", a=4, b=2)
    result = Result(run.folder)
    pairs = pd.DataFrame({k: labels_of(result, k) for k in (2, 4)}).replace(-1, None).value_counts()
    assert [scene.solution.k for scene in response.context["scenes"]] == [4, 2]
    assert [int(line.cells[0].text) for line in response.context["moves"].lines] == pairs.tolist()
    left, right = (heat_map.layout["yaxis"]["ticktext"] for _, heat_map, _ in response.context["sides"])
    assert left == right


def test_many_clusters_are_paged_sorted_and_searched(solved, get, name):
    run = solved([45, 110])
    spread = Result(run.folder).solution(110).clusters["pooled_sd"].to_numpy()
    name(run, 110, 77, "Needle (100%)")
    assert listed(get(run, "k/110/", page=6)) == list(range(101, 111))
    assert listed(get(run, "k/110/", sort="-pooled_sd")) == (np.argsort(-spread, kind="stable")[:20] + 1).tolist()
    assert listed(get(run, "k/110/", q="needle (100%")) == listed(get(run, "k/110/", q="77", sort="nothing")) == [77]
    assertContains(get(run, "k/110/", q="haystack"), "No cluster matches")
    assertContains(get(run, "compare/", k=110), "Measure stability")
    assertNotContains(get(run, "compare/", k=45), "Measure stability")


def test_columns_are_paged_and_searched(solved, get):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 14)), columns=[f"pixel {at}" for at in range(14)])
    run = solved([2], frame, rules(list(frame)))
    titles = [chart.title for page in (1, 2, 3) for chart in get(run, "k/2/", columns=page).context["column_charts"]]
    assert sorted(titles) == sorted(frame)
    assert [chart.title for chart in get(run, "k/2/", column="L 13").context["column_charts"]] == ["pixel 13"]


@pytest.mark.parametrize(
    ("frame", "ks", "said"),
    [
        (pd.DataFrame({"x": [0.5, 0.5, 1.5, 1.5]}), [1, 2, 3], "only 2 distinct rows"),
        (pd.DataFrame({"x": [0.5, 1, 5, 6]}), [1], "k = 1 is recommended"),
        (pd.DataFrame({"x": np.arange(1000.0), "same": 14.62}), [2], "contributes nothing"),
        (pd.DataFrame({"kind": list("aabbcc"), "other": list("uuuvvv")}), [2, 3], "is recommended"),
    ],
    ids=["too few rows", "one cluster", "a constant", "no number"],
)
def test_odd_runs_are_explained_and_have_every_page(solved, get, frame, ks, said):
    run = solved(ks, frame, rules(list(frame), scale="standard"))
    assertContains(get(run, "compare/"), said)
    for k in Result(run.folder).ks:
        assert {get(run, page.format(k=k)).status_code for page in PAGES} == {200}


def test_the_silhouette_has_one_value_on_every_page_and_in_the_export(solved, get):
    run = solved([1, 2], pd.DataFrame({"x": [1, 2, 3, 4], "y": [1, 2, 3, 4]}), rules(["x", "y"]))
    for page in ("compare/", "compare/pair/", "k/2/", "k/2/clusters/1/"):
        assertContains(get(run, page), "0.467")
    assertContains(get(run, "exports/metrics.csv"), ",0.46666666")


def test_describe_only_columns_may_lack_values_in_a_cluster_or_in_all_clustered_rows(solved, get):
    frame = pd.DataFrame(
        {
            "x": [0.5, 1, 8, 9, None],
            "some": [1.5, 2, None, None, 3],
            "none": [None] * 4 + [1.5],
            "note": [None] * 4 + ["a"],
        }
    )
    run = solved([2], frame, rules(["x"], describe=["some", "none", "note"]))
    for page in (*PAGES, "k/2/clusters/1/", "exports/report.html", "exports/workbook.xlsx"):
        assert get(run, page.format(k=2)).status_code == 200
    assertContains(get(run, "exports/profiles.csv"), '"none",,,,')


def test_the_pages_of_a_grouped_run_say_what_a_row_is(solved, run, get):
    group = {"by": "id", "aggregates": [{"name": "total", "take": "sum", "of": "balance"}]}
    grouped = solved([2], recipe={"group": group, "columns": [{"names": "total"}]})
    for each in (run, grouped):
        text = get(each, "k/2/").text
        assert ("A row here is a group: all of the dataset’s rows with the same id." in text) == (each == grouped)
