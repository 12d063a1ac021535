import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from clustering.recipes.schema import Recipe
from workbench.models import Run, SavedRecipe
from workbench.services.datasets import dataset_upload
from workbench.services.recipes import recipe_save

CSV = b"<b>x</b>,y\n1.5,10\n2.5,30\n,20\n8.5,25\n"
RECIPE = Recipe.from_features(["<b>x</b>", "y"])
HTMX = {"HX-Request": "true"}


@pytest.fixture
def upload(user, work):
    def imported(content):
        dataset = dataset_upload(owner=user, files=[SimpleUploadedFile("rows.csv", content)])
        work()
        dataset.refresh_from_db()
        return dataset

    return imported


@pytest.fixture
def post(signed_in, upload):
    dataset = upload(CSV)

    def to_editor(view, recipe=RECIPE, **fields):
        url = reverse(f"recipes:{view}", args=[dataset.id])
        return signed_in.post(url, {"rules": recipe.to_json()} | fields, headers=HTMX)

    return to_editor


def test_the_editor_opens_with_the_cause_when_no_column_is_usable(signed_in, upload):
    response = signed_in.get(reverse("recipes:edit", args=[upload(b"a,b\nx,1\nx,1\n").id]))
    assert "There is no usable column" in response.text


def test_the_preview_counts_rows_and_keeps_names_as_text(post):
    html = post("preview").json()["html"]
    assert "&lt;b&gt;x&lt;/b&gt; is missing" in html
    assert "<b>" not in html
    assert "≈" not in html


def test_the_preview_explains_rules_that_do_not_fit(post):
    assert "There is no column “z”" in post("preview", Recipe.from_features(["z"])).json()["html"]


def test_rules_that_do_not_fit_start_no_run(post):
    response = post("run", Recipe.from_features(["z"]), **{"run-ks": "2"})
    assert (response.status_code, Run.objects.count()) == (422, 0)
    assert "There is no column “z”" in response.text


def test_a_run_keeps_its_own_copy_when_the_recipe_is_replaced(post, signed_in):
    post("save", name="Mine")
    saved = SavedRecipe.objects.get()
    assert post("run", **{"run-ks": "2"})["HX-Redirect"] == Run.objects.get().get_absolute_url()
    post("save", RECIPE.with_scale("none"), name="Mine", replace=saved.id)

    run = Run.objects.get()
    assert SavedRecipe.objects.get().rules["scale"] == "none"
    reopened = signed_in.get(reverse("recipes:edit", args=[run.dataset_id]), {"run": run.id})
    assert reopened.context["script_data"]["recipe"] == RECIPE.to_dict()


def test_saving_under_a_taken_name_overwrites_nothing(post):
    post("save", name="Mine")
    post("save", RECIPE.with_scale("none"), name="Mine")
    assert {saved.name: saved.rules["scale"] for saved in SavedRecipe.objects.all()} == {
        "Mine": "standard",
        "Mine (2)": "none",
    }


def test_a_recipe_is_exported_imported_copied_renamed_and_deleted(signed_in, user):
    first = recipe_save(owner=user, name='Größe "1"\n', recipe=RECIPE)
    exported = signed_in.get(reverse("recipes:export", args=[first.id])).getvalue()
    signed_in.post(reverse("recipes:import"), {"file": SimpleUploadedFile("Second.json", exported)})
    second = SavedRecipe.objects.get(name="Second")
    signed_in.post(reverse("recipes:copy", args=[second.id]))
    signed_in.post(reverse("recipes:rename", args=[second.id]), {"name": "Renamed"})
    signed_in.post(reverse("recipes:delete", args=[first.id]))

    listed = signed_in.get(reverse("recipes:list")).context["page"]
    assert {saved.name for saved in listed} == {"Renamed", "Second (2)"}
    assert all(saved.rules == json.loads(exported) == RECIPE.to_dict() for saved in listed)


def test_a_file_that_is_no_recipe_is_refused(signed_in):
    response = signed_in.post(reverse("recipes:import"), {"file": SimpleUploadedFile("a.json", CSV)}, headers=HTMX)
    assert (response.status_code, SavedRecipe.objects.count()) == (400, 0)
    assert "not valid JSON" in response.text


def test_the_recipe_of_another_user_is_neither_opened_nor_replaced(post, signed_in, other_user, upload):
    theirs = recipe_save(owner=other_user, name="Theirs", recipe=RECIPE)
    assert post("save", name="Theirs", replace=theirs.id).status_code == 404
    assert signed_in.get(reverse("recipes:edit", args=[upload(CSV).id]), {"recipe": theirs.id}).status_code == 404
