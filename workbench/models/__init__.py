"""The database's tables, by subject."""

from workbench.models.accounts import Owned, User
from workbench.models.datasets import Dataset
from workbench.models.jobs import Job, Worker
from workbench.models.recipes import SavedRecipe
from workbench.models.results import ChosenK, ClusterName
from workbench.models.runs import Run
from workbench.models.scoring import Scoring, UploadedModel
from workbench.models.tokens import ApiToken

__all__ = [
    "ApiToken",
    "ChosenK",
    "ClusterName",
    "Dataset",
    "Job",
    "Owned",
    "Run",
    "SavedRecipe",
    "Scoring",
    "UploadedModel",
    "User",
    "Worker",
]
