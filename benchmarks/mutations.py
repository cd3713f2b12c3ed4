"""Changes a file at random, or lets a part of it grow to a given size."""

import io
import re
import zipfile

from results.formats.base import XLSX_START

TOKEN = re.compile(rb"\d[\d.]*|[A-Za-z_]+|\s+|.", re.DOTALL)
ODD_TOKENS = [
    *(b"", b"0", b"-1", b"0.0", b"1,5", b"1.2.3", b"9" * 30, b"9" * 5000),
    *(b"1e999", b"1e-999", b"1e999999999", b"NaN", b"inf", b"-Infinity"),
    *(b"null", b"true", b'""', b'"x"', b"[]", b"[[]]", b"{}", b'{"a":1}'),
    *(bytes([sign]) for sign in b"\0\xff\n\r\t \"'|,;:=([{*`<\\%-/@"),
    *(sign.encode() for sign in "±×²٣\u2028"),
    b"\\ud800",
]


def mutated(content, others, random):
    """Return the file with one to four changes. `others` lend it lines."""

    def change(part):
        for _ in range(random.randint(1, 4)):
            part = _changed_once(part, others, random)
        return part

    return _inside(content, change, random)


def grown(content, size, random):
    """Return the file with one piece repeated until it adds that many bytes.

    The same state of `random` chooses the same piece at every size.
    """

    def grow(part):
        pieces = random.choice([TOKEN.findall(part), part.splitlines(keepends=True)])
        start = random.randrange(len(pieces) + 1)
        end = start + random.choice([1, 1, 2, 3, 8, len(pieces)])
        piece = b"".join(pieces[start:end])[:2000] or b" "
        # Copies that differ reach what equal ones do not, such as a run for each.
        words = list(re.finditer(rb"\w+", piece))
        word = random.choice(words) if words and random.random() < 0.5 else None
        copies = []
        for number in range(size // len(piece)):
            if word:
                copies.append(
                    b"%b%d%b" % (piece[: word.end()], number, piece[word.end() :])
                )
            else:
                copies.append(piece)
        return b"".join([*pieces[:start], *copies, *pieces[start:]])

    return _inside(content, grow, random)


def _changed_once(content, others, random):
    by_line = random.random() < 0.3
    pieces = content.splitlines(keepends=True) if by_line else TOKEN.findall(content)
    if not pieces:
        return content
    place = random.randrange(len(pieces))
    lent = random.choice(others).splitlines(keepends=True) if by_line else ODD_TOKENS
    match random.choice(["replace"] * 6 + ["insert", "copy", "delete", "cut"]):
        case "replace":
            pieces[place] = random.choice(lent)
        case "insert":
            pieces.insert(place, random.choice(lent))
        case "copy":
            pieces.insert(place, random.choice(pieces))
        case "delete":
            del pieces[place : place + random.randint(1, 5)]
        case "cut":
            del pieces[place:]
    return b"".join(pieces)


def _inside(content, change, random):
    """Change a file. In a workbook, change one XML part, so that it still unpacks."""
    if not content.startswith(XLSX_START):
        return change(content)
    packed = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(content)) as old,
        zipfile.ZipFile(packed, "w") as new,
    ):
        names = [name for name in old.namelist() if re.match("xl/(work|s)", name)]
        chosen = random.choice(names)
        for name in old.namelist():
            part = old.read(name)
            new.writestr(name, change(part) if name == chosen else part)
    return packed.getvalue()
