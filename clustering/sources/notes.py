"""What an import did that the user should know, in whole sentences."""

import re
from collections.abc import Iterator, Sequence

from clustering.sources.readings import FITTING_SHARE, Evidence, Reading
from clustering.sources.settling import Settled
from clustering.sources.spellings import spelling_note
from clustering.sources.summary import ColumnSummary
from clustering.sources.table import NUMERIC, TIMED
from clustering.sources.writing import WrittenBlock, first_rejects_by_column, unreadable_cells

MOST_OF_A_KIND = 5
DATE_NAME = re.compile(r"date|datum|day|time|stamp|\bdt|_at$|since|joined|created|born|birth", re.IGNORECASE)
NUMBERED_DATES = ((10_000, 60_000), (19_000_101, 21_001_231), (6e8, 3e9))
"""A spreadsheet's day numbers, YYYYMMDD and Unix seconds."""


def import_notes(settled: Settled, summaries: Sequence[ColumnSummary]) -> tuple[str, ...]:
    about_files = list(dict.fromkeys(note for file in settled.files for note in file.notes))
    about_columns = [
        note for name, reading in settled.readings.items() for note in _doubts(name, reading, settled.evidence[name])
    ]
    about_columns += [
        f"'{summary.name}' was read as numbers. If they stand for dates, set its type to date."
        for summary in summaries
        if _may_be_dates(summary)
    ]
    about_columns += [
        note
        for summary in summaries
        if summary.kind == "text" and (note := spelling_note(summary.name, [level.value for level in summary.levels]))
    ]
    groups = (about_files, list(_losses(settled.blocks)), about_columns)
    return tuple(note for group in groups for note in _few(group))


def _few(notes: list[str]) -> list[str]:
    if len(notes) <= MOST_OF_A_KIND + 1:
        return notes
    return [*notes[:MOST_OF_A_KIND], f"There are {len(notes) - MOST_OF_A_KIND:,} more notes of this kind."]


def _may_be_dates(summary: ColumnSummary) -> bool:
    if summary.kind not in NUMERIC or summary.minimum is None or summary.maximum is None:
        return False
    is_in_range = any(low <= summary.minimum and summary.maximum <= high for low, high in NUMBERED_DATES)
    return is_in_range and bool(DATE_NAME.search(summary.name))


def _counted(count: int, noun: str) -> str:
    return f"1 {noun} was" if count == 1 else f"{count:,} {noun}s were"


def _losses(blocks: Sequence[WrittenBlock]) -> Iterator[str]:
    first = first_rejects_by_column(blocks)
    if rejected := sum(block.rejected_rows for block in blocks):
        yield f"{_counted(rejected, 'row')} left out: line {first[''].line:,} {first[''].problem}."
    if short := sum(block.short_rows for block in blocks):
        yield f"{_counted(short, 'row')} shorter than the header; the last cells count as missing."
    for name, count in unreadable_cells(blocks).most_common():
        cell = first[name]
        example = f"'{cell.text}' in line {cell.line:,} {cell.problem}"
        yield f"In '{name}', {_counted(count, 'cell')} read as missing: {example}."


def _doubts(name: str, reading: Reading, evidence: Evidence) -> Iterator[str]:
    counts, examples = evidence.counts, evidence.examples
    numbers = max(counts["."], counts[","])
    if reading.kind in NUMERIC and counts["signed"]:
        yield f"In '{name}', currency and percent signs were dropped, as in '{examples['signed'][1]}'."
    if reading.kind in TIMED and any(evidence.offsets):
        fate = "were turned into UTC, which shifts hours and days" if reading.to_utc else "keep their local clock"
        yield f"In '{name}', times with an offset {fate}. See the import setting Offsets."
    if reading.kind != "text" or counts["digit code"]:
        return
    if counts["with unit"] and counts["with unit"] + numbers >= FITTING_SHARE * counts["present"]:
        line, text = examples["with unit"]
        yield f"'{name}' was read as text, because its numbers carry units or letters: '{text}' in line {line:,}."
    elif counts["present"] > numbers > counts["present"] / 2:
        others, example = counts["present"] - numbers, examples.get("no number")
        ending = f": '{example[1]}' in line {example[0]:,}." if example else "."
        yield f"'{name}' was read as text, because {others:,} of its values are not numbers{ending}"
