"""The Celery application, on Redis or on a folder. A message only says that a queue has work."""

import logging
import time
import uuid
from functools import cache
from pathlib import Path
from queue import Empty
from typing import Any

from celery import Celery
from django.conf import settings
from kombu.exceptions import OperationalError
from kombu.transport import filesystem
from kombu.utils.json import dumps, loads

DRAIN_TASK = "workbench.drain"
TIMEOUT_SECONDS = 2

logger = logging.getLogger(__name__)


class FolderChannel(filesystem.Channel):
    """kombu's own channel lets a reader take a half-written message, which stops the worker."""

    def _put(self, queue: str, payload: Any, **options: Any) -> None:  # type: ignore[override]
        draft = Path(self.data_folder_out, f"{time.time_ns()}-{uuid.uuid4().hex}.draft")
        draft.write_text(dumps(payload))
        draft.rename(draft.with_suffix(f".{queue}.msg"))

    def _get(self, queue: str, timeout: Any = None) -> Any:
        for path in sorted(Path(self.data_folder_in).glob(f"*.{queue}.msg")):
            try:
                content = path.read_text()
                path.unlink()
            except FileNotFoundError:
                continue  # Another worker took it.
            return loads(content)
        raise Empty


class FolderTransport(filesystem.Transport):
    Channel = FolderChannel


@cache
def celery_app() -> Celery:
    app = Celery("workbench", fixups=[])
    app.conf.update(
        task_ignore_result=True,
        task_publish_retry=False,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        broker_connection_timeout=TIMEOUT_SECONDS,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        **_broker_settings(),
    )
    return app


def _broker_settings() -> dict[str, Any]:
    if settings.WORKBENCH.redis_url:
        options = {"socket_connect_timeout": TIMEOUT_SECONDS, "socket_timeout": TIMEOUT_SECONDS, "max_retries": 0}
        return {"broker_url": settings.WORKBENCH.redis_url, "broker_transport_options": options}
    folder = settings.WORKBENCH.data_dir / "broker"
    folder.mkdir(exist_ok=True)
    folders = dict.fromkeys(("data_folder_in", "data_folder_out", "control_folder"), str(folder))
    return {
        "broker_url": "filesystem://localhost",
        "broker_transport": f"{__name__}:FolderTransport",
        "broker_transport_options": {"polling_interval": 0.05, **folders},
    }


def wake_workers(queue: str) -> None:
    """A message that is lost does no harm: the supervisor sends another while jobs wait."""
    try:
        celery_app().send_task(DRAIN_TASK, queue=queue)
    except (OperationalError, OSError) as error:
        logger.warning("The broker took no message for the %s queue: %s", queue, error)


def broker_is_reachable() -> bool:
    try:
        with celery_app().connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
    except OperationalError:
        return False
    return True
