"""Scoring the training data returns the training labels: on threads, on Spark and through the exported SQL."""

import pyarrow as pa
import pytest
from hypothesis import assume, given, settings

from clustering import score
from clustering.engines.local import LocalEngine
from clustering.engines.spark import SparkEngine
from clustering.errors import RecipeError, TooFewRowsError
from clustering.scoring.labelling import label
from clustering.sources.frames import table_from
from clustering.sources.importing import Imported
from tests.recipes.orders import orders, recipes
from tests.scoring.helpers import train

ROWS = orders()


def trained_on(recipe):
    try:
        return train(ROWS, recipe)
    except (RecipeError, TooFewRowsError) as error:
        assume("leave no rows" not in str(error) and not isinstance(error, TooFewRowsError))
        raise


def assert_training_labels(trained, clusters, distances):
    assert {row: clusters[row] for row in trained.clusters} == trained.clusters
    assert {row: distances[row] for row in trained.distances} == pytest.approx(trained.distances, abs=1e-9)
    recipe = trained.model.fitted.recipe
    if recipe.sample == 1 and not recipe.drop_duplicates and not recipe.names_with_role("weight"):
        assert [row for row, cluster in enumerate(clusters) if cluster] == list(trained.clusters)


@settings(max_examples=40)
@given(recipes())
def test_on_threads_and_in_both_databases(databases, recipe):
    trained = trained_on(recipe)
    rearranged = pa.table({name.upper(): ROWS[name] for name in reversed(ROWS.column_names)} | {"extra": ROWS["Key"]})
    scores = score(trained.model, rearranged).table.to_pydict()
    assert_training_labels(trained, scores["cluster"], scores["distance"])
    assert {name: scores[name] for name in trained.ids} == trained.ids
    assert not any(scores["far"][row] for row in trained.clusters)

    for answer in databases(trained.model, ROWS):
        assert [row["cluster"] for row in answer] == scores["cluster"]
        assert [row["cluster_name"] for row in answer] == scores["name"]
        assert [row["cluster_distance"] for row in answer] == pytest.approx(scores["distance"], abs=1e-9)
        assert {name: [row[name] for row in answer] for name in trained.ids} == trained.ids


@settings(max_examples=5)
@given(recipes())
def test_on_spark(spark, tmp_path_factory, recipe):
    trained, outcomes = trained_on(recipe), []
    for engine in (SparkEngine(spark, tmp_path_factory.mktemp("blocks"), partitions=2), LocalEngine(3)):
        with engine:
            labelled = label(Imported(table_from(ROWS, engine, block_rows=17)), trained.model, None, engine)
            outcomes.append((pa.concat_tables(labelled.tables()).to_pydict(), labelled.report))
    assert outcomes[0] == outcomes[1]
    assert_training_labels(trained, outcomes[0][0]["cluster"], outcomes[0][0]["distance"])
