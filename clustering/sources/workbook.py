"""A sheet of an Excel or OpenDocument workbook, written out as CSV so that it meets the same rules.

Calamine reads a sheet in one long call, into a grid up to its farthest cell: a tiny file can take gigabytes. So it runs
in a process of its own, which can be stopped.
"""

import json
import signal
import subprocess
import sys
import zipfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from clustering.engines.cancelling import stop_if_cancelled
from clustering.errors import SourceError
from clustering.sources.columns import MOST_COLUMNS
from clustering.sources.delimited import open_delimited
from clustering.sources.options import ImportOptions
from clustering.sources.parts import LocalFile, OpenedFile, staged
from clustering.sources.text import open_text

PROGRAM = Path(__file__).with_name("sheet_program.py")
POLL_SECONDS = 0.05
FREE_MEMORY_BYTES = 10**9
MEMORY_PER_BYTE = 50
"""A sheet that needs more, for each unpacked byte of its workbook, is nearly all empty cells."""
STRAY_CELL = "Delete the rows and columns beyond the table, where Ctrl+End leads in Excel, or save the table as CSV."


def open_workbook(file: LocalFile, options: ImportOptions, staging: Path) -> OpenedFile:
    text_path = staged(staging)
    facts = _write_sheet(file.path, options.sheet, text_path)
    names, sheet = facts["names"], facts.get("sheet")
    check_sheet(options.sheet, names)
    if not facts["width"]:
        raise SourceError(f"The sheet '{sheet}' is empty.")
    if facts["width"] > MOST_COLUMNS:
        raise SourceError(
            f"The sheet '{sheet}' spans {facts['width']:,} columns; the limit is {MOST_COLUMNS:,}. {STRAY_CELL}"
        )
    as_csv = options.model_copy(update={"separator": ",", "quoted": True})
    opened = open_delimited(file.name, open_text(text_path, "utf-8", staging), as_csv)
    guesses = {"format": "excel", "sheet": sheet, "header_row": opened.options.header_row}
    notes = choice_notes("sheets", names, sheet, options)
    return replace(opened, options=options.model_copy(update=guesses), sheets=names, notes=[*notes, *opened.notes])


def check_sheet(wanted: str | None, names: list[str]) -> None:
    if not names:
        raise SourceError("The file holds no table.")
    if wanted and wanted not in names:
        raise SourceError(f"There is no '{wanted}' in it, only {', '.join(map(repr, names))}.")


def choice_notes(what: str, names: list[str], chosen: str | None, options: ImportOptions) -> list[str]:
    is_guessed = len(names) > 1 and not options.sheet
    return [f"The file has {len(names)} {what}; '{chosen}' was read."] if is_guessed else []


def _write_sheet(path: Path, sheet: str | None, target: Path) -> dict[str, Any]:
    """Returns all that the program told."""
    request = {"source": str(path), "wanted": sheet, "target": str(target), "most_columns": MOST_COLUMNS}
    ended = _run([sys.executable, "-P", str(PROGRAM), json.dumps(request)], _most_memory(path))
    facts = {key: value for line in ended.stdout.splitlines() for key, value in json.loads(line).items()}
    if ended.returncode in (-signal.SIGABRT, -signal.SIGKILL) or "Cell limit exceeded" in facts.get("damage", ""):
        what = f"The sheet '{facts['sheet']}'" if "sheet" in facts else "A sheet"
        raise SourceError(f"{what} needs too much memory, most likely for a stray cell far away. {STRAY_CELL}")
    if "damage" in facts:
        raise SourceError(f"The workbook is damaged or has a password ({facts['damage']}).")
    if ended.returncode:
        cause = ended.stderr.strip().rpartition("\n")[2]
        raise SourceError(f"The workbook cannot be read ({cause}).")
    return facts


def _most_memory(path: Path) -> int:
    n_bytes = path.stat().st_size
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        n_bytes = sum(member.file_size for member in archive.infolist())
    return FREE_MEMORY_BYTES + MEMORY_PER_BYTE * n_bytes


def _run(words: list[str], most_memory: int) -> subprocess.CompletedProcess[str]:
    with subprocess.Popen(
        words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, errors="replace"
    ) as process:
        try:
            while True:
                with suppress(subprocess.TimeoutExpired):
                    output, errors = process.communicate(timeout=POLL_SECONDS)
                    return subprocess.CompletedProcess(words, process.returncode, output, errors)
                stop_if_cancelled()
                if _memory_of(process.pid) > most_memory:
                    process.kill()
        finally:
            process.kill()


def _memory_of(process_id: int) -> int:
    import psutil  # Only large workbooks get this far.

    with suppress(psutil.NoSuchProcess):
        return psutil.Process(process_id).memory_info().rss
    return 0
