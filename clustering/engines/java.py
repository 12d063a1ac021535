"""The Java that Spark runs on: whether there is one, and keeping it quiet."""

import os
import re
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

OLDEST_JAVA = 17
QUIET_LOGGING = f"-Dlog4j2.configurationFile={Path(__file__).with_name('log4j2.properties').as_uri()}"
START_NOTICE = "WARNING: Using incubator modules"


def java_is_installed() -> bool:
    """Ask the program that Spark's launcher would start: macOS has a `java` even without Java, and others are old."""
    home = os.environ.get("JAVA_HOME")
    program = Path(home, "bin", "java") if home else "java"
    try:
        answer = subprocess.run([program, "-version"], capture_output=True, text=True, errors="replace").stderr
    except OSError:
        return False
    version = re.search(r'version "(\d+)', answer)
    return version is not None and int(version[1]) >= OLDEST_JAVA


def filtered_stderr() -> BinaryIO:
    """Standard error for a JVM: it passes on all but the noise that no option of Spark turns off."""
    reading_end, writing_end = os.pipe()

    def relay() -> None:
        with os.fdopen(reading_end, errors="replace") as lines:
            for text in without_noise(lines):
                sys.stderr.write(text)

    threading.Thread(target=relay, name="java-stderr", daemon=True).start()
    return os.fdopen(writing_end, "wb")


def without_noise(lines: Iterable[str]) -> Iterator[str]:
    """Drops the notice at the start, and the traceback of a PySpark worker whose task was cancelled."""
    trace = ""
    for line in lines:
        if line.startswith("Traceback (") or (trace and line.startswith(" ")):
            trace += line
            continue
        if not line.startswith(START_NOTICE) and not (line.startswith("BrokenPipeError") and "daemon.py" in trace):
            yield trace + line
        trace = ""
    yield trace
