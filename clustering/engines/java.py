"""The Java that Spark runs on. This imports no PySpark, so a machine without Java never loads it."""

import os
import re
import subprocess
from pathlib import Path

OLDEST_JAVA = 17
QUIET_LOGGING = f"-Dlog4j2.configurationFile={Path(__file__).with_name('log4j2.properties').as_uri()}"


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
