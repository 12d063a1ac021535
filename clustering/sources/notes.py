"""What an import did that the user should know, in whole sentences."""

from collections.abc import Iterator, Mapping, Sequence

from clustering.sources.parts import OpenedFile
from clustering.sources.readings import FITTING_SHARE, Evidence, Reading
from clustering.sources.writing import WrittenBlock, unreadable_cells

MOST_OF_A_KIND = 5


def import_notes(
    files: Sequence[OpenedFile],
    blocks: Sequence[WrittenBlock],
    readings: Mapping[str, Reading],
    evidence: Mapping[str, Evidence],
) -> tuple[str, ...]:
    about_files = list(dict.fromkeys(note for file in files for note in file.notes))
    about_columns = [note for name, reading in readings.items() for note in _doubts(name, reading, evidence[name])]
    groups = (about_files, list(_losses(blocks)), about_columns)
    return tuple(note for group in groups for note in _few(group))


def _few(notes: list[str]) -> list[str]:
    if len(notes) <= MOST_OF_A_KIND + 1:
        return notes
    return [*notes[:MOST_OF_A_KIND], f"There are {len(notes) - MOST_OF_A_KIND:,} more notes of this kind."]


def _counted(count: int, noun: str) -> str:
    return f"1 {noun} was" if count == 1 else f"{count:,} {noun}s were"


def _losses(blocks: Sequence[WrittenBlock]) -> Iterator[str]:
    first = {reject.column: reject for block in reversed(blocks) for reject in block.first_rejects}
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
    if reading.kind in ("integer", "number") and counts["signed"]:
        yield f"In '{name}', currency and percent signs were dropped, as in '{examples['signed'][1]}'."
    if reading.kind != "text" or counts["digit code"]:
        return
    if counts["with unit"] and counts["with unit"] + numbers >= FITTING_SHARE * counts["present"]:
        line, text = examples["with unit"]
        yield f"'{name}' was read as text, because its numbers carry units or letters: '{text}' in line {line:,}."
    elif counts["present"] > numbers > counts["present"] / 2:
        yield f"'{name}' was read as text, because {counts['present'] - numbers:,} of its values are not numbers."
