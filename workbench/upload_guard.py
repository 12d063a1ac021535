"""Waitress stores a whole request before Django sees it. This refuses a stranger's, and one that finds no room."""

import json
from contextlib import suppress
from functools import cached_property
from http import HTTPStatus

from django.conf import settings
from django.contrib.auth import get_user
from django.contrib.sessions.backends.db import SessionStore
from django.db import close_old_connections
from django.http import HttpRequest
from django.http.cookie import parse_cookie
from waitress.buffers import OverflowableBuffer
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.task import ErrorTask
from waitress.utilities import Error, RequestEntityTooLarge

from workbench.services.datasets import upload_limit_message
from workbench.services.tokens import token_find


class NotStored(Error):
    code = HTTPStatus.INSUFFICIENT_STORAGE.value
    reason = HTTPStatus.INSUFFICIENT_STORAGE.phrase


class GuardedBody(OverflowableBuffer):
    """Anyone may send what stays in memory. What is refused is read and dropped: hanging up would lose the answer."""

    def __init__(self, request: HTTPRequestParser) -> None:
        super().__init__(request.adj.inbuf_overflow)
        self._request = request
        self._received = 0

    def append(self, data: bytes) -> None:
        self._received += len(data)
        if self._request.error or (self._received >= self.overflow and not self._is_welcome):
            return
        try:
            super().append(data)
        except OSError as error:
            self._request.error = NotStored(f"The server cannot store this upload: {error.strerror}.")
            with suppress(OSError):  # Closing tries to write once more, but frees the space all the same.
                self.close()

    @cached_property
    def _is_welcome(self) -> bool:
        close_old_connections()
        headers = self._request.headers
        if _has_token(headers) or _has_session(headers):
            return True
        # Django gives its usual refusal, and cannot take the cut body for a whole one if the account is back by then.
        headers.pop("AUTHORIZATION", None)
        headers.pop("COOKIE", None)
        return False


class GuardedParser(HTTPRequestParser):
    def parse_header(self, header_plus: bytes) -> None:
        super().parse_header(header_plus)
        if self.body_rcv is not None:
            self.body_rcv.buf = GuardedBody(self)


class JsonError(Error):
    def __init__(self, error: Error) -> None:
        super().__init__(error.body)
        self.code, self.reason = error.code, error.reason

    def to_response(self, ident: str | None = None) -> tuple[str, list[tuple[str, str]], bytes]:
        problem = json.dumps({"detail": self.body}).encode()
        return f"{self.code} {self.reason}", [("Content-Type", "application/json")], problem


class ExplainedErrorTask(ErrorTask):
    """Waitress's own refusals, in the words and the form of Django's."""

    def execute(self) -> None:
        if isinstance(self.request.error, RequestEntityTooLarge):
            self.request.error.body = upload_limit_message()
        if getattr(self.request, "path", "").startswith("/api/v1/"):  # A garbled request has no path.
            self.request.error = JsonError(self.request.error)
        super().execute()


class GuardedChannel(HTTPChannel):
    parser_class = GuardedParser
    error_task_class = ExplainedErrorTask


def _has_token(headers: dict[str, str]) -> bool:
    secret = headers.get("AUTHORIZATION", "").partition(" ")[2]
    # This thread serves every connection, so it must not wait for a lock to write.
    return token_find(secret) is not None


def _has_session(headers: dict[str, str]) -> bool:
    request = HttpRequest()
    request.session = SessionStore(parse_cookie(headers.get("COOKIE", "")).get(settings.SESSION_COOKIE_NAME))
    return get_user(request).is_authenticated
