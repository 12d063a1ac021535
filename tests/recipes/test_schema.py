import re
from pathlib import Path
from typing import get_args

import pytest

from clustering.errors import RecipeError
from clustering.recipes import fitting, formulas, schema
from clustering.recipes.schema import Recipe

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs" / "rules.md").read_text(encoding="utf-8")
FIELDS = [
    name
    for model in (Recipe, schema.ColumnRule, schema.Derived, schema.Group, schema.Aggregate)
    for name in model.model_fields
]
CHOICES = [
    choice
    for choices in (schema.Role, schema.Scale, schema.OutlierTest, schema.Summary, schema.DatePart)
    for choice in get_args(choices)
]


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("{", "not valid JSON"),
        (b"\x89PNG\xff", "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        (" " * 2_000_001, "at most 2 MB"),
        ("[]", "In the recipe: this should be a set of rules"),
        ({"format": 2}, "at format: this should be 1, not 2"),
        ({"scaling": "none"}, "at scaling: there is no such rule"),
        ({"scale": "z"}, "should be 'standard', 'minmax', 'robust' or 'none', not 'z'"),
        ({"columns": [{"names": "Age", "min": "low"}]}, "at columns › “Age” › min: this should be a valid number"),
        ({"columns": [{"names": "Age", "min": 2, "max": 1}]}, "“Age”: the valid range is empty"),
        ({"columns": [{"role": "id"}]}, "item 1 › names: this is required"),
        ({"columns": [{"names": ["a", "A"]}]}, "listed more than once"),
        ({"columns": [{"names": ["a", "b"], "role": "weight"}]}, "only one column"),
        ('{"columns": [{"names": "a", "fill": NaN}]}', "fill"),
        ({"derived": [{"name": "d", "part": "days_since", "of": "a"}]}, "give the date"),
        ({"filters": ["a"] * 101}, "at most 100"),
        ({"columns": [{"names": "a", "missing_codes": [10**400]}]}, "missing_codes"),
        ({"filters": ["a = '\0'"]}, "at filters"),
        ('{"filters": ["\\ud800"]}', "at filters"),
        ({"pca": 0}, "at pca: this should be greater"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_faulty_recipe_gets_a_plain_message(rules, message):
    with pytest.raises(RecipeError, match=message):
        Recipe.parse(rules)


def test_a_recipe_saved_by_a_windows_editor_is_read(tmp_path):
    recipe = Recipe.from_features(["Größe"])
    for encoding in ("utf-8-sig", "utf-16"):
        (tmp_path / "r.json").write_text(recipe.to_json(), encoding=encoding)
        assert Recipe.read(tmp_path / "r.json") == recipe


def test_one_scaling_replaces_those_of_single_columns():
    recipe = Recipe.parse({"columns": [{"names": "a", "scale": "minmax"}]})
    assert recipe.with_scale("none") == Recipe.from_features(["a"], "none")


def test_every_rule_is_documented():
    assert [word for word in FIELDS + CHOICES + list(formulas.FUNCTIONS) if f"`{word}`" not in MANUAL] == []


def test_every_limit_is_documented():
    limits = [formulas.MAX_LENGTH, formulas.MAX_DEPTH, formulas.MAX_OPERATIONS, schema.MAX_DERIVED, schema.MAX_FILTERS]
    limits += [fitting.MAX_LEVELS, fitting.MAX_DIMENSIONS, fitting.MAX_PCA_DIMENSIONS]
    assert {f"{limit:,}" for limit in limits} <= set(re.findall(r"\d[\d,]*\d", MANUAL.partition("## Limits")[2]))


def test_every_rule_has_a_control_in_the_editor():
    pages = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "templates" / "recipes").iterdir())
    assert set(re.findall(r'data-rule="(\w+)"', pages)) >= set(schema.ColumnRule.model_fields) - {"names"}
    assert set(re.findall(r'<option value="(\w+)"', pages)) >= set(CHOICES)


def test_the_examples_are_valid_and_survive_being_written():
    examples = re.findall(r"```json\n(.*?)```", MANUAL, re.DOTALL)
    examples += [path.read_text(encoding="utf-8") for path in (ROOT / "docs" / "recipes").glob("*.json")]
    assert len(examples) >= 3
    for recipe in map(Recipe.parse, examples):
        assert Recipe.parse(recipe.to_json()) == recipe
