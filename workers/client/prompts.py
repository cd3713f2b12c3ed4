"""Prompts of a wanted length, no two of which begin alike."""

import random
import string
from itertools import cycle, islice

# Each is one token in every common vocabulary, so a prompt's length is linear in its
# number of words.
_COMMON = """
time year people way day man thing world life hand part child eye place work week case
point number group problem fact home water room mother area money story month book job
word business side kind head house service friend father power hour game line end member
law car city name team minute idea body back
"""
WORDS = _COMMON.split()
TASK = "\nWrite a very long story in many chapters."
USUAL_OVERHEAD = 30  # tokens: the salt, the task and the chat template


def salted(text: str) -> str:
    """Put random letters first, since a prefix cache helps only from the start on."""
    salt = "".join(random.choices(string.ascii_letters, k=8))
    return f"{salt} {text}"


def of_words(count: int) -> str:
    return salted(" ".join(random.choices(WORDS, k=count)) + TASK)


def with_other_endings(prefix: str, count: int) -> list[str]:
    """Return prompts of one length that part after the prefix, as a chat's turns do."""
    return [f"{prefix} {word}{TASK}" for word in islice(cycle(WORDS), count)]


class Calibration:
    """How many words make a prompt of some length, going by the server's own counts."""

    def __init__(self) -> None:
        self.counts: dict[int, int] = {}  # tokens seen, by words sent

    def words_for(self, tokens: int) -> int:
        if not self.counts:
            return max(0, tokens - USUAL_OVERHEAD)
        rate = self._tokens_per_word()
        fewest = min(self.counts)
        overhead = self.counts[fewest] - rate * fewest
        return max(0, round((tokens - overhead) / rate))

    def _tokens_per_word(self) -> float:
        fewest, most = min(self.counts), max(self.counts)
        if fewest == most:
            return 1
        rate = (self.counts[most] - self.counts[fewest]) / (most - fewest)
        # A rate far from one token a word means that the probe itself was cut.
        return rate if 0.8 <= rate <= 8 else 1
