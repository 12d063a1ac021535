"""Starting, extending, branching, cancelling and sharing runs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction
from django.utils.text import Truncator

from clustering.analysis.ks import format_ks, parse_ks
from clustering.analysis.result import Result
from clustering.errors import ClusteringError
from clustering.kmeans.options import KMeansOptions
from clustering.recipes.plan import make_plan
from clustering.recipes.schema import Recipe
from workbench.job_kinds import STABILITY, SWEEP
from workbench.models import Dataset, Job, Run, User
from workbench.services.accounts import user_named
from workbench.services.jobs import job_cancel, job_submit


@dataclass(frozen=True)
class RunSettings:
    ks: Sequence[int]
    seed: int = 0
    options: KMeansOptions = field(default_factory=KMeansOptions)
    name: str = ""


@transaction.atomic
def run_create(*, owner: User, dataset: Dataset, recipe: Recipe, settings: RunSettings) -> Run:
    """Rules that do not fit the dataset are refused here, so that nobody waits in a queue to learn of it."""
    if not dataset.is_ready:
        raise ClusteringError(f"“{dataset.name}” has not been imported, so it cannot be clustered.")
    make_plan(recipe, dataset.table().columns)
    run = Run(
        owner=owner,
        dataset=dataset,
        name=settings.name or _named_after(dataset.name, f"run {dataset.runs.count() + 1}"),
        recipe=recipe.to_dict(),
        ks=sorted(settings.ks),
        seed=settings.seed,
        options=settings.options.model_dump(mode="json", exclude_defaults=True),
    )
    return _start(run)


@transaction.atomic
def run_extend(*, run: Run, ks: Sequence[int]) -> Run:
    """Larger k join this run. Smaller ones could change its published solutions, so they make a new run."""
    run = Run.objects.select_for_update().get(id=run.id)
    added = set(ks) - set(run.ks)
    if not added:
        raise ClusteringError(f"This run already has k = {format_ks(ks)}.")
    if "centers" in run.options:
        raise ClusteringError("A run from given starting centres has only one k.")
    if run.selection and run.parent is None:
        raise ClusteringError("The run whose clusters chose these rows has been deleted, so no k can be added.")
    # Parsing holds the longer list to the same limits as a typed one.
    all_ks = parse_ks(format_ks(sorted([*run.ks, *added])))
    if min(added) < max(run.ks):
        return _start(_copy(run, f"k = {format_ks(all_ks)}", ks=all_ks))
    run.ks = all_ks
    return _start(run)


@transaction.atomic
def run_subset(*, run: Run, k: int, clusters: Sequence[int], mode: str) -> Run:
    """Cluster again `only` the members of these clusters, or the rows `without` them."""
    _require_solution(run, k)
    chosen = sorted(set(clusters))
    if not chosen or chosen[0] < 1 or chosen[-1] > k:
        raise ClusteringError(f"Choose clusters from 1 to {k}.")
    if mode == "without" and len(chosen) == k:
        raise ClusteringError("Without all of its clusters, no row would be left.")
    noun = "cluster" if len(chosen) == 1 else "clusters"
    subset = _copy(
        run,
        f"{mode} {noun} {Truncator(format_ks(chosen)).chars(40)} of {k}",
        parent=run,
        selection={"k": k, "clusters": chosen, "mode": mode},
        options={name: value for name, value in run.options.items() if name != "centers"},
    )
    return _start(subset)


@transaction.atomic
def run_check_stability(*, run: Run, k: int) -> Job:
    _require_solution(run, k)
    waiting = run.jobs.filter(kind=STABILITY.name, status__in=Job.ACTIVE, arguments__k=k).first()
    return waiting or job_submit(kind=STABILITY, owner=run.owner, run=run, arguments={"k": k})


def run_cancel(*, run: Run) -> None:
    """The k that are finished stay."""
    for job in run.jobs.filter(kind=SWEEP.name):
        job_cancel(job=job)


def run_share(*, run: Run, username: str) -> User:
    reader = user_named(username)
    if reader == run.owner:
        raise ClusteringError("This run is already yours.")
    run.shared_with.add(reader)
    return reader


def _start(run: Run) -> Run:
    run.save()
    job_submit(kind=SWEEP, owner=run.owner, run=run)
    return run


def _copy(run: Run, difference: str, **changes: Any) -> Run:
    kept = ("owner", "dataset", "recipe", "ks", "seed", "options", "parent", "selection")
    return Run(name=_named_after(run.name, difference), **{name: getattr(run, name) for name in kept} | changes)


def _named_after(origin: str, difference: str) -> str:
    return f"{Truncator(origin).chars(120)}, {Truncator(difference).chars(70)}"


def _require_solution(run: Run, k: int) -> None:
    if k not in Result(run.folder).ks:
        raise ClusteringError(f"This run has no solution for k = {k}.")
