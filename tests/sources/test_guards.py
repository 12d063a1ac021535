"""Paths, addresses and sizes. Every file and server here is made by the test."""

import gzip
import ssl
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from ipaddress import ip_network

import pytest
import trustme
from pyarrow import fs

from clustering.errors import SourceError
from clustering.sources import locating
from clustering.sources.access import Access
from tests.sources.conftest import values_of

TABLE = b"n\n1\n2\n"
FIRST_LOOPBACK = (ip_network("127.0.0.1/32"),)


@pytest.fixture
def rooted(tmp_path):
    for name in ("root/ok.csv", "root/.env", "root/own/secret.csv", "root-2/secret.csv", "secret.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).write_bytes(TABLE if name == "root/ok.csv" else b"n\n666\n")
    (tmp_path / "root/link.csv").symlink_to(tmp_path / "secret.csv")
    (tmp_path / "root/door").symlink_to(tmp_path / "root-2")
    return Access(roots=(tmp_path / "root",), hidden=(tmp_path / "root/own",))


@pytest.mark.parametrize(
    "location",
    ["../secret.csv", "../absent.csv", "../root-2", "../*.csv", "link.csv", "door/*", "own/secret.csv", "own", ".env"],
)
def test_paths_outside_the_roots_are_refused(load, rooted, location):
    for spelling in (location, rooted.roots[0] / location):
        with pytest.raises(SourceError, match="outside what this server may read"):
            load(spelling, access=rooted)


@pytest.mark.parametrize("location", ["ok.csv", ".", "*", "**/*.csv"])
def test_folders_and_patterns_take_only_what_is_allowed(load, rooted, location):
    assert values_of(load(location, access=rooted)) == {"n": [1, 2]}


def test_a_pattern_cannot_climb_out_and_no_roots_allow_nothing(load, rooted):
    with pytest.raises(SourceError, match="after a wildcard"):
        load("*/../../*.csv", access=rooted)
    with pytest.raises(SourceError, match="Allowed folders: none"):
        load(rooted.roots[0] / "ok.csv", access=Access())


@contextmanager
def serving(host, status=200, headers=None, certificate=None):
    """Yields the address of a table, and the list of requests received."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(status)
            for name, value in (headers or {}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(TABLE)

        def log_message(self, *arguments):
            pass

    with HTTPServer((host, 0), Handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            certificate.configure_cert(context)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"{'https' if certificate else 'http'}://{host}:{server.server_port}/my table.csv", requests
        server.shutdown()


def test_a_private_address_is_refused_unless_its_network_is_allowed(load):
    with serving("127.0.0.1") as (address, requests):
        for spelling in (address, address.replace("127.0.0.1", "localhost"), address.replace("http:", "https:")):
            with pytest.raises(SourceError, match="private network"):
                load(spelling, access=Access())
        assert requests == []
        dataset = load(address, access=Access(private_networks=FIRST_LOOPBACK))
    assert (values_of(dataset), dataset.manifest.files) == ({"n": [1, 2]}, ("my table.csv",))


def test_https_needs_a_trusted_certificate_for_that_host(load, tmp_path, monkeypatch):
    authority, access = trustme.CA(), Access(private_networks=FIRST_LOOPBACK)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    with serving("127.0.0.1", certificate=authority.issue_cert("127.0.0.1")) as (address, _):
        assert values_of(load(address, access=access)) == {"n": [1, 2]}
    for certificate in (authority.issue_cert("127.0.0.2"), trustme.CA().issue_cert("127.0.0.1")):
        with serving("127.0.0.1", certificate=certificate) as (address, requests):
            with pytest.raises(SourceError, match="certificate verify failed"):
                load(address, access=access)
            assert requests == []


def test_a_redirect_is_checked_again(load):
    with serving("127.0.0.2") as (inner, requests), serving("127.0.0.1", 302, {"Location": inner}) as (outer, _):
        with pytest.raises(SourceError, match=r"'127\.0\.0\.2' is on a private network"):
            load(outer, access=Access(private_networks=FIRST_LOOPBACK))
        assert requests == []
        assert load(outer, access=Access(private_networks=(ip_network("127.0.0.0/8"),))).manifest.n_rows == 2


def test_neither_an_address_nor_a_redirect_reaches_a_local_file(load, tmp_path):
    (tmp_path / "secret.csv").write_bytes(TABLE)
    secret = (tmp_path / "secret.csv").as_uri()
    with pytest.raises(SourceError, match="not with file://"):
        load(secret, access=Access())
    with serving("127.0.0.1", 302, {"Location": secret}) as (address, _), pytest.raises(SourceError, match="302"):
        load(address, access=Access(private_networks=FIRST_LOOPBACK))


@pytest.mark.parametrize(
    "number", ["10.0.0.1", "169.254.0.1", "100.64.0.1", "::1", "::ffff:10.0.0.1", "64:ff9b::a00:1"]
)
def test_which_numbers_count_as_private(number):
    assert not Access().allows_host(number)
    assert Access.unrestricted().allows_host(number)


@pytest.mark.parametrize(
    ("status", "length", "cause"),
    [(404, "6", "answered with 404"), (200, "500", "broke off"), (200, "5000", "larger than the limit")],
)
def test_a_failed_download_names_its_cause_and_not_its_query(load, status, length, cause):
    access = Access(private_networks=FIRST_LOOPBACK, most_download_bytes=1000)
    with serving("127.0.0.1", status, {"Content-Length": length}) as (address, _):  # noqa: SIM117
        with pytest.raises(SourceError, match=cause) as raised:
            load(f"{address}?signature=hush", access=access)
    assert "hush" not in str(raised.value)


@pytest.mark.parametrize("scheme", ["s3", "hdfs"])
def test_remote_files_are_read_under_the_listed_prefixes_only(load, tmp_path, monkeypatch, scheme):
    for name in ("open/a.csv", "open/b.csv", "open/_SUCCESS", "open/c.txt", "open-not/a.csv"):
        (tmp_path / "bucket" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "bucket" / name).write_bytes(TABLE)
    # A local folder stands in for the server.
    base, system = {
        "s3": ("s3://bucket", fs.SubTreeFileSystem(str(tmp_path), fs.LocalFileSystem())),
        "hdfs": (f"hdfs://node:8020{tmp_path}/bucket", fs.LocalFileSystem()),
    }[scheme]
    monkeypatch.setattr(locating, "_file_system", lambda server: system)
    access = Access(prefixes=(f"{base}/open",))
    assert load(f"{base}/open/*.csv", access=access).manifest.files == ("a.csv", "b.csv")
    assert load(f"{base}/open/", access=access).manifest.files == ("a.csv", "b.csv", "c.txt")
    assert load(f"{base}/open/a.csv", access=access).manifest.n_rows == 2
    for path in ("open-not/a.csv", "open/../open-not/a.csv", "open*/a.csv"):
        with pytest.raises(SourceError, match="Allowed prefixes"):
            load(f"{base}/{path}", access=access)


def test_archives_are_refused_past_the_unpacked_limit(load, tmp_path):
    content = b"n\n" + b"1\n" * 10**6
    (tmp_path / "big.gz").write_bytes(gzip.compress(content))
    with zipfile.ZipFile(tmp_path / "big.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", content)
    for number in range(3):
        (tmp_path / f"part-{number}.gz").write_bytes(gzip.compress(content[:500_000]))
    for name in ("big.gz", "big.zip", "part-*"):
        with pytest.raises(SourceError, match="larger than the limit of 1 MB"):
            load(tmp_path / name, access=Access(roots=None, most_unpacked_bytes=10**6))
