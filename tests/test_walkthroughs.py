"""Runs the `sh` blocks of each walk-through, and looks for the lines of its `text` blocks in what they print."""

import re
from pathlib import Path

import pandas as pd
import pytest

from tests.shell import run_in_shell

DOCS = Path(__file__).parents[1] / "docs"


def follow(title, folder):
    sections = (DOCS / "walkthroughs.md").read_text().split("\n## ")
    (section,) = [section for section in sections if section.startswith(title)]
    commands, promised = ("".join(re.findall(rf"```{kind}\n(.*?)```", section, re.S)) for kind in ("sh", "text"))
    (folder / "docs").symlink_to(DOCS)
    printed = run_in_shell(commands, folder).splitlines()
    assert promised
    assert [line for line in promised.splitlines() if line not in printed] == [], printed


def test_customers_from_transactions(tmp_path):
    follow("Customers from transactions", tmp_path)
    assigned, scored = pd.read_csv(tmp_path / "segments/assignments.csv"), pd.read_csv(tmp_path / "scored.csv")
    assert assigned["cluster_k3"].tolist() == [int(customer[1]) + 1 for customer in assigned["customer"]]
    assert dict(scored[["customer", "cluster"]].values) == dict(assigned[["customer", "cluster_k3"]].values)


def test_the_household_study(data, tmp_path):
    (tmp_path / "household_power_consumption.txt.gz").symlink_to(data / "household_power_consumption.txt.gz")
    follow("The household study", tmp_path)
    best_known = [1.86517e8, 1.26364e8, 7.45845e7, 5.97296e7, 5.21361e7]
    assert pd.read_csv(tmp_path / "household/metrics.csv")["sse"].tolist() == pytest.approx(best_known, rel=0.002)
    profiles = pd.read_csv(tmp_path / "household/profiles.csv").query("k == 5")
    high = profiles.pivot(index="cluster", columns="feature", values="mean").filter(like="Sub_metering") > 15
    assert (high.sum().tolist(), sorted(high.sum(axis=1))) == ([1, 1, 1], [0, 0, 1, 1, 1])


def test_the_weather_study(data, tmp_path):
    (tmp_path / "noaa").symlink_to(data / "noaa")
    follow("The weather study", tmp_path)
    best_known = [204579, 226991, 196951]
    assert pd.read_csv(tmp_path / "weather/metrics.csv")["sse"].tolist() == pytest.approx(best_known, rel=0.001)
