"""What differs between two recipes, in words."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from clustering.recipes.columns import in_words
from clustering.recipes.schema import Recipe

ABSENT = "none"
RULE_LABELS = {"scale": "Scaling", "pca": "PCA", "group": "Grouping"}


@dataclass(frozen=True)
class Difference:
    subject: str
    left: str
    right: str


def recipe_differences(left: Recipe, right: Recipe) -> list[Difference]:
    """Columns that changed in the same way share a line."""
    changed = defaultdict(list)
    for column in differences(_column_rules(left), _column_rules(right), absent="ignore"):
        changed[column.left, column.right].append(column.subject)
    found = [Difference(in_words(names), *change) for change, names in changed.items()]
    found += differences(_table_rules(left), _table_rules(right))
    orders = [recipe.names_with_role("feature") for recipe in (left, right)]
    if orders[0] != orders[1] and set(orders[0]) == set(orders[1]):
        found.append(Difference("Order of the features", *map(in_words, orders)))
    return found


def differences(left: Mapping[str, Any], right: Mapping[str, Any], absent: str = ABSENT) -> list[Difference]:
    values = ((subject, left.get(subject, absent), right.get(subject, absent)) for subject in {**left, **right})
    return [Difference(subject, spell(one), spell(other)) for subject, one, other in values if one != other]


def spell(value: Any) -> str:
    """A rule or a setting, in the words of the recipe file."""
    match value:
        case BaseModel():
            return spell(value.model_dump(exclude_defaults=True))
        case dict():
            parts = (key if part is True else f"{key}: {spell(part)}" for key, part in value.items())
            return ", ".join(parts) or ABSENT
        case list() | tuple():
            parts = (f"({spell(part)})" if isinstance(part, dict | list) else spell(part) for part in value)
            return ", ".join(parts) or ABSENT
        case bool():
            return "yes" if value else "no"
        case float():
            return str(value).removesuffix(".0")
    return ABSENT if value is None else str(value)


def _column_rules(recipe: Recipe) -> dict[str, str]:
    rules: dict[str, str] = {}
    for rule in recipe.columns:
        settings = rule.model_dump(exclude_defaults=True, exclude={"names", "role"})
        rules |= dict.fromkeys(rule.names, f"{rule.role}, {spell(settings)}" if settings else rule.role)
    return rules


def _table_rules(recipe: Recipe) -> dict[str, Any]:
    rules = {
        f"New column {column.name}": column.model_dump(exclude_defaults=True, exclude={"name"})
        for column in recipe.derived
    }
    for name, value in recipe:
        if name not in ("format", "columns", "derived"):
            rules[RULE_LABELS.get(name, name.replace("_", " ").capitalize())] = value
    return rules
