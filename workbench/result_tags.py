"""Tags and filters of the result pages."""

from typing import Any

from django import template
from django.utils.html import json_script
from django.utils.safestring import SafeString

from clustering.analysis.glossary import VERDICTS
from clustering.analysis.records import Verdict
from clustering.reports import palette, text
from clustering.reports.scene import Scene

VERDICT_TONES = {"natural": "good", "constructed": "info", "unstable": "warn"}

register = template.Library()


@register.filter
def metric(value: float | None, key: str = "") -> str:
    return text.metric(key, value)


@register.filter
def names_dialog(scene: Scene) -> str:
    """Its id. A dialog outlives a swap of the page, so other clusters need another."""
    return f"names-{scene.solution.k}-{scene.clusters[0]['cluster']}"


@register.inclusion_tag("results/verdict.html")
def verdict_badge(verdict: Verdict) -> dict[str, Any]:
    return {"verdict": verdict, "tone": VERDICT_TONES[verdict], "meaning": VERDICTS[verdict]}


@register.simple_tag
def dark_colors() -> SafeString:
    return json_script(palette.DARK, "dark-colors")
