"""Adding datasets and importing them again, within what the operator allows."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import takewhile
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from django.conf import settings
from django.core.files.move import file_move_safe
from django.core.files.uploadedfile import TemporaryUploadedFile, UploadedFile
from django.db import transaction

from clustering.errors import SourceError
from clustering.sources.access import Access, size_text
from clustering.sources.dataset import Manifest
from clustering.sources.locating import ADDRESS, check_address, local_paths
from clustering.sources.options import ImportOptions
from clustering.sources.samples import SAMPLES, Sample
from workbench.job_kinds import IMPORT
from workbench.models import Dataset, User
from workbench.services.jobs import job_cancel, job_submit

FILE_ENDINGS = re.compile(r"(?i)(\.([ct]sv|txt|data?|gz|bz2|xz|zip|xlsx?|ods|jsonl?|ndjson|parquet|np[yz]))+$")
LONGEST_NAME = 180
LONGEST_FILE_NAME_BYTES = 240


def most_upload_bytes() -> int:
    return int(settings.WORKBENCH.max_upload_gb * 1e9)


def upload_limit_message() -> str:
    return f"The upload is larger than the limit of {size_text(most_upload_bytes())}."


def user_access() -> Access:
    """What users may point to."""
    config = settings.WORKBENCH
    return Access(
        roots=config.import_roots,
        hidden=(config.data_dir,),
        prefixes=config.remote_prefixes,
        private_networks=config.private_networks,
        most_download_bytes=most_upload_bytes(),
        most_unpacked_bytes=int(config.max_unpacked_gb * 1e9),
    )


def own_files_access() -> Access:
    """For files that the workbench itself holds."""
    return Access(roots=None, most_unpacked_bytes=user_access().most_unpacked_bytes)


def check_location(location: str) -> None:
    """What can be refused before a job starts."""
    if ADDRESS.fullmatch(location):
        check_address(location, user_access())
    else:
        local_paths(location, user_access())


def location_name(location: str) -> str:
    last_part = PurePosixPath(unquote(location.partition("?")[0])).name
    return _name_from(last_part.replace("*", ""), location)


def keep_uploads(files: Sequence[UploadedFile], folder: Path) -> str:
    """Move the files into a new folder, and return a name for them all."""
    if not files:
        raise SourceError("Choose a file to upload.")
    if sum(file.size or 0 for file in files) > most_upload_bytes():
        raise SourceError(upload_limit_message())
    names = [(file.name or "").encode()[-LONGEST_FILE_NAME_BYTES:].decode(errors="ignore") for file in files]
    folder.mkdir()
    for number, (name, file) in enumerate(zip(names, files, strict=True), start=1):
        _keep(file, folder / (f"{number}-{name}" if (folder / name).exists() else name))
    shared = "".join(letters[0] for letters in takewhile(lambda each: len(set(each)) == 1, zip(*names, strict=False)))
    shared_start = shared.rstrip("0123456789") if len(names) > 1 else names[0]
    return _name_from(shared_start, f"{len(names)} files")


@contextmanager
def filling(folder: Path) -> Iterator[None]:
    """Makes a new folder, and takes it away again if what it is for does not come about."""
    folder.mkdir(parents=True)
    try:
        yield
    except Exception:
        shutil.rmtree(folder, ignore_errors=True)
        raise


def dataset_sources(dataset: Dataset) -> tuple[list[str | Path], Access]:
    """Where a dataset's files are, and the rights with which they are read."""
    if dataset.origin == Dataset.Origin.LOCATION:
        return [dataset.location], user_access()
    paths = [SAMPLES[dataset.location].path] if dataset.location else sorted(dataset.uploads.iterdir())
    return list(paths), own_files_access()


def dataset_upload(*, owner: User, files: Sequence[UploadedFile]) -> Dataset:
    dataset = Dataset(owner=owner)
    with filling(dataset.folder):
        dataset.name = keep_uploads(files, dataset.uploads)
        return _submit(dataset, ImportOptions())


def dataset_point_to(*, owner: User, location: str) -> Dataset:
    dataset = Dataset(owner=owner, name=location_name(location), origin=Dataset.Origin.LOCATION, location=location)
    return _submit(dataset, ImportOptions())


def dataset_from_sample(*, owner: User, sample: Sample) -> Dataset:
    dataset = Dataset(owner=owner, name=sample.title, origin=Dataset.Origin.SAMPLE, location=sample.key)
    return _submit(dataset, ImportOptions())


def dataset_options(dataset: Dataset) -> ImportOptions:
    """What the user stated for the latest import."""
    return ImportOptions.model_validate(dataset.job.arguments if dataset.job else {})


def dataset_import_again(*, dataset: Dataset, options: ImportOptions) -> Dataset:
    """Runs refer to their dataset's rows, so a dataset that has runs stays as it is and a copy takes the change."""
    if not dataset.runs.exists():
        if dataset.job:
            job_cancel(job=dataset.job)
        return _submit(dataset, options)
    name = f"{dataset.name[:LONGEST_NAME]} (changed)"
    copy = Dataset(owner=dataset.owner, name=name, origin=dataset.origin, location=dataset.location)
    with filling(copy.folder):
        copy.uploads.mkdir()
        for path in dataset.uploads.glob("*"):
            _link_or_copy(path, copy.uploads / path.name)
        return _submit(copy, options)


def dataset_publish(*, dataset: Dataset, folder: Path, manifest: Manifest, version: str) -> None:
    """Within a transaction. The row names the folder, so a crash leaves either the old table or the new one."""
    current = Dataset.objects.select_for_update().get(id=dataset.id)
    if current.runs.exists():
        raise SourceError("A run was started in the meantime. Apply the settings again to get a changed copy.")
    current.folder.mkdir(parents=True, exist_ok=True)
    for old in current.folder.glob("table-*"):
        transaction.on_commit(partial(shutil.rmtree, old, ignore_errors=True))
    current.version, current.n_rows, current.n_columns = f"table-{version}", manifest.n_rows, len(manifest.summaries)
    folder.rename(current.folder / current.version)
    current.save(update_fields=["version", "n_rows", "n_columns"])


@transaction.atomic
def _submit(dataset: Dataset, options: ImportOptions) -> Dataset:
    if not Dataset.objects.filter(id=dataset.id).exists():
        dataset.save()
    arguments = options.model_dump(mode="json", exclude_defaults=True)
    job_submit(kind=IMPORT, owner=dataset.owner, dataset=dataset, arguments=arguments)
    return dataset


def _keep(file: UploadedFile, target: Path) -> None:
    if isinstance(file, TemporaryUploadedFile):
        file_move_safe(file.temporary_file_path(), str(target))
    else:
        target.write_bytes(file.read())


def _link_or_copy(source: Path, target: Path) -> None:
    try:
        os.link(source, target)
    except OSError:  # Not every file system has hard links.
        shutil.copyfile(source, target)


def _name_from(file_name: str, fallback: str) -> str:
    return (FILE_ENDINGS.sub("", file_name).strip(" -_.") or fallback).replace("\0", "")[:LONGEST_NAME]
