"""The lab's shorter texts as HTML: Markdown with no images, citations or live views."""

from django.utils.safestring import SafeString
from django.utils.text import Truncator
from markdown_it import MarkdownIt
from markdown_it.token import Token

OPENING_WORDS = 80

_PARSER = MarkdownIt("js-default").disable("image")  # this preset keeps HTML as text


def as_html(text: str) -> SafeString:
    return _render(_PARSER.parse(text))


def opening_as_html(text: str) -> SafeString:
    """Show a text's start, up to a heading, which would break a list's outline."""
    tokens = _PARSER.parse(text)
    for index, token in enumerate(tokens):
        if token.type == "heading_open" and token.level == 0:
            tokens = tokens[:index]
            break
    return SafeString(Truncator(_render(tokens)).words(OPENING_WORDS, html=True))


def align_by_class(tokens: list[Token]) -> None:
    """Markdown aligns a column with a style attribute, which the CSP forbids."""
    for token in tokens:
        if token.attrs.pop("style", None) == "text-align:right":
            token.attrSet("class", "number")


def _render(tokens: list[Token]) -> SafeString:
    align_by_class(tokens)
    return SafeString(_PARSER.renderer.render(tokens, _PARSER.options, {}))
