"""A program that writes one sheet of a workbook as CSV. Its argument is that of `main`, as a JSON object.

What it finds out goes to its output at once, as lines of JSON. It imports nothing of this package, so that it starts in
a few milliseconds.
"""

import csv
import json
import sys
from datetime import timedelta

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

FEWEST_TABLE_ROWS = 10


def main(source: str, wanted: str | None, target: str, most_columns: int) -> None:
    with open(source, "rb") as content:  # noqa: PTH123
        workbook = CalamineWorkbook.from_filelike(content)
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    _tell(names=names)
    if not names or (wanted and wanted not in names):
        return
    sheet = _first_table(workbook, [wanted] if wanted else visible or names)
    _tell(sheet=sheet.name, width=sheet.width)
    if 0 < sheet.width <= most_columns:
        with open(target, "w", encoding="utf-8", newline="") as file:  # noqa: PTH123
            # The rows between a table and a stray cell cost next to nothing.
            empty = [""] * sheet.width
            csv.writer(file).writerows(() if row == empty else map(_cell, row) for row in sheet.iter_rows())


def _tell(**facts: object) -> None:
    print(json.dumps(facts), flush=True)


def _first_table(workbook: CalamineWorkbook, names: list[str]) -> CalamineSheet:
    """Passes over cover sheets and notes; among small sheets only, takes the largest."""
    small = []
    for name in names:
        _tell(sheet=name)
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        if sheet.height >= FEWEST_TABLE_ROWS and sheet.width > 1:
            return sheet
        small.append(sheet)
    return max(small, key=lambda sheet: sheet.height * sheet.width)


def _cell(value: object) -> object:
    if isinstance(value, float):
        if value.is_integer() and abs(value) < 2**53:
            return int(value)
        # A fourth decimal keeps 1.234 from looking like grouped thousands.
        text = repr(value)
        return text + "0" if text[-4:-3] == "." else text
    if isinstance(value, str):
        # One row stays one line, so that rejects carry the sheet's row numbers.
        return " ".join(value.splitlines())
    return _cell(value.total_seconds()) if isinstance(value, timedelta) else value


if __name__ == "__main__":
    try:
        main(**json.loads(sys.argv[1]))
    except CalamineError as error:
        _tell(damage=str(error))
