"""A model file is untrusted: it is refused in plain words, or else it scores."""

import copy
import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clustering import model as model_module
from clustering import score
from clustering.errors import ClusteringError, ModelError
from clustering.model import Model
from clustering.scoring.dialects import DIALECTS
from clustering.scoring.sql import model_sql
from tests.recipes.orders import DERIVED, GROUP, orders
from tests.scoring.helpers import train

ROWS = orders()
COLUMNS = [
    {"names": ["sum", "recency"], "fill": "median", "outliers": "cap"},
    {"names": "min", "category": True},
    {"names": "max", "cycle": 24},
]


@pytest.fixture(scope="module")
def content():
    rules = {"derived": DERIVED, "group": GROUP, "columns": COLUMNS, "pca": 2}
    return json.loads(train(ROWS, rules).model.to_json())


def changed(content, path, value):
    content = place = copy.deepcopy(content)
    for step in path[:-1]:
        place = place[step]
    place[path[-1]] = value
    return json.dumps(content).encode()


def paths(value):
    steps = value if isinstance(value, dict) else range(min(2, len(value))) if isinstance(value, list) else ()
    return [(step, *rest) for step in steps for rest in [(), *paths(value[step])]]


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (["format"], 3, "has format 3"),
        (["recommended_k"], 9, "the recommended one included"),
        (["solutions", 0, "names"], ["one"], "needs 3 each"),
        (["solutions", 0, "centers", 1], [0.5], "needs the 2 coordinates"),
        (["solutions", 0, "centers", 1, 0], float("nan"), "solutions › 0 › centers › 1 › 0"),
        (["fitted", "encodings", 0, "name"], "other", "do not belong to its rules"),
        (["fitted", "repairs"], {}, "do not belong to its rules"),
        (["fitted", "projection", "mean"], [0], "principal components"),
        (["fitted", "recipe", "derived", 1, "formula"], "(SELECT 1 FROM read_csv('orders.csv'))", "is not allowed"),
        (["fitted", "recipe", "filters"], ["Units > 0; DROP TABLE my_table"], "no semicolon"),
        (["fitted", "sql"], "SELECT 1", "damaged at fitted › sql"),
    ],
)
def test_a_damaged_model_is_refused_with_the_cause(content, path, value, message):
    with pytest.raises(ModelError, match=message):
        Model.parse(changed(content, path, value))


@pytest.mark.parametrize(
    ("text", "message"),
    [(b"", "not a whole model.json"), (b"[" * 10_000, "not a whole"), (b'{"format": 1, "columns": []}', "not a model")],
)
def test_another_file_is_refused(text, message):
    with pytest.raises(ModelError, match=message):
        Model.parse(text)


def test_a_file_past_the_limit_is_refused(content, monkeypatch):
    monkeypatch.setattr(model_module, "MAX_MODEL_BYTES", 100)
    with pytest.raises(ModelError, match="at most"):
        Model.parse(json.dumps(content).encode())


def test_a_file_saved_with_a_byte_order_mark_is_read(content):
    assert Model.parse(json.dumps(content, indent=2).encode("utf-8-sig")).ks == [3]


@settings(max_examples=200)
@given(st.data())
def test_any_change_is_refused_in_words_or_scores(content, data):
    path = data.draw(st.sampled_from(paths(content)))
    value = data.draw(st.sampled_from([None, 0, -1, 1e300, "", "x'\"", "Key", "text", [], {}, [[]], True]))
    with suppress(ClusteringError):
        model = Model.parse(changed(content, path, value))
        assert len(score(model, ROWS).table)
        assert all(model_sql(model, dialect=dialect) for dialect in DIALECTS)
