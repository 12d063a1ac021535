from django.db import models

from workbench.models.runs import Run


class ClusterName(models.Model):
    """The name that the user gave a cluster, in place of the proposed one."""

    run = models.ForeignKey(Run, on_delete=models.CASCADE, related_name="cluster_names")
    k = models.PositiveIntegerField()
    cluster = models.PositiveIntegerField()
    name = models.CharField(max_length=200)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "k", "cluster"], name="one_name_per_cluster")]

    def __str__(self) -> str:
        return self.name


class ChosenK(models.Model):
    """The k that the user settled on, and why."""

    run = models.OneToOneField(Run, on_delete=models.CASCADE, related_name="chosen")
    k = models.PositiveIntegerField()
    note = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"k = {self.k}"
