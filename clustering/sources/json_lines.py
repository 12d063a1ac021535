"""One JSON object per line. Nested objects give dotted names, and lists of numbers a column per position."""

import io
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import json as arrow_json

from clustering.engines.cancelling import stop_if_cancelled
from clustering.engines.sharing import side_by_side
from clustering.errors import SourceError
from clustering.sources.access import size_text
from clustering.sources.columns import as_text, check_width, flatten, rows_per_block, unique_names
from clustering.sources.options import ImportOptions
from clustering.sources.parts import Cells, OpenedFile, Reject, staged
from clustering.sources.text import Span, TextFile, TextPart, open_text

MOST_DOCUMENT_BYTES = 200 * 10**6
MOST_DEPTH = 20
"""Of the objects that become columns. Deeper ones are kept as text."""
MOST_NESTING = 200
TOO_DEEP = f"it is nested more than {MOST_NESTING} levels deep"
SCHEMA_LINES = 100
TRAILING_COMMA = re.compile(r",(?= ?}?\s*$)")


def is_json(lines: list[str]) -> bool:
    start = "".join("".join(lines[:5])[:200].split())
    starts_objects = sum(line.lstrip().startswith('{"') for line in lines) > len(lines) / 2
    return start.startswith(('{"', '[{"', "[[", "[]")) or starts_objects


def open_json_lines(name: str, text: TextFile, options: ImportOptions, staging: Path) -> OpenedFile:
    guesses = {"format": "json_lines", "encoding": text.encoding}
    filled = [line.strip() for line in text.head if line.strip()]
    objects = [line for line in filled if line.startswith("{") and line.endswith("}")]
    if len(objects) <= len(filled) / 2 or len(filled) == 1 or filled[0].startswith("["):
        text = _one_record_per_line(text, staging)
    width = max(line.count(",") + 1 for line in text.head)
    parts = [JsonPart(span) for span in text.spans(0, options.block_rows or rows_per_block(width))]
    return OpenedFile(name, parts, options.model_copy(update=guesses))


def _one_record_per_line(text: TextFile, staging: Path) -> TextFile:
    """From one JSON document, or from indented objects one after another."""
    if text.path.stat().st_size > MOST_DOCUMENT_BYTES:
        raise SourceError(f"A JSON document may have {size_text(MOST_DOCUMENT_BYTES)}. Save it as JSON Lines.")
    content = text.path.read_text(encoding="utf-8-sig").rstrip()
    records: list[Any] = []
    decoder, end = json.JSONDecoder(object_hook=_unless_cancelled), 0
    try:
        while end < len(content):
            while content[end].isspace():
                end += 1
            value, end = decoder.raw_decode(content, end)
            _check_nesting(value)
            records.append(value)
    except (ValueError, RecursionError) as error:
        raise SourceError(f"It is not valid JSON: {error}.") from None
    if len(records) == 1:
        records = _records_in(records[0])
    if not records:
        raise SourceError("The file has no rows.")
    path = staged(staging)
    with path.open("w", encoding="utf-8") as file:
        for record in map(_unless_cancelled, records):
            file.write(json.dumps({"x": record} if isinstance(record, list) else record) + "\n")
    return open_text(path, "utf-8", staging)


def _unless_cancelled(value: Any) -> Any:
    stop_if_cancelled()
    return value


def _records_in(document: Any) -> list[Any]:
    """A list of records, an object around one, or an object of columns as pandas and `json.dump` write them."""
    match document:
        case [dict(), [dict(), *_] as records]:  # A page of results, after the facts about it.
            return records
        case {"columns": [*names], "data": [[*_], *_] as rows} if _are_rows(rows, len(names)):
            names = unique_names(str(name.get("name", "") if isinstance(name, dict) else name) for name in names)
            return [dict(zip(names, row, strict=True)) for row in rows]
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    values = list(document.values())
    for value in values:
        if isinstance(value, list) and value and isinstance(value[0], dict):
            return value
    if values and all(isinstance(value, dict) and value.keys() == values[0].keys() for value in values):
        if all(key.isdigit() for key in values[0]):
            return [{name: column[key] for name, column in document.items()} for key in values[0]]
        return [{"key": key, **record} for key, record in document.items()]
    if values and all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    return [document]


def _are_rows(rows: list[Any], width: int) -> bool:
    return all(isinstance(row, list) and len(row) == width for row in rows)


@dataclass(frozen=True)
class JsonPart(TextPart):
    def read(self) -> Iterator[Cells]:
        pieces = side_by_side(Span.read, self.span.pieces)
        cells = self._regular_cells(pieces, SCHEMA_LINES) or self._regular_cells(pieces, self.span.n_lines)
        yield cells or self._mixed_cells(b"".join(pieces).decode())

    def _regular_cells(self, pieces: list[bytes], n_schema_lines: int) -> Cells | None:
        """Arrow's quick parser, if all lines fit the keys and types of the first ones.

        Stating these keeps Arrow from guessing at dates, and from making a column for each of endless keys.
        """
        try:
            lines = islice(chain.from_iterable(map(io.BytesIO, pieces)), n_schema_lines)
            record_type = pa.infer_type([_parsed(line.decode()) for line in lines])
            check_width(_n_leaves(record_type))
            rows = flatten(pa.concat_tables(side_by_side(partial(_rows_with, pa.schema(record_type)), pieces)))
        except (pa.ArrowException, ValueError, TypeError):
            return None
        is_whole = rows.num_rows == self.span.n_lines
        return Cells(rows, self.span.first_line + np.arange(rows.num_rows)) if is_whole else None

    def _mixed_cells(self, text: str) -> Cells:
        records, lines, rejects = [], [], []
        for number, line in enumerate(text.split("\n"), start=self.span.first_line):
            if not line.strip():
                continue
            try:
                record = _parsed(TRAILING_COMMA.sub("", line))
            except ValueError:
                record = None
            if isinstance(record, dict):
                records.append(dict(_leaves(record, "", MOST_DEPTH)))
                lines.append(number)
            else:
                rejects.append(Reject(number, "", "is not a JSON object", line))
        names = list({name: None for record in records for name in record})
        check_width(len(names))
        rows = pa.table({name: _column([record.get(name) for record in records]) for name in names})
        return Cells(flatten(rows), np.array(lines, int), rejects)


def _rows_with(schema: pa.Schema, content: bytes) -> pa.Table:
    at_once = arrow_json.ReadOptions(use_threads=False, block_size=len(content) + 1)
    settings = arrow_json.ParseOptions(schema, unexpected_field_behavior="error")
    return arrow_json.read_json(pa.BufferReader(content), at_once, settings)


def _n_leaves(arrow_type: pa.DataType) -> int:
    return sum(_n_leaves(arrow_type.field(at).type) for at in range(arrow_type.num_fields)) or 1


def _parsed(line: str) -> Any:
    stop_if_cancelled()
    try:
        value = json.loads(line)
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    if line.count("{") + line.count("[") > MOST_NESTING:
        _check_nesting(value)
    return value


def _check_nesting(value: Any) -> None:
    """Newer Pythons read far deeper values than they, or Arrow, can work with."""
    level: list[Any] = [[value]]
    for _ in range(MOST_NESTING):
        containers = (item.values() if isinstance(item, dict) else item for item in map(_unless_cancelled, level))
        level = [child for children in containers for child in children if isinstance(child, dict | list)]
        if not level:
            return
    raise ValueError(TOO_DEEP)


def _leaves(record: dict[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict) and depth:
            yield from _leaves(value, f"{prefix}{key}.", depth - 1)
        else:
            yield prefix + key.encode(errors="replace").decode(), value


def _column(values: list[Any]) -> pa.Array:
    types = {type(value) for value in values} - {type(None)}
    if types <= {int, float} or types in ({bool}, {list}):
        try:
            return pa.array(values)
        except (pa.ArrowException, OverflowError, UnicodeError):
            pass  # Huge integers, or lists of mixed things, are kept as text.
    texts = map(as_text, values)
    return pa.array([text and text.encode(errors="replace") for text in texts], pa.string())
