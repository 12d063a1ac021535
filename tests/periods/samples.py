import numpy as np
import pandas as pd
import pytest

WEATHER = {
    "1986-1990": (5608, 204579, [-10.9, -1.6, 4.4]),
    "1991-1995": (8505, 226991, [-6.3, 0.1, 3.3]),
    "2016-2020": (8799, 196951, [-3.5, 1.6, 5.2]),
}
PLACES = {"low": 0, "middle": 20, "high": 40, "new": 100}
# The order of sizes turns round in 2021, and in 2022 a new group takes the place of the lowest.
SIZES = {
    2020: {"low": 90, "middle": 60, "high": 30},
    2021: {"low": 20, "middle": 50, "high": 80},
    2022: {"middle": 70, "high": 40, "new": 25},
}


def visits(sizes=SIZES):
    """Groups along x that drift by 1 a year, in mixed order."""
    random = np.random.default_rng(0)
    rows = [
        {"day": pd.Timestamp(year, 1, 1) + pd.Timedelta(days=at), "group": group, "x": PLACES[group] + year - 2020}
        for year, groups in sizes.items()
        for group, size in groups.items()
        for at in range(size)
    ]
    frame = pd.DataFrame(rows).sample(frac=1, random_state=0, ignore_index=True)
    frame["x"] += random.normal(size=len(frame))
    return frame.assign(y=random.normal(size=len(frame)), id=[f"v{at}" for at in range(len(frame))])


def recipe(**split):
    columns = [{"names": ["x", "y"]}, {"names": "id", "role": "id"}, {"names": "group", "role": "describe"}]
    return {
        "columns": columns,
        "scale": "none",
        "split": split if "by" in split else {"by": "day", "every": "year", **split},
    }


def check_weather(metrics, clusters, profiles):
    """From the exported files. Cold, middle and warm must each keep one number and name."""
    assert [next(iter(frame)) for frame in (metrics, clusters, profiles)] == ["period"] * 3
    assert metrics["period"].tolist() == list(WEATHER)
    identities = set()
    for period, (rows, sse, temperatures) in WEATHER.items():
        assert clusters[clusters["period"] == period]["size"].sum() == rows
        assert metrics[metrics["period"] == period]["sse"].item() == pytest.approx(sse, rel=0.001)
        found = profiles[(profiles["period"] == period) & (profiles["feature"] == "temperature")].sort_values("mean")
        assert found["mean"].tolist() == pytest.approx(temperatures, abs=0.6)
        identities.add((*found["cluster"], *found["name"]))
    assert len(identities) == 1
