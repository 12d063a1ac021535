"""Start Spark while the user is still choosing a file."""

from workbench.job_kinds import Queue
from worker.runner import Runner


def warm_up(runner: Runner) -> None:
    if runner.queue == Queue.RUNS and runner.spark:
        runner.spark.wait_until_started()
