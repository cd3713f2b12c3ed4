"""Whether a claim may rest on a figure, on the pages that weigh variants.

A variant may lead there, and a busy host changes no answer to a task. So only a flag
that bends the figure's very metric counts.
"""

from results.core.shares import is_over_the_whole
from results.core.vocabulary.flags import FLAGS
from results.models import FigureVersion


def doubt_about(figure: FigureVersion) -> str:
    """Return why no claim may rest on it, as in "lost requests", or a blank."""
    if figure.failed_requests:
        return "lost requests"
    if is_over_the_whole(figure.metric, figure.value):
        return "is over 100%"
    bending = []
    for name in figure.flag_names:
        bent = (*FLAGS[name].raises, *FLAGS[name].lowers)
        if name == "cut_prompt" or figure.metric in bent:
            bending.append(name)
    return f"is flagged {', '.join(bending)}" if bending else ""


def is_sound(figure: FigureVersion) -> bool:
    return figure.value is not None and not doubt_about(figure)
