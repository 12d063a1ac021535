"""Saved recipes, and recipe files."""

from pathlib import PurePath
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.utils.text import slugify
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRedirect

from clustering.recipes.schema import MAX_RECIPE_BYTES, Recipe
from workbench.access import accessible, fetch, signed_in
from workbench.forms.common import NameForm, cleaned
from workbench.forms.recipes import ImportForm, OpenForm, SaveForm
from workbench.models import Dataset, SavedRecipe
from workbench.services import recipes
from workbench.views import editor
from workbench.views.common import asked_page, attachment, stay


@require_POST
def save(request: HttpRequest, dataset_id: UUID) -> HttpResponse:
    dataset = fetch(request, Dataset, dataset_id)
    data = cleaned(SaveForm(request.POST))
    recipe = Recipe.parse(data["rules"])
    opened = fetch(request, SavedRecipe, data["replace"]) if data["replace"] else None
    if opened and opened.name == data["name"]:
        saved = recipes.recipe_update(saved=opened, recipe=recipe, dataset=dataset)
    else:
        saved = recipes.recipe_save(owner=signed_in(request), name=data["name"], recipe=recipe, dataset=dataset)
    messages.success(request, f"Saved the recipe “{saved.name}”.")
    return HttpResponseClientRedirect(_editor_url(dataset, saved))


@require_POST
def export_draft(request: HttpRequest) -> HttpResponseBase:
    return _download(Recipe.parse(request.POST.get("rules", "")), "recipe")


@require_POST
def import_file(request: HttpRequest, dataset_id: UUID | None = None) -> HttpResponse:
    dataset = fetch(request, Dataset, dataset_id) if dataset_id else None
    file = cleaned(ImportForm(request.POST, request.FILES))["file"]
    recipe = Recipe.parse(file.read(MAX_RECIPE_BYTES + 1))
    saved = recipes.recipe_save(owner=signed_in(request), name=PurePath(file.name).stem, recipe=recipe, dataset=dataset)
    messages.success(request, f"Imported the recipe “{saved.name}”.")
    return HttpResponseClientRedirect(_editor_url(dataset, saved) if dataset else reverse("recipes:list"))


@require_safe
def recipe_list(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    found = accessible(user, SavedRecipe).select_related("dataset").order_by("-created_at")
    page = asked_page(request, found)
    context = {
        "page": page,
        "listed": [(saved, recipes.describe_recipe(Recipe.parse(saved.rules))) for saved in page],
        "datasets": accessible(user, Dataset).filter(n_rows__isnull=False).order_by("-created_at"),
    }
    return render(request, "recipes/list.html", context)


@require_safe
def open_saved(request: HttpRequest, recipe_id: UUID) -> HttpResponse:
    saved = fetch(request, SavedRecipe, recipe_id)
    return redirect(_editor_url(fetch(request, Dataset, cleaned(OpenForm(request.GET))["dataset"]), saved))


@require_safe
def export(request: HttpRequest, recipe_id: UUID) -> HttpResponseBase:
    saved = fetch(request, SavedRecipe, recipe_id)
    return _download(Recipe.parse(saved.rules), saved.name)


@require_POST
def copy(request: HttpRequest, recipe_id: UUID) -> HttpResponse:
    saved = recipes.recipe_copy(saved=fetch(request, SavedRecipe, recipe_id))
    messages.success(request, f"Made the copy “{saved.name}”.")
    return redirect("recipes:list")


@require_POST
def rename(request: HttpRequest, recipe_id: UUID) -> HttpResponse:
    saved = fetch(request, SavedRecipe, recipe_id)
    saved.name = cleaned(NameForm(request.POST))["name"]
    saved.save(update_fields=["name"])
    return stay(request, "recipes:list")


@require_POST
def delete(request: HttpRequest, recipe_id: UUID) -> HttpResponse:
    saved = fetch(request, SavedRecipe, recipe_id)
    saved.delete()
    messages.success(request, f"Deleted the recipe “{saved.name}”.")
    return stay(request, "recipes:list")


def _editor_url(dataset: Dataset, saved: SavedRecipe) -> str:
    return reverse("recipes:edit", args=[dataset.id], query={"recipe": saved.id})


def _download(recipe: Recipe, name: str) -> HttpResponseBase:
    return attachment([recipe.to_json().encode()], f"{slugify(name) or 'recipe'}.json")


app_name = "recipes"
urlpatterns = [
    path("", recipe_list, name="list"),
    path("import/", import_file, name="import"),
    path("export/", export_draft, name="export_draft"),
    path("for/<uuid:dataset_id>/", editor.edit, name="edit"),
    path("for/<uuid:dataset_id>/preview/", editor.live_preview, name="preview"),
    path("for/<uuid:dataset_id>/run/", editor.start_run, name="run"),
    path("for/<uuid:dataset_id>/save/", save, name="save"),
    path("for/<uuid:dataset_id>/import/", import_file, name="import_for"),
    path("<uuid:recipe_id>/open/", open_saved, name="open"),
    path("<uuid:recipe_id>/export/", export, name="export"),
    path("<uuid:recipe_id>/copy/", copy, name="copy"),
    path("<uuid:recipe_id>/rename/", rename, name="rename"),
    path("<uuid:recipe_id>/delete/", delete, name="delete"),
]
