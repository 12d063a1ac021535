"""What holds for every request: sign-in, the content security policy, and refusals in plain words."""

from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render, resolve_url
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import HttpResponseClientRedirect

from clustering.errors import ClusteringError
from workbench.data_folder import DISK_FULL, is_disk_full

Handler = Callable[[HttpRequest], HttpResponse]

# Plotly writes style elements, and draws PNG downloads through blob and data addresses.
POLICY = (
    "default-src 'self'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)


def content_security_policy(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.headers.setdefault("Content-Security-Policy", POLICY)
        return response

    return middleware


class SignInRequired(LoginRequiredMiddleware):
    def handle_no_permission(self, request: HttpRequest, view_func: Any) -> Any:
        if "HX-Request" in request.headers:
            # A plain redirect would put the sign-in page inside the fragment.
            return HttpResponseClientRedirect(resolve_url(settings.LOGIN_URL))
        return super().handle_no_permission(request, view_func)


class ExplainRefusals(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if isinstance(exception, ClusteringError):
            return _refusal(request, str(exception), status=400)
        if is_disk_full(exception):
            return _refusal(request, DISK_FULL, status=507)
        return None


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    return _refusal(request, "This form has expired. Go back, reload the page and try again.", status=403)


def _refusal(request: HttpRequest, message: str, status: int) -> HttpResponse:
    if "HX-Request" in request.headers:
        return HttpResponse(message, content_type="text/plain; charset=utf-8", status=status)
    return render(request, "refusal.html", {"message": message}, status=status)
