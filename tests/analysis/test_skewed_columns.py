"""What is said of columns whose mean is not typical of their rows."""

import numpy as np
import pandas as pd
from scipy import stats

from clustering import sweep
from clustering.reports.highlights import highlights
from clustering.reports.scene import make_scene

SIZES = [300, 400, 200]


def tiers():
    spend = np.repeat([7, 150, 3000], SIZES) * np.random.default_rng(0).lognormal(0, 0.2, sum(SIZES))
    return pd.DataFrame({"spend": spend})


def test_a_logged_feature_is_named_by_its_logs():
    rows = tiers()
    clusters = sweep(rows, 3, {"columns": [{"names": "spend", "log": True}]}).clusters.to_pydict()
    assert clusters["name"] == ["Near the average", "Low spend", "High spend"]
    own, overall = (stats.gmean(1 + values) - 1 for values in (rows.spend[-200:], rows.spend))
    assert f"(typically {own:,.0f} against {overall:.0f} overall)" in clusters["description"][2]


def test_a_mean_of_few_members_has_its_count_and_is_no_headline():
    rows = tiers().assign(often=lambda rows: rows.spend, rare=lambda rows: rows.spend.where(rows.index % 10 == 0))
    rules = {"columns": [{"names": "spend", "log": True}, {"names": ["often", "rare"], "role": "describe"}]}
    outcome = sweep(rows, 3, rules)
    assert list(outcome.profiles.to_pandas().query("feature == 'rare'")["count"]) == [40, 30, 20]
    shown = {each.trait.label for _, card in highlights(make_scene(outcome.result, 3)) for each in card}
    assert shown == {"spend", "often"}


def test_a_narrow_logged_feature_keeps_its_digits():
    outcome = sweep(pd.DataFrame({"heat": [36.6] * 3 + [37.4] * 2}), 2, {"columns": [{"names": "heat", "log": True}]})
    assert "typically 36.60 against 36.92" in outcome.clusters["description"][0].as_py()
