import numpy as np
import pandas as pd
import pytest

from clustering import sweep
from clustering.analysis.wording import LONGEST_PART, abbreviate

QUESTIONS = [
    f"How {feeling} are you with the way in which our shop handles the {subject} of your orders?"
    for feeling in ("satisfied", "familiar")
    for subject in ("price", "delivery")
]


@pytest.mark.parametrize(
    "names",
    [
        QUESTIONS,
        [f"average_monthly_spend_over_the_last_{months}_months_in_euros" for months in (3, 6, 12)],
        [f"CustomerAccountRollingAverageOfThe{kind}Balance" for kind in ("Savings", "Credit")],
        [f"CUSTOMER_ACCOUNT_ROLLING_AVERAGE_OF_THE_{kind}_BALANCE" for kind in ("SAVINGS", "CREDIT")],
        ["満足度" * 20 + end for end in ("価格", "配送")],
    ],
)
def test_long_names_stay_apart_when_shortened(names):
    short = abbreviate([*names, "age"])
    assert short["age"] == "age"
    assert len(set(short.values())) == len(names) + 1
    assert max(len(name.replace("…", "")) for name in short.values()) <= LONGEST_PART


def test_a_cluster_is_named_by_the_words_that_tell_long_features_apart():
    high = np.repeat(np.eye(4), [40, 30, 20, 10], axis=0)
    frame = pd.DataFrame(10 * high + np.random.default_rng(0).normal(size=high.shape), columns=QUESTIONS)
    names = sweep(frame, k=4, recipe={"columns": [{"names": QUESTIONS}]}).result.solution(4).clusters["name"]
    for name, words in zip(names.to_pylist(), map(str.split, QUESTIONS), strict=True):
        first_trait = name.partition(",")[0]
        assert words[1] in first_trait
        assert words[-4] in first_trait


def test_a_part_of_a_date_is_early_or_late():
    frame = pd.DataFrame({"at": pd.to_datetime(["2024-01-01 03:00"] * 3 + ["2024-01-01 21:00"] * 2)})
    recipe = {"derived": [{"name": "When", "part": "hour", "of": "at"}], "columns": [{"names": "When"}]}
    clusters = sweep(frame, k=2, recipe=recipe).result.solution(2).clusters.to_pydict()
    assert clusters["name"] == ["Early hour", "Late hour"]
    assert "later When (21.0 against 10.2 overall)" in clusters["description"][1]
