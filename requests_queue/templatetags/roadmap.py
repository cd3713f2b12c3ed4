"""The filters that show a roadmap item's Markdown."""

from django import template
from django.utils.safestring import SafeString
from django.utils.text import Truncator
from markdown_it.token import Token

from results.review.notes import markdown_parser

OPENING_WORDS = 80

register = template.Library()


@register.filter
def as_html(text: str) -> SafeString:
    return _render(markdown_parser().parse(text))


@register.filter
def opening_as_html(text: str) -> SafeString:
    """Show a text's start, up to a heading, which would break a list's outline."""
    tokens = markdown_parser().parse(text)
    for index, token in enumerate(tokens):
        if token.type == "heading_open" and token.level == 0:
            tokens = tokens[:index]
            break
    return SafeString(Truncator(_render(tokens)).words(OPENING_WORDS, html=True))


def _render(tokens: list[Token]) -> SafeString:
    for token in tokens:
        # Markdown aligns a column with a style attribute, which the CSP forbids.
        if token.attrs.pop("style", None) == "text-align:right":
            token.attrSet("class", "number")
    parser = markdown_parser()
    return SafeString(parser.renderer.render(tokens, parser.options, {}))
