"""Generated requests against the application in this process, and the API's documentation."""

import re
import socket

import pytest
import schemathesis
from django.core.wsgi import get_wsgi_application
from django.db import transaction
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from tests.api.manual import MANUAL
from tests.platform.owned import owned_things
from workbench.api.urls import api as ninja_api

EXAMPLES = 6


@pytest.fixture
def sealed(monkeypatch, tmp_path):
    """Only a job reads a location, and no job runs here. Should that change, no generated address is reached."""

    def refuse(*arguments, **options):
        pytest.fail(f"A request reached for the network: {arguments}")

    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.chdir(tmp_path)


def aim(values, real):
    """A generated id leads nowhere, so the owner's things take its place."""
    if isinstance(values, dict):
        values.update({name: real[name] for name in values if name in real})


def test_no_generated_request_gives_a_server_error(api, run, user, work, sealed):
    things = owned_things(user, run, work) | {"other_run_id": run.id, "other_k": 2}
    real = {name: value if isinstance(value, int) else str(value) for name, value in things.items()}
    ids = {name: value for name, value in real.items() if name.endswith("_id")}
    schema = schemathesis.openapi.from_wsgi("/api/v1/openapi.json", get_wsgi_application())
    answered = set()

    for found in schema.get_all_operations():
        operation = found.ok()
        for mode in schemathesis.GenerationMode:

            @settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
            @given(operation.as_strategy(generation_mode=mode), st.sampled_from([real, ids]))
            def call(case, known):
                for values in (case.path_parameters, case.query, case.body):
                    aim(values, known)
                if isinstance(case.body, dict) and isinstance(case.body.get("location"), str):
                    case.body["location"] = "rows.csv"
                # Nothing is committed, so no job is sent and no file is removed.
                with transaction.atomic():
                    response = case.call(headers={"Authorization": f"Bearer {api.secret}"})
                    transaction.set_rollback(True)
                checks = [not_a_server_error, status_code_conformance, response_schema_conformance]
                case.validate_response(response, checks=checks)
                if response.status_code < 300:
                    answered.add(case.operation.label)

            call()
    labels = {found.ok().label for found in schema.get_all_operations()}
    assert {label for label in labels - answered if label.startswith(("GET", "DELETE"))} == set()


def test_the_manual_lists_every_operation():
    listed = set(re.findall(r"`((?:GET|POST|PUT|PATCH|DELETE) /[^`?]*)", MANUAL.read_text()))
    paths = ninja_api.get_openapi_schema(path_prefix="/")["paths"]
    shortened = {re.sub(r"\{\w+_id\}", "{id}", path): methods for path, methods in paths.items()}
    assert listed == {f"{method.upper()} {path}" for path, methods in shortened.items() for method in methods}
