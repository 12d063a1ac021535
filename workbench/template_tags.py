"""Tags and filters that every template has without loading them."""

from typing import Any

from django import template
from django.forms import BoundField
from django.template.loader import render_to_string
from django.utils.html import format_html
from django.utils.safestring import SafeString

from clustering.reports.text import share
from workbench.services.jobs import live_workers
from workbench.services.waiting import waiting_reason

register = template.Library()
register.filter(waiting_reason)
register.filter("percent", share)


@register.simple_tag
def icon(name: str) -> SafeString:
    return format_html('<svg class="icon" aria-hidden="true"><use href="#icon-{}"/></svg>', name)


@register.simple_tag
def java_is_missing() -> bool:
    return live_workers().filter(lacks_java=True).exists()


@register.inclusion_tag("field.html")
def field(bound_field: BoundField) -> dict[str, Any]:
    return {"field": bound_field}


@register.simple_block_tag
def stat(content: SafeString, label: str, value: object) -> SafeString:
    """A tile with one figure. The content is the note below it."""
    return render_to_string("stat.html", {"label": label, "value": value, "note": content})


@register.simple_block_tag
def dialog(content: SafeString, id: str, title: str, action: str, verb: str, style: str = "") -> SafeString:
    """A form in a dialog, with the content as its fields. A refusal is shown in it, and nothing typed is lost."""
    context = {"fields": content, "id": id, "title": title, "action": action, "verb": verb, "style": style}
    return render_to_string("dialog.html", context)


@register.filter
def duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"
