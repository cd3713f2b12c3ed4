"""Checks the type of a value from a tool's output, and refuses the file if it is wrong.

A parser checks a value only where it computes with it. What it merely passes on is
typed `object`, and the record that receives it checks it. What it does not use is
never checked, so a tool may change or garble that freely.
"""

from datetime import UTC, datetime
from decimal import Decimal, InvalidOperation

from results.core.records import LARGEST_COUNT, LARGEST_VALUE
from results.formats.base import FormatError

JsonObject = dict[str, object]

# Beyond this power of ten, arithmetic could overflow or take minutes.
MAX_EXPONENT = 2000
LATEST_TIME = 4e9  # in Unix time
MAX_DECIMALS = 6


def wrong_value(name: str, value: object, cause: str) -> FormatError:
    return FormatError(f"{name} {str(value)[:60]!r}: {cause}.")


def as_object(name: str, value: object) -> JsonObject:
    if not isinstance(value, dict):
        raise wrong_value(name, value, "it is not a JSON object")
    return value


def as_text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise wrong_value(name, value, "it is not text")
    return value


def as_number(name: str, value: object) -> Decimal:
    """Return a number with the digits it was given. It may be NaN or infinite."""
    if not isinstance(value, int | float | Decimal):
        raise wrong_value(name, value, "it is not a number")
    number = Decimal(value)
    if abs(number.adjusted()) > MAX_EXPONENT:
        raise wrong_value(name, value, "it has too many digits")
    return number


def as_finite(name: str, value: object) -> Decimal:
    number = as_number(name, value)
    if not number.is_finite():
        raise wrong_value(name, value, "it is not a finite number")
    return number


def as_whole(name: str, value: object) -> int:
    """Return the whole part of a number, which may be given as text."""
    return int(as_finite(name, unquoted(name, value)))


def as_count(name: str, value: object) -> int:
    count = as_whole(name, value)
    if not 0 <= count <= LARGEST_COUNT:
        raise wrong_value(name, value, "it is not a count")
    return count


def as_amount(name: str, value: object) -> Decimal:
    """Return a speed or a time, without the noise in a float's last digits."""
    amount = as_finite(name, unquoted(name, value))
    if not 0 <= amount <= LARGEST_VALUE:
        raise wrong_value(name, value, "it is out of range")
    if int(amount.as_tuple().exponent) < -MAX_DECIMALS:
        return round(amount, MAX_DECIMALS)
    return amount


def as_day(name: str, unix_time: object) -> str:
    seconds = float(as_number(name, unquoted(name, unix_time)))
    try:
        moment = datetime.fromtimestamp(min(seconds, LATEST_TIME), UTC)
    except (ValueError, OverflowError, OSError):
        raise wrong_value(name, unix_time, "it is not a Unix time") from None
    return moment.date().isoformat()


def unquoted(name: str, value: object) -> object:
    """Return the number that a text spells, and any other value as it is."""
    if not isinstance(value, str):
        return value
    try:
        number = Decimal(value)
    except InvalidOperation:
        raise wrong_value(name, value, "it is not a number") from None
    if number.is_snan():  # even comparing with it raises
        raise wrong_value(name, value, "it is not a number")
    return number
