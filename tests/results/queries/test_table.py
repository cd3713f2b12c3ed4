"""The results table on the front page, on the sample."""

import re
from urllib.parse import parse_qs, urlsplit

import pytest
from django.test import RequestFactory

from results.models import SetupRow
from results.queries.facets import FACETS
from results.queries.parameters import checked
from results.queries.table import TableFilter
from results.queries.table_rows import fetch_rows
from results.views.common import ROWS_PER_PAGE
from tests.support.builders import figure
from tests.support.pages import html_of, result_rows, words

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("sample")]

STRIX_GPT = {
    "model": "gpt-oss-120b",
    "hardware": "Strix Halo 128GB",
    "quant": "UD-Q4_K_XL",
}


def number(cell):
    return float(cell.select_one("a.figure").text)


def exact_value(cell):
    """Return the unrounded value, or the lower end, of the figure that a cell shows."""
    link = cell.select_one("a.figure")
    if not link or cell.get("colspan"):
        return None
    shown = figure(figure_id=link["href"].rpartition("-")[2])
    return shown.min if shown.qualifier == "range" else shown.value


def date(cell):
    return words(cell).strip("–") or None


def decodes(client, **query):
    return [number(row["Decode"]) for row in result_rows(client, query)]


def setup_count(client, query=None):
    return int(re.search(r'id="count">(\d+) setups?<', client.get("/", query).text)[1])


def all_rows(client, query):
    rows = []
    for first in range(0, setup_count(client, query), ROWS_PER_PAGE):
        rows += result_rows(client, query | {"page": first // ROWS_PER_PAGE + 1})
    return rows


def test_a_setups_protocols_stand_side_by_side(client):
    [row] = result_rows(client, STRIX_GPT)
    assert number(row["Decode"]) == 54.6
    assert number(row["Live"]) == 51.8
    assert number(row["Prefill"]) == 508
    assert words(row["Words"]) == "41"
    assert words(row["Decode"].find("del")) == "59.1"
    assert {link.text for link in row["Protocol"].select("a")} >= {"bench", "live"}


def test_words_per_second_follow_from_the_decode_speed():
    ids = SetupRow.objects.filter(
        until=None, protocol="", model__name="gpt-oss-120b", decode=54.6
    ).values_list("pk", flat=True)
    [row] = fetch_rows(ids, checked(TableFilter, RequestFactory().get("/")))
    assert row.words_per_second == pytest.approx(40.95)


def test_a_row_shows_its_flags_in_their_own_column(client):
    row = result_rows(client, {"flags": "experiment", "metric": "decode_tps"})[0]
    assert "X" in [mark.text for mark in row["Flags"].select(".mark")]
    assert "X" not in [mark.text for mark in row["Decode"].select(".mark")]


def test_a_phone_gets_the_hidden_columns_below_the_model(client):
    [row] = result_rows(client, STRIX_GPT)
    line = words(row["Model"].select_one("small.cramped"))
    assert line.startswith("Strix Halo 128GB · llama.cpp UD-Q4_K_XL")


def test_a_rows_box_ticks_its_first_figure(client):
    [row] = result_rows(client, STRIX_GPT)
    figure_id = row["Tick"].input["value"]
    assert row["Decode"].a["href"].endswith(f"#figure-{figure_id}")
    assert words(row["Tick"]) == ""


def test_sustained_decode_shows_only_when_asked_for(client):
    setup = {"model": "DeepSeek-Coder-V2-Lite", "hardware": "RTX PRO 6000"}
    assert decodes(client, **setup) == [156.4]
    assert decodes(client, **setup, protocol="sustained") == [113.3]


def test_spill_runs_never_rank_with_the_rest(client):
    setup = {"model": "gpt-oss-120b", "hardware": "R9700"}
    assert decodes(client, **setup) == []
    assert decodes(client, **setup, protocol=["spill", "bench"]) == []
    [row] = result_rows(client, setup | {"protocol": "spill"})
    assert number(row["Decode"]) == 15.2
    assert exact_value(row["Decode"]) == 15.17


@pytest.mark.parametrize(
    ("name", "heading", "read"),
    [
        ("value", "Decode", exact_value),
        ("live", "Live", exact_value),
        ("date", "Date", date),
    ],
)
@pytest.mark.parametrize("sign", ["", "-"])
def test_blanks_sort_last_either_way(client, name, heading, read, sign):
    values = [read(row[heading]) for row in all_rows(client, {"ordering": sign + name})]
    known = sorted((value for value in values if value), reverse=bool(sign))
    assert values == known + [None] * (len(values) - len(known))
    assert None in values


def test_every_heading_sorts(client):
    links = html_of(client.get("/")).select("#results thead a")
    assert [client.get(f"/{link['href']}").status_code for link in links] == [200] * 12


@pytest.mark.parametrize("facet", FACETS)
def test_a_facets_count_is_what_choosing_it_gives(client, facet):
    narrowed = {"engine": "llama.cpp", "size": "under-50b"}
    narrowed.pop(facet, None)
    options = html_of(client.get("/", narrowed)).select(f"#facet-{facet} a")
    assert options
    for option in [*options[:2], options[-1]]:
        query = parse_qs(urlsplit(option["href"]).query)
        assert setup_count(client, query) == int(option.small.text)


def test_search_needs_every_word(client):
    [row] = result_rows(client, {"q": "granite 4.1 strix"})
    assert row["Model"].a.text == "IBM Granite 4.1 30B"
    assert number(row["Decode"]) == 11.6


def test_the_table_takes_a_figures_filters_too(client):
    assert decodes(client, run="bench-009") == [69.1]


def test_the_site_says_that_it_holds_the_sample(client):
    assert "<strong>sample data</strong>" in client.get("/").text
