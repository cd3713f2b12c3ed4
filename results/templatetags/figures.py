"""The tags and filters that make a figure look the same on every page."""

from collections.abc import Iterable

from django import template
from django.utils.html import json_script
from django.utils.safestring import SafeString

from results.core import display
from results.core.circumstances import circumstances
from results.core.figures import ReadableFigure
from results.core.vocabulary.metrics import METRICS, Metric
from results.core.vocabulary.protocols import PROTOCOLS
from results.models import Run
from results.pages import markup
from results.pages.log_lines import change_in_words
from results.pages.sentences import Sentence
from workers.contract import as_settings, option_values

register = template.Library()
register.simple_tag(change_in_words)
register.filter("plain", display.plain)
register.filter("workload", display.workload)
register.filter("circumstances", circumstances)
register.filter("size", display.size)
register.filter("duration", display.duration)
register.filter("rough", display.rough)
register.filter("between", display.between)
register.filter("value_text", display.value_text)
register.filter("option_values", option_values)
register.filter("as_settings", as_settings)


@register.filter
def metric(name: str) -> Metric | None:
    return METRICS.get(name)


@register.filter
def answer_url(run: Run) -> str:
    """Return where the run's protocol has its answer, narrowed to the run, or ""."""
    protocol = PROTOCOLS[run.protocol]
    is_listed = run.status == Run.Status.PUBLISHED and not run.model.held
    # Only the pages about tasks rank a variant. Any other is on /experiments/ alone.
    is_ranked = not run.baseline_id or "accuracy_pct" in protocol.headline
    if protocol.page and is_listed and is_ranked:
        return f"{protocol.page}?run_id={run.pk}"
    return ""


@register.filter
def linked_data(data: dict[str, object]) -> SafeString:
    """Return schema.org markup, escaped as Django escapes any JSON in a page."""
    script = json_script(data)
    return SafeString(script.replace("application/json", "application/ld+json", 1))


@register.simple_tag(takes_context=True)
def sentences(context: template.Context, said: Iterable[Sentence]) -> SafeString:
    return SafeString(" ".join(one.html(context["marks_used"]) for one in said))


@register.simple_tag(takes_context=True)
def figure(context: template.Context, version: ReadableFigure | None) -> SafeString:
    return SafeString(markup.figure(version, context["marks_used"]))


@register.inclusion_tag("results/_legend.html", takes_context=True)
def legend(context: template.Context) -> dict[str, object]:
    """Explain just the marks that the page has used so far, so put it after them."""
    used = context["marks_used"]
    marks = {name: mark for name, mark in markup.MARKS.items() if name in used}
    return {"marks": marks}
