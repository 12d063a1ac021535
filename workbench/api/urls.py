"""The API as a whole: its paths, who is asking, and how JSON is read and written."""

from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest
from django.urls import re_path
from ninja import NinjaAPI
from ninja.operation import Operation
from ninja.parser import Parser
from ninja.renderers import BaseRenderer
from ninja.security import HttpBearer
from pydantic_core import from_json, to_json

from workbench.api import datasets, jobs, recipes, results, run_pairs, runs, scoring
from workbench.api.refusals import HANDLERS, Problem, explaining_methods, no_such_path, refusing_unknown_fields
from workbench.models import User
from workbench.services.tokens import token_owner

DESCRIPTION = """
Send a personal token as `Authorization: Bearer TOKEN`. Imports, runs and scoring answer at once, with a `job`:
ask for it until its `status` is `done`, `failed` or `cancelled`. Lists take `limit` and `offset`.
"""
REFUSAL = {"description": "A refusal", "content": {"application/json": {"schema": Problem.model_json_schema()}}}


class PersonalToken(HttpBearer):
    """The only way in. A session does not count, so no other site can make a browser call the API."""

    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        if user := token_owner(token):
            request.user = user
        return user


class StrictJson(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        return from_json(request.body, allow_inf_nan=False)


class ValidJson(BaseRenderer):
    media_type = "application/json"

    def render(self, request: HttpRequest, data: Any, *, response_status: int) -> bytes:
        return to_json(data, inf_nan_mode="null")


class Api(NinjaAPI):
    def get_openapi_operation_id(self, operation: Operation) -> str:
        return operation.view_func.__name__

    def get_openapi_schema(self, **arguments: Any) -> Any:
        schema = super().get_openapi_schema(**arguments)
        for operations in schema["paths"].values():
            for operation in operations.values():
                operation["responses"]["4XX"] = REFUSAL
        return schema


api = Api(
    title="Cluster Workbench",
    version="1",
    description=DESCRIPTION,
    urls_namespace="api",
    docs_url=None,
    auth=PersonalToken(),
    parser=StrictJson(),
    renderer=ValidJson(),
)
api.add_decorator(refusing_unknown_fields)
for kind, handler in HANDLERS.items():
    api.add_exception_handler(kind, handler)
for subject in (datasets, recipes, runs, jobs, results, run_pairs, scoring):
    api.add_router("", subject.router)

app_name = "api"
# django-ninja's root only raises Http404, which Django would answer with a page. Ours also takes every unknown path.
urlpatterns: list[Any] = [pattern for pattern in api.urls[0] if getattr(pattern, "name", None) != "api-root"]
urlpatterns.append(re_path("", no_such_path, name="api-root"))
for pattern in urlpatterns:
    pattern.callback = login_not_required(explaining_methods(pattern.callback))
