"""Every route, as a stranger, as another user and as a reader of a shared run.

Routes are found in the URL configuration. A new one is walked at once, or fails here until its arguments are known.
"""

import json

import pytest
from django.apps import apps
from django.core import serializers
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse

from tests.platform.owned import owned_things
from tests.platform.tables import RULES, blobs
from workbench.api.urls import api
from workbench.models import ApiToken, Run
from workbench.services.scoring import model_of
from workbench.services.tokens import token_create

OPEN_TO_ALL = {"accounts:sign_in", "accounts:link", "status:health"}
OWNED_ARGUMENTS = {"dataset_id", "recipe_id", "run_id", "job_id", "model_id", "scoring_id", "token_id"}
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
def arguments(run, user, work):
    """Values that lead to what `user` owns."""
    return owned_things(user, run, work) | {"user_id": user.id}


def walk(arguments, visitor, methods=("get", "post")):
    """Each route's answers to a request that also names the owner's things in its query and its form."""
    fields = {"run": arguments["run_id"], "recipe": arguments["recipe_id"], "dataset": arguments["dataset_id"]}
    fields |= {"rules": json.dumps(RULES), "name": "taken", "ks": "9", "k": 3, "cluster": 1, "mode": "only"}
    for name, wanted in routes():
        if name.startswith("api:"):
            continue  # They take a token, and are walked by `walk_api`.
        assert wanted <= set(arguments), f"Teach this test the arguments of {name}."
        url = reverse(name, kwargs={argument: arguments[argument] for argument in wanted})
        for method in methods:
            client = Client()
            if visitor:
                client.force_login(visitor, backend="django.contrib.auth.backends.ModelBackend")
            yield name, wanted, method, getattr(client, method)(url, fields)
        ApiToken.objects.filter(owner=visitor, name="taken").delete()  # Anyone may make a token of their own.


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


def api_inputs(arguments):
    """A valid query, body or form for each operation that needs one, so that only access can stop it."""
    run, dataset = {"run_id": arguments["run_id"]}, {"dataset_id": arguments["dataset_id"]}
    other, recipe = {"other_run_id": arguments["run_id"], "other_k": 2}, {"name": "taken", "recipe": RULES}
    naming = {"name": "taken"}
    model = model_of(Run.objects.get(id=arguments["run_id"])).to_json().encode()
    return {
        **dict.fromkeys(["rename_dataset", "rename_run", "name_cluster"], naming),
        **dict.fromkeys(["compare_solutions", "list_matches", "list_flows", "carry_names"], other),
        **dict.fromkeys(["save_recipe", "replace_recipe"], recipe),
        "add_dataset": {"sample": "iris"},
        "import_again": {"separator": ","},
        "upload_dataset": {"files": SimpleUploadedFile("rows.csv", blobs())},
        "upload_model": {"file": SimpleUploadedFile("model.json", model)},
        "start_run": dataset | {"recipe_id": arguments["recipe_id"]},
        "extend_run": {"k": 9},
        "choose_k": {"k": 3},
        "cluster_again": {"clusters": [1], "mode": "only"},
        "start_scoring": run | dataset,
        "score_upload": {"model_id": arguments["model_id"], "files": SimpleUploadedFile("rows.csv", blobs())},
    }


def walk_api(arguments, client):
    """Each operation's name, the owned things that it names, its method and its answer. Changes are undone."""
    paths, inputs = api.get_openapi_schema()["paths"], api_inputs(arguments)
    operations = {
        operation["operationId"]: (method, operation) for at in paths.values() for method, operation in at.items()
    }
    for route, wanted in routes():
        name = route.removeprefix("api:")
        if name == route or name in ("openapi-json", "api-root"):
            continue
        (method, operation), given = operations[name], inputs.get(name, {})
        url = reverse(route, kwargs={argument: arguments[argument] for argument in wanted})
        is_json = "application/json" in operation.get("requestBody", {}).get("content", {})
        with transaction.atomic():
            response = getattr(client, method)(url, given, **({"content_type": "application/json"} if is_json else {}))
            transaction.set_rollback(response.status_code < 300)
        yield name, (wanted | set(given)) & OWNED_ARGUMENTS, method, response


def with_token(user):
    client = Client(headers={"Authorization": f"Bearer {token_create(owner=user, name='walk')}"})
    client.get(reverse("api:list_runs"))  # Its first use is noted in the database.
    return client


def test_the_api_walk_reaches_all_that_the_owner_has(arguments, user):
    statuses = {name: response.status_code for name, _, _, response in walk_api(arguments, with_token(user))}
    assert statuses
    assert {name: status for name, status in statuses.items() if status >= 300} == {}


def test_the_api_refuses_a_stranger_a_wrong_token_and_the_owners_session(arguments, signed_in):
    before = stored_rows()
    for client in (Client(), Client(headers={"Authorization": "Bearer cwb_wrong"}), signed_in):
        for name, _, _, response in walk_api(arguments, client):
            assert response.status_code == 401, name
    assert stored_rows() == before
    assert "private-" not in Client().get(reverse("api:openapi-json")).text


def test_the_api_gives_another_user_nothing(arguments, other_user):
    other_user.is_superuser = True
    other_user.save()
    client = with_token(other_user)
    before = stored_rows()
    for name, owned, method, response in walk_api(arguments, client):
        if owned:
            assert response.status_code == 404, name
        elif method == "get":
            assert response.json() == {"count": 0, "items": []}, name
    assert stored_rows() == before


def test_the_api_lets_a_reader_read_the_shared_run_alone(arguments, run, other_user):
    run.shared_with.add(other_user)
    client = with_token(other_user)
    before = stored_rows()
    for name, owned, method, response in walk_api(arguments, client):
        if owned:
            may_read = method == "get" and owned <= {"run_id", "job_id"}
            assert response.status_code == (200 if may_read else 404), name
    assert stored_rows() == before
