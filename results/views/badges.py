"""A figure as a small picture for another site. It follows the figure's corrections."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.text import Truncator
from django.views.decorators.cache import cache_control

from results.core import display
from results.core.circumstances import circumstances
from results.core.vocabulary.metrics import METRICS
from results.models import FigureVersion, Source
from results.queries.lab import this_lab
from results.views.common import NOT_IN_XML

LETTER_WIDTH = 6.6  # in pixels; the text is fitted to the width that follows from it
PADDING = 7
LONGEST_LABEL = 90


# Image proxies keep a copy for as long as they are allowed to.
@cache_control(no_cache=True)
def badge(request: HttpRequest, figure_id: int) -> HttpResponse:
    figures = FigureVersion.objects.public().with_names()
    figure = get_object_or_404(figures, figure=figure_id)
    label = Truncator(NOT_IN_XML.sub("", _label(figure))).chars(LONGEST_LABEL)
    value = _value(figure)
    label_width, value_width = [
        round(LETTER_WIDTH * len(text)) for text in (label, value)
    ]
    divide = label_width + 2 * PADDING
    stands = figure.outcome == "ok" and not figure.withdrawn
    context = {
        "label": label,
        "value": value,
        "label_width": label_width,
        "value_width": value_width,
        "padding": PADDING,
        "divide": divide,
        "value_start": divide + PADDING,
        "width": divide + value_width + 2 * PADDING,
        "is_sound": stands and figure.settled,
    }
    return render(request, "results/badge.svg", context, "image/svg+xml; charset=utf-8")


def _label(figure: FigureVersion) -> str:
    setup = f"{figure.model} {figure.quant}".strip()
    if figure.hardware:
        cards = f"{figure.gpu_count} × " if (figure.gpu_count or 1) > 1 else ""
        setup += f" on {cards}{figure.hardware}"
    is_lab = figure.source.kind == Source.Kind.LAB
    return f"{setup} · {this_lab().name if is_lab else figure.source}"


def _value(figure: FigureVersion) -> str:
    if figure.withdrawn:
        return "withdrawn"
    if figure.outcome != "ok":
        where = NOT_IN_XML.sub("", circumstances(figure))
        return f"{figure.outcome}, {where}" if where else figure.outcome
    metric = METRICS[figure.metric]
    remarks = [
        f"{display.value_text(figure)} {metric.unit} {metric.label_in_a_sentence}",
        NOT_IN_XML.sub("", circumstances(figure)),
        "spilled" if figure.protocol == "spill" else "",
        "corrected" if figure.corrected_from else "",
        "" if figure.settled else "not settled",
    ]
    return ", ".join(filter(None, remarks))
