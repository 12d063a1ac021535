"""A sheet of an Excel or OpenDocument workbook, written out as CSV so that it meets the same rules."""

import csv
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from clustering.errors import SourceError
from clustering.sources.columns import check_width
from clustering.sources.delimited import open_delimited
from clustering.sources.options import ImportOptions
from clustering.sources.parts import LocalFile, OpenedFile
from clustering.sources.text import open_text

FEWEST_TABLE_ROWS = 10


def open_workbook(file: LocalFile, options: ImportOptions, staging: Path) -> OpenedFile:
    try:
        with file.path.open("rb") as content:
            workbook = CalamineWorkbook.from_filelike(content)
        sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        names = [sheet.name for sheet in sheets]
        visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        check_sheet(options.sheet, names)
        sheet = _first_table(workbook, [options.sheet] if options.sheet else visible or names)
    except CalamineError as error:
        raise SourceError(f"The workbook is damaged or has a password ({error}).") from None
    if not sheet.height:
        raise SourceError(f"The sheet '{sheet.name}' is empty.")
    check_width(sheet.width)
    with (staging / "sheet").open("w", encoding="utf-8", newline="") as target:
        csv.writer(target).writerows(map(_cell, row) for row in sheet.iter_rows())
    as_csv = options.model_copy(update={"separator": ",", "quoted": True})
    opened = open_delimited(file.name, open_text(staging / "sheet", "utf-8", staging), as_csv)
    guesses = {"format": "excel", "sheet": sheet.name, "header_row": opened.options.header_row}
    notes = choice_notes("sheets", names, sheet.name, options)
    return replace(opened, options=options.model_copy(update=guesses), sheets=names, notes=[*notes, *opened.notes])


def check_sheet(wanted: str | None, names: list[str]) -> None:
    if not names:
        raise SourceError("The file holds no table.")
    if wanted and wanted not in names:
        raise SourceError(f"There is no '{wanted}' in it, only {', '.join(map(repr, names))}.")


def choice_notes(what: str, names: list[str], chosen: str | None, options: ImportOptions) -> list[str]:
    is_guessed = len(names) > 1 and not options.sheet
    return [f"The file has {len(names)} {what}; '{chosen}' was read."] if is_guessed else []


def _first_table(workbook: CalamineWorkbook, names: list[str]) -> CalamineSheet:
    """Passes over cover sheets and notes; among small sheets only, takes the largest."""
    small = []
    for name in names:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        if sheet.height >= FEWEST_TABLE_ROWS and sheet.width > 1:
            return sheet
        small.append(sheet)
    return max(small, key=lambda sheet: sheet.height * sheet.width)


def _cell(value: object) -> object:
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if isinstance(value, float):
        if value.is_integer() and abs(value) < 2**53:
            return int(value)
        # A fourth decimal keeps 1.234 from looking like grouped thousands.
        text = repr(value)
        return text + "0" if text[-4:-3] == "." else text
    # One row stays one line, so that rejects carry the sheet's row numbers.
    return " ".join(value.splitlines()) if isinstance(value, str) else value
