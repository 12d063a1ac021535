"""The user's API tokens, and the API's reference page."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from workbench.access import accessible, fetch, signed_in
from workbench.forms.common import NameForm, cleaned
from workbench.models import ApiToken
from workbench.services.tokens import token_create


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def token_list(request: HttpRequest) -> HttpResponse:
    """A new secret goes into this answer alone: a redirect would have to keep it in a session or a cookie."""
    user, secret = signed_in(request), None
    if request.method == "POST":
        secret = token_create(owner=user, name=cleaned(NameForm(request.POST))["name"])
    address = request.build_absolute_uri(reverse("api:list_datasets"))
    context = {"tokens": accessible(user, ApiToken), "secret": secret, "address": address}
    return render(request, "api/tokens.html", context)


@require_POST
def revoke(request: HttpRequest, token_id: UUID) -> HttpResponse:
    token = fetch(request, ApiToken, token_id)
    token.delete()
    messages.success(request, f"The token “{token.name}” no longer works.")
    return redirect("tokens:list")


@require_safe
def reference(request: HttpRequest) -> HttpResponse:
    return render(request, "api/reference.html")


app_name = "tokens"
urlpatterns = [
    path("accounts/tokens/", token_list, name="list"),
    path("accounts/tokens/<uuid:token_id>/revoke/", revoke, name="revoke"),
    path("api/", reference, name="reference"),
]
