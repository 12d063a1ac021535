"""The study of the metrics paper's section 4, from the published file."""

from pathlib import Path

import pytest

from clustering.analysis.job import run_sweep
from clustering.engines.local import LocalEngine
from clustering.kmeans.options import KMeansOptions
from clustering.recipes.schema import Recipe
from clustering.sources.importing import import_dataset

RECIPE = Path(__file__).parents[2] / "docs" / "recipes" / "household.json"
TABLE_1 = {
    3: (
        [[4.11, 3.97, 0.08, 0.37, 0.54], [3.86, 17.33, 1.13, 1.42, 0.44], [4.03, 12.7, 2.06, 2.01, 17.96]],
        [663773, 712262, 699224],
    ),
    4: (
        [
            [4.57, 15.63, 36.94, 3.14, 11.18],
            [3.85, 17.33, 0.11, 1.38, 0.44],
            [3.99, 12.56, 0.22, 1.93, 17.96],
            [4.11, 3.98, 0.01, 0.37, 0.51],
        ],
        [56087, 692418, 665814, 660940],
    ),
    5: (
        [
            [4.57, 15.65, 37.04, 2.42, 11.15],
            [3.84, 17.35, 0.1, 0.47, 0.45],
            [4.3, 15.24, 0.88, 35.58, 10.56],
            [4.11, 3.98, 0.01, 0.34, 0.51],
            [3.98, 12.48, 0.21, 0.48, 17.98],
        ],
        [55224, 673913, 47042, 660524, 638556],
    ),
    6: (
        [
            [4.57, 15.65, 37.04, 2.42, 11.15],
            [3.84, 19.52, 0.12, 0.47, 0.5],
            [4.3, 15.23, 0.88, 35.6, 10.58],
            [4.04, 3.22, 0.01, 0.34, 0.53],
            [3.98, 12.46, 0.21, 0.48, 18.0],
            [4.05, 12.07, 0.07, 0.46, 0.42],
        ],
        [55213, 444285, 46990, 574555, 636918, 317298],
    ),
    7: (
        [
            [4.57, 15.64, 37.08, 2.43, 11.14],
            [3.84, 17.33, 0.1, 0.48, 0.41],
            [4.3, 15.22, 0.88, 35.66, 10.53],
            [4.02, 3.25, 0.06, 0.36, 16.93],
            [4.26, 19.01, 0.32, 0.58, 17.76],
            [3.78, 10.07, 0.18, 0.45, 18.14],
            [4.11, 4.01, 0.01, 0.34, 0.39],
        ],
        [55091, 671641, 46807, 73335, 223860, 351961, 652564],
    ),
}
MEAN_DISTANCES = {3: [3.52, 6.06, 9.06], 4: [13.21, 5.01, 7.23, 3.44]}
BEST_SSE = {3: 1.86517e8, 4: 1.26364e8, 5: 7.45845e7, 6: 5.97296e7, 7: 5.21361e7}


@pytest.fixture(scope="module")
def household(data, tmp_path_factory):
    with LocalEngine() as engine:
        source = data / "household_power_consumption.txt.gz"
        table = import_dataset([source], tmp_path_factory.mktemp("household"), engine).table

    def run(ks, folder, **settings):
        with LocalEngine() as engine:
            return run_sweep(table, Recipe.read(RECIPE), ks, engine=engine, folder=folder, **settings)

    return run


@pytest.mark.parametrize("k", TABLE_1)
def test_the_papers_tables_come_out_from_its_starting_centres(household, tmp_path, k):
    centers, sizes = TABLE_1[k]
    found = household([k], tmp_path, options=KMeansOptions(centers=centers, tol=0)).solution(k).clusters.to_pylist()
    assert [cluster["size"] for cluster in found] == sorted(sizes, reverse=True)
    in_papers_order = sorted(found, key=lambda cluster: sizes.index(cluster["size"]))
    if k in MEAN_DISTANCES:
        assert [round(cluster["mean_distance"], 2) for cluster in in_papers_order] == MEAN_DISTANCES[k]
    if k == 3:
        assert [round(cluster["mean_squared_distance"], 2) for cluster in in_papers_order] == [17.93, 92.85, 167.52]


def test_defaults_come_within_a_fifth_of_a_percent_of_the_best_known_sse(household, tmp_path):
    result = household(range(3, 8), tmp_path)
    assert {row["k"]: row["sse"] for row in result.metrics} == pytest.approx(BEST_SSE, rel=0.002)
    assert (result.info.n_kept, result.trace.distinct_rows) == (2_075_259, 63_636)
