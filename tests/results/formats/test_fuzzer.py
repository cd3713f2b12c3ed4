"""The fuzzer has fixtures for every parser, repeats itself, and sees what it seeks."""

from random import Random

import pytest

from benchmarks import fuzz
from benchmarks.mutations import grown, mutated
from results import formats
from results.formats.base import ImportOptions
from results.formats.plan import Plan, TablePlan
from results.formats.tables import catalog

TABLE = b"Model,Decode t/s\nTiny,50\n"


def test_every_parser_has_a_fixture():
    apart = {
        each.name for each in formats.FORMATS.values() if each not in catalog.FORMATS
    }
    assert set(fuzz.fixtures_by_parser([])) == {*apart, "catalog tables", "workbook"}


def test_a_seed_gives_the_same_input_again():
    first, again = (mutated(TABLE, [TABLE], Random(3)) for _ in range(2))
    assert first == again != TABLE
    assert len(grown(TABLE, 8000, Random(3))) > 7000


def test_a_crash_is_a_problem_and_a_refusal_is_not(monkeypatch):
    assert fuzz.problem_of([b""], ImportOptions()) is None
    monkeypatch.setattr(formats, "with_options", None)
    assert fuzz.problem_of([TABLE], ImportOptions())[0].startswith("TypeError in ")


@pytest.mark.parametrize(("power", "is_problem"), [(1, False), (2, True)])
def test_only_time_that_outgrows_the_size_is_a_problem(monkeypatch, power, is_problem):
    monkeypatch.setattr(
        fuzz, "seconds_to_read", lambda content, _: len(content) ** power
    )
    versions = [b"x" * size for size in (1, 4, 16)]
    assert bool(fuzz.problem_of(versions, ImportOptions())) == is_problem


def test_a_plan_that_is_recorded_wrongly_is_a_problem(monkeypatch):
    assert fuzz.problem_of([TABLE], ImportOptions()) is None
    lossy = ImportOptions(plan=Plan(tables=[TablePlan(shape="another")]))
    monkeypatch.setattr(ImportOptions, "model_validate_json", lambda _: lossy)
    assert fuzz.problem_of([TABLE], ImportOptions())[0].startswith("ReplayDiffersError")
