"""An administrator's page of accounts."""

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST

from clustering.errors import ClusteringError
from workbench.access import signed_in
from workbench.forms.accounts import NewUserForm
from workbench.models import User
from workbench.services.accounts import sign_in_link, user_create, user_reset, user_set_active


@never_cache
@require_http_methods(["GET", "POST"])
def user_list(request: HttpRequest) -> HttpResponse:
    _require_administrator(request)
    form = NewUserForm(request.POST or None)
    if form.is_valid():
        try:
            return _page(request, NewUserForm(), invited=user_create(**form.cleaned_data))
        except ClusteringError as error:
            form.add_error("username", str(error))
    return _page(request, form)


@never_cache
@require_POST
def reset(request: HttpRequest, user_id: int) -> HttpResponse:
    user = _someone_else(request, user_id)
    user_reset(user=user)
    return _page(request, NewUserForm(), invited=user)


@require_POST
def set_active(request: HttpRequest, user_id: int) -> HttpResponse:
    user = _someone_else(request, user_id)
    user_set_active(user=user, is_active=request.POST.get("active") == "yes")
    messages.success(request, f"{user.username} can {'now' if user.is_active else 'no longer'} sign in.")
    return redirect("users:list")


def _page(request: HttpRequest, form: NewUserForm, invited: User | None = None) -> HttpResponse:
    """A link is shown in the answer to the POST, so that it is kept nowhere."""
    link = invited and sign_in_link(invited, local_url=request.build_absolute_uri("/"), asks_for_password=True)
    context = {"form": form, "accounts": User.objects.order_by("username"), "invited": invited, "link": link}
    return render(request, "accounts/users.html", context)


def _require_administrator(request: HttpRequest) -> None:
    if not signed_in(request).is_superuser:
        raise PermissionDenied


def _someone_else(request: HttpRequest, user_id: int) -> User:
    """Administrators cannot lock themselves out, so one always remains."""
    _require_administrator(request)
    return get_object_or_404(User.objects.exclude(id=signed_in(request).id), id=user_id)


app_name = "users"
urlpatterns = [
    path("", user_list, name="list"),
    path("<int:user_id>/reset/", reset, name="reset"),
    path("<int:user_id>/active/", set_active, name="set_active"),
]
