"""Live tables and charts in notes."""

import json

import pytest

from benchsite.reader_pages import TABS
from results.models import Run
from results.pages.embeds import embedded
from results.review.note_text import Embed
from tests.support.builders import correct, depth_run, figure, load, sheet
from tests.support.notes import article_of, now, refusal_of, write
from tests.support.pages import html_of, table_rows, words

pytestmark = pytest.mark.django_db


@pytest.fixture
def runs():
    others = [{"run": f"m{n}", "model": f"Mini {n}B", "value": 30 + n} for n in (1, 2)]
    load(sheet({}, *others, *depth_run("deep", {0: "49.0", 4096: "44.0"})))


def decodes(article):
    return [words(row["Decode"]) for row in table_rows(article.table)]


def test_a_table_follows_corrections_and_has_a_past(admin_client, client, runs):
    note = write(admin_client, "Ours:\n{{table:/?quant=Q4_K_M&protocol=bench&rows=2}}")
    before = now()
    correct("value", figure=figure(value=50).figure_id, new_value="51.0")
    article = article_of(client, note)
    assert decodes(article) == ["50.0 51.0", "32"]
    assert decodes(article_of(client, note, before)) == ["50.0", "32"]
    link = article.find("a", string="open all its rows")
    assert link["href"] == "/?quant=Q4_K_M&protocol=bench#results"
    assert not article.select("input")


def test_a_chart_follows_corrections(admin_client, client, runs):
    note = write(admin_client, "{{chart:http://localhost:8000/depth/#grid}}")
    correct("value", figure=figure(value=44).figure_id, new_value="43.0")
    drawn = json.loads(article_of(client, note).script.text)
    assert drawn == json.loads(html_of(client.get("/depth/")).figure.script.text)
    assert drawn["data"][0]["y"] == [49, 43]


def test_a_table_is_its_pages_with_that_order(admin_client, client, runs):
    address = "/hardware/card-a/?table=speeds&ordering=model"
    shown = article_of(client, write(admin_client, f"{{{{table:{address}}}}}")).table
    on_page = html_of(client.get(address)).find(id="speeds").find_next("table")
    assert words(shown.tbody) == words(on_page.tbody)
    assert words(shown.tbody).startswith("Mini 1B")


def test_a_table_says_what_its_page_chose(admin_client, client, runs):
    article = article_of(client, write(admin_client, "{{table:/matrix/}}"))
    caption = words(article.select_one(".meaning"))
    for choice in ("Source: Acme", "Metric: Decode", "Engine: llama.cpp"):
        assert choice in caption


def test_a_pages_own_choice_of_chart_is_left_to_it():
    point = {"protocol": "concurrency", "prompt_tokens": 100, "output_tokens": 100}
    point |= {"metric": "total_output_tps"}
    load(sheet(point | {"concurrency": 1}, point | {"concurrency": 8, "value": 200}))
    shown = embedded(Embed("table", "/serving/?chart=wait"))
    assert shown.table.rows
    assert "chart=wait" in shown.url


def test_every_kind_of_page_gives_a_table_or_says_why_not(runs):
    history = f"/runs/{Run.objects.get(key='r1').pk}/history/"
    addresses = [page.url for page in TABS] + ["/models/tiny-8b", history]
    shown = {address: embedded(Embed("table", address)) for address in addresses}
    assert all(one.table or one.problem for one in shown.values())
    for address in ("/", "/matrix/", "/models/", "/depth/", "/models/tiny-8b", history):
        assert shown[address].table.rows, address


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("See {{table:/depth/}} here.", "needs a line of its own"),
        ("{{table:/deep/}}", "no page at its address"),
        ("{{table:http://[}}", "no page at its address"),
        ("{{table:https://example.org/depth/}}", "another site"),
        ("{{table:/desk/}}", "no table or chart"),
        ("{{table:/?modle=tiny-8b}}", "no choice called “modle”"),
        ("{{table:/depth/?modle=tiny-8b}}", "no choice called “modle”"),
        ("{{table:/?model=Nobody}}", "Nothing matches"),
        ("{{table:/?metric=speed}}", "metric"),
        ("{{table:/?rows=51}}", "from 1 to 50"),
        ("{{table:/depth/?table=nope}}", "tables are grid"),
        ("{{table:/depth/?ordering=nope}}", "“nope” is not one of"),
        ("{{table:/matrix/?engine=vLLM}}", "nothing for “vLLM”"),
        ("{{table:/models/nobody/}}", "no “nobody”"),
        ("{{table:/runs/999999999999999999999/history/}}", "no such run"),
        ("{{chart:/}}", "no chart"),
        ("{{chart:/depth/?nth=9}}", "go up to"),
        ("{{table:/}}\n" * 7, "can have 6 live tables"),
    ],
)
def test_a_line_that_would_not_show_what_it_asks_is_refused(
    admin_client, runs, body, cause
):
    assert cause in refusal_of(admin_client, body)


def test_a_table_that_has_emptied_says_so(admin_client, client, runs):
    note = write(admin_client, "{{table:/depth/}}")
    correct("withdraw", runs=[Run.objects.get(key="deep").pk])
    assert "has nothing to show" in words(article_of(client, note))


def test_a_held_model_leaves_a_table_and_hides_a_note_that_names_it(
    admin_client, client, runs
):
    general = write(admin_client, "{{table:/}}\n{{table:/models/}}", title="All")
    run_id = Run.objects.get(key="m1").pk
    addresses = ["/?model=Mini%201B", "/models/mini-1b/", f"/runs/{run_id}/history/"]
    naming = [write(admin_client, f"{{{{table:{one}}}}}") for one in addresses]
    correct("hold", model="Mini 1B")
    for reader in (client, admin_client):
        assert "Mini 2B" in words(article_of(reader, general))
        assert "Mini 1B" not in words(article_of(reader, general))
    assert {client.get(note.get_absolute_url()).status_code for note in naming} == {404}
