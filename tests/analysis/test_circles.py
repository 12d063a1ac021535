"""Profiles of cyclic columns, against SciPy's circular statistics."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from clustering import sweep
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

    effects = [((mean - means[2] + 180) % 360 - 180) / spreads[2] for mean in means[:2]]
    scene = make_scene(outcome.result, 2)
    (trait,) = scene.traits(scene.columns[1])
    assert list(trait.effects([0, 1])) == pytest.approx(effects)
    assert list(scene.solution.profile.effect[:, 1]) == pytest.approx(effects)


def test_values_that_go_evenly_round_keep_their_plain_mean(winds):
    winds["direction"] = np.r_[np.tile([0, 120, 240], 100), np.full(200, 360)]
    _, profile = profile_of(winds, {"cycle": 360, "role": "describe"})
    assert (list(profile["mean"]), profile.sd.iloc[1]) == ([pytest.approx(120), 0], 0)


def test_a_direction_that_only_describes_is_proposed_as_cyclic(winds):
    rows = winds.assign(cold=-(winds.heat**2), direction=winds.direction.where(winds.index % 4 == 0))
    proposal, _ = proposed(rows)
    (rule,) = [rule for rule in proposal.recipe.columns if "direction" in rule.names]
    assert (rule.role, rule.cycle) == ("describe", 360)
