"""The Java that Spark runs on: whether there is one, and keeping it quiet."""

import os
import re
import subprocess
import sys
import threading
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
    """Standard error for a JVM: it passes on all but a notice that Spark provokes and no option turns off."""
    reading_end, writing_end = os.pipe()

    def relay() -> None:
        with os.fdopen(reading_end, errors="replace") as lines:
            for line in lines:
                if not line.startswith(START_NOTICE):
                    sys.stderr.write(line)

    threading.Thread(target=relay, name="java-stderr", daemon=True).start()
    return os.fdopen(writing_end, "wb")
