"""Every refusal as `{"detail": "…"}`, in words that say what to do."""

import logging
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.core.exceptions import SuspiciousOperation
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.http.multipartparser import MultiPartParserError
from django.views.decorators.csrf import csrf_exempt
from ninja.errors import AuthenticationError, HttpError, ValidationError
from pydantic import BaseModel, Field

from clustering.errors import ClusteringError
from workbench.data_folder import DISK_FULL, is_disk_full

logger = logging.getLogger(__name__)

PROBLEMS_SHOWN = 5
MULTIPART = "multipart/form-data"


class Problem(BaseModel):
    detail: str = Field(description="What is wrong, in words for the user.")


def refusing_unknown_fields(operation: Callable[..., Any]) -> Callable[..., Any]:
    """django-ninja passes over those of a query or a form, which would give a result that nobody asked for."""

    @wraps(operation)
    def checked(request: HttpRequest, **values: Any) -> Any:
        assert request.resolver_match
        known: list[str] = []
        for name, value in values.items():
            if name != "body" and name not in request.resolver_match.kwargs:
                known += type(value).model_fields if isinstance(value, BaseModel) else [name]
        is_form = request.content_type == MULTIPART
        for name in [*request.POST, *request.FILES] if is_form else request.GET:
            if name not in known:
                return _refusal(f"{name:.80}: There is no such field here. It takes {', '.join(known) or 'none'}.", 422)
        if is_form and request.GET:
            return _refusal("Send the fields in the form, and not in the address.", 422)
        return operation(request, **values)

    return checked


def explaining_methods(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    @wraps(view)
    def explained(request: HttpRequest, **arguments: Any) -> HttpResponse:
        response = view(request, **arguments)
        if response.status_code != 405:
            return response
        return _refusal(f"This path takes {response['Allow']}, not {request.method}.", 405, Allow=response["Allow"])

    return explained


@csrf_exempt
def no_such_path(request: HttpRequest) -> HttpResponse:
    return _refusal("The API has no such path, and none ends in a slash. /api/v1/openapi.json lists them all.", 404)


def _refusal(message: str, status: int, **headers: str) -> HttpResponse:
    problem = Problem(detail=message).model_dump()
    return JsonResponse(problem, status=status, headers=headers, json_dumps_params={"ensure_ascii": False})


def _unknown_caller(request: HttpRequest, error: Exception) -> HttpResponse:
    response = _refusal("Send a valid token as “Authorization: Bearer TOKEN”.", 401)
    response["WWW-Authenticate"] = "Bearer"
    return response


def _unreadable(request: HttpRequest, error: HttpError) -> HttpResponse:
    if request.content_type == MULTIPART:
        return _refusal("This path takes JSON. Files go to /uploads, /scoring-uploads or /models.", error.status_code)
    return _refusal(f"The body cannot be read as JSON: {error.__cause__ or error}.", error.status_code)


def _not_found(request: HttpRequest, error: Exception) -> HttpResponse:
    return _refusal(str(error), 404)


def _invalid(request: HttpRequest, error: ValidationError) -> HttpResponse:
    return _refusal(" ".join(map(_sentence, error.errors[:PROBLEMS_SHOWN])), 422)


def _sentence(problem: dict[str, Any]) -> str:
    source, *steps = problem["loc"]
    # A body's path starts with the name of the view's argument, which the caller has never seen.
    place = ".".join(map(str, steps[1:] if source == "body" else steps)) or source
    if source == "file":
        return f"{place}: Send a file in a multipart form, as “curl -F {place}=@NAME” does."
    if place == "body" and problem["type"] in ("missing", "model_type"):
        return "Send a JSON object as the body."
    return f"{place}: {problem['msg'].removeprefix('Value error, ').rstrip('.')}."


def _refused(request: HttpRequest, error: Exception) -> HttpResponse:
    return _refusal(str(error), 400)


def _crashed(request: HttpRequest, error: Exception) -> HttpResponse:
    if is_disk_full(error):
        return _refusal(DISK_FULL, 507)
    logger.error("%s %r crashed", request.method, request.path, exc_info=error)
    return _refusal("Something went wrong on the server. Its log has the cause.", 500)


HANDLERS: dict[type[Exception], Callable[[HttpRequest, Any], HttpResponse]] = {
    AuthenticationError: _unknown_caller,
    HttpError: _unreadable,
    Http404: _not_found,
    ValidationError: _invalid,
    ClusteringError: _refused,
    MultiPartParserError: _refused,
    SuspiciousOperation: _refused,
    Exception: _crashed,
}
