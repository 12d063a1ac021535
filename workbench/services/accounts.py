"""Accounts and their sign-in links."""

from axes.utils import reset as forget_failed_sign_ins
from django.conf import settings
from django.core.exceptions import ValidationError
from django.urls import reverse
from sesame.utils import get_query_string

from clustering.errors import ClusteringError
from workbench.models import ApiToken, Job, User
from workbench.services.jobs import job_cancel

FIRST_USERNAME = "admin"


def user_create(*, username: str, is_administrator: bool = False) -> User:
    """The new user signs in with a link, and then chooses a password."""
    user = User(username=username, is_superuser=is_administrator)
    user.set_unusable_password()
    if User.objects.filter(username__iexact=username).exists():
        raise ClusteringError(f"There is already an account named “{username}”.")
    try:
        user.full_clean()
    except ValidationError as error:
        raise ClusteringError(" ".join(error.messages)) from None
    user.save()
    return user


def user_named(username: str) -> User:
    user = User.objects.filter(username__iexact=username, is_active=True).first()
    if user is None:
        raise ClusteringError(f"There is no active account named “{username}”.")
    return user


def first_administrator() -> User:
    """Created on first use."""
    administrator = User.objects.filter(is_superuser=True, is_active=True).order_by("id").first()
    return administrator or user_create(username=FIRST_USERNAME, is_administrator=True)


def user_reset(*, user: User) -> None:
    """Remove the password, which also ends the user's sessions and earlier links, revoke tokens and lift any lock."""
    user.set_unusable_password()
    user.save(update_fields=["password"])
    ApiToken.objects.filter(owner=user).delete()
    forget_failed_sign_ins(username=user.username)


def user_set_active(*, user: User, is_active: bool) -> None:
    """A disabled user's data stays, and their jobs stop."""
    user.is_active = is_active
    user.save(update_fields=["is_active"])
    if not is_active:
        for job in user.jobs.filter(status__in=Job.ACTIVE):
            job_cancel(job=job)


def sign_in_link(user: User, *, local_url: str, asks_for_password: bool = False) -> str:
    """It stops working when it expires, or when the user next signs in."""
    site = str(settings.WORKBENCH.public_url or local_url).rstrip("/")
    return site + reverse("accounts:link") + get_query_string(user) + ("&welcome" if asks_for_password else "")
