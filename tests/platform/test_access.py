"""Every route, as a stranger, as another user and as a reader of a shared run.

Routes are found in the URL configuration. A new one is walked at once, or fails here until its arguments are known.
"""

import json

import pytest
from django.apps import apps
from django.core import serializers
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse

from tests.platform.tables import RULES
from workbench.models import SavedRecipe
from workbench.services.runs import run_check_stability

OPEN_TO_ALL = {"accounts:sign_in", "accounts:link", "status:health"}
OWNED_ARGUMENTS = {"dataset_id", "recipe_id", "run_id", "job_id"}
OWNER_ONLY_PAGES_OF_A_RUN = {"runs:delete"}


def routes(resolver=None, prefix=""):
    """Each route's name and the names of its arguments."""
    for entry in (resolver or get_resolver()).url_patterns:
        if isinstance(entry, URLResolver):
            assert not entry.pattern.regex.groups, f"Teach this test the arguments of {entry}."
            yield from routes(entry, f"{prefix}{entry.namespace}:" if entry.namespace else prefix)
        else:
            assert entry.name, f"Give {entry} a name, so that this test can walk it."
            yield prefix + entry.name, set(entry.pattern.regex.groupindex)


@pytest.fixture
def arguments(run, user):
    """Values that lead to what `user` owns, with a job that could still be cancelled."""
    recipe = SavedRecipe.objects.create(owner=user, name="private-recipe", rules=RULES, dataset=run.dataset)
    job = run_check_stability(run=run, k=3)
    owned = {"dataset_id": run.dataset_id, "recipe_id": recipe.id, "run_id": run.id, "job_id": job.id}
    return owned | {"user_id": user.id, "k": 3, "cluster": 1, "file": "metrics.csv"}


def walk(arguments, visitor, methods=("get", "post")):
    """Each route's answers to a request that also names the owner's things in its query and its form."""
    fields = {"run": arguments["run_id"], "recipe": arguments["recipe_id"], "dataset": arguments["dataset_id"]}
    fields |= {"rules": json.dumps(RULES), "name": "taken", "ks": "9", "k": 3, "cluster": 1, "mode": "only"}
    for name, wanted in routes():
        assert wanted <= set(arguments), f"Teach this test the arguments of {name}."
        url = reverse(name, kwargs={argument: arguments[argument] for argument in wanted})
        for method in methods:
            client = Client()
            if visitor:
                client.force_login(visitor, backend="django.contrib.auth.backends.ModelBackend")
            yield name, wanted, method, getattr(client, method)(url, fields)


def stored_rows():
    models = [model for model in apps.get_app_config("workbench").get_models() if model.__name__ != "User"]
    return [serializers.serialize("json", model.objects.all()) for model in models]


def test_the_walk_reaches_the_owners_pages(arguments, user):
    for name, wanted, _, response in walk(arguments, user, ["get"]):
        if wanted & OWNED_ARGUMENTS:
            assert response.status_code in (200, 302, 405), name


def test_a_stranger_is_sent_to_sign_in(arguments):
    before = stored_rows()
    for name, _, _, response in walk(arguments, None):
        if name not in OPEN_TO_ALL:
            assert response.headers.get("Location", "").startswith(reverse("accounts:sign_in")), name
        assert "private-" not in response.text, name
    assert stored_rows() == before


def test_another_user_can_read_and_change_nothing(arguments, other_user):
    before = stored_rows()
    for name, wanted, method, response in walk(arguments, other_user):
        if (name, method) == ("jobs:progress", "get"):
            assert (response.content, response.headers["HX-Refresh"]) == (b"", "true")
        elif name.startswith("users:"):
            assert response.status_code in (403, 405), name
        elif wanted & OWNED_ARGUMENTS:
            assert response.status_code in (404, 405), name
        assert b"private-" not in response.getvalue(), name
    assert stored_rows() == before


def test_an_administrator_sees_no_more_of_the_data(arguments, other_user):
    other_user.is_superuser = True
    other_user.save()
    for name, _, _, response in walk(arguments, other_user, ["get"]):
        assert b"private-" not in response.getvalue(), name


def test_a_reader_sees_the_shared_run_alone_and_changes_nothing(arguments, run, signed_in, other_user):
    signed_in.post(reverse("runs:share", args=[run.id]), {"username": "colleague"})
    before = stored_rows()
    for name, wanted, method, response in walk(arguments, other_user):
        if method == "get" and wanted & {"run_id", "job_id"} and name not in OWNER_ONLY_PAGES_OF_A_RUN:
            assert response.status_code in (200, 302, 405), name
        elif wanted & OWNED_ARGUMENTS:
            assert response.status_code in (404, 405), name
    assert stored_rows() == before

    signed_in.post(reverse("runs:unshare", args=[run.id]), {"username": "colleague"})
    for name, _, _, response in walk(arguments, other_user, ["get"]):
        assert b"private-" not in response.getvalue(), name


def test_a_post_from_another_site_is_refused(run, user):
    client = Client(enforce_csrf_checks=True)
    client.force_login(user, backend="django.contrib.auth.backends.ModelBackend")
    response = client.post(reverse("runs:delete", args=[run.id]))
    assert response.status_code == 403
    assert "form has expired" in response.text
