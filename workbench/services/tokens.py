"""Personal tokens for the API."""

import hashlib
import secrets
from contextlib import suppress
from datetime import timedelta

from django.db import OperationalError
from django.utils import timezone

from workbench.models import ApiToken, User

PREFIX = "cwb_"
USE_NOTED_EVERY = timedelta(minutes=10)
"""So that a program which polls does not write to the database each time."""


def token_create(*, owner: User, name: str) -> str:
    """The secret, which cannot be read again."""
    secret = PREFIX + secrets.token_urlsafe(32)
    ApiToken.objects.create(owner=owner, name=name, digest=_digest(secret), ending=secret[-4:])
    return secret


def token_find(secret: str) -> ApiToken | None:
    """`None` for a token that is unknown or revoked, or whose account is disabled."""
    return ApiToken.objects.select_related("owner").filter(digest=_digest(secret), owner__is_active=True).first()


def token_owner(secret: str) -> User | None:
    """Also notes that the token was used."""
    token = token_find(secret)
    if token is None:
        return None
    now = timezone.now()
    if token.last_used_at is None or now - token.last_used_at > USE_NOTED_EVERY:
        with suppress(OperationalError):  # On a full disk the token must still read and delete.
            ApiToken.objects.filter(id=token.id).update(last_used_at=now)
    return token.owner


def _digest(secret: str) -> str:
    # 256 random bits cannot be guessed, so they need neither a salt nor a slow hash.
    return hashlib.sha256(secret.encode()).hexdigest()
