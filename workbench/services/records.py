"""A run's record, and the command that repeats the run."""

import shlex
from pathlib import Path

from django.conf import settings

from clustering.analysis.result import Result
from clustering.kmeans.options import KMeansOptions
from clustering.repeating import GivenName, Narrowing, RunRecord, installed_versions
from clustering.sources.identity import data_hash
from clustering.sources.locating import ADDRESS
from clustering.sources.options import ImportOptions
from workbench.job_kinds import IMPORT
from workbench.models import Dataset, Job, Run, User
from workbench.services.datasets import dataset_sources
from workbench.services.results import names_of

RECORD_FILE = "record.json"


def run_note_versions(*, run: Run) -> None:
    """Called by the worker, whose versions count. Earlier ones stay if they have left a solution."""
    earlier = run.versions if Result(run.folder).ks else {}
    run.versions = {
        name: list(dict.fromkeys([*earlier.get(name, []), version])) for name, version in installed_versions().items()
    }
    Run.objects.filter(id=run.id).update(versions=run.versions)


def record_of(run: Run, result: Result) -> RunRecord:
    """Of the k that are finished. A dataset that has runs never changes, so its hash is the run's."""
    stored = run.dataset.stored()
    imported = run.dataset.jobs.filter(kind=IMPORT.name, status=Job.Status.DONE).first()
    stated = imported.arguments if imported else {}
    return RunRecord(
        files=stored.manifest.files,
        data_hash=data_hash(stored),
        import_options=ImportOptions.model_validate(stated | {"offsets": stored.manifest.options.offsets}),
        recipe=run.recipe,
        ks=result.ks,
        seed=run.seed,
        options=KMeansOptions.model_validate(run.options),
        narrowings=_narrowings(run),
        names=[GivenName(k=k, cluster=cluster, name=name) for (k, cluster), name in sorted(names_of(run).items())],
        versions=run.versions,
    )


def repeat_command(run: Run, reader: User) -> str:
    """For a POSIX shell. Only the owner sees where the data came from, as an address may hold a secret."""
    sources = _sources(run.dataset) if reader == run.owner else run.dataset.stored().manifest.files
    # Neither an option nor a home folder is meant.
    words = [f"./{source}" if source.startswith(("-", "~")) else source for source in sources]
    return shlex.join(["workbench", "repeat", RECORD_FILE, *words, "--out", "repeated"])


def _sources(dataset: Dataset) -> list[str]:
    if dataset.origin == Dataset.Origin.LOCATION:
        roots = settings.WORKBENCH.import_roots
        is_path = roots and not ADDRESS.fullmatch(dataset.location)
        return [str(roots[0] / dataset.location) if is_path else dataset.location]
    paths, _ = dataset_sources(dataset)
    return [Path(path).name if dataset.origin == Dataset.Origin.UPLOAD else str(path) for path in paths]


def _narrowings(run: Run) -> list[Narrowing] | None:
    steps: list[Narrowing] = []
    while run.selection:
        if run.parent is None:
            return None
        chosen, run = run.selection, run.parent
        # A solution depends on those below it, and on none above.
        ks = [k for k in run.ks if k <= chosen["k"]]
        steps.insert(0, Narrowing(ks=ks, options=run.options, clusters=chosen["clusters"], mode=chosen["mode"]))
    return steps
