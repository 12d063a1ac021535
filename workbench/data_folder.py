"""The data folder and its secret key, readable by their owner alone."""

import errno
import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from workbench.config import Config, SetupError, read_config

SECRET_KEY_FILE = "secret_key"
DATABASE_FILE = "workbench.sqlite3"
PORT_FILE = "port"
DISK_FULL = "The server's disk is full. Delete datasets or runs that you no longer need, then try again."


def is_disk_full(error: Exception) -> bool:
    """Spark, DuckDB, Arrow and SQLite each have an error class of their own, so this goes by the words."""
    return any(words in str(error) for words in (os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT), "disk is full"))


def unused_folder_error(data_dir: Path) -> SetupError:
    return SetupError(f"No server has used {data_dir}. Name its data folder with --data-dir.")


def require_data_folder() -> None:
    data_dir = read_config().data_dir
    # One that may not be read is left to `open_data_folder`, which says so.
    with suppress(PermissionError):
        if not (data_dir / SECRET_KEY_FILE).exists():
            raise unused_folder_error(data_dir)


def open_data_folder(config: Config) -> str:
    """Make whatever is missing, and return the secret key."""
    key_file = config.data_dir / SECRET_KEY_FILE
    try:
        config.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        config.scratch_dir.mkdir(exist_ok=True)
        if not key_file.exists():
            _create_key(key_file)
        if not config.database_url:
            # It holds password hashes and sessions, and SQLite would create it readable by all.
            with suppress(FileExistsError):
                (config.data_dir / DATABASE_FILE).touch(mode=0o600, exist_ok=False)
        return key_file.read_text().strip()
    except OSError as error:
        raise SetupError(
            f"The data folder {config.data_dir} cannot be used: {error.strerror}. Choose another with --data-dir."
        ) from None


def _create_key(path: Path) -> None:
    """Of several processes that start at once, the first to link its finished file wins."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
        draft.write(secrets.token_urlsafe(50))
        draft.flush()
        os.link(draft.name, path)
