"""A note's Markdown, and the citations, live views and images that it holds."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from results.core.errors import RefusalError
from results.review.citations import REFERENCE, as_written

MAX_REFERENCES = 100
MAX_EMBEDS = 6
MAX_IMAGES = 20

EMBED = re.compile(r"\{\{\s*(table|chart):([^{}]*)\}\}")
IMAGE_ADDRESS = re.compile(r"/note-images/([0-9a-f]{32})/")
# What is left of a citation that is mistyped, with enough around it to find it by.
BROKEN = re.compile(r"(?:\{\{|\{\s*(?:figure|ratio|record|table|chart):).{0,40}|\}\}")


class Embed(NamedTuple):
    """A line that stands for a table or a chart of one of the site's pages."""

    kind: str
    address: str

    def __str__(self) -> str:
        return as_written(f"{self.kind}:{self.address}")


@dataclass
class Contents:
    """What a note's text refers to. What stands in code is only an example."""

    references: list[str] = field(default_factory=list)
    embeds: list[Embed] = field(default_factory=list)
    image_keys: list[str] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)


def note_parser() -> MarkdownIt:
    parser = MarkdownIt("js-default")  # this preset keeps HTML as text
    interrupts = ["paragraph", "blockquote"]  # so it needs no blank line before it
    parser.block.ruler.before("table", "embed", _read_embed, {"alt": interrupts})
    return parser


def _read_embed(state: StateBlock, line: int, _end: int, only_test: bool) -> bool:
    text = state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]
    match = EMBED.fullmatch(text.strip())
    if match is None or state.is_code_block(line):
        return False
    if not only_test:
        state.push("embed", "", 0).meta["embed"] = Embed(match[1], match[2].strip())
        state.line = line + 1
    return True


def image_key_of(token: Token) -> str:
    """Return the key of an uploaded image, or "" for any other token."""
    match = IMAGE_ADDRESS.fullmatch(str(token.attrGet("src")))
    return match[1] if match else ""


def contents_of(tokens: Sequence[Token]) -> Contents:
    found = Contents()
    for token in _flattened(tokens):
        if token.type == "embed":
            found.embeds.append(token.meta["embed"])
        elif token.type == "text":
            found.references += REFERENCE.findall(token.content)
            rest = REFERENCE.sub("…", token.content)
            if match := BROKEN.search(rest):
                found.broken.append(match[0] if "{" in match[0] else _ending(match))
        elif key := image_key_of(token):
            found.image_keys.append(key)
    found.references = list(dict.fromkeys(found.references))
    found.image_keys = list(dict.fromkeys(found.image_keys))
    return found


def _ending(match: re.Match[str]) -> str:
    return match.string[max(0, match.start() - 20) : match.end()]


def _flattened(tokens: Sequence[Token]) -> Iterator[Token]:
    for token in tokens:
        yield token
        if not image_key_of(token):  # an image's description is plain text
            yield from _flattened(token.children or [])


def read_contents(body: str) -> Contents:
    return contents_of(note_parser().parse(body))


def checked_contents(body: str) -> Contents:
    """Return what a new text refers to, or refuse it as mistyped or too much."""
    contents = read_contents(body)
    if contents.broken:
        raise RefusalError(
            f"“{contents.broken[0].strip()}” is not a citation, which looks like "
            "{{figure:12}}. To show braces as they are, put them in `backticks`."
        )
    for reference in contents.references:
        if EMBED.fullmatch(as_written(reference)):
            raise RefusalError(f"{as_written(reference)} needs a line of its own.")
    _require_at_most(MAX_REFERENCES, contents.references, "citations")
    _require_at_most(MAX_EMBEDS, contents.embeds, "live tables and charts")
    _require_at_most(MAX_IMAGES, contents.image_keys, "images")
    return contents


def _require_at_most(most: int, things: Sequence[object], noun: str) -> None:
    if len(things) > most:
        raise RefusalError(
            f"A note can have {most} {noun}, and this one has {len(things)}."
        )
