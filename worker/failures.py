"""What to tell the user about a job that raised an exception."""

import errno
import os

from django.db import InterfaceError, OperationalError

from clustering.errors import ClusteringError
from workbench.data_folder import DISK_FULL, is_disk_full
from workbench.models import Job

LESS_MEMORY = "Try fewer features, a smaller k or a sample of the rows."
OUT_OF_MEMORY = f"The server ran out of memory. {LESS_MEMORY}"
SPARK_STOPPED = f"Spark stopped: it lost its master or ran out of memory. {LESS_MEMORY}"

# Spark and DuckDB wrap the original error in a class of their own, but keep its words.
NO_MEMORY = ("MemoryError", "Out of Memory", os.strerror(errno.ENOMEM), "can't start new thread")
KILLED_TASK = ("Python worker exited unexpectedly", "ExecutorLostFailure")


def passing_cause(error: Exception) -> str | None:
    """The cause, if it is one that another attempt may not meet."""
    if isinstance(error, ClusteringError) or _known_cause(error):
        return None
    if isinstance(error, OperationalError | InterfaceError):
        return "The database could not be reached."
    if any(words in str(error) for words in KILLED_TASK):
        return f"A Spark task was killed, most likely because it ran out of memory. {LESS_MEMORY}"
    return None


def explain(error: Exception, job: Job) -> str:
    if isinstance(error, ClusteringError):
        return str(error)
    return _known_cause(error) or f"Something unexpected went wrong. The worker's log has the details of job {job.id}."


def _known_cause(error: Exception) -> str | None:
    if is_disk_full(error):
        return DISK_FULL
    if isinstance(error, MemoryError) or any(words in str(error) for words in NO_MEMORY):
        return OUT_OF_MEMORY
    return None
