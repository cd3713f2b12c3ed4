"""Dates as people write them. A bad or ambiguous one raises ValueError.

dateutil would read stored receipts differently: it skips a month that it does not know
("3 Januar 2026" becomes March), and takes the century of "99" from today's date.
"""

import re
from collections.abc import Callable
from datetime import date, timedelta

from results.formats.tables.numerals import DoubtError

MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
TIME_OR_WEEKDAY = re.compile(
    r"(?:t|,? )\d\d?:\d\d.*"
    r"|(?<=^\d{8})[_t-]\d{6}z?$"
    r"|^(mon|tue|wed|thu|fri|sat|sun)\w*,? "
)
YEAR_FIRST = re.compile(r"(?P<year>\d{4})[-/.](?P<month>\d\d?)(?:[-/.](?P<day>\d\d?))?")
DIGITS_ONLY = re.compile(r"(?P<year>20\d\d)(?P<month>\d\d)(?P<day>\d\d)")
DAY_AND_MONTH = re.compile(
    r"(?P<first>\d{1,2})(?P<mark>[/.-]) ?(?P<second>\d{1,2})(?P=mark) ?"
    r"(?P<year>\d{4}|\d\d)"
)
MONTH_AND_YEAR = re.compile(r"(?P<month>\d\d?)[-/.](?P<year>\d{4})")
SPREADSHEET_SERIAL = re.compile(r"[45]\d{4}")
SPREADSHEET_EPOCH = date(1899, 12, 30)
UNIX_TIME = re.compile(r"(?P<seconds>1\d{9})(\.\d+)?")
UNIX_EPOCH = date(1970, 1, 1)


def parse_day(text: str, table_order: Callable[[], str]) -> str:
    """Return the date as 2026-08-11, or as 2026-08 where only the month is given.

    `table_order` gives "dmy", "mdy" or "". It is asked only about a doubtful date.
    """
    if found := YEAR_FIRST.fullmatch(text) or DIGITS_ONLY.fullmatch(text):
        return _iso(found["year"], found["month"], found["day"])
    if found := DAY_AND_MONTH.fullmatch(text):
        if _is_day_first(found, table_order):
            return _iso(found["year"], month=found["second"], day=found["first"])
        return _iso(found["year"], month=found["first"], day=found["second"])
    if found := MONTH_AND_YEAR.fullmatch(text):
        return _iso(found["year"], found["month"])
    if SPREADSHEET_SERIAL.fullmatch(text):
        return (SPREADSHEET_EPOCH + timedelta(days=int(text))).isoformat()
    if found := UNIX_TIME.fullmatch(text):
        return (UNIX_EPOCH + timedelta(seconds=int(found["seconds"]))).isoformat()
    return _in_words(text)


def order_shown(text: str) -> str:
    """Return "dmy" or "mdy" if this date can be read only that way, or else ""."""
    found = DAY_AND_MONTH.match(text)
    if found and int(found["first"]) > 12:
        return "dmy"
    if found and int(found["second"]) > 12:
        return "mdy"
    return ""


def _is_day_first(found: re.Match[str], table_order: Callable[[], str]) -> bool:
    if order := order_shown(found[0]):
        return order == "dmy"
    if int(found["first"]) == int(found["second"]) or found["mark"] == ".":
        return True
    if order := table_order():
        return order == "dmy"
    raise DoubtError(
        "it is ambiguous: the day or the month may come first",
        "Add --set date_order=dmy or --set date_order=mdy.",
    )


def _in_words(text: str) -> str:
    name = re.search(rf"\b({MONTHS})", text)
    numbers = re.findall(r"\d+", text)
    years = [number for number in numbers if len(number) == 4]
    if not years:
        years = numbers[1:2]  # as in 21-Aug-26
    if not name or len(years) != 1 or len(numbers) > 2:
        raise ValueError("it is not a date with a year; write it as 2026-08-11")
    year = years[0]
    numbers.remove(year)
    month = MONTHS.split("|").index(name[1]) + 1
    day = numbers[0] if numbers else None
    return _iso(year, str(month), day)


def _iso(year: str, month: str, day: str | None = None) -> str:
    century = 2000 if len(year) == 2 else 0
    written = date(century + int(year), int(month), int(day or 1)).isoformat()
    return written if day else written[:7]
