"""The command, the settings and the checks, as an operator meets them."""

import os
import re
import shutil
import socket
import stat
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.urls import reverse
from django.utils import timezone

from clustering.engines.java import java_is_installed, without_noise
from tests.platform.services import require_java
from tests.platform.tables import blobs
from tests.processes import WORKBENCH, Server, variables
from workbench.config import PREFIX, Config, SetupError, read_config
from workbench.models import Worker
from workbench.services.backup import backup_create

DOCS = Path(__file__).parents[2] / "docs"


def workbench(*arguments, **settings):
    environment = os.environ | variables(**settings) | {"DJANGO_SETTINGS_MODULE": "workbench.settings"}
    return subprocess.run([*WORKBENCH, *map(str, arguments)], env=environment, capture_output=True, text=True)


def modules_loaded_by(code):
    script = f"import sys\ntry:\n    {code}\nfinally:\n    print(*sys.modules)"
    return set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    )


def test_every_setting_is_documented_and_no_other():
    documented = set(re.findall(r"^\| `(WORKBENCH_\w+)`", (DOCS / "settings.md").read_text(), re.MULTILINE))
    assert documented == {PREFIX + name.upper() for name in Config.model_fields}


def test_help_loads_nothing_heavy():
    loaded = modules_loaded_by("import manage; sys.argv += ['cluster', '--help']; manage.main()")
    assert loaded & {"django", "numpy", "pydantic"} == set()


def test_the_web_process_loads_no_engine():
    loaded = modules_loaded_by("import django; django.setup(); import workbench.urls, workbench.supervisor")
    assert "workbench.views.runs" in loaded
    assert loaded & {"pyspark", "numba", "sklearn"} == set()


@pytest.mark.parametrize(
    ("answer", "is_usable"),
    [
        ('openjdk version "21.0.4" 2024-07-16', True),
        ('openjdk version "11.0.24" 2024-07-16', False),
        ('java version "1.8.0_421"', False),
        ("Unable to locate a Java Runtime.", False),
    ],
)
def test_a_java_that_spark_cannot_use_counts_as_none(tmp_path, monkeypatch, answer, is_usable):
    java = tmp_path / "bin" / "java"
    java.parent.mkdir()
    java.write_text(f"#!/bin/sh\necho '{answer}' >&2\n")
    java.chmod(0o755)
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    assert java_is_installed() is is_usable


def test_spark_adds_nothing_to_a_commands_output(tmp_path):
    require_java()
    (tmp_path / "rows.csv").write_bytes(blobs())
    command = ["cluster", tmp_path / "rows.csv", "--k", 3, "--out", tmp_path / "out", "--engine"]
    on_spark, on_threads = workbench(*command, "spark"), workbench(*command, "local")
    assert on_spark.returncode == 0, on_spark.stderr
    assert (on_spark.stdout, on_spark.stderr) == (on_threads.stdout, on_threads.stderr)


def test_only_the_traceback_of_a_cancelled_task_is_kept_from_the_log():
    start = ["Traceback (most recent call last):\n", '  File "pyspark/daemon.py", line 95, in worker\n']
    cancelled, crashed = [*start, "BrokenPipeError: [Errno 32] Broken pipe\n"], [*start, "MemoryError\n"]
    assert "".join(without_noise([*cancelled, *crashed, "Last words\n"])) == "".join([*crashed, "Last words\n"])


def test_what_keeps_the_jvm_from_starting_is_still_shown():
    require_java()
    start = "import clustering.engines.spark as spark; spark.spark_context(properties={'spark.driver.memory': 'lots'})"
    assert "-Xmxlots" in subprocess.run([sys.executable, "-c", start], capture_output=True, text=True).stderr


def test_settings_are_read_from_text(tmp_path):
    roots = os.pathsep.join([str(tmp_path / "a"), str(tmp_path / "b")])
    config = read_config(variables(import_roots=roots, spark_properties='{"a": "b"}', debug=1, redis_url=""))
    assert config.import_roots == (tmp_path / "a", tmp_path / "b")
    assert (config.spark_properties, config.debug, config.redis_url) == ({"a": "b"}, True, None)


@pytest.mark.parametrize("setting", [{"run_workers": "many"}, {"spark_properties": "a=b"}, {"public_url": "nowhere"}])
def test_a_bad_setting_is_named(setting):
    with pytest.raises(SetupError, match=next(iter(variables(**setting)))):
        read_config(variables(**setting))


def test_the_migration_matches_the_models(db):
    from django.core.management import call_command

    call_command("makemigrations", "--check", "--dry-run")


def test_the_deployment_check_is_clean_behind_https_and_secrets_are_private(tmp_path):
    folder = tmp_path / "data"
    done = workbench("check", "--deploy", "--fail-level=WARNING", data_dir=folder, public_url="https://example.org")
    assert done.returncode == 0, done.stderr
    modes = [
        stat.S_IMODE(path.stat().st_mode) for path in (folder, folder / "secret_key", folder / "workbench.sqlite3")
    ]
    assert modes == [0o700, 0o600, 0o600]


def test_start_up_mistakes_get_one_line(tmp_path):
    (tmp_path / "file").touch()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        clash = workbench("serve", "--port", taken.getsockname()[1], data_dir=tmp_path / "data")
    no_folder = workbench("serve", "--data-dir", tmp_path / "file" / "data")
    no_address = workbench("web", "--host", "0.0.0.0", data_dir=tmp_path / "data")
    no_server = workbench("link", data_dir=tmp_path / "elsewhere")
    advised = {"--port": clash, "--data-dir": no_folder, "WORKBENCH_PUBLIC_URL": no_address, "No server": no_server}
    for advice, done in advised.items():
        assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
        assert advice in done.stderr


def test_a_misspelt_command_lists_the_commands_and_makes_no_data_folder(tmp_path):
    assert "cluster" in workbench("clustr", data_dir=tmp_path / "data").stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("command", [["link"], ["backup", "never-written.tar"]])
def test_a_mistyped_data_folder_is_neither_made_nor_filled(tmp_path, command):
    for folder in (tmp_path / "mistyped", tmp_path):
        assert f"No server has used {folder}." in workbench(*command, "--data-dir", folder).stderr
    assert list(tmp_path.iterdir()) == []


def test_a_backup_into_a_missing_folder_names_that_folder(data_dir, tmp_path):
    with pytest.raises(SetupError, match=f"no folder {tmp_path / 'missing'} that"):
        backup_create(archive=tmp_path / "missing" / "monday.tar")


def test_a_link_leads_to_the_port_that_the_server_took(tmp_path):
    with Server(tmp_path, "web") as server:
        assert server.command("link").startswith(f"{server.url}/")


def test_pages_forbid_inline_and_outside_scripts(client, db):
    assert "script-src 'self';" in client.get(reverse("accounts:sign_in")).headers["Content-Security-Policy"]


def report_workers(**state):
    for queue in ("imports", "runs"):
        Worker(name=queue, queue=queue, engine="spark", heartbeat_at=timezone.now(), **state).save()


def test_health_needs_a_worker_for_each_queue(client, user):
    response = client.get("/health/")
    assert (response.status_code, response.json()["checks"]["workers"]) == (503, "bad")
    report_workers()
    assert client.get("/health/").status_code == 200


def test_the_status_page_says_what_is_wrong_and_how_to_mend_it(signed_in, monkeypatch):
    assert "Run `workbench worker`" in signed_in.get("/status/").text
    report_workers(problem="Check that the master is up.")
    assert "Check that the master is up." in signed_in.get("/status/").text
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=1000))
    assert "larger disk" in signed_in.get("/status/").text
