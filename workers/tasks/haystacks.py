"""Tasks whose facts lie in a long text, which can be made at any length."""

import random
from collections.abc import Callable
from dataclasses import dataclass

from workers.client.prompts import WORDS
from workers.tasks.task_sets import ASK_FOR_A_LINE, Task

WORDS_IN_A_SENTENCE = 10
DECOYS = 3  # facts of the same form, about something else
OPENING = "Some facts about lockers are hidden in the text below. Read it all."
NAMES = (
    "amber basalt cedar cobalt copper coral garnet granite hazel indigo ivory jasper "
    "maple marble onyx quartz saffron slate topaz willow"
)


@dataclass(frozen=True)
class Haystack:
    name: str
    facts: list[tuple[float, str]]  # each with how far through the text it lies
    question: str
    answer: str

    def prompt(self, words: int) -> str:
        """Return the whole prompt, with about so many words of filler."""
        chance = random.Random(f"{self.name} {words}")
        count = words // WORDS_IN_A_SENTENCE
        sentences = [_sentence(chance, WORDS_IN_A_SENTENCE) for _ in range(count)]
        if rest := words % WORDS_IN_A_SENTENCE:
            sentences.append(_sentence(chance, rest))
        for share, fact in sorted(self.facts, reverse=True):
            sentences.insert(round(share * count), fact)
        return f"{self._around(' '.join(sentences))}\n\n{ASK_FOR_A_LINE}"

    def as_task(self) -> Task:
        """Return it without its filler, as it is the same at every length."""
        placed = [f"[{share:.0%} in] {fact}" for share, fact in sorted(self.facts)]
        question = self._around("\n".join(placed))
        return Task(name=self.name, question=question, answer=self.answer)

    def _around(self, text: str) -> str:
        return f"{OPENING}\n\n{text}\n\n{self.question}"


def _sentence(chance: random.Random, words: int) -> str:
    return " ".join(_pick(chance, WORDS) for _ in range(words)) + "."


def _pick(chance: random.Random, choices: list[str]) -> str:
    # Of a generator's methods, only `random` is the same in every Python.
    return choices[int(chance.random() * len(choices))]


def _lockers(chance: random.Random) -> list[str]:
    return sorted(NAMES.split(), key=lambda name: chance.random())


def _code(chance: random.Random) -> str:
    return str(100_000 + int(chance.random() * 900_000))


def _has_code(locker: str, code: str) -> str:
    return f"The code of the {locker} locker is {code}."


def _shares_code(locker: str, other: str) -> str:
    return f"The {locker} locker has the same code as the {other} locker."


def _asks(locker: str) -> str:
    return f"What is the code of the {locker} locker?"


def _retrieval(name: str, chance: random.Random, share: float) -> Haystack:
    """One fact among others like it."""
    wanted, *others = _lockers(chance)
    code = _code(chance)
    facts = [(share, _has_code(wanted, code))]
    for other in others[:DECOYS]:
        facts.append((chance.random(), _has_code(other, _code(chance))))
    return Haystack(name, facts, _asks(wanted), code)


def _multi_step(name: str, chance: random.Random, share: float) -> Haystack:
    """Three facts that lead from one to the next, among other such chains."""
    lockers = iter(_lockers(chance))
    facts = []
    ends = []
    for place in [share, *(chance.random() for _ in range(DECOYS))]:
        first, second, third = next(lockers), next(lockers), next(lockers)
        code = _code(chance)
        facts.append((place, _has_code(third, code)))
        facts.append((chance.random(), _shares_code(second, third)))
        facts.append((chance.random(), _shares_code(first, second)))
        ends.append((first, code))
    wanted, answer = ends[0]
    return Haystack(name, facts, _asks(wanted), answer)


KINDS: dict[str, Callable[[str, random.Random, float], Haystack]] = {
    "retrieval": _retrieval,
    "multi-step": _multi_step,
}


def haystacks(kind: str, count: int, seed: int) -> list[Haystack]:
    """Return tasks whose answers lie evenly from the text's start to its end."""
    made = []
    for index in range(count):
        chance = random.Random(f"{kind} {seed} {index}")
        made.append(KINDS[kind](f"{kind} {index + 1}", chance, (index + 0.5) / count))
    return made
