"""Does at start-up what would otherwise slow the first visit of a page."""

import gc
from pathlib import Path

import pyarrow as pa
from django.template import Engine
from django.template.loader import get_template
from django.urls import reverse


def warm_up() -> None:
    reverse("home")  # Imports every view.
    pa.array([0])  # Arrow imports pandas, if that is installed, for its first array.
    for folder in Engine.get_default().dirs:
        for file in Path(folder).rglob("*.html"):
            get_template(file.relative_to(folder).as_posix())
    # All this stays, and the collector would hold up a page to walk through it.
    gc.freeze()
