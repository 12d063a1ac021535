"""A worker's threads: Celery's consumer, the heartbeat, the warm-up and the watch on the supervisor."""

import logging
import os
import sys
import threading
import warnings

from celery import signals
from celery.exceptions import SecurityWarning
from django.conf import settings
from django.db import close_old_connections

from clustering.engines.java import java_is_installed
from workbench.broker import DRAIN_TASK, celery_app
from worker.heartbeat import Heartbeat
from worker.runner import Runner
from worker.spark_host import SparkHost
from worker.warmup import warm_up

logger = logging.getLogger(__name__)


def serve_queue(*, queue: str, name: str) -> None:
    wants_spark = settings.WORKBENCH.engine == "spark"
    lacks_java = wants_spark and not java_is_installed()
    if lacks_java:
        logger.warning("Java 17 or later was not found, so %s use the local engine, with the same results.", queue)
    spark = SparkHost(settings.WORKBENCH) if wants_spark and not lacks_java else None
    runner = Runner(name, queue, spark)
    runner.warming_stage = ("Starting the worker", 0, 0)
    threading.Thread(target=warm_up, args=[runner], name="warm-up", daemon=True).start()
    heartbeat = Heartbeat(runner, lacks_java)
    threading.Thread(target=heartbeat.run, name="heartbeat", daemon=True).start()
    threading.Thread(target=_exit_with_supervisor, name="lifeline", daemon=True).start()

    app = celery_app()

    @app.task(name=DRAIN_TASK)
    def drain() -> None:
        close_old_connections()
        runner.drain()

    # Any receiver of this signal keeps Celery from replacing Django's logging.
    signals.setup_logging.connect(lambda **_: None, weak=False)
    # Its advice to root names an option that `workbench` does not have.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    consumer = app.Worker(
        hostname=name,
        queues=[queue],
        pool="solo",
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    consumer.start()


def _exit_with_supervisor() -> None:
    # Not sys.stdin.read(), whose lock would be held when the interpreter shuts down.
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)
