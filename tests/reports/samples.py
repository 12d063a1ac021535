"""Three groups of customers, with columns named to trouble spreadsheets, pages and plots."""

import numpy as np
import pandas as pd

FORMULA = "=1+1"
MARKUP = "<b>x</b> %{y}</script>"
RECIPE = {
    "format": 1,
    "columns": [
        {"names": [FORMULA, MARKUP, "balance"]},
        {"names": ["id"], "role": "id"},
        {"names": ["region"], "role": "describe"},
    ],
}
SIZES = (150, 100, 50)
INCOMPLETE_ROWS = (3, 170)


def customers():
    random = np.random.default_rng(0)
    group = random.permutation(np.repeat([0, 1, 2], SIZES))
    centers = np.array([(10, 200, -50), (40, 100, -50), (10, 100, 20)])
    points = (centers[group] + random.normal(size=(len(group), 3)) * (2, 8, 5)).round(2)
    frame = pd.DataFrame(points, columns=[FORMULA, MARKUP, "balance"])
    frame.insert(0, "id", [f"{number:03}" for number in range(len(group))])
    frame["region"] = np.where(random.random(len(group)) < 0.8, np.array(["Köln", "@north", "east"])[group], "east")
    frame.loc[list(INCOMPLETE_ROWS), "balance"] = np.nan
    return frame
