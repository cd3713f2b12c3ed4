"""The filters that show a roadmap item's Markdown."""

from django import template
from django.utils.safestring import SafeString

from results.review.notes import markdown_parser

register = template.Library()


@register.filter
def as_html(text: str) -> SafeString:
    return SafeString(markdown_parser().render(text))


@register.filter
def opening_as_html(text: str) -> SafeString:
    """Show a text up to its first heading, which would break the outline of a list."""
    parser = markdown_parser()
    tokens = parser.parse(text)
    for index, token in enumerate(tokens):
        if token.type == "heading_open" and token.level == 0:
            tokens = tokens[:index]
            break
    return SafeString(parser.renderer.render(tokens, parser.options, {}))
