"""The production web server, on threads of this process."""

import socket
import tempfile
import threading
from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from waitress import create_server

from workbench.config import LOOPBACK, SetupError
from workbench.data_folder import PORT_FILE
from workbench.services.datasets import most_upload_bytes
from workbench.upload_guard import GuardedChannel
from workbench.views.warming import warm_up

THREADS = 8
FORM_OVERHEAD_BYTES = 2**20
UNUSED_STATIC_FILES = ["*.csv.gz", "*.json", "widgetbundle.js", "htm*-4*.js", "ext", "redoc*"]


class WebServer:
    """It takes its port at once, so that a clash is reported before anything else has started."""

    def __init__(self, host: str, port: int) -> None:
        if host not in LOOPBACK and not settings.WORKBENCH.public_url:
            raise SetupError("To listen beyond this machine, set WORKBENCH_PUBLIC_URL to the address that users open.")
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            self._socket = socket.create_server((host, port), family=family)
        except OSError as error:
            raise SetupError(f"Cannot listen on port {port}: {error.strerror}. Choose another with --port.") from None
        self._port = self._socket.getsockname()[1]
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self._port}"

    def write_files(self) -> None:
        (settings.WORKBENCH.data_dir / PORT_FILE).write_text(str(self._port))  # For `workbench link`.
        if settings.STATIC_ROOT:
            call_command("collectstatic", interactive=False, verbosity=0, ignore_patterns=UNUSED_STATIC_FILES)

    def start(self) -> None:
        warm_up()
        # Waitress spools uploads to the temporary folder, which on many systems is memory.
        tempfile.tempdir = str(settings.WORKBENCH.scratch_dir)
        server = create_server(get_wsgi_application(), sockets=[self._socket], **_options())
        server.channel_class = GuardedChannel
        threading.Thread(target=server.run, name="web", daemon=True).start()


def _options() -> dict[str, Any]:
    return {
        "threads": THREADS,
        "connection_limit": 500,
        "asyncore_use_poll": True,
        "recv_bytes": 2**20,
        # A download waits once 16 MB are unsent. Below this, those are held in memory and not copied to a file first.
        "outbuf_overflow": 2**25,
        "max_request_body_size": most_upload_bytes() + FORM_OVERHEAD_BYTES,
        # Django reads X-Forwarded-Proto, and only when WORKBENCH_PUBLIC_URL says that there is an HTTPS proxy.
        "clear_untrusted_proxy_headers": False,
    }
