"""The product's settings on a throwaway data folder, whatever server this shell is set up for."""

import os
import tempfile

for _name in list(os.environ):
    if _name.startswith("WORKBENCH_") and _name not in ("WORKBENCH_TEST_DATA", "WORKBENCH_ENGINE"):
        del os.environ[_name]
_data_dir = tempfile.TemporaryDirectory(prefix="workbench-tests-")
os.environ["WORKBENCH_DATA_DIR"] = _data_dir.name

from workbench.settings import *  # noqa: E402, F403

STATIC_ROOT = None
STORAGES["staticfiles"] = {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"}  # noqa: F405
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
