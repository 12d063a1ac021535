import numpy as np
import pandas as pd
import pytest
from django.urls import reverse
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from clustering.analysis.agreement import adjusted_rand_index
from clustering.analysis.flows import count_flows
from clustering.recipes.differences import Difference, recipe_differences
from clustering.recipes.schema import Recipe
from tests.api.caller import Caller
from workbench.services.results import cluster_rename, names_of
from workbench.services.run_pairs import RunPair, side_of

PLAIN = {"columns": [{"names": ["a", "b"]}]}
KEYED = {"columns": [{"names": ["a", "b"]}, {"names": ["key"], "role": "id"}]}


def labels(side):
    return np.concatenate([block.clusters[side.k].fill_null(0) for block in side.result.assignments([side.k])])


def pairs_of(agreement):
    return dict(zip(agreement.matching.source.tolist(), agreement.matching.target.tolist(), strict=True))


def next_month(shoppers):
    """Shuffled, with the smallest group grown into the largest, and five of the first group gone over to the second."""
    moved = shoppers.assign(a=shoppers["a"] + 20 * (shoppers.index < 5))
    newcomers = pd.concat([shoppers[250:]] * 3).assign(key=[f"new{number}" for number in range(150)])
    return pd.concat([moved, newcomers]).sample(frac=1, random_state=0)


@given(st.lists(st.tuples(st.integers(1, 4), st.integers(1, 5)), min_size=1, max_size=40))
def test_the_ari_is_scikit_learns(rows):
    left, right = np.array(rows).T
    assert adjusted_rand_index(count_flows(left, right)) == pytest.approx(adjusted_rand_score(left, right), abs=1e-12)


def test_differences_name_each_changed_rule_once():
    pixels = [f"p{number}" for number in range(784)]
    left = {"columns": [{"names": pixels}, {"names": ["age", "town"]}], "filters": ["age > 1"]}
    right = {"columns": [{"names": pixels, "log": True}, {"names": ["age"]}], "scale": "robust"}
    right["derived"] = [{"name": "old", "formula": "age > 60"}]
    assert set(recipe_differences(Recipe.parse(left), Recipe.parse(right))) == {
        Difference("p0, p1, p2, p3 and 780 more", "feature", "feature, log"),
        Difference("town", "feature", "ignore"),
        Difference("Filters", "age > 1", "none"),
        Difference("Scaling", "standard", "robust"),
        Difference("New column old", "none", "formula: age > 60"),
    }
    one_by_one = {"columns": [{"names": ["a"]}, {"names": ["b"]}]}
    assert recipe_differences(Recipe.parse(PLAIN), Recipe.parse(one_by_one)) == []


def test_runs_on_the_same_data_are_compared_on_the_rows_that_both_kept(solve, shoppers, signed_in):
    first = solve(shoppers, PLAIN | {"filters": ["c < 1"]})
    second = solve(first.dataset, {"columns": [{"names": ["a", "c"]}], "filters": ["c > -1"]}, [4], seed=7)
    pair = RunPair(side_of(first, 3), side_of(second, 4))
    both = shoppers["c"].abs() < 1
    left, right = labels(pair.source)[both], labels(pair.target)[both]
    assert pair.agreement.n_shared == both.sum()
    assert pair.agreement.ari == pytest.approx(adjusted_rand_score(left, right))
    assert pair.agreement.n_moved == (pd.Series(left).map(pairs_of(pair.agreement)) != right).sum()
    assert {one.subject for one in pair.differences} == {"k", "Seed", "b", "c", "Filters"}

    page = signed_in.get(reverse("run_pairs:against", args=[second.id]))
    assert page.context["other"].run == first
    assert f"{pair.agreement.ari:.3f}" in page.text
    assert "No partner" in page.text


def test_runs_of_one_dataset_are_compared_without_hashing_it(solve, shoppers, signed_in, monkeypatch):
    first = solve(shoppers, PLAIN)
    second = solve(first.dataset, PLAIN, seed=1)
    monkeypatch.delattr("workbench.services.run_pairs.data_hash")
    assert signed_in.get(reverse("run_pairs:against", args=[second.id])).context["agreement"].ari == 1


def test_sse_is_shown_only_for_the_same_rules_and_rows(solve, shoppers, signed_in):
    def shows_sse(other):
        page = signed_in.get(reverse("run_pairs:against", args=[first.id]), {"run": other.id})
        assert ("SSE is left out" in page.text) != (">SSE<" in page.text)
        return ">SSE<" in page.text

    first = solve(shoppers, PLAIN)
    assert "no other run yet" in signed_in.get(reverse("run_pairs:against", args=[first.id])).text
    assert shows_sse(solve(first.dataset, PLAIN, seed=1))
    assert not shows_sse(solve(first.dataset, PLAIN | {"scale": "none"}))
    assert not shows_sse(solve(shoppers[:280], PLAIN))


def test_a_refit_on_new_data_is_paired_by_id_and_takes_the_names(solve, shoppers, user, signed_in):
    first, refit = solve(shoppers, KEYED), solve(next_month(shoppers), KEYED)
    for cluster, name in enumerate(["<b>Home</b>", "East", "North"], 1):
        cluster_rename(run=first, k=3, cluster=cluster, name=name)
    cluster_rename(run=refit, k=3, cluster=3, name="Mine")

    api, other = Caller(user), {"other_run_id": first.id, "other_k": 3}
    at = f"runs/{refit.id}/solutions/3/comparison"
    found = api.get(at, **other)
    assert (found["paired_by"], found["n_shared"], found["n_moved"]) == (["key"], 300, 5)
    assert [match["cluster"] for match in api.get(f"{at}/matches", **other)["items"]] == [2, 3, 1]
    assert api.get(f"{at}/flows", **other)["items"][-1] == {"other_cluster": 1, "cluster": 3, "rows": 5}

    form = {"run": first.id, "other_k": 3, "k": 3}
    page = signed_in.post(reverse("run_pairs:carry", args=[refit.id]), form, follow=True)
    assert names_of(refit) == {(3, 2): "<b>Home</b>", (3, 1): "North", (3, 3): "Mine"}
    assert "Carried 2 names" in page.text
    assert "<b>Home" not in page.text


def test_ids_of_several_columns_pair_rows_in_any_order_letter_case_and_type(solve, shoppers):
    def keyed_by(*ids):
        return {"columns": [{"names": ["a", "b"]}, {"names": ids, "role": "id"}]}

    old = shoppers.assign(shop=shoppers.index // 20, till=shoppers.index % 20)
    new = old.rename(columns={"shop": "SHOP"}).astype({"till": str})[::-1]
    new.loc[:259, "till"] = "closed " + new["key"]
    first, second = solve(old, keyed_by("shop", "till")), solve(new, keyed_by("till", "SHOP"))
    agreement = RunPair(side_of(first, 3), side_of(second, 3)).agreement
    assert (agreement.paired_by, agreement.n_shared, agreement.ari) == (("shop", "till"), 259, 1)


def test_ids_with_the_same_hash_are_different_rows(solve, shoppers):
    """DuckDB's hash is the same for these two, and for many of the others."""
    others = [f"STORE{number // 25:03}-CUST{number % 25:03}" for number in range(len(shoppers) - 1)]
    first, second = (
        solve(shoppers.assign(key=[one, *others]), KEYED) for one in ("20240118-0000023", "20240113-0000026")
    )
    agreement = RunPair(side_of(first, 3), side_of(second, 3)).agreement
    assert (agreement.n_shared, agreement.ari) == (len(others), 1)


@pytest.mark.parametrize("rules", [PLAIN, KEYED], ids=["no id", "repeated id"])
def test_rows_that_cannot_be_paired_are_matched_by_profile(solve, shoppers, signed_in, rules):
    first, refit = solve(shoppers, rules), solve(next_month(shoppers).assign(key="s1"), rules)
    agreement = RunPair(side_of(first, 3), side_of(refit, 3)).agreement
    assert (agreement.ari, pairs_of(agreement)) == (None, {1: 2, 2: 3, 3: 1})
    assert not agreement.matching.poor.any()
    assert "no rows that can be paired" in signed_in.get(reverse("run_pairs:against", args=[refit.id])).text


def test_clusters_beyond_the_other_runs_k_have_no_partner(solve, shoppers, signed_in):
    solve(shoppers, PLAIN, [1])
    other = solve(shoppers[:200], {"columns": [{"names": ["a"]}]}, [16])
    page = signed_in.get(reverse("run_pairs:against", args=[other.id]), {"page": 2})
    assert page.text.count("No partner") == 4


def test_good_matches_are_counted_among_this_runs_clusters(solve, shoppers, signed_in):
    first = solve(shoppers, PLAIN, [2])
    page = signed_in.get(reverse("run_pairs:against", args=[solve(first.dataset, PLAIN).id]))
    assert ">2 of 3<" in page.text


def test_groups_are_paired_by_their_keys(solve, shoppers):
    means = [{"name": f"mean {name}", "take": "mean", "of": name} for name in "ab"]
    rules = {"group": {"by": "key", "aggregates": means}, "columns": [{"names": ["mean a", "mean b"]}]}
    first = solve(shoppers, rules)
    second = solve(first.dataset, rules | {"filters": ["c > 0"]})
    agreement = RunPair(side_of(first, 3), side_of(second, 3)).agreement
    assert (agreement.paired_by, agreement.n_shared, agreement.ari) == (("key",), (shoppers["c"] > 0).sum(), 1)


def test_a_poor_match_gets_no_name(solve, shoppers):
    first = solve(shoppers, PLAIN)
    cluster_rename(run=first, k=3, cluster=3, name="North")
    unrelated = solve(first.dataset, {"columns": [{"names": ["c"]}]})
    assert RunPair(side_of(first, 3), side_of(unrelated, 3)).names_to_carry() == {}


def test_another_users_run_counts_only_once_it_is_shared(solve, shoppers, user, other_user, signed_in):
    theirs, mine = solve(shoppers, PLAIN, name="private-run"), solve(shoppers, PLAIN)
    cluster_rename(run=theirs, k=3, cluster=1, name="Theirs")
    theirs.owner = other_user
    theirs.save()
    api, form = Caller(user), {"run": theirs.id, "other_k": 3, "k": 3}
    at, other = f"runs/{mine.id}/solutions/3", {"other_run_id": theirs.id, "other_k": 3}
    assert "private-run" not in signed_in.get(reverse("run_pairs:against", args=[mine.id])).text
    assert signed_in.get(reverse("run_pairs:against", args=[mine.id]), form).status_code == 404
    assert signed_in.post(reverse("run_pairs:carry", args=[mine.id]), form).status_code == 404
    api.get(f"{at}/comparison", 404, **other)
    api.send("post", f"{at}/carry-names", other, 404)
    theirs.shared_with.add(user)
    assert api.send("post", f"{at}/carry-names", other) == {"1": "Theirs"}


def test_a_split_run_is_compared_on_all_of_its_parts(solve, shoppers, signed_in):
    whole = solve(shoppers.assign(shop=np.where(shoppers.index < 100, "first", "second")), PLAIN)
    split = solve(whole.dataset, PLAIN | {"split": {"by": "shop", "fit": "all"}})
    for run, other in ((split, whole), (whole, split)):
        page = signed_in.get(reverse("run_pairs:against", args=[run.id]), {"run": other.id})
        assert (page.context["agreement"].n_shared, page.context["agreement"].ari) == (300, 1)
        assert "Agreement and moves cover all parts" in page.text
        assert page.text.count("Share in first</th>") == 1
        side = "This run" if run == split else "The other run"
        assert f"{side} in first</th>" in page.text
        assert f"{side.lower()} in first</h3>" in page.text
        assert "first" in page.context["means"].title
