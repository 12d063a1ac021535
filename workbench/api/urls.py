"""The API as a whole: who is asking, how JSON is read and written, and refusals."""

from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import SuspiciousOperation
from django.http import Http404, HttpRequest, HttpResponse
from django.http.multipartparser import MultiPartParserError
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.operation import Operation
from ninja.parser import Parser
from ninja.renderers import BaseRenderer
from ninja.security import HttpBearer
from pydantic_core import from_json, to_json

from clustering.errors import ClusteringError
from workbench.api import datasets, jobs, recipes, results, run_pairs, runs, scoring
from workbench.api.common import Problem
from workbench.data_folder import DISK_FULL, is_disk_full
from workbench.models import User
from workbench.services.tokens import token_owner

PROBLEMS_SHOWN = 5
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
for subject in (datasets, recipes, runs, jobs, results, run_pairs, scoring):
    api.add_router("", subject.router)


def _refusal(request: HttpRequest, message: str, status: int) -> HttpResponse:
    return api.create_response(request, Problem(detail=message), status=status)


@api.exception_handler(AuthenticationError)
def _unknown_caller(request: HttpRequest, error: Exception) -> HttpResponse:
    response = _refusal(request, "Send a valid token as “Authorization: Bearer TOKEN”.", 401)
    response["WWW-Authenticate"] = "Bearer"
    return response


@api.exception_handler(HttpError)
def _unreadable(request: HttpRequest, error: HttpError) -> HttpResponse:
    return _refusal(request, f"The body cannot be read as JSON: {error.__cause__ or error}.", error.status_code)


@api.exception_handler(Http404)
def _not_found(request: HttpRequest, error: Exception) -> HttpResponse:
    return _refusal(request, "There is no such thing, or it is not yours.", 404)


@api.exception_handler(ValidationError)
def _invalid(request: HttpRequest, error: ValidationError) -> HttpResponse:
    sentences = []
    for problem in error.errors[:PROBLEMS_SHOWN]:
        source, *steps = problem["loc"]
        # A body's path starts with the name of the view's argument, which the caller has never seen.
        place = ".".join(map(str, steps[1:] if source == "body" else steps)) or source
        sentences.append(f"{place}: {problem['msg'].removeprefix('Value error, ').rstrip('.')}.")
    return _refusal(request, " ".join(sentences), 422)


@api.exception_handler(ClusteringError)
@api.exception_handler(MultiPartParserError)
@api.exception_handler(SuspiciousOperation)
def _refused(request: HttpRequest, error: Exception) -> HttpResponse:
    return _refusal(request, str(error), 400)


@api.exception_handler(OSError)
def _disk_full(request: HttpRequest, error: OSError) -> HttpResponse:
    if not is_disk_full(error):
        raise error
    return _refusal(request, DISK_FULL, 507)


urlpatterns: list[Any] = api.urls[0]
app_name = "api"
for pattern in urlpatterns:
    login_not_required(pattern.callback)
