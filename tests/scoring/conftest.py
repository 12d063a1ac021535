from functools import partial

import numpy as np
import psycopg
import pytest

from clustering.scoring.sql import model_sql
from tests.platform.services import postgresql
from tests.scoring.helpers import in_duckdb, in_postgresql


@pytest.fixture(scope="package")
def postgres():
    with postgresql() as url, psycopg.connect(url, autocommit=True) as connection:
        yield connection


@pytest.fixture(scope="package")
def databases(postgres):
    """Each database's answer to a model's query: in the order of the rows, or by the keys of the groups."""
    runners = {"duckdb": in_duckdb, "postgresql": partial(in_postgresql, postgres)}

    def answers(model, rows, dialects=tuple(runners)):
        numbered = rows.append_column("position", [np.arange(len(rows))])
        keys = model.fitted.id_columns if model.fitted.recipe.group else ["position"]
        for dialect in dialects:
            answer = runners[dialect](numbered, model_sql(model, dialect=dialect))
            yield sorted(answer, key=lambda row: [row[key] for key in keys])

    return answers
