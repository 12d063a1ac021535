from django.db import models

from workbench.models.accounts import Owned
from workbench.models.datasets import Dataset


class SavedRecipe(Owned):
    """Rules kept for reuse. A run has its own frozen copy."""

    name = models.CharField(max_length=200)
    rules = models.JSONField()
    dataset = models.ForeignKey(Dataset, null=True, blank=True, on_delete=models.SET_NULL, related_name="recipes")

    def __str__(self) -> str:
        return self.name
