"""The log opens on corrections and decisions, in sentences."""

import pytest

from tests.support.builders import correct, figure, load, sheet
from tests.support.pages import html_of, words

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def an_import_and_a_correction():
    others = [{"run": f"r{n}", "model": "Größe 9B"} for n in range(2, 6)]
    load(sheet({"value": "1250.5"}, *others))
    correct("value", figure=figure(run__key="r1").figure_id, new_value=48)


def lines(client, query=""):
    page = html_of(client.get(f"/audit/{query}"))
    return [line.p for line in page.select("#entries > li")]


def test_it_opens_on_corrections_and_an_import_is_one_line(client):
    corrected = "Decode of Tiny 8B Q4_K_M on Card A was corrected from 1250.5 to 48."
    assert list(map(words, lines(client))) == [corrected]
    _, imported = lines(client, "?show=everything")
    assert (
        words(imported)
        == "An import published 5 runs and made 4 changes to the catalog."
    )
    assert len(lines(client, imported.a["href"])) == 9


@pytest.mark.parametrize(
    "query", ["q=1,250.5", "q=tiny8", "q=CARD+tiny", "model=tin", "hardware=car"]
)
def test_it_finds_part_of_a_name_or_an_old_value(client, query):
    assert "was corrected from" in words(lines(client, f"?{query}")[0])


def test_it_finds_a_name_that_is_not_ascii_and_nothing_else(client):
    [line] = lines(client, "?q=größe")
    assert words(line).startswith("An import published 4 runs")


@pytest.mark.parametrize(
    ("action", "fields", "sentence"),
    [
        ("withdraw", {"engine_build": "abc"}, " was withdrawn."),
        (
            "catalog",
            {"model": "Tiny 8B", "field": "name", "to": "X"},
            "Tiny 8B was renamed X.",
        ),
        (
            "catalog",
            {"hardware": "Card A", "field": "price_usd", "to": "900"},
            "Card A had its price, in dollars, set to 900.",
        ),
    ],
)
def test_a_change_is_a_sentence(client, action, fields, sentence):
    correct(action, **fields)
    assert words(lines(client, "?show=everything")[0]).endswith(sentence)
