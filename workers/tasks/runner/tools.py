"""The tools that a model is offered: pure functions, which run nothing that it wrote.

The harnesses show their docstrings to the model. They answer bad input in words.
"""

import math
import operator
import re
from collections.abc import Callable
from fractions import Fraction

NUMBER = re.compile(r"-?[0-9]{1,40}(\.[0-9]{1,40})?")


def _of_whole_numbers(
    function: Callable[[int, int], int],
) -> Callable[[Fraction, Fraction], Fraction]:
    def apply(left: Fraction, right: Fraction) -> Fraction:
        if left.denominator > 1 or right.denominator > 1:
            raise ArithmeticError
        return Fraction(function(int(left), int(right)))

    return apply


OPERATIONS: dict[str, Callable[[Fraction, Fraction], Fraction]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "gcd": _of_whole_numbers(math.gcd),
    "lcm": _of_whole_numbers(math.lcm),
}


def calculate(left: float, operation: str, right: float) -> str:
    """Do one exact arithmetic operation on two numbers.

    Args:
        left: The first number.
        operation: One of +, -, *, /, gcd and lcm.
        right: The second number.
    """
    if operation not in OPERATIONS:
        return f"Error: the operation must be one of {', '.join(OPERATIONS)}."
    if not (NUMBER.fullmatch(str(left)) and NUMBER.fullmatch(str(right))):
        return "Error: both numbers must be plain decimals."
    try:
        result = OPERATIONS[operation](Fraction(str(left)), Fraction(str(right)))
    except ArithmeticError:
        return f"Error: {left} {operation} {right} has no value."
    return str(result) if result.denominator == 1 else f"{float(result):.12g}"


def to_binary(number: int) -> str:
    """Write a whole number in binary.

    Args:
        number: The number.
    """
    return f"{number:b}"


def count_character(text: str, character: str) -> str:
    """Count how often a character appears in a text, in either case.

    Args:
        text: The text to search.
        character: The letter or digit to count.
    """
    if len(character) != 1:
        return "Error: give exactly one character."
    return str(text.lower().count(character.lower()))


TOOLS: tuple[Callable[..., str], ...] = (calculate, to_binary, count_character)
