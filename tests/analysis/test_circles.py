"""Profiles of cyclic columns, against SciPy's circular statistics."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from clustering import sweep
from clustering.analysis.agreement import _match_profiles
from clustering.reports.column_charts import column_chart
from clustering.reports.period_charts import Timeline, change_grid, statistic_chart
from clustering.reports.scene import make_scene
from tests.recipes.helpers import proposed


@pytest.fixture
def winds():
    """300 northerly winds in the cold, and 200 from just west of north in the warm."""
    rng = np.random.default_rng(0)
    directions = np.r_[rng.normal(12, 25, 300), rng.normal(330, 10, 200)].round() % 360
    return pd.DataFrame({"heat": np.repeat([0, 20], [300, 200]) + rng.random(500), "direction": directions})


def profile_of(rows, rule, **reading):
    outcome = sweep(rows, 2, {"columns": [{"names": "heat", "weight": 99}, {"names": "direction"} | rule]}, **reading)
    return outcome, outcome.profiles.to_pandas().query("feature == 'direction'")


@pytest.mark.parametrize("rule", [{"cycle": 360, "role": "describe"}, {"cycle": 36, "divide": 10}])
@pytest.mark.parametrize("low", [0, -180])
def test_mean_and_sd_are_taken_on_the_circle(winds, tmp_path, rule, low):
    winds["direction"] = (winds.direction - low) % 360 + low
    winds.loc[5, "direction"] = np.nan
    winds.to_csv(tmp_path / "winds.csv", index=False)
    outcome, profile = profile_of(tmp_path / "winds.csv", rule, import_options={"block_rows": 64})
    groups = [winds.direction[:300].dropna(), winds.direction[300:], winds.direction.dropna()]
    means = [stats.circmean(group, low + 360, low) for group in groups]
    spreads = [np.degrees(np.sqrt(2 * stats.circvar(group, 360))) for group in groups]
    assert [*profile["mean"], profile.population_mean.iloc[0]] == pytest.approx(means)
    assert [*profile.sd, profile.population_sd.iloc[0]] == pytest.approx(spreads)

    points = [np.exp(1j * np.radians(group)).mean() for group in groups]
    effects = [abs(point - points[2]) / np.exp(1j * np.radians(groups[2].to_numpy())).std() for point in points[:2]]
    scene = make_scene(outcome.result, 2)
    (trait,) = scene.traits(scene.columns[1])
    assert list(trait.effects([0, 1])) == pytest.approx(effects)
    assert list(scene.solution.profile.effect[:, 1]) == pytest.approx(effects)


def test_values_that_go_evenly_round_have_no_mean(winds):
    winds["direction"] = np.r_[np.tile([0, 120, 240], 100), np.full(200, 360)]
    _, profile = profile_of(winds, {"cycle": 360, "role": "describe"})
    assert (list(profile["mean"].fillna(-1)), profile.sd.iloc[1]) == ([-1, 0], 0)


def test_winter_lies_at_the_end_of_the_months_and_its_bar_goes_round(winds):
    winds["direction"] = np.r_[np.tile([12, 12, 1], 100), np.tile([6, 7], 100)]
    outcome, profile = profile_of(winds, {"cycle": 12})
    assert list(profile["mean"]) == pytest.approx([12.33, 6.5], abs=0.01)
    scene = make_scene(outcome.result, 2)
    before, own, after = column_chart(scene, scene.columns[1]).traces[1:4]
    assert (own["base"][0], own["x"][0]) == pytest.approx((12.33 - profile.sd.iloc[0], profile.sd.iloc[0]), abs=0.01)
    assert min(*before["x"][:2], *after["x"][:2]) == 0


def test_a_short_cycle_is_named_with_decimals():
    outcome = sweep(pd.DataFrame({"phase": [0.19, 0.2, 0.21, 0.7]}), 2, {"columns": [{"names": "phase", "cycle": 1}]})
    assert outcome.clusters["name"].to_pylist() == ["phase around 0.2", "phase around 0.7"]


def test_a_turn_between_periods_goes_the_short_way():
    rows = pd.DataFrame({"part": np.repeat(["a", "b"], 4), "direction": [339, 341, 179, 181, 19, 21, 179, 181]})
    rules = {"columns": [{"names": "direction", "cycle": 360}], "split": {"by": "part"}}
    timeline = Timeline.of(make_scene(sweep(rows, 2, rules).result, 2))
    assert [[cell.text for cell in line.cells] for line in change_grid(timeline).lines] == [["340", "20", "+40"]]
    lines = statistic_chart(timeline, "direction", "mean").traces
    assert sorted(np.ptp(line["y"]) for line in lines) == pytest.approx([0, 40])


def test_a_direction_with_gaps_only_describes(winds):
    proposal, outcome = proposed(winds.assign(direction=winds.direction.where(winds.index % 50 > 0)))
    (rule,) = [rule for rule in proposal.recipe.columns if "direction" in rule.names]
    assert (rule.role, rule.cycle, rule.fill, len(outcome.X)) == ("describe", 360, None, 500)


def test_one_stray_negative_does_not_turn_the_means(winds):
    winds.loc[0, "direction"] = -1
    assert profile_of(winds, {"cycle": 360, "role": "describe"})[1]["mean"].iloc[1] == pytest.approx(330, abs=2)


def test_runs_on_other_rows_are_matched_round_the_clock():
    rules, hours = {"columns": [{"names": "hour", "cycle": 24}]}, [0, 6, 12, 18]
    sizes = ([103, 102, 101, 100], [200, 201, 202, 203])
    one, other = (sweep(pd.DataFrame({"hour": np.repeat(hours, each)}), 4, rules).result for each in sizes)
    matching = _match_profiles(one, 4, other, 4)
    assert (list(matching.target), list(matching.quality)) == ([4, 3, 2, 1], pytest.approx([1] * 4))


@pytest.mark.parametrize("others", [["heat"], [f"px{at}" for at in range(12)]])
def test_a_direction_is_cyclic_whatever_else_is_proposed(winds, others):
    rng = np.random.default_rng(0)
    rows = winds[["direction"]].assign(**{name: rng.random(500) for name in others})
    (rule,) = [rule for rule in proposed(rows, scale="none")[0].recipe.columns if "direction" in rule.names]
    assert rule.cycle == 360
