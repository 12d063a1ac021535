"""The rules editor with its live preview, and saved recipes."""

from itertools import islice
from pathlib import PurePath
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.urls import path, reverse
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRedirect

from clustering.errors import ClusteringError
from clustering.recipes.plan import new_columns
from clustering.recipes.preview import Preview, preview
from clustering.recipes.proposal import Proposal
from clustering.recipes.schema import MAX_RECIPE_BYTES, ColumnRule, Recipe
from workbench.access import accessible, fetch, signed_in
from workbench.forms.recipes import ImportForm, NameForm, OpenForm, SaveForm, StartForm
from workbench.forms.runs import RunSettingsForm, run_initial
from workbench.models import Dataset, Run, SavedRecipe
from workbench.services import recipes
from workbench.services.runs import run_create
from workbench.views.run_pages import valid

RECIPES_PER_PAGE = 25
RECIPES_IN_MENU = 8
SHARES_SHOWN = 10
COLUMNS_SHOWN = 30


@require_safe
def edit(request: HttpRequest, dataset_id: UUID) -> HttpResponse:
    dataset = fetch(request, Dataset, dataset_id)
    if not dataset.is_ready:
        return redirect(dataset)
    start = valid(StartForm(request.GET)).cleaned_data
    run = fetch(request, Run, start["run"]) if start["run"] else None
    saved = fetch(request, SavedRecipe, start["recipe"]) if start["recipe"] else None
    summaries = dataset.stored().summaries
    rules = saved.rules if saved else run and run.recipe
    proposal = Proposal(Recipe.parse(rules), ()) if rules else recipes.proposal_or_blank(summaries)
    script_data = {
        "recipe": proposal.recipe.to_dict(),
        "columns": [recipes.describe_column(summary) for summary in summaries],
        "defaults": ColumnRule(names=("any",)).model_dump(exclude={"names", "role"}),
    }
    context = {
        "dataset": dataset,
        "run": run,
        "saved": saved,
        "reasons": proposal.reasons,
        "script_data": script_data,
        "form": RunSettingsForm(initial=run_initial(run) if run else None),
        "others": accessible(signed_in(request), SavedRecipe).defer("rules").order_by("-created_at")[:RECIPES_IN_MENU],
    }
    return render(request, "recipes/edit.html", context)


@require_POST
def live_preview(request: HttpRequest, dataset_id: UUID) -> HttpResponse:
    """The preview's HTML, and the types of the new columns, which only the server can tell."""
    stored = fetch(request, Dataset, dataset_id).stored()
    added = {}
    try:
        recipe = Recipe.parse(request.POST.get("rules", ""))
        added = new_columns(recipe, stored.table.columns)
        context = _preview_context(preview(stored, recipe))
    except ClusteringError as error:
        context = {"error": str(error)}
    columns = [{"name": column.name, "kind": column.kind, "isFinal": is_final} for column, is_final in added.items()]
    return JsonResponse({"html": render_to_string("recipes/preview.html", context), "columns": columns})


def _preview_context(result: Preview) -> dict[str, Any]:
    shown = result.rows.select(range(min(COLUMNS_SHOWN, result.rows.num_columns)))
    rest = list(result.shares.values())[SHARES_SHOWN:]
    return {
        "preview": result,
        "parts": list(result.parts.items()),
        "shares": list(islice(result.shares.items(), SHARES_SHOWN)),
        "largest_share": max(result.shares.values()) or 1,
        "shares_are_equal": len(result.shares) > 3 and len(set(result.shares.values())) == 1,
        "n_features": len(result.shares),
        "rest": {"count": len(rest), "share": sum(rest)},
        "header": shown.column_names,
        "rows": [[recipes.display_value(value) for value in row.values()] for row in shown.to_pylist()],
    }


@require_POST
def start_run(request: HttpRequest, dataset_id: UUID) -> HttpResponse:
    """Through htmx, so that a refusal leaves the editor as it is."""
    dataset = fetch(request, Dataset, dataset_id)
    form = RunSettingsForm(request.POST)
    if form.is_valid():
        try:
            recipe = Recipe.parse(request.POST.get("rules", ""))
            run = run_create(owner=signed_in(request), dataset=dataset, recipe=recipe, settings=form.run_settings())
            return HttpResponseClientRedirect(run.get_absolute_url())
        except ClusteringError as error:
            form.add_error(None, str(error))
    return render(request, "runs/settings_fields.html", {"form": form}, status=422)


@require_POST
def save(request: HttpRequest, dataset_id: UUID) -> HttpResponse:
    dataset = fetch(request, Dataset, dataset_id)
    data = valid(SaveForm(request.POST)).cleaned_data
    recipe = Recipe.parse(data["rules"])
    opened = fetch(request, SavedRecipe, data["replace"]) if data["replace"] else None
    if opened and opened.name == data["name"]:
        saved = recipes.recipe_update(saved=opened, recipe=recipe, dataset=dataset)
    else:
        saved = recipes.recipe_save(owner=signed_in(request), name=data["name"], recipe=recipe, dataset=dataset)
    messages.success(request, f"Saved the recipe “{saved.name}”.")
    return HttpResponseClientRedirect(_editor_url(dataset, saved))


@require_POST
def export_draft(request: HttpRequest) -> HttpResponse:
    return _download(Recipe.parse(request.POST.get("rules", "")), "recipe")


@require_POST
def import_file(request: HttpRequest, dataset_id: UUID | None = None) -> HttpResponse:
    dataset = fetch(request, Dataset, dataset_id) if dataset_id else None
    file = valid(ImportForm(request.POST, request.FILES)).cleaned_data["file"]
    recipe = Recipe.parse(file.read(MAX_RECIPE_BYTES + 1))
    saved = recipes.recipe_save(owner=signed_in(request), name=PurePath(file.name).stem, recipe=recipe, dataset=dataset)
    messages.success(request, f"Imported the recipe “{saved.name}”.")
    return HttpResponseClientRedirect(_editor_url(dataset, saved) if dataset else reverse("recipes:list"))


@require_safe
def recipe_list(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    found = accessible(user, SavedRecipe).select_related("dataset").order_by("-created_at")
    page = Paginator(found, RECIPES_PER_PAGE).get_page(request.GET.get("page"))
    context = {
        "page": page,
        "listed": [(saved, recipes.describe_recipe(Recipe.parse(saved.rules))) for saved in page],
        "datasets": accessible(user, Dataset).filter(n_rows__isnull=False).order_by("-created_at"),
    }
    return render(request, "recipes/list.html", context)


@require_safe
def open_saved(request: HttpRequest, recipe_id: UUID) -> HttpResponse:
    saved = fetch(request, SavedRecipe, recipe_id)
    return redirect(_editor_url(fetch(request, Dataset, valid(OpenForm(request.GET)).cleaned_data["dataset"]), saved))


@require_safe
def export(request: HttpRequest, recipe_id: UUID) -> HttpResponse:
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
    saved.name = valid(NameForm(request.POST)).cleaned_data["name"]
    saved.save(update_fields=["name"])
    return redirect("recipes:list")


@require_POST
def delete(request: HttpRequest, recipe_id: UUID) -> HttpResponse:
    saved = fetch(request, SavedRecipe, recipe_id)
    saved.delete()
    messages.success(request, f"Deleted the recipe “{saved.name}”.")
    return redirect("recipes:list")


def _editor_url(dataset: Dataset, saved: SavedRecipe) -> str:
    return reverse("recipes:edit", args=[dataset.id], query={"recipe": saved.id})


def _download(recipe: Recipe, name: str) -> HttpResponse:
    disposition = content_disposition_header(as_attachment=True, filename=f"{slugify(name) or 'recipe'}.json")
    return HttpResponse(recipe.to_json(), "application/json", headers={"Content-Disposition": disposition})


app_name = "recipes"
urlpatterns = [
    path("", recipe_list, name="list"),
    path("import/", import_file, name="import"),
    path("export/", export_draft, name="export_draft"),
    path("for/<uuid:dataset_id>/", edit, name="edit"),
    path("for/<uuid:dataset_id>/preview/", live_preview, name="preview"),
    path("for/<uuid:dataset_id>/run/", start_run, name="run"),
    path("for/<uuid:dataset_id>/save/", save, name="save"),
    path("for/<uuid:dataset_id>/import/", import_file, name="import_for"),
    path("<uuid:recipe_id>/open/", open_saved, name="open"),
    path("<uuid:recipe_id>/export/", export, name="export"),
    path("<uuid:recipe_id>/copy/", copy, name="copy"),
    path("<uuid:recipe_id>/rename/", rename, name="rename"),
    path("<uuid:recipe_id>/delete/", delete, name="delete"),
]
