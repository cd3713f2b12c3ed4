"""Reads the answer in a reply. Where it could be read two ways, it reads more of it.

So "1/2" is never taken for 1, nor "New Mexico" for Mexico.
"""

import re
from decimal import Decimal
from fractions import Fraction

MARK = re.compile(r"answer\W{0,3}:|<answer>|\\boxed\{", re.IGNORECASE)
PLACEHOLDER = "<the answer alone>"  # in the prompt, and small models repeat it
# Each is replaced in turn.
RESPELLINGS = (
    (PLACEHOLDER, " "),
    (r"\{,\}|,\\!", ","),
    (r"−|–(?=\d)", "-"),
    (r"(?<=\d)(?:\\[,! ]|[\xa0\u2009\u202f])(?=\d)", " "),
    (r"\\[dt]?frac(?:\{([^{}]*)\}|(\d))(?:\{([^{}]*)\}|(\d))", r" \1\2/\3\4"),
    (r"- (?=\d+/\d)", "-"),
    (r"\\times|\\cdot", "×"),
    (r"\\div|\\over\b|\\[dt]?frac", "/"),
    (r"\\?sqrt", "√"),
    (r"\\pi\b", "π"),
    (r"\\pm\b", "±"),
    (r"\\[a-z]+|</?answer>", " "),
)
# What leads up to the answer in "The LCM of 12 and 18 is 36" or "It is Monday".
LEAD_UP = re.compile(
    r"\W{0,9}(?:the|it|that|this|there|so)\b[^(]{0,200}?\b(?:is|are|was|be|equals)\b",
    re.IGNORECASE,
)
YES_OR_NO = ("yes", "no")

SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "k": 10**3}
SCALES |= {"million": 10**6, "billion": 10**9, "trillion": 10**12}
_WHOLE = r"(?:[0-9]{1,3}(?:[, ][0-9]{3}(?![0-9]))+|[0-9]+)"
_NUMBER = rf"(?:(?<![\w)])-)?(?:{_WHOLE}(?:\.[0-9]+)?|(?<![\w.])\.[0-9]+)"
_SCALE = "|".join(SCALES)
_TERM = rf"(?:[√±/] *\(?|\bnot )?{_NUMBER}(?:[ -]*(?:(?:{_SCALE}|pi)\b|[π²³¼½¾]))*"
_JOINT = r"[.,:]|e[-+]?|\*\*|\)? *(?:[-+*/^×x÷]|or|to) *\(?| +(?=[0-9]+/[0-9])"
NUMBER = re.compile(_NUMBER)
QUANTITY = re.compile(rf"{_TERM}(?:(?:{_JOINT}){_TERM}|(?=[√±]){_TERM})*")
FRACTION_OR_SCALED = re.compile(rf"({_NUMBER}) *(?:/ *([1-9][0-9]*)|({_SCALE}))")
WORKING = re.compile(r"(?<=\w) +\([^()]*=[^()]*\)")  # as in "42 (6 * 7 = 42)"

WORD = re.compile(
    r"(?:(?<!\w)-(?=\d))?[^\W_]+(?:(?:[-']|(?<=\d)[/:.^](?=\d))[^\W_]+)*(?:[+#]+(?!\w))?"
)
WORD_OR_SIGN = re.compile(rf"{WORD.pattern}|[-+*/^<>=√]")
PUNCTUATION = re.compile(r"[^\s/&+]")
# Words that stand beside an answer, and are no part of it.
LINK = re.compile(
    r"a|an|the|is|are|was|were|be|equals|it's|gets?|gives|becomes|called|named"
    r"|in|on|at|as|because|since|which|so|therefore|thus|answer|option"
)
DENIAL = re.compile(r"(?:\bnot|n't|\bnever)\b[\w\s]*$")


def answer_in(reply: str, expected: str) -> str:
    """Return what a reply gives as its answer, in the form that is expected.

    That is the first thing after its last "ANSWER:" and any words that lead up to it,
    or else the last thing in its last line.
    """
    *before, after = MARK.split(reply.rpartition("</think>")[2])
    lines = [line for line in _respelled(after).splitlines() if WORD.search(line)]
    if not lines:
        return ""
    is_marked = bool(before)
    line = lines[0] if is_marked else lines[-1]
    expected = _respelled(expected).strip()
    if expected in YES_OR_NO:  # that opens a sentence, and seldom ends it
        return next((word for word in WORD.findall(line) if word in YES_OR_NO), "")
    is_a_number = NUMBER.fullmatch(expected)
    if is_marked and (lead_up := LEAD_UP.match(line)):
        rest = line[lead_up.end() :]
        line = rest if (NUMBER if is_a_number else WORD).search(rest) else line
    if is_a_number:
        return _quantity_in(line, expected, is_marked)
    return _phrase_in(line, expected, is_marked)


def _respelled(text: str) -> str:
    text = text.casefold()
    for pattern, plain in RESPELLINGS:
        text = re.sub(pattern, plain, text)
    return text


def _quantity_in(line: str, expected: str, is_marked: bool) -> str:
    """Return a number, with all that changes its value, as in "2^8" or "3 or 4"."""
    line = re.sub(r"\\?\$|[{}]", "", WORKING.sub("", line).rpartition("=")[2])
    quantities = QUANTITY.findall(re.sub(r"\bnegative +", "-", line))
    if not quantities:
        return ""
    quantity: str = quantities[0] if is_marked else quantities[-1]
    if NUMBER.fullmatch(quantity):
        return _plain(quantity)
    if parts := FRACTION_OR_SCALED.fullmatch(quantity):
        number, divisor, scale = parts.groups()
        value = Fraction(_plain(number)) * SCALES.get(scale, 1) / int(divisor or 1)
        if value == Fraction(_plain(expected)):
            return _plain(expected)
    return " ".join(quantity.split())


def _plain(number: str) -> str:
    digits = format(Decimal(re.sub("[, ]", "", number)), "f")
    return digits.rstrip("0").rstrip(".") if "." in digits else digits


def _phrase_in(line: str, expected: str, is_marked: bool) -> str:
    """Return as many words as are expected, and those that run on from them."""
    wanted = WORD_OR_SIGN.findall(expected)
    count = max(1, len(wanted))
    words = []
    for word in WORD_OR_SIGN.finditer(line):
        if WORD.fullmatch(word[0]) or word[0] in wanted:
            words.append(word)

    def runs_on(into: int, *, after: int) -> bool:
        if not 0 <= into < len(words) or LINK.fullmatch(words[into][0]):
            return False
        gap = line[words[after].end() : words[after + 1].start()]
        return not PUNCTUATION.search(gap)

    if is_marked:
        while words[1:] and LINK.fullmatch(words[0][0]) and words[0][0] not in wanted:
            del words[0]
        start, end = 0, count
    else:
        start, end = max(0, len(words) - count), len(words)
    while runs_on(end, after=end - 1):
        end += 1
    while runs_on(start - 1, after=start - 1):
        start -= 1
    phrase = " ".join(word[0] for word in words[start:end])
    is_denied = phrase and DENIAL.search(line[: words[start].start()])
    return f"not {phrase}" if is_denied else phrase
