"""The import job."""

from clustering.sources import importing
from clustering.sources.access import Access
from clustering.sources.locating import ADDRESS, FILE_SYSTEMS, local_paths
from clustering.sources.options import AmbiguousSourceError, ImportOptions
from workbench.models import Job
from workbench.services.datasets import dataset_publish, dataset_sources
from worker.context import JobContext

FEWEST_BYTES_FOR_SPARK = 50 * 10**6


def import_dataset(job: Job, context: JobContext) -> None:
    assert job.dataset is not None
    locations, access = dataset_sources(job.dataset)
    engine = context.engine if is_worth_spark(list(map(str, locations)), access) else context.local_engine
    options = ImportOptions.model_validate(job.arguments)
    job.result = {}
    try:
        stored = importing.import_dataset(
            locations, context.scratch / "table", engine, options, context.progress, access
        )
    except AmbiguousSourceError as error:
        job.result = {"question": error.question, "option": error.option, "choices": list(error.choices.items())}
        raise
    with context.publishing():
        version = f"{job.id}-{job.attempt}"
        dataset_publish(dataset=job.dataset, folder=stored.folder, manifest=stored.manifest, version=version)


def is_worth_spark(locations: list[str], access: Access) -> bool:
    """Many files are read by Spark tasks, unless threads would be done before Spark has started."""
    if address := ADDRESS.fullmatch(locations[0]):
        return address[1].lower() in FILE_SYSTEMS
    paths = [path for location in locations for path in local_paths(location, access)]
    return len(paths) > 1 and sum(path.stat().st_size for path in paths) >= FEWEST_BYTES_FOR_SPARK
