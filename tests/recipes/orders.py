"""A small table with every kind of column and gap, and recipes for it that use every rule."""

from datetime import datetime, timedelta
from typing import get_args

import numpy as np
import pyarrow as pa
from hypothesis import strategies as st

from clustering.recipes.schema import SCALES, DatePart, Recipe


def orders(n=120):
    rng = np.random.default_rng(0)

    def with_gaps(values):
        return pa.array(values, mask=rng.random(n) < 0.08)

    columns = {
        "Key": with_gaps(rng.integers(0, 25, n)),
        "Price": with_gaps(np.where(rng.random(n) < 0.05, -200, rng.lognormal(2, 1, n))),
        "Units": with_gaps(rng.integers(0, 9, n)),
        "Kind": with_gaps(rng.choice(["a", "b", "c", "unknown"], n, p=[0.5, 0.4, 0.04, 0.06])),
        "At": pa.array([datetime(2024, 1, 1) + timedelta(minutes=int(age)) for age in rng.integers(0, 10**6, n)]),
        "Paid": with_gaps(rng.random(n) < 0.6),
        "Due": with_gaps(np.datetime64("2024-03-01") + rng.integers(0, 3, n)),
        "Unused": rng.random(n),
    }
    return pa.table(columns).take([*range(n), *range(0, n, 10)])


def maybe(required=None, **optional):
    choices = {name: st.sampled_from(values) for name, values in optional.items()}
    return st.fixed_dictionaries({}, optional=choices).map(lambda rule: (required or {}) | rule)


def number_rule(name):
    return maybe(
        {"names": name}, missing_codes=[[-200]], min=[1], max=[60], outside=["missing", "cap"],
        fill=["mean", "median", 2], outliers=["cap", "drop"], outlier_test=["sd", "percentile"], multiply=[3],
        divide=[7], log=[True], scale=SCALES, weight=[0.5],
    )  # fmt: skip


DERIVED = [{"name": "hour", "part": "hour", "of": "At"}, {"name": "spend", "formula": "price * units"}]
TAKES = {"count": None, "distinct": "Kind", "sum": "spend", "mean": "Price", "min": "Units", "max": "hour"}
TAKES |= {"recency": "At"}
GROUP = {"by": "Key", "aggregates": [{"name": take, "take": take, "of": of} for take, of in TAKES.items()]}


@st.composite
def recipes(draw):
    part = draw(st.sampled_from(get_args(DatePart)))
    derived = [*DERIVED, {"name": "part", "part": part, "of": "At", "date": "2024-06-01"}]
    if draw(st.booleans()):
        paid = {"name": "paid?", "take": draw(st.sampled_from(["mean", "min", "max"])), "of": "Paid"}
        age = draw(maybe({"name": "age", "take": "recency", "of": "Due"}, as_of=["2024-04-01"]))
        group = {"by": draw(st.sampled_from(["Key", ["Key", "Kind"]])), "aggregates": [*GROUP["aggregates"], paid, age]}
        derived.append({"name": "basket", "formula": '"sum" / "count"'})
        columns = [
            draw(number_rule(list(TAKES)[:3])),
            draw(maybe({"names": list(TAKES)[3:]}, fill=["mean", 1], log=[True])),
            {"names": ["paid?", "age", "basket"]},
            draw(maybe({"names": "Price", "role": "ignore"}, missing_codes=[-200], max=[30], outside=["cap"])),
        ]
        rules = {"group": group} | draw(maybe(filters=[["units < 8", "basket > 2"]], drop_duplicates=[True]))
    else:
        columns = [
            draw(number_rule(["Price", "spend"])),
            draw(
                maybe({"names": "Kind"}, missing_codes=["unknown"], fill=["none"], rare_share=[0.1], role=["describe"])
            ),
            draw(maybe({"names": ["hour", "part"]}, cycle=[24])),
            draw(maybe({"names": "Units"}, role=["weight"], fill=[1, "median"], outliers=["drop"])),
            draw(maybe({"names": "Key"}, role=["id"], category=[True])),
            draw(maybe({"names": ["Paid", "Due"], "category": True}, role=["describe"], fill=["open"])),
        ]
        rules = draw(maybe(filters=[["units < 8"]], drop_duplicates=[True, ["Key", "Units"]]))
    others = draw(maybe(sample=[0.8], scale=SCALES, unit_length=[True], pca=[2, 0.9]))
    return Recipe.parse(rules | others | {"derived": derived, "columns": columns})
