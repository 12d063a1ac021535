"""The Celery worker, which claims jobs and runs them on an engine."""
