"""Numbers and workloads read the same from a stored figure and from a table's cell."""

import pytest

from results.core import display
from results.models import FigureVersion
from results.queries.table_rows import CellFigure


@pytest.fixture(params=[FigureVersion, CellFigure])
def made(request):
    usual = {"figure_id": 2, "run_id": 1, "protocol": "bench", "outcome": "ok"}
    return lambda **facts: request.param(metric="decode_tps", **usual | facts)


@pytest.mark.parametrize(
    ("printed", "shown"),
    [
        ("50", "50"),
        ("54.649", "54.6"),
        ("1.2345", "1.23"),
        ("0.000", "0.0"),
        ("1234.56", "1,235"),
        ("10–12", "10–12"),
    ],
)
def test_a_number_has_no_more_digits_than_it_warrants(printed, shown):
    assert display.number(printed, "decode_tps") == shown


@pytest.mark.parametrize(
    ("facts", "text"),
    [
        ({"printed": "50.0", "qualifier": "about"}, "~50.0"),
        ({"min": 10.0, "max": 12.5, "qualifier": "range"}, "10–12.5"),
        ({"outcome": "refused"}, "refused"),
    ],
)
def test_a_value_says_what_kind_it_is(made, facts, text):
    assert display.value_text(made(**facts)) == text


def test_a_workload_names_only_what_is_stated(made):
    figure = made(prompt_tokens=1024, concurrency=1, scenario="chat")
    assert display.workload(figure) == "1,024 in, chat"


def test_a_figure_leads_to_its_place_on_its_runs_page(made):
    assert made().get_absolute_url() == "/runs/1/#figure-2"


@pytest.mark.parametrize(
    ("count", "text"),
    [(145_007_456, "138.3 MiB"), (5 * 2**30, "5.0 GiB"), (900, "900 bytes")],
)
def test_a_size_is_in_the_unit_that_it_names(count, text):
    assert display.size(count).split() == text.split()
