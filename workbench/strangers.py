"""Keeping a stranger's upload off the disk: waitress stores a whole request before Django asks who sent it."""

from functools import cached_property

from django.conf import settings
from django.contrib.auth import get_user
from django.contrib.sessions.backends.db import SessionStore
from django.db import close_old_connections
from django.http import HttpRequest
from django.http.cookie import parse_cookie
from waitress.buffers import OverflowableBuffer
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser

from workbench.services.tokens import token_owner


class GuardedBody(OverflowableBuffer):
    """Anyone may send what stays in memory. Beyond that, a stranger's bytes are read and dropped.

    The request still goes to Django, whose usual refusal the sender can read. Hanging up would lose it.
    """

    def __init__(self, overflow: int, headers: dict[str, str]) -> None:
        super().__init__(overflow)
        self._headers = headers
        self._received = 0

    def append(self, data: bytes) -> None:
        self._received += len(data)
        if self._received < self.overflow or self._is_welcome:
            super().append(data)

    @cached_property
    def _is_welcome(self) -> bool:
        close_old_connections()
        if _has_token(self._headers) or _has_session(self._headers):
            return True
        # Were the account enabled meanwhile, a view would take the cut body for a whole one.
        self._headers.pop("AUTHORIZATION", None)
        self._headers.pop("COOKIE", None)
        return False


class GuardedParser(HTTPRequestParser):
    def parse_header(self, header_plus: bytes) -> None:
        super().parse_header(header_plus)
        if self.body_rcv is not None:
            self.body_rcv.buf = GuardedBody(self.adj.inbuf_overflow, self.headers)


class GuardedChannel(HTTPChannel):
    parser_class = GuardedParser


def _has_token(headers: dict[str, str]) -> bool:
    secret = headers.get("AUTHORIZATION", "").partition(" ")[2]
    return token_owner(secret) is not None


def _has_session(headers: dict[str, str]) -> bool:
    request = HttpRequest()
    request.session = SessionStore(parse_cookie(headers.get("COOKIE", "")).get(settings.SESSION_COOKIE_NAME))
    return get_user(request).is_authenticated
