"""What a revision changed in a note's title and text."""

import re
from difflib import SequenceMatcher

from django.utils.html import escape, format_html
from django.utils.safestring import SafeString

from results.models.notes import NoteFacts

WORD_OR_SPACE = re.compile(r"\S+|\s+")
MOST_COMPARED = 2000  # words and spaces; comparing takes the square of that


def changed_passages(old: NoteFacts, new: NoteFacts) -> list[SafeString]:
    """Return the lines that differ, with what was taken out and what was put in."""
    before = [old.title, *filter(None, old.body.splitlines())]
    after = [new.title, *filter(None, new.body.splitlines())]
    passages = []
    for kind, a, b, c, d in SequenceMatcher(None, before, after).get_opcodes():
        if kind != "equal":
            passages.append(_by_word("\n".join(before[a:b]), "\n".join(after[c:d])))
    return passages


def _by_word(old: str, new: str) -> SafeString:
    before, after = WORD_OR_SPACE.findall(old), WORD_OR_SPACE.findall(new)
    if max(len(before), len(after)) > MOST_COMPARED:
        before, after = [old], [new]
    html = ""
    matcher = SequenceMatcher(str.isspace, before, after)
    for kind, a, b, c, d in matcher.get_opcodes():
        taken, put = "".join(before[a:b]), "".join(after[c:d])
        if kind == "equal":
            html += escape(put)
            continue
        if taken:
            html += format_html("<del>{}</del>", taken)
        if put:
            html += format_html("<ins>{}</ins>", put)
    return SafeString(html)
