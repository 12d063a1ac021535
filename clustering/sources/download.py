"""Web addresses, fetched without letting a user reach the server's private network."""

import socket
import urllib.request
from collections.abc import Iterator
from functools import partial
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote, unquote, urlsplit

from clustering.engines.cancelling import stop_if_cancelled
from clustering.errors import SourceError
from clustering.progress import Progress
from clustering.sources.access import EVERY_NETWORK, Access, size_text
from clustering.sources.parts import LocalFile

TIMEOUT_SECONDS = 30
CHUNK_BYTES = 2**20


class _GuardedConnection(HTTPConnection):
    access: Access

    def connect(self) -> None:
        """Connect to the very address that was checked, so that a second DNS answer cannot differ."""
        numbers = [str(found[4][0]) for found in socket.getaddrinfo(self.host, self.port, type=socket.SOCK_STREAM)]
        if not all(map(self.access.allows_host, numbers)):
            raise SourceError(f"'{self.host}' is on a private network, which this server may not read.")
        for number in numbers:
            try:
                self.sock = socket.create_connection((number, self.port), TIMEOUT_SECONDS)
                return
            except OSError:
                if number == numbers[-1]:
                    raise


class _GuardedTlsConnection(HTTPSConnection, _GuardedConnection):
    """TLS on top of the guarded socket."""


class _GuardedHandler(urllib.request.HTTPHandler, urllib.request.HTTPSHandler):
    """Opens every request, so redirects are checked too."""

    def __init__(self, access: Access) -> None:
        super().__init__()
        self.access = access

    def http_open(self, request: urllib.request.Request) -> HTTPResponse:
        return self.do_open(partial(self._connection, _GuardedConnection), request)

    def https_open(self, request: urllib.request.Request) -> HTTPResponse:
        return self.do_open(partial(self._connection, _GuardedTlsConnection), request)

    def _connection(self, kind: type[_GuardedConnection], host: str, **settings: Any) -> HTTPConnection:
        connection = kind(host, **settings)
        connection.access = self.access
        return connection


def _opener(access: Access) -> urllib.request.OpenerDirector:
    if access.private_networks == EVERY_NETWORK:
        return urllib.request.build_opener()
    # No proxy and no FTP handler: either would go around the guard.
    opener = urllib.request.OpenerDirector()
    opener.add_handler(_GuardedHandler(access))
    opener.add_handler(urllib.request.HTTPRedirectHandler())
    opener.add_handler(urllib.request.HTTPDefaultErrorHandler())
    opener.add_handler(urllib.request.HTTPErrorProcessor())
    opener.add_handler(urllib.request.UnknownHandler())
    return opener


def download(address: str, target: Path, access: Access, progress: Progress) -> LocalFile:
    with target.open("wb") as file:
        for chunk in _chunks(address, access, progress):
            stop_if_cancelled()
            file.write(chunk)
    parts = urlsplit(address)
    return LocalFile(unquote(PurePosixPath(parts.path).name) or parts.netloc, target)


def _chunks(address: str, access: Access, progress: Progress) -> Iterator[bytes]:
    # A query may hold a signature, which messages must not repeat.
    shown = address.partition("?")[0]
    try:
        with _opener(access).open(quote(address, safe="%/:=&?~#+!$,;'@()*[]"), timeout=TIMEOUT_SECONDS) as response:
            announced, received = response.length or 0, 0
            while chunk := response.read1(CHUNK_BYTES):
                received += len(chunk)
                if max(announced, received) > access.most_download_bytes:
                    raise SourceError(f"{shown} is larger than the limit of {size_text(access.most_download_bytes)}.")
                progress("Downloading", received // CHUNK_BYTES, announced // CHUNK_BYTES)
                yield chunk
            if received < announced:
                raise SourceError(f"The download of {shown} broke off before its end. Try again.")
    except HTTPError as error:
        error.close()
        raise SourceError(f"{shown} answered with {error.code} {error.reason}.") from None
    except SourceError:
        raise
    except (OSError, HTTPException, ValueError) as error:
        raise SourceError(f"{shown} cannot be fetched: {getattr(error, 'reason', error)}.") from None
