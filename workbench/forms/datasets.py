"""Pointing to data, and overruling the import's guesses."""

import csv
import io
from collections.abc import Mapping, Sequence
from typing import Any

import pydantic
from django import forms
from django.http import QueryDict

from clustering.errors import SourceError
from clustering.sources.dataset import Manifest
from clustering.sources.options import SPACES, ImportOptions, LayoutField
from clustering.sources.summary import ColumnSummary
from workbench.services.column_views import KIND_LABELS
from workbench.services.datasets import check_location

CHOICES: dict[str, dict[str, str]] = {
    "format": {
        "delimited": "Delimited text",
        "fixed_width": "Fixed width",
        "noaa_isd": "NOAA ISD",
        "excel": "Workbook",
        "json_lines": "JSON Lines",
        "parquet": "Parquet",
        "numpy": "NumPy",
    },
    "separator": {",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Bar", SPACES: "Spaces", ":": "Colon"},
    "decimal": {".": "Point (1.5)", ",": "Comma (1,5)"},
    "date_order": {"dmy": "Day first", "mdy": "Month first", "ymd": "Year first"},
    "offsets": {"local": "Keep the clock", "utc": "Turn into UTC"},
}
ONLY_FOR = {
    "separator": {"delimited"},
    "quoted": {"delimited"},
    "encoding": {"delimited", "fixed_width", "json_lines", "noaa_isd"},
    "header_row": {"delimited", "fixed_width", "excel"},
    "offsets": {"delimited", "fixed_width", "json_lines", "excel"},
    "sheet": {"excel", "numpy"},
    "layout": {"fixed_width"},
    "keep_suspect": {"noaa_isd"},
}
UNKNOWN_FORMAT_HIDES = ("sheet", "keep_suspect")
NO_MARKERS = "(none)"


class LocationForm(forms.Form):
    location = forms.CharField(
        label="Path, pattern or address",
        max_length=4000,
        widget=forms.TextInput(
            {"class": "grow", "placeholder": "sales/2024-*.csv or https://…", "spellcheck": "false"}
        ),
    )

    def clean_location(self) -> str:
        # File managers copy paths in quotes.
        location: str = self.cleaned_data["location"].strip("\"'")
        try:
            check_location(location)
        except SourceError as error:
            raise forms.ValidationError(str(error)) from None
        return location


class ImportForm(forms.Form):
    """An empty field leaves the matter to the importer, and shows what it found."""

    format = forms.ChoiceField(required=False)
    sheet = forms.ChoiceField(required=False, label="Sheet or array")
    separator = forms.ChoiceField(required=False)
    encoding = forms.CharField(required=False, max_length=40, help_text="Such as utf-8, cp1250 or shift_jis.")
    header_row = forms.IntegerField(required=False, min_value=0, help_text="The line with the names; 0 for none.")
    decimal = forms.ChoiceField(required=False, label="Decimal mark")
    date_order = forms.ChoiceField(required=False)
    offsets = forms.ChoiceField(required=False, help_text="For times such as 09:00+01:00.")
    missing = forms.CharField(
        required=False, label="Missing markers", help_text=f"Replaces the usual ones: NA; ?; -200, or {NO_MARKERS}."
    )
    quoted = forms.BooleanField(required=False, label="Cells may be in double quotes")
    keep_suspect = forms.BooleanField(required=False, label="Keep readings flagged as suspect or erroneous")
    layout = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 8, "class": "mono", "spellcheck": "false"}),
        help_text="One column a line: name, first position, last position, then optionally divisor and missing code.",
    )

    def __init__(
        self, data: QueryDict | None, stated: ImportOptions, manifest: Manifest | None, columns: Sequence[ColumnSummary]
    ) -> None:
        found = manifest.options if manifest else ImportOptions()
        initial = stated.model_dump() | {
            "missing": "" if stated.missing is None else "; ".join(stated.missing) or NO_MARKERS,
            "layout": _layout_text(stated.layout or found.layout or ()),
        }
        super().__init__(data, initial=initial)
        self.stated = stated
        sheets = {name: name for name in manifest.sheets} if manifest else {}
        for name, labels in (CHOICES | {"sheet": sheets}).items():
            guess = None if getattr(stated, name) else labels.get(getattr(found, name))
            self.fields[name] = _choice(self.fields[name].label, labels, guess)
        markers = "; ".join(manifest.missing_found) if manifest else None
        header_row = "none" if found.header_row == 0 else found.header_row
        for name, shown in (("encoding", found.encoding), ("header_row", header_row), ("missing", markers)):
            self.fields[name].widget.attrs["placeholder"] = _automatic(shown)

        form = stated.format or found.format
        for name, formats in ONLY_FOR.items():
            if (form not in formats if form else name in UNKNOWN_FORMAT_HIDES) or (name == "sheet" and not sheets):
                del self.fields[name]
        self.option_names = list(self.fields)
        self.column_names = {f"type-{at}": column.name for at, column in enumerate(columns)}
        for key, column in zip(self.column_names, columns, strict=True):
            guess = None if column.name in stated.types else KIND_LABELS[column.kind]
            self.fields[key] = _choice(f"Type of {column.name}", KIND_LABELS, guess)
            self.fields[key].widget.attrs |= {"class": "small", "aria-label": self.fields[key].label}
            self.initial[key] = stated.types.get(column.name)

    def option_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.option_names]

    def type_fields(self) -> list[forms.BoundField]:
        return [self[key] for key in self.column_names]

    def clean_missing(self) -> tuple[str, ...] | None:
        text = self.cleaned_data["missing"]
        if text == NO_MARKERS:
            return ()
        return tuple(filter(None, map(str.strip, text.split(";")))) or None

    def clean_layout(self) -> tuple[LayoutField, ...] | None:
        lines = self.cleaned_data["layout"].splitlines()
        if not self.stated.layout and lines == self.initial["layout"].splitlines():
            return None
        layout = []
        for number, cells in enumerate(csv.reader(lines, skipinitialspace=True), start=1):
            given = {key: cell.strip() for key, cell in zip(LayoutField.model_fields, cells, strict=False) if cell}
            try:
                layout += [LayoutField.model_validate(given)] if given else []
            except pydantic.ValidationError as error:
                raise forms.ValidationError(f"Line {number}: {_first_problem(error)}") from None
        return tuple(layout) or None

    def clean(self) -> None:
        if self.errors:
            return
        values = {name: value for name in self.option_names if (value := self.cleaned_data[name]) != ""}
        types = self.stated.types | {name: self.cleaned_data[key] for key, name in self.column_names.items()}
        try:
            self.options = ImportOptions(**values, types={name: kind for name, kind in types.items() if kind})
        except pydantic.ValidationError as error:
            self.add_error(str(error.errors()[0]["loc"][0]), _first_problem(error))


def _choice(label: Any, labels: Mapping[Any, str], guess: str | None) -> forms.ChoiceField:
    return forms.ChoiceField(required=False, label=label, choices=[("", _automatic(guess)), *labels.items()])


def _automatic(guess: object) -> str:
    return f"Automatic: {guess}" if guess else "Automatic"


def _first_problem(error: pydantic.ValidationError) -> str:
    problem = error.errors()[0]
    if problem["type"] == "value_error":
        return f"{problem['ctx']['error']}."
    return f"{str(problem['loc'][0]).replace('_', ' ')}: {problem['msg'].lower()}."


def _layout_text(layout: Sequence[LayoutField]) -> str:
    text = io.StringIO()
    for field in layout:
        extras = [field.divide_by, field.missing] if field.divide_by or field.missing else []
        csv.writer(text).writerow([field.name, field.start, field.end, *extras])
    return text.getvalue()
