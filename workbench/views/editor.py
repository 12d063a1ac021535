"""The rules editor, its live preview, and starting a run from it."""

from itertools import islice
from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRedirect

from clustering.errors import ClusteringError
from clustering.recipes.plan import new_columns
from clustering.recipes.preview import Preview, preview
from clustering.recipes.proposal import Proposal
from clustering.recipes.schema import ColumnRule, Recipe
from workbench.access import accessible, fetch, signed_in
from workbench.forms.common import cleaned
from workbench.forms.recipes import StartForm
from workbench.forms.runs import RunSettingsForm, run_initial
from workbench.models import Dataset, Run, SavedRecipe
from workbench.services import recipes
from workbench.services.runs import run_create

RECIPES_IN_MENU = 8
SHARES_SHOWN = 10
COLUMNS_SHOWN = 30


@require_safe
def edit(request: HttpRequest, dataset_id: UUID) -> HttpResponse:
    dataset = fetch(request, Dataset, dataset_id)
    if not dataset.is_ready:
        return redirect(dataset)
    start = cleaned(StartForm(request.GET))
    run = fetch(request, Run, start["run"]) if start["run"] else None
    saved = fetch(request, SavedRecipe, start["recipe"]) if start["recipe"] else None
    summaries = dataset.stored().summaries
    if saved:
        proposal = Proposal(Recipe.parse(saved.rules), ())
    elif run:
        proposal = Proposal(Recipe.parse(run.recipe), ())
    else:
        proposal = recipes.proposal_or_blank(summaries)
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
    return render(request, "recipes/run_refused.html", {"form": form}, status=422)
