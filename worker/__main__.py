"""One worker process, as the supervisor starts it: `python -m worker QUEUE NAME`."""

import sys

import django

django.setup()

from worker.process import serve_queue  # noqa: E402  (it imports models, which need the set-up)

serve_queue(queue=sys.argv[1], name=sys.argv[2])
