"""The fuzzer has fixtures for every parser, repeats itself, and sees what it seeks."""

from random import Random

import pytest

from benchmarks import fuzz
from benchmarks.mutations import grown, mutated
from results import formats

TABLE = b"Model,Decode t/s\nTiny,50\n"


def test_every_parser_has_a_fixture():
    assert set(fuzz.fixtures_by_parser()) == {*formats.FORMATS, "workbook"}


def test_a_seed_gives_the_same_input_again():
    first, again = (mutated(TABLE, [TABLE], Random(3)) for _ in range(2))
    assert first == again != TABLE
    assert len(grown(TABLE, 8000, Random(3))) > 7000


def test_a_crash_is_a_problem_and_a_refusal_is_not(monkeypatch):
    assert fuzz.problem_of([b""]) is None
    monkeypatch.setattr(formats, "with_options", None)
    assert fuzz.problem_of([TABLE])[0].startswith("TypeError in ")


@pytest.mark.parametrize(("power", "is_problem"), [(1, False), (2, True)])
def test_only_time_that_outgrows_the_size_is_a_problem(monkeypatch, power, is_problem):
    monkeypatch.setattr(fuzz, "seconds_to_read", lambda content: len(content) ** power)
    assert bool(fuzz.problem_of([b"x" * size for size in (1, 4, 16)])) == is_problem
