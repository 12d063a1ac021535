"""Naming clusters, choosing a k, and finding clusters among many."""

from collections.abc import Mapping

import pyarrow as pa
import pyarrow.compute as pc
from django.db import transaction

from clustering.analysis.result import Result
from clustering.analysis.solution import check_cluster
from clustering.errors import ClusteringError
from clustering.reports.report import Cover
from clustering.reports.scene import Names, named_clusters
from workbench.models import ChosenK, ClusterName, Run

SORTABLE = {
    "cluster": "Cluster",
    "size": "Size",
    "share": "Share",
    "pooled_sd": "Pooled SD",
    "mean_squared_distance": "Mean sq. distance",
    "silhouette": "Silhouette",
    "stability": "Stability",
}


class NameTakenError(ClusteringError):
    def __init__(self, cluster: int, message: str) -> None:
        super().__init__(message)
        self.cluster = cluster


def names_of(run: Run) -> Names:
    return {(k, cluster): name for k, cluster, name in run.cluster_names.values_list("k", "cluster", "name")}


def cover_of(run: Run) -> Cover:
    chosen = ChosenK.objects.filter(run=run).first()
    return Cover(run.name, chosen.k, chosen.note) if chosen else Cover(run.name)


@transaction.atomic
def clusters_rename(*, run: Run, k: int, names: Mapping[int, str]) -> None:
    """All or none, so that two clusters can swap their names. An empty name brings back the proposed one."""
    solution = Result(run.folder).solution(k)
    before = named_clusters(solution, names_of(run))["name"].to_pylist()
    for cluster, typed in names.items():
        check_cluster(cluster, k)
        if name := " ".join(typed.split()):
            ClusterName.objects.update_or_create(run=run, k=k, cluster=cluster, defaults={"name": name})
        else:
            run.cluster_names.filter(k=k, cluster=cluster).delete()
    present = named_clusters(solution, names_of(run))["name"].to_pylist()
    # Proposed names may differ in their case alone, as two levels of a category can.
    changed = [cluster for cluster in names if present[cluster - 1] != before[cluster - 1]]
    for cluster in sorted(changed, reverse=True):
        for other, taken in enumerate(present, 1):
            if other != cluster and taken.casefold() == present[cluster - 1].casefold():
                raise NameTakenError(cluster, f"Cluster {other} is already named “{taken}”.")


def cluster_rename(*, run: Run, k: int, cluster: int, name: str) -> None:
    clusters_rename(run=run, k=k, names={cluster: name})


def k_choose(*, run: Run, k: int, note: str) -> None:
    solution = Result(run.folder).solution(k)
    ChosenK.objects.update_or_create(run=run, defaults={"k": solution.k, "note": note})


def k_unchoose(*, run: Run) -> None:
    ChosenK.objects.filter(run=run).delete()


def find_clusters(clusters: pa.Table, search: str, order: str) -> pa.Table:
    """Those with this number, or with the text in their name, description or flag. A leading `-` reverses `order`."""
    if search:
        found = pc.equal(clusters["cluster"].cast(pa.string()), search)
        if not pc.any(found).as_py():
            for column in ("name", "description", "flag"):
                found = pc.or_(found, pc.match_substring(clusters[column], search, ignore_case=True))
        clusters = clusters.filter(found)
    key = order.removeprefix("-")
    return clusters.sort_by([(key, "ascending" if key == order else "descending")]) if key in SORTABLE else clusters
