from clustering.engines.local import LocalEngine
from clustering.engines.spark import SparkEngine
from clustering.recipes import exchanges
from clustering.recipes.pipeline import prepare
from clustering.recipes.schema import Recipe
from clustering.sources.frames import table_from
from tests.recipes.helpers import joined
from tests.recipes.orders import DERIVED, GROUP, TAKES, orders


def test_spark_gives_the_same_bytes_as_threads(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(exchanges, "ROWS_PER_PART", 50)
    columns = [{"names": list(TAKES), "fill": "median", "outliers": "cap"}]
    recipe = Recipe.parse({"derived": DERIVED, "drop_duplicates": True, "group": GROUP, "columns": columns, "pca": 3})
    outcomes = []
    for engine in (LocalEngine(1), LocalEngine(3), SparkEngine(spark, tmp_path, partitions=2)):
        with engine:
            outcome = joined(prepare(table_from(orders(), engine, 17), recipe, engine))
            outcomes.append((outcome.X.tobytes(), outcome.ids, outcome.prepared.fitted.model_dump_json()))
    assert outcomes[0] == outcomes[1] == outcomes[2]
