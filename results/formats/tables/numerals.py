"""Numbers with any decimal and thousands marks. A bad one raises ValueError."""

import re
from collections.abc import Callable
from decimal import Decimal

NUMBER = r"\d[\d.,' ]*(?<![ '])(?:e[+-]?\d{1,3})?|[.,]\d+"
COUNT = re.compile(
    rf"(?P<number>{NUMBER}) ?(?P<suffix>[km])? ?(tok|tokens?|token\(s\)|x|users?)?"
)
EITHER_WAY = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
INTEGER_PART = re.compile(r"\d*|\d{1,3}([.,' ]\d{2,3})*[.,' ]\d{3}")
AMBIGUOUS_MARK = "it is ambiguous: its mark may be a decimal or a thousands mark"
MARK_ADVICE = "Add --set decimal=. or --set decimal=, to name the decimal mark."
POWERS_OF_TWO = {2**power for power in range(11)}
# Every field refuses a count this long, and Python refuses to print far longer ones.
COUNT_CEILING = Decimal("1e500")


class DoubtError(ValueError):
    """A cell can be read in two ways. `advice` names the option that settles it."""

    def __init__(self, cause: str, advice: str) -> None:
        super().__init__(cause)
        self.advice = advice


def other_mark(mark: str) -> str:
    return "." if mark == "," else ","


def decimal_mark(number: str) -> str:
    """Return the decimal mark that this number alone shows, or "" if it does not."""
    marks: list[str] = re.findall(r"[.,]", number)
    if not marks or EITHER_WAY.fullmatch(number):
        return ""
    last = marks[-1]
    if marks.count(last) > 1:
        return other_mark(last)
    return last


def parse_number(text: str, settle: Callable[[str], str]) -> Decimal:
    """Return the number. Given a doubtful mark, `settle` returns the decimal one."""
    digits, _, exponent = text.partition("e")
    mark = decimal_mark(digits)
    if not mark and exponent and "," not in digits:
        mark = "."
    if not mark and (doubtful := re.search("[.,]", digits)):
        mark = settle(doubtful[0])

    integer, _, fraction = digits.partition(mark or ".")
    if not INTEGER_PART.fullmatch(integer) or not re.fullmatch(r"\d*", fraction):
        raise ValueError("it is not a number")
    integer = re.sub("[^0-9]", "", integer)
    return Decimal(f"{integer or 0}.{fraction}e{exponent or 0}")


def parse_count(text: str, *, is_typed: bool) -> int:
    """Return a whole number such as 8,192 or 32k. A typed one has no doubtful mark."""
    found = COUNT.fullmatch(text)
    if not found:
        raise ValueError("it is not a whole number")
    if is_typed:
        number = Decimal(found["number"])
    else:
        number = parse_number(found["number"], settle=other_mark)
    if found["suffix"]:
        # 32K is 32,768 and 100K is 100,000, as context lengths are always meant.
        thousand = 1024 if number in POWERS_OF_TWO else 1000
        number *= thousand if found["suffix"] == "k" else thousand**2
    number = min(number, COUNT_CEILING)
    if number != int(number):
        raise ValueError("it is not a whole number")
    return int(number)
