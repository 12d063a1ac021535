"""Does at start-up what would otherwise slow the first visit of a page."""

import gc

import pyarrow as pa
from django.conf import settings
from django.template.loader import get_template
from django.urls import reverse


def warm_up() -> None:
    reverse("home")  # Imports every view.
    pa.array([0])  # Arrow imports pandas, if that is installed, for its first array.
    for engine in settings.TEMPLATES:
        for folder in engine["DIRS"]:
            for file in folder.rglob("*.html"):
                get_template(file.relative_to(folder).as_posix())
    # All this stays, and the collector would hold up a page to walk through it.
    gc.freeze()
