"""Pages of speeds lead on to what else was measured, and never deny that it was."""

import pytest

from results.models import LanguageModel
from tests.results.pages.reading import said, tables, texts
from tests.support.builders import correct, figure, load, sheet
from tests.support.pages import html_of, words

pytestmark = pytest.mark.django_db

SOLVED = {"protocol": "accuracy", "metric": "accuracy_pct", "n": 50, "scenario": "sums"}
RECALLED = SOLVED | {
    "protocol": "recall",
    "depth": 1024,
    "scenario": "needle: haystack",
}
AS_AN_AGENT = SOLVED | {"protocol": "agent", "scenario": "bare: sums"}
SWAPPED = {"protocol": "swap", "metric": "swap_s", "scenario": "warm"}


def runs(*rows):
    load(sheet(*({"run": f"r{number}"} | row for number, row in enumerate(rows))))


def links(client, path, **query):
    answer = html_of(client.get(path, query)).find(id="verdict")
    return {words(link): link["href"] for link in answer.select("a")}


@pytest.mark.parametrize(
    ("by", "first", "second"),
    [("quant", "Q4_K_M", "Q8_0"), ("model", "Tiny 8B", "Mini 1B")],
)
def test_sides_with_no_speed_in_common_lead_to_their_tasks(client, by, first, second):
    other_tasks = SOLVED | {"scenario": "riddles"}
    commoner = [other_tasks | {"config": f"threads={count}"} for count in (1, 2, 3)]
    runs({}, SOLVED, SOLVED | {by: second, "value": 22}, RECALLED, *commoner)
    query = {"by": by, by: [first, second]}

    answer, _ = said(client, "/compare/", **query)

    assert f"{first} and {second} have no speed test that gives their decode" in answer
    assert answer.endswith("Both were measured for accuracy.")
    assert not html_of(client.get("/compare/", query)).select(".notice.warning")
    there = words(html_of(client.get(links(client, "/compare/", **query)["accuracy"])))
    assert first in there
    assert second in there


def test_a_lone_side_leads_to_its_tasks_and_an_unknown_one_is_named(client):
    runs({}, SOLVED | {"quant": "Q8_0"})
    query = {"by": "quant", "quant": ["Q8_0", "Q9_9"]}

    assert links(client, "/compare/", **query)["accuracy"] == "/accuracy/?quant=Q8_0"
    [notice] = html_of(client.get("/compare/", query)).select(".notice.warning")
    assert words(notice) == "There is no quant called “Q9_9”."


@pytest.mark.parametrize(
    ("path", "query"),
    [("/models/tiny-8b/", "model=tiny-8b"), ("/hardware/card-a/", "hardware=card-a")],
)
def test_an_entry_links_to_each_page_that_has_it(client, path, query):
    variant = {"baseline": "r0", "config": "threads=4"}
    elsewhere = RECALLED | {"model": "Mini 1B", "hardware": "Card B"}
    runs({}, variant, SOLVED, AS_AN_AGENT, SWAPPED, elsewhere)

    topics = "accuracy, agents, swapping and experiments"
    assert said(client, path)[0].endswith(f"Also measured: {topics}.")
    assert links(client, path)["swapping"] == f"/swap/?{query}"

    correct("withdraw", figure=figure(metric="swap_s").figure_id)
    assert "swapping" not in links(client, path)


def test_a_history_keeps_to_its_runs_protocol_and_scenario(client):
    later = {"date": "2026-08-12", "value": 40}
    runs(AS_AN_AGENT | {"value": 0}, AS_AN_AGENT | later, SOLVED, SOLVED, SOLVED)
    first = figure(value=0)
    path = f"/runs/{first.run_id}/history/"

    rows = tables(client, path)["history"]
    assert texts(rows, "Accuracy") == ["40", "0"]
    assert texts(rows, "Shift")[0].split() == ["+40", "points"]
    assert texts(rows, "Verdict")[1] == "The first run"

    correct("withdraw", runs=[first.run_id, figure(value=40).run_id])
    assert tables(client, path) == {}


def test_a_model_with_no_speed_gives_the_needs_of_the_quant_that_ran(client):
    runs(SOLVED | {"quant": "Q8_0"})
    LanguageModel.objects.update(params_b=8)

    assert texts(tables(client, "/models/tiny-8b/")["quants"], "Quant") == ["Q8_0"]
