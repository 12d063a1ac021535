"""Saved recipes, and what the rules editor starts from."""

from typing import Any

from django.db import transaction
from django.template.defaultfilters import pluralize

from clustering.errors import RecipeError
from clustering.recipes.columns import KIND_WORDS, in_words
from clustering.recipes.proposal import Proposal, Reason, propose
from clustering.recipes.schema import Recipe
from clustering.sources.summary import ColumnSummary
from clustering.sources.table import NUMERIC
from workbench.models import Dataset, SavedRecipe, User

NAME_LENGTH = 200


@transaction.atomic
def recipe_save(*, owner: User, name: str, recipe: Recipe, dataset: Dataset | None = None) -> SavedRecipe:
    """Never overwrites: a name that is taken gets a number."""
    User.objects.select_for_update(no_key=True).get(id=owner.id)  # So that two requests cannot take one name.
    taken = set(SavedRecipe.objects.filter(owner=owner).values_list("name", flat=True))
    free_name, number = name[:NAME_LENGTH], 1
    while free_name in taken:
        number += 1
        free_name = f"{name[: NAME_LENGTH - 10]} ({number})"
    return SavedRecipe.objects.create(owner=owner, name=free_name, rules=recipe.to_dict(), dataset=dataset)


def recipe_copy(*, saved: SavedRecipe) -> SavedRecipe:
    return recipe_save(owner=saved.owner, name=saved.name, recipe=Recipe.parse(saved.rules), dataset=saved.dataset)


def recipe_update(*, saved: SavedRecipe, recipe: Recipe, dataset: Dataset) -> SavedRecipe:
    saved.rules, saved.dataset = recipe.to_dict(), dataset
    saved.save(update_fields=["rules", "dataset"])
    return saved


def proposal_or_blank(summaries: tuple[ColumnSummary, ...]) -> Proposal:
    """A table with no usable column may still yield features, by date parts or grouping."""
    try:
        return propose(summaries)
    except RecipeError as error:
        return Proposal(Recipe(), (Reason((), str(error)),))


def describe_recipe(recipe: Recipe) -> str:
    return in_words(recipe.names_with_role("feature")) or "No features yet"


def describe_column(summary: ColumnSummary) -> dict[str, Any]:
    """A source column for the editor's script."""
    return {"name": summary.name, "kind": summary.kind, "facts": _facts(summary)}


def _facts(summary: ColumnSummary) -> str:
    if not summary.count:
        return "empty"
    facts = KIND_WORDS[summary.kind]
    if summary.kind in NUMERIC:
        facts = f"{display_value(summary.minimum)} to {display_value(summary.maximum)}"
    elif summary.kind == "text":
        about = "" if summary.distinct_exact else "about "
        facts = f"text, {about}{summary.distinct:,} value{pluralize(summary.distinct)}"
    return f"{facts} · {summary.missing:,} missing" if summary.missing else facts


def display_value(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if 10_000 <= abs(value) < 1e12 else f"{value:.5g}"
    return "" if value is None else str(value)
