from django.db import models

from workbench.models.accounts import Owned


class ApiToken(Owned):
    """Lets a program act as its owner. The secret itself is not kept."""

    name = models.CharField(max_length=200)
    digest = models.CharField(max_length=64, unique=True)
    ending = models.CharField(max_length=4, help_text="The secret's last characters, by which its owner knows it.")
    last_used_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return self.name
