"""The cells of Markdown tables, as plain text.

What people paste is seldom valid Markdown, so a Markdown parser would lose rows: those
after a log line, in a code fence, or under a header with no rule.
"""

import re
from collections.abc import Iterator
from itertools import chain, pairwise

from results.formats.tables.lines import Line, each_line

MAX_LINE_LENGTH = 20_000
RULE = re.compile(r"[\s|:+=>#-]*")
LEFT_BORDER = re.compile(r"\s*(?:[>#] ?)?\|")  # also in a quotation or a comment
UNESCAPED_BAR = re.compile(r"(?<!\\)\|")
MARKUP = re.compile(r"[*`<&\[\\]|__")
LINK = re.compile(r"\[([^\[\]]{1,300})\]\([^\s()]{1,500}\)")
EMPHASIS = re.compile(r"\*\*([^*]{1,300})\*\*|`([^`]{1,300})`|^__(.+)__$|^\*([^*]+)\*$")
RAISED = re.compile(r"<sup>(\W|\w{1,2})</sup>")
FIGURE_WITH_MARK = re.compile(r"\W?[\d.,]+( ?[a-zA-Z/]+)?<sup>.{1,2}</sup>")
TAG = re.compile(r"</?(b|i|u|em|strong|code|sub|small|span|font|a)( [^<>]{0,300})?>")
SPACE = re.compile(r" ?<br ?/?> ?|&nbsp;")
ESCAPED = re.compile(r"\\([|*_~])")


def rows(text: str) -> Iterator[Line]:
    """Yield the rows of every table. A line with no cells starts another table."""
    has_border = False
    with_following = pairwise(chain(each_line(text), [""]))
    for number, (line, following) in enumerate(with_following, 1):
        if "|" not in line or RULE.fullmatch(line):
            continue
        border = LEFT_BORDER.match(line)
        if _is_header_rule(following):
            has_border = bool(border)
            yield Line(number, [])
        if border:
            yield Line(number, _cells(line[border.end() : MAX_LINE_LENGTH]))
        elif not has_border:  # or else it is a log line between the table's rows
            yield Line(number, _cells(line[:MAX_LINE_LENGTH]))


def without_words_after_headers(text: str) -> str:
    """Return the text, line for line, without words after a header's last border."""
    lines = text.split("\n")
    for index in range(len(lines) - 2):
        header, rule, row = lines[index : index + 3]
        if _is_header_rule(rule) and row.rstrip().endswith("|"):
            if header.count("|") == row.count("|") and LEFT_BORDER.match(header):
                lines[index] = header[: header.rindex("|") + 1]
    return "\n".join(lines)


def _is_header_rule(line: str) -> bool:
    return "|" in line and "-" in line and bool(RULE.fullmatch(line))


def _cells(line: str) -> list[str]:
    inner = line.rstrip().removesuffix("|")
    return [plain(cell.strip()) for cell in UNESCAPED_BAR.split(inner)]


def plain(cell: str) -> str:
    if not MARKUP.search(cell):
        return cell
    cell = LINK.sub(r"\1", cell)
    cell = TAG.sub("", cell)
    cell = SPACE.sub(" ", cell)
    cell = EMPHASIS.sub(r"\1\2\3\4", cell)
    # A figure keeps its footnote mark. In a name, it would make another name.
    mark = r"[\1]" if FIGURE_WITH_MARK.fullmatch(cell) else ""
    cell = RAISED.sub(mark, cell)
    return ESCAPED.sub(r"\1", cell).strip()
