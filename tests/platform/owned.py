"""One of everything that a user can own, for tests that walk all routes."""

from django.core.files.uploadedfile import SimpleUploadedFile

from tests.platform.tables import RULES
from workbench.models import ApiToken, SavedRecipe
from workbench.services.runs import run_check_stability
from workbench.services.scoring import model_of, model_upload, scoring_create
from workbench.services.tokens import token_create


def owned_things(user, run, work):
    """By the names of the routes' arguments. The job could still be cancelled."""
    recipe = SavedRecipe.objects.create(owner=user, name="private-recipe", rules=RULES, dataset=run.dataset)
    model = model_upload(owner=user, file=SimpleUploadedFile("private-model.json", model_of(run).to_json().encode()))
    scoring = scoring_create(owner=user, origin=run, data=run.dataset)
    work()
    token_create(owner=user, name="private-token")
    return {
        "dataset_id": run.dataset_id,
        "recipe_id": recipe.id,
        "run_id": run.id,
        "job_id": run_check_stability(run=run, k=3).id,
        "model_id": model.id,
        "scoring_id": scoring.id,
        "token_id": ApiToken.objects.get(name="private-token").id,
        "k": 3,
        "cluster": 1,
        "file": "metrics.csv",
        "score_file": "scores.csv",
    }
