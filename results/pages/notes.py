"""A note as HTML, with each citation and live view as it is at the time shown."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.template.loader import render_to_string
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString
from django.utils.text import Truncator
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token

from results.models import AuditEntry
from results.models.notes import NoteFacts
from results.pages import markup
from results.pages.embeds import embedded
from results.pages.prose import OPENING_WORDS, align_by_class
from results.review.citations import REFERENCE, Citation, resolve
from results.review.note_images import stored_images
from results.review.note_text import contents_of, image_key_of, note_parser


def render_note(
    note: NoteFacts, marks_used: set[str], audit_number: int | None = None
) -> SafeString:
    """Return a note's body as HTML, and add the marks that it shows to `marks_used`."""
    tokens = note_parser().parse(note.body)
    return _render(tokens, note, marks_used, audit_number)


def render_opening(
    note: NoteFacts, marks_used: set[str], audit_number: int | None
) -> SafeString:
    """Return a note's first paragraph that is only words, to stand on another page."""
    tokens = note_parser().parse(note.body)
    for index, token in enumerate(tokens):
        if token.type == "paragraph_open" and token.level == 0:
            words = [tokens[index + 1]]
            if not contents_of(words).image_keys:
                html = _render(words, note, marks_used, audit_number)
                return SafeString(Truncator(html).words(OPENING_WORDS, html=True))
    return SafeString()


def _render(
    tokens: list[Token], note: NoteFacts, marks_used: set[str], audit_number: int | None
) -> SafeString:
    align_by_class(tokens)
    renderer = _Renderer(tokens, note, marks_used, audit_number)
    return SafeString(renderer.render(tokens, note_parser().options, {}))


class _Renderer(RendererHTML):
    """Each public method draws the tokens of its name."""

    def __init__(
        self,
        tokens: list[Token],
        note: NoteFacts,
        marks_used: set[str],
        audit_number: int | None,
    ) -> None:
        contents = contents_of(tokens)
        self._published = note.cited
        cited = [one for one in contents.references if one in note.cited]
        self._citations = resolve(cited, audit_number)
        self._images = stored_images(contents.image_keys)
        self._marks_used = marks_used
        self._time = _time_of(audit_number) if contents.embeds else None
        super().__init__()

    def text(self, tokens: Sequence[Token], index: int, *_: Any) -> str:
        html = []
        # Splitting gives prose and references by turns.
        for position, part in enumerate(REFERENCE.split(tokens[index].content)):
            if position % 2 == 1 and part in self._citations:
                citation = self._citations[part]
                html.append(_cite(citation, self._published[part], self._marks_used))
            else:
                html.append(escape(part))
        return "".join(html)

    def image(self, tokens: Sequence[Token], index: int, *settings: Any) -> str:
        token = tokens[index]
        words = token.children or []
        image = self._images.get(image_key_of(token))
        if image is None:  # a reader's browser fetches nothing from another site
            address = escape(token.attrGet("src"))
            text = self.renderInline(words, *settings)
            return f'<a href="{address}">{text or address}</a>'
        return format_html(
            '<img src="{}" alt="{}" width="{}" height="{}" loading="lazy">',
            *(image.url, self.renderInlineAsText(words, *settings)),
            *(image.width, image.height),
        )

    def embed(self, tokens: Sequence[Token], index: int, *_: Any) -> str:
        shown = embedded(tokens[index].meta["embed"], self._time)
        context = {"shown": shown, "marks_used": self._marks_used}
        return render_to_string("results/_embedded.html", context)

    def table_open(self, *_: Any) -> str:
        return '<div class="scroll" tabindex="0"><table class="narrow">'

    def table_close(self, *_: Any) -> str:
        return "</table></div>"


def _time_of(audit_number: int | None) -> datetime | None:
    if audit_number is None:
        return None
    audit_entry = AuditEntry.everything.filter(number=audit_number)
    return audit_entry.values_list("time", flat=True).first()


def _cite(citation: Citation, published: dict[str, str], marks_used: set[str]) -> str:
    """Return a link to a cited figure, with what has changed since struck through."""
    subject = citation.subject
    html = ""
    if citation.text != published["text"]:
        html += format_html("<del>{}</del> ", published["text"])
    url = citation.figures[0].get_absolute_url() if citation.figures else "#"
    html += format_html('<a href="{}" title="{}">{}</a>', url, subject, citation.text)
    html += markup.marks(citation.marks, marks_used)
    if citation.figures and subject != published["of"]:
        moved = " <small>(<del>{}</del> {})</small>"
        html += format_html(moved, published["of"], subject)
    return html
