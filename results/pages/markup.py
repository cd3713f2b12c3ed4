"""The HTML of figures, marks and links.

A page holds hundreds, so this uses plain strings and no templates. All text that is
not ours goes through `escape`.
"""

from html import escape
from typing import NamedTuple

from results.core import display
from results.core.figures import ReadableFigure
from results.core.vocabulary.flags import FLAGS, Flag

BLANK = '<span class="blank">–</span>'


class Mark(NamedTuple):
    sign: str
    meaning: str


def _flag_mark(flag: Flag) -> Mark:
    if flag.unsettling:
        return Mark(flag.mark, f"{flag.meaning} It holds no record.")
    return Mark(flag.mark, flag.meaning)


# Every mark by its name, in the order of the legend.
MARKS = {
    **{name: _flag_mark(flag) for name, flag in FLAGS.items()},
    "corrected": Mark(
        "1.0", "A struck-through value was corrected; its run gives the reason."
    ),
    "about": Mark("~", "The source gives an approximate value."),
    "at_least": Mark("≥", "The source gives a lower bound."),
    "finding": Mark(
        "!",
        "An automatic check has a finding on this figure; its run gives the details.",
    ),
    "estimate": Mark(
        "est.",
        "An estimate from sizes and from other figures; not a measurement.",
    ),
}


def marks(names: str, used: set[str]) -> str:
    """Return the marks of these names, and add the names to `used` for the legend."""
    html = ""
    for name in names.split():
        used.add(name)
        html += _mark(MARKS[name])
    return html


def _mark(mark: Mark) -> str:
    return (
        '<span class="mark" tabindex="0" role="note" '
        f'aria-label="{escape(mark.meaning)}">{mark.sign}</span>'
    )


def figure(
    version: ReadableFigure | None, used: set[str], *, with_flags: bool = True
) -> str:
    """Return a figure's old value, its number as a link to its run, and its marks."""
    if not version:
        return BLANK
    html = _figure_link(version)
    used.add(version.qualifier)
    if version.corrected_from:
        old_value = display.number(version.corrected_from, version.metric)
        html = struck(old_value, used) + html
    if with_flags:
        html += marks(version.flags, used)
    if version.findings:
        used.add("finding")
        messages = " ".join(finding.message for finding in version.findings)
        html += _mark(Mark(MARKS["finding"].sign, messages))
    return html


def struck(old_value: str, used: set[str]) -> str:
    """Return what stands before a corrected value, or "" if there is no old one."""
    if not old_value:
        return ""
    used.add("corrected")
    return f"<del>{escape(old_value)}</del> "


def _figure_link(version: ReadableFigure) -> str:
    style = "gap" if version.withdrawn or version.outcome != "ok" else "figure"
    text = "withdrawn" if version.withdrawn else display.value_text(version)
    facts = [version.protocol, display.workload(version), version.date]
    facts.append(display.note_of(version))
    title = " · ".join([fact for fact in facts if fact])
    return (
        f'<a class="{style}" href="{version.get_absolute_url()}" '
        f'title="{escape(title)}">{escape(text)}</a>'
    )


def tick(version: ReadableFigure | None) -> str:
    """Return a box that offers the figure to compare or play, if it has a value."""
    if not (version and version.printed):
        return ""
    return (
        '<input class="tick" type="checkbox" name="figure" form="ticks" '
        f'value="{version.figure_id:d}" aria-label="Tick {escape(version.printed)}">'
    )


def link(text: str, url: str, style: str = "quiet") -> str:
    return f'<a class="{style}" href="{escape(url)}">{escape(text)}</a>'


def value(html: str) -> str:
    """Wrap a number that has marks, so that the stylesheet can move them left of it."""
    if 'class="mark"' in html:
        return f'<span class="value">{html}</span>'
    return html


def small(html: str, style: str = "") -> str:
    return f'<small class="{style}">{html}</small>' if html else ""
