"""Signing in and out, and the user's own password."""

from django.contrib import messages
from django.contrib.auth import authenticate, login, update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.contrib.auth.views import LoginView, LogoutView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods

from workbench.access import signed_in


@login_not_required
@never_cache
@require_GET
def link(request: HttpRequest) -> HttpResponse:
    if user := authenticate(request, sesame=request.GET.get("sesame", "")):
        login(request, user)
        if not user.has_usable_password() and "welcome" in request.GET:
            return redirect("accounts:password")
    elif not request.user.is_authenticated:
        messages.warning(request, "That link has expired or has been used. Ask for a new one, or use your password.")
        return redirect("accounts:sign_in")
    return redirect("home")


@require_http_methods(["GET", "POST"])
def password(request: HttpRequest) -> HttpResponse:
    user = signed_in(request)
    form_class = PasswordChangeForm if user.has_usable_password() else SetPasswordForm
    form = form_class(user, request.POST or None)
    if form.is_valid():
        update_session_auth_hash(request, form.save())
        messages.success(request, "Your password is saved.")
        return redirect("home")
    return render(request, "accounts/password.html", {"form": form})


app_name = "accounts"
urlpatterns = [
    path("sign-in/", LoginView.as_view(template_name="accounts/sign_in.html"), name="sign_in"),
    path("sign-out/", LogoutView.as_view(), name="sign_out"),
    path("link/", link, name="link"),
    path("password/", password, name="password"),
]
