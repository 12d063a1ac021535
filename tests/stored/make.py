"""Store a small data folder of today's format, for later versions to open: `python -m tests.stored.make NAME`.

Add one whenever a format changes, and never replace one.
"""

import sqlite3
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

from tests.platform.tables import RULES, blobs
from tests.processes import Server
from tests.visitor import Visitor
from workbench.data_folder import DATABASE_FILE

USER = "keeper"


def fill(server, exports):
    visitor = Visitor(server, server.link_for_new_user(USER))
    run = visitor.start_run(visitor.imported(blobs()), RULES, "2-3")
    visitor.wait_until_done(run)
    visitor.post(f"/runs/{run}/k/3/names/", {"name-1": "Größte"}).raise_for_status()
    exports.mkdir()
    for name, content in visitor.download(run).items():
        (exports / name).write_bytes(content)


def main(name):
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        with Server(folder, engine="local") as server:
            fill(server, folder / "exports")
        with closing(sqlite3.connect(server.data_dir / DATABASE_FILE)) as database:
            database.executescript("DELETE FROM django_session; UPDATE workbench_job SET worker = ''; VACUUM")
        with tarfile.open(Path(__file__).with_name(f"{name}.tar.xz"), "x:xz") as archive:
            for part in ("exports", "data/datasets", "data/runs", f"data/{DATABASE_FILE}"):
                archive.add(folder / part, part)


if __name__ == "__main__":
    main(sys.argv[1])
