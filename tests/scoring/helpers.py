from dataclasses import dataclass

import duckdb
import numpy as np
import pyarrow as pa

from clustering.engines.local import LocalEngine
from clustering.kmeans.arrays import fit_array
from clustering.model import Model, ModelSolution
from clustering.recipes.pipeline import prepare
from clustering.recipes.schema import Recipe
from clustering.sources.frames import table_from
from tests.recipes.helpers import joined

POSTGRESQL_TYPES = {
    pa.int64(): "bigint",
    pa.float64(): "float8",
    pa.string(): "text",
    pa.bool_(): "boolean",
    pa.date32(): "date",
    pa.time64("us"): "time",
    pa.timestamp("us"): "timestamp",
}


@dataclass
class Trained:
    """`clusters` and `distances` are by row number from 0, for the rows that training kept."""

    model: Model
    clusters: dict
    distances: dict
    ids: dict


def train(rows, recipe, k=3, block_rows=50):
    """The rules and k-means of a run, without its analysis. The model has been through its file."""
    engine, recipe = LocalEngine(1), recipe if isinstance(recipe, Recipe) else Recipe.parse(recipe)
    outcome = joined(prepare(table_from(pa.table(rows), engine, block_rows), recipe, engine, seed=3))
    centers, labels, _ = fit_array(outcome.X, k)
    distances = np.linalg.norm(outcome.X - centers[labels], axis=1)
    solution = ModelSolution(
        k=k,
        names=[f"Cluster '{cluster}'" for cluster in range(1, k + 1)],
        centers=centers.tolist(),
        sizes=np.bincount(labels).tolist(),
        radii=[distances[labels == at].max() for at in range(k)],
    )
    model = Model.parse(Model(recommended_k=k, fitted=outcome.prepared.fitted, solutions=[solution]).to_json().encode())
    by_row = (dict(zip(outcome.rows, values.tolist(), strict=True)) for values in (labels + 1, distances))
    return Trained(model, *by_row, outcome.ids)


def in_duckdb(rows, sql):
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.register("arrow_rows", rows)
        connection.execute("CREATE TABLE my_table AS FROM arrow_rows")
        return connection.sql(sql).to_arrow_table().to_pylist()


def in_postgresql(connection, rows, sql):
    from psycopg.rows import dict_row
    from psycopg.sql import SQL, Identifier

    columns = [SQL("{} " + POSTGRESQL_TYPES[field.type]).format(Identifier(field.name)) for field in rows.schema]
    with connection.transaction(force_rollback=True), connection.cursor(row_factory=dict_row) as cursor:
        cursor.execute(SQL("CREATE TABLE my_table ({})").format(SQL(", ").join(columns)))
        with cursor.copy("COPY my_table FROM STDIN") as copy:
            for row in rows.to_pylist():
                copy.write_row(list(row.values()))
        return cursor.execute(sql).fetchall()
