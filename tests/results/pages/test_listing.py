"""Any table sorts, filters and pages, and its download is what it shows."""

import pytest

from tests.results.pages.reading import csv_rows, tables, tables_in, texts
from tests.support.builders import correct, figure, load, sheet
from tests.support.pages import html_of, words

pytestmark = pytest.mark.django_db

PATH = "/hardware/card-a/"


@pytest.fixture(autouse=True)
def thirty_models():
    """The higher its number, the slower its decode and the faster its prefill."""
    rows = []
    for n in range(30):
        run = {"run": f"r{n}", "model": f"M{n}"}
        rows.append(run | {"value": 100 - n})
        if n != 7:
            rows.append(run | {"metric": "prefill_tps", "value": 990 + n})
    load(sheet(*rows))


def models(client, **query):
    return texts(tables(client, PATH, table="speeds", **query)["speeds"], "Model")


def test_an_order_covers_every_page_and_puts_blanks_last_either_way(client):
    assert models(client, ordering="-prefill")[:2] == ["M29", "M28"]
    for order in ("prefill", "-prefill"):
        assert models(client, ordering=order, page=2)[-1] == "M7"


def test_names_sort_by_the_numbers_in_them(client):
    assert models(client, ordering="model")[8:12] == ["M8", "M9", "M10", "M11"]


def test_value_is_a_tables_main_number(client):
    assert models(client, ordering="value")[0] == "M29"


def test_a_second_click_on_a_heading_turns_the_order(client):
    link = html_of(client.get(PATH)).find(id="sort-speeds-prefill")
    page = html_of(client.get(PATH + link["href"].partition("#")[0]))
    link = page.find(id="sort-speeds-prefill")
    assert link.parent["aria-sort"] == "descending"
    assert link["href"] == "?table=speeds&ordering=prefill#speeds"


def test_text_is_found_on_any_page_as_a_reader_sees_it(client):
    assert models(client, find="m29") == ["M29"]
    assert models(client, find=" 1,015  q4-k-m") == ["M25"]


def test_a_text_that_no_row_has_leaves_the_box_to_change_it(client):
    page = html_of(client.get(PATH, {"table": "speeds", "find": "<b>"}))
    assert page.find(id="find-speeds")["value"] == "<b>"
    assert words(page.select_one(".empty")) == "No row has “<b>”."


def test_the_download_has_the_rows_of_every_page_in_their_order(client):
    query = {"ordering": "-prefill", "find": "llama"}
    shown = models(client, **query) + models(client, **query, page=2)
    link = html_of(client.get(PATH, query | {"table": "speeds", "page": 2})).select_one(
        ".caption > a"
    )
    lines = client.get(PATH + link["href"]).getvalue().decode().splitlines()
    assert [line.partition(",")[0] for line in lines[1:]] == shown
    assert len(shown) == 30


def test_what_is_asked_of_one_table_leaves_the_others(client):
    page = html_of(
        client.get(PATH, {"table": "acme", "ordering": "-model", "find": "M2"})
    )
    assert texts(tables_in(page)["speeds"], "Model")[0] == "M0"
    assert texts(tables_in(page)["acme"], "Model")[0] == "M29"
    assert "find" not in page.find(id="sort-speeds-model")["href"]


def test_the_answer_does_not_follow_the_order_or_the_page(client):
    def answer(path, **query):
        return words(html_of(client.get(path, query)).find(id="verdict"))

    for path in ("/", PATH, "/matrix/"):
        assert answer(path, ordering="model", page=2) == answer(path)


def test_a_withdrawn_figure_sorts_as_a_gap(client):
    correct("withdraw", figure=figure(value=100).figure_id)
    rows = csv_rows(client, "/matrix/", ordering="-card-a")
    assert [row["Card A (tok/s)"] for row in rows[::29]] == ["99", "withdrawn"]


def test_an_unknown_column_is_named_with_those_that_exist(client):
    notice = html_of(client.get(PATH, {"ordering": "colour"})).select_one(".warning")
    assert words(notice).startswith("ordering: “colour” is not one of model, decode")
    assert client.get(PATH, {"ordering": "colour", "format": "csv"}).status_code == 400
    # The API's names were always taken.
    assert len(csv_rows(client, PATH, ordering="run_id")) == 30
