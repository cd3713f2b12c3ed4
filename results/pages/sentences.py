"""Sentences that are computed from figures, and in which each number is a link."""

from collections.abc import Sequence
from html import escape

from results.core import display
from results.pages import markup
from results.pages.tables import Cell


class Sentence:
    """Our own words, with a `{}` for each part.

    Names and numbers go in as parts, never into the words, so that they stay text.
    """

    def __init__(self, words: str, *parts: "Part") -> None:
        self.words = words
        self.parts = parts

    def __str__(self) -> str:
        return self.words.format(*map(_text, self.parts))

    def html(self, marks_used: set[str]) -> str:
        """Return it with its links, and add its marks to `marks_used`."""
        parts = [_html(part, marks_used) for part in self.parts]
        return escape(self.words).format(*parts)


Part = str | Cell | Sentence


def _text(part: Part) -> str:
    if not isinstance(part, Cell):
        return str(part)
    if part.marks == "estimate":  # said in words, since a title has no marks
        return f"an estimated {part.words.removeprefix('~')}"
    return part.words


def _html(part: Part, marks_used: set[str]) -> str:
    if isinstance(part, Sentence):
        return part.html(marks_used)
    if isinstance(part, str):
        return escape(part)
    if part.figure:
        return markup.figure(part.figure, marks_used)
    if part.marks == "estimate":
        number = markup.link(part.words.removeprefix("~"), part.url, "gap")
        return f"an estimated {number}"
    html = escape(part.words)
    if part.url:
        style = "name" if part.number is None else "figure"
        html = markup.link(part.words, part.url, style)
    html = markup.struck(part.old_text, marks_used) + html
    return html + markup.marks(part.marks, marks_used)


def listed(parts: Sequence[Part]) -> Sentence:
    """Join parts as in "A, B and C"."""
    if len(parts) < 2:
        return Sentence("{}" * len(parts), *parts)
    return Sentence(", ".join(["{}"] * (len(parts) - 1)) + " and {}", *parts)


def count_of(count: int, noun: str, url: str) -> Cell:
    """Return a count as a link to what was counted."""
    return Cell(display.counted(count, noun), url, number=count)
