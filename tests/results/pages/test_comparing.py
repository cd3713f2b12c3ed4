import pytest

from results.core.comparing import compare, pick
from results.core.vocabulary.quants import nominal_bits
from results.models import FigureVersion, Hardware, LanguageModel, Source
from tests.results.pages.reading import tables, texts
from tests.support.builders import load, sheet
from tests.support.reader_pages import QUESTIONS


def made(**values):
    usual = {
        "source": Source(name="S"),
        "model": LanguageModel(name="M"),
        "hardware": Hardware(name="A"),
    }
    usual |= {
        "metric": "decode_tps",
        "outcome": "ok",
        "value": 100.0,
        "quant": "Q4_0",
        "engine": "e",
        "run_id": 1,
    }
    return FigureVersion(**usual | values)


@pytest.mark.parametrize(
    ("other", "differences"),
    [
        ({"hardware": Hardware(name="B"), "gpu_count": 2}, []),
        ({"engine": "f", "engine_build": "2"}, []),
        (
            {
                "hardware": Hardware(name="B"),
                "gpu_count": 2,
                "config": "tensor_parallel_size=2",
            },
            [],
        ),
        ({"hardware": Hardware(name="B"), "quant": "Q8_0"}, ["hardware", "quant"]),
        ({"engine_build": "2"}, ["engine_build"]),
        ({"flags": "transient_build"}, ["engine_build"]),
        ({"quant": ""}, ["quant"]),
        ({"depth": 4096}, ["depth"]),
        ({"qualifier": "at_least"}, ["value"]),
        ({"withdrawn": True}, ["value"]),
    ],
)
def test_only_one_thing_may_differ(other, differences):
    verdict = compare(made(), made(**other))
    assert list(verdict.differences) == differences
    assert verdict.ratio == (None if differences else 1)


@pytest.mark.parametrize(
    ("spread", "value", "tie"),
    [
        ({}, 97.5, True),
        ({}, 96, False),
        ({"stddev": 4}, 95, True),
        ({"stddev": 0.1}, 99, False),
    ],
)
def test_a_tie_follows_the_spread_or_three_percent(spread, value, tie):
    verdict = compare(made(**spread), made(value=value, **spread))
    assert verdict.tie == tie
    assert verdict.unstated == ["gpu_count", "engine_build"]


def test_settled_comes_first_then_the_shared_quant_then_the_newest():
    flagged, shared, newer = (
        made(flags="one_shot", date="2026-03"),
        made(date="2026-01"),
        made(quant="Q8_0", date="2026-02"),
    )
    assert pick([flagged, shared, newer], "Q4_0") is shared
    assert pick([flagged, shared, newer]) is newer


@pytest.mark.parametrize(
    ("quant", "bits"),
    [
        ("UD-IQ4_XS", 4),
        ("BF16", 16),
        ("F16", 16),
        ("MXFP4", 4),
        ("k-quant 4.5bpw", 4.5),
        ("8-bit", 8),
        ("AWQ", 4),
        ("", None),
    ],
)
def test_bits_come_from_the_quants_name(quant, bits):
    assert nominal_bits(quant) == bits


@pytest.mark.django_db
def test_a_model_page_follows_engine_builds(client):
    load(
        sheet(
            {},
            {"run": "r2", "engine_build": "def", "date": "2026-09-01", "value": "55.0"},
        )
    )
    assert texts(tables(client, "/models/tiny-8b/")["builds"], "Shift") == ["+10.0%"]


@pytest.mark.django_db
@pytest.mark.parametrize("path", ["/matrix/", *QUESTIONS])
def test_an_empty_site_explains_each_page(client, path):
    assert "There is nothing to show yet" in client.get(path).text
