"""A user of a real server, who does over HTTP what the pages do."""

import html
import json
import re
import sqlite3
import time
import uuid
from contextlib import closing, contextmanager

import psycopg
import requests

from tests.processes import wait_for

RESULT_FILES = ("metrics.csv", "clusters.csv", "profiles.csv", "assignments.csv", "model.json")


class Visitor:
    def __init__(self, server, link=None):
        self.server = server
        self.session = requests.Session()
        self.session.trust_env = False
        self.session.mount("http://", requests.adapters.HTTPAdapter(pool_maxsize=50))
        self.session.get(link or server.link_for_new_user(f"user-{uuid.uuid4().hex[:8]}")).raise_for_status()

    def get(self, path):
        response = self.session.get(self.server.url + path)
        response.raise_for_status()
        return response

    def post(self, path, data=None, **options):
        headers = {"X-CSRFToken": self.session.cookies["csrftoken"]}
        return self.session.post(self.server.url + path, data, headers=headers, allow_redirects=False, **options)

    def add_user(self, username):
        """As an administrator. Returns the new user's link."""
        return html.unescape(re.search(r'data-copy="([^"]+)"', self.post("/users/", {"username": username}).text)[1])

    def new_token(self):
        return re.search(r"cwb_[\w-]{40,}", self.post("/accounts/tokens/", {"name": "program"}).text)[0]

    def upload(self, content, name="rows.csv"):
        """The new dataset's id."""
        return _id_in(self.post("/datasets/upload/", files={"files": (name, content)}))

    def add_sample(self, key):
        return _id_in(self.post("/datasets/sample/", {"sample": key}))

    def point_to(self, path):
        return _id_in(self.post("/datasets/new/", {"location": str(path)}))

    def imported(self, content):
        dataset = self.upload(content)
        self.wait_until_done(dataset)
        return dataset

    def start_run(self, dataset, rules, ks):
        return _id_in(self.post(f"/recipes/for/{dataset}/run/", {"rules": json.dumps(rules), "run-ks": ks}))

    def results(self, run):
        self.wait_until_done(run)
        return self.download(run)

    def download(self, run):
        return {name: self.get(f"/runs/{run}/exports/{name}").content for name in RESULT_FILES}

    def job(self, subject):
        """The row of a dataset's or a run's latest job, read from the server's database."""
        key = f"'{uuid.UUID(subject).hex}'"
        return self.query(f"* FROM workbench_job WHERE run_id = {key} OR dataset_id = {key} ORDER BY created_at")[-1]

    def _database(self):
        if url := self.server.environment.get("WORKBENCH_DATABASE_URL"):
            return closing(psycopg.connect(url))
        return closing(sqlite3.connect(self.server.data_dir / "workbench.sqlite3", timeout=30))

    @contextmanager
    def holding_write_lock(self):
        """Meanwhile a process can be frozen without taking one of the database's locks with it."""
        with self._database() as database:
            is_sqlite = isinstance(database, sqlite3.Connection)
            database.execute("BEGIN IMMEDIATE" if is_sqlite else "LOCK workbench_job IN SHARE MODE")
            yield
            time.sleep(0.1)  # A signal takes a moment to arrive.

    def query(self, selection):
        with self._database() as database:
            cursor = database.execute(f"SELECT {selection}")
            names = [column[0] for column in cursor.description]
            return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]

    def wait_until_over(self, subject):
        wait_for(lambda: self.job(subject)["status"] not in ("queued", "running"))
        return self.job(subject)

    def wait_until_done(self, subject):
        job = self.wait_until_over(subject)
        assert job["status"] == "done", f"{job['error']}\n{self.server.log}"
        return job

    def cancel(self, subject):
        self.post(f"/jobs/{uuid.UUID(str(self.job(subject)['id']))}/cancel/").raise_for_status()


def _id_in(response):
    target = response.headers.get("Location") or response.headers.get("HX-Redirect")
    assert target, f"{response.status_code}: {response.text}"
    return re.search(r"[0-9a-f-]{36}", target)[0]
