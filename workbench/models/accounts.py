import uuid

from django.contrib.auth.models import AbstractUser
from django.db import models


class User(AbstractUser):
    """An administrator (`is_superuser`) manages accounts, and like everyone sees only their own data."""


class Owned(models.Model):
    """Something that belongs to one user and has an address that cannot be guessed."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    owner = models.ForeignKey(User, on_delete=models.PROTECT, related_name="%(class)ss")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True
        ordering = ["-created_at"]

    def read_jobs_first(self) -> None:
        """Before what they publish. Otherwise a job may end in between, and be shown as done without its outcome."""
