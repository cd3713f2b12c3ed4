"""What every reader shares: the upload, its options, and the shape of a format."""

import codecs
import json
import logging
import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal

from bs4.dammit import UnicodeDammit

from results.core.errors import RefusalError
from results.core.records import Item, Record
from results.formats.plan import Plan
from workers.shared.terminal import without_terminal_codes

MAX_BYTES = 64 * 2**20
MAX_NESTING = 100
MAX_BROKEN_OBJECTS = 500
MAX_INNER_OBJECTS = 500_000
TOO_DEEP = f"The JSON is nested more than {MAX_NESTING} deep."
OBJECT_START = re.compile(r'\{\s*"')
LIST_START = re.compile(r"^[ \t]*\[[ \t]*(?:$|\{)", re.MULTILINE)
LIST_END = re.compile(r"^[ \t,]*\]", re.MULTILINE)
# The detail under which a run keeps the tool's name for the model.
NAMED_IN_FILE = "Named in the file"

UTF_8 = "utf-8"
WINDOWS_1252 = "cp1252"
ENCODINGS = (UTF_8, "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be", WINDOWS_1252)
NOT_TEXT = "binary"  # what is recorded as the encoding of a workbook
UNDECODABLE = (
    "This is damaged, or is not UTF-8, UTF-16 or Windows-1252 text. Save it as UTF-8."
)
XLSX_START = b"PK\x03\x04"
XLS_START = b"\xd0\xcf\x11\xe0"

# It warns that it has replaced characters, but `decode` refuses such a file.
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)


class FormatError(RefusalError):
    """A file cannot be read. It is the only error that a reader raises."""


class ImportOptions(Record):
    """All that an import adds to a file's bytes. It is recorded, for replay."""

    set: dict[str, str] = {}
    adopt: str = ""  # the source whose runs are this lab's own
    pinned_build: str = ""
    run_key: str = ""  # a job's
    encoding: str = ""  # of the stored bytes; if blank, the library chooses
    plan: Plan | None = None  # how to read a wide table


def choose_encoding(content: bytes) -> str:
    """Return the encoding that a byte-order mark names, or else the first that fits."""
    found = UnicodeDammit(content, user_encodings=[UTF_8, WINDOWS_1252])
    encoding = found.detector.sniffed_encoding or found.original_encoding
    return codecs.lookup(encoding or UTF_8).name


def decode(content: bytes, encoding: str = "") -> str:
    """Return a file's text, without its byte-order mark."""
    if content.startswith(XLS_START):
        raise FormatError(
            "This is an old .xls workbook, or one with a password. "
            "Save it as .xlsx or CSV."
        )
    encoding = encoding or choose_encoding(content)
    if encoding not in ENCODINGS:
        raise FormatError(UNDECODABLE)
    try:
        return content.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        raise FormatError(UNDECODABLE) from error


@dataclass
class Upload:
    """A file's bytes, and the views of them that readers ask for."""

    content: bytes
    options: ImportOptions = field(default_factory=ImportOptions)
    warnings: list[str] = field(default_factory=list, init=False)
    advice: dict[str, str] = field(default_factory=dict, init=False)  # by warning

    def warn(self, cause: str, advice: str = "") -> None:
        """Add a warning. Only its advice may name a command-line option."""
        self.warnings.append(cause)
        if advice:
            self.advice[cause] = advice

    @property
    def is_workbook(self) -> bool:
        return self.content.startswith(XLSX_START)

    @cached_property
    def encoding(self) -> str:
        if self.is_workbook:
            return NOT_TEXT
        return self.options.encoding or choose_encoding(self.content)

    @cached_property
    def text(self) -> str:
        """The text with plain line ends and no terminal codes. A workbook has none."""
        if self.is_workbook:
            return ""
        text = without_terminal_codes(decode(self.content, self.encoding))
        # The plain replacement comes first: the pattern takes far more memory a match.
        text = text.replace("\r\n", "\n")
        text = re.sub(r"\r+\n?", "\n", text)
        return text.replace("\ufeff", "").rstrip("\x1a\0")

    def cell_to_parse(self, cell: str) -> str:
        """Return the cell as it is. Only the replay of old receipts overrides this."""
        return cell

    @property
    def objects(self) -> list[dict[str, Any]]:
        """Every JSON object in the text. Readers ask for fewer, to spare memory."""
        return self.objects_with()

    def objects_with(self, *keys: str) -> list[dict[str, Any]]:
        wanted = set(keys)
        candidates = self.objects_mentioning(*keys[:1])
        return [found for found in candidates if wanted <= found.keys()]

    def objects_mentioning(self, *names: str) -> Iterator[dict[str, Any]]:
        """Yield the JSON objects that hold one of the names at any depth, or all.

        They may stand alone, in an array, amid log lines, or before a crash's cut.
        """
        bounds = self._object_bounds
        mention = re.compile("|".join(f'"{re.escape(name)}"' for name in names))
        if not bounds or not mention.search(self.text):
            return
        decoder = json.JSONDecoder(parse_float=Decimal)
        for index in range(0, len(bounds), 2):
            if mention.search(self.text, bounds[index], bounds[index + 1]):
                yield decoder.raw_decode(self.text, bounds[index])[0]

    @cached_property
    def _object_bounds(self) -> Sequence[int]:
        """Where each object starts and ends. Parsed, a small one is 30 times larger."""
        decoder = _CheckingDecoder()
        bounds = array("I")
        position = 0
        broken = 0
        while start := OBJECT_START.search(self.text, position):
            try:
                position = decoder.end_of_object(self.text, start.start())
            except (ValueError, ArithmeticError) as error:
                position = start.end()
                broken += 1
                if broken == 1:
                    problem = "A JSON record is damaged or cut off, and is left out"
                    self.warnings.append(f"{problem}: {error}.")
                if broken > MAX_BROKEN_OBJECTS:
                    raise FormatError(self.warnings[0]) from error
            else:
                bounds.extend((start.start(), position))
        if not broken:
            self._warn_of_an_open_list(bounds)
        return bounds

    def _warn_of_an_open_list(self, bounds: Sequence[int]) -> None:
        if not bounds:
            if LIST_START.search(self.text) and not LIST_END.search(self.text):
                self.warnings.append("The output is cut off before any result.")
        elif LIST_START.search(self.text, 0, bounds[0] + 1):
            if "]" not in self.text[bounds[-1] :]:
                self.warnings.append(
                    "The output is cut off: its JSON list is never closed, "
                    "so later results may be missing."
                )


class _CheckingDecoder(json.JSONDecoder):
    """Holds each JSON record to the limits, and keeps none."""

    def __init__(self) -> None:
        super().__init__(parse_float=Decimal, object_hook=self._counted)
        self.count = 0

    def end_of_object(self, text: str, start: int) -> int:
        self.count = 0
        try:
            value, end = self.raw_decode(text, start)
        except RecursionError:
            raise FormatError(TOO_DEEP) from None
        _check_nesting(value)
        return end

    def _counted(self, value: dict[str, object]) -> dict[str, object]:
        self.count += 1
        if self.count > MAX_INNER_OBJECTS:
            raise FormatError(
                f"A JSON record holds more than {MAX_INNER_OBJECTS:,} objects."
            )
        return value


def _check_nesting(container: dict[str, object] | list[object], depth: int = 1) -> None:
    if depth > MAX_NESTING:
        raise FormatError(TOO_DEEP)
    children = container.values() if isinstance(container, dict) else container
    for child in children:
        if isinstance(child, dict | list):
            _check_nesting(child, depth + 1)


@dataclass(frozen=True)
class Format:
    name: str
    version: int  # goes up whenever the same bytes would give other figures
    evidence: Literal["raw", "reported"]
    recognises: Callable[[Upload], object]
    read: Callable[[Upload], Iterator[Item]]
    # The earlier versions that it can still read as, so that their runs are no drift.
    earlier: tuple["Format", ...] = ()

    def as_of_version(self, version: int) -> "Format":
        """Return that version of the format if it is kept, or else this one."""
        return next((old for old in self.earlier if old.version == version), self)
