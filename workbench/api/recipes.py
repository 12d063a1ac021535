"""Saved recipes."""

from datetime import datetime
from uuid import UUID

from django.http import HttpRequest
from ninja import Field, Query, Router, Schema

from workbench.access import accessible, fetch, signed_in
from workbench.api.common import Input, Name, Page, Row, Rules, Search
from workbench.models import SavedRecipe
from workbench.services.recipes import recipe_save

router = Router(tags=["Recipes"])


class NewRecipe(Input):
    name: Name
    recipe: Rules

    model_config = {"json_schema_extra": {"examples": [{"name": "Sizes", "recipe": {"columns": [{"names": ["a"]}]}}]}}


class RecipeOut(Schema):
    id: UUID
    name: str
    recipe: Row = Field(validation_alias="rules", description="As in a recipe file.")
    created_at: datetime


@router.get("/recipes", response=Page[RecipeOut])
def list_recipes(request: HttpRequest, search: Query[Search]) -> Row:
    """The newest first."""
    return search.of(accessible(signed_in(request), SavedRecipe).filter(name__icontains=search.q))


@router.post("/recipes", response={201: RecipeOut})
def save_recipe(request: HttpRequest, body: NewRecipe) -> SavedRecipe:
    """A name that is taken gets a number."""
    return recipe_save(owner=signed_in(request), name=body.name, recipe=body.recipe)


@router.get("/recipes/{recipe_id}", response=RecipeOut)
def get_recipe(request: HttpRequest, recipe_id: UUID) -> SavedRecipe:
    return fetch(request, SavedRecipe, recipe_id)


@router.put("/recipes/{recipe_id}", response=RecipeOut)
def replace_recipe(request: HttpRequest, recipe_id: UUID, body: NewRecipe) -> SavedRecipe:
    """Runs keep their own copy."""
    saved = fetch(request, SavedRecipe, recipe_id)
    saved.name, saved.rules = body.name, body.recipe.to_dict()
    saved.save(update_fields=["name", "rules"])
    return saved


@router.delete("/recipes/{recipe_id}", response={204: None})
def delete_recipe(request: HttpRequest, recipe_id: UUID) -> None:
    fetch(request, SavedRecipe, recipe_id).delete()
