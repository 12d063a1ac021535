"""What to tell the user about a job that raised an exception."""

import errno
import os

from clustering.errors import ClusteringError
from workbench.middleware import DISK_FULL
from workbench.models import Job

OUT_OF_MEMORY = "The server ran out of memory. Try fewer features, a smaller k or a sample of the rows."

# Spark, DuckDB and Arrow each wrap the original error in a class of their own, but keep its words.
KNOWN_CAUSES = {
    os.strerror(errno.ENOSPC): DISK_FULL,
    os.strerror(errno.EDQUOT): DISK_FULL,
    "database or disk is full": DISK_FULL,
    "MemoryError": OUT_OF_MEMORY,
    "Out of Memory": OUT_OF_MEMORY,
    "Python worker exited unexpectedly": f"A Spark task was killed, most likely for its size. {OUT_OF_MEMORY}",
}


def explain(error: Exception, job: Job) -> str:
    if isinstance(error, ClusteringError):
        return str(error)
    description = f"{type(error).__name__}: {error}"
    for words, message in KNOWN_CAUSES.items():
        if words in description:
            return message
    return f"Something unexpected went wrong. The worker's log has the details, under job {job.id}."
