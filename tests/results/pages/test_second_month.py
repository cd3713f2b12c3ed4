"""The pages on a lab that has measured its setups more than once, and has many."""

import pytest

from results.models import FigureVersion
from results.publishing.upgrading import derive_what_is_missing
from tests.results.pages.reading import csv_rows, row_of, said, source_of, tables, texts
from tests.support.builders import (
    correct,
    depth_run,
    figure,
    load,
    problems,
    sheet,
    table,
)
from tests.support.pages import html_of, result_rows, words
from tests.support.reader_pages import QUESTIONS

pytestmark = pytest.mark.django_db

LATER = {"run": "r2", "date": "2026-09-01"}
SERVING = {
    "protocol": "concurrency",
    "metric": "total_output_tps",
    "prompt_tokens": 1000,
    "output_tokens": 1000,
    "concurrency": 100,
}


def test_a_settled_figure_leads_a_newer_doubted_one_on_every_page(client):
    load(sheet({}, LATER | {"value": "90.0", "flags": "remeasure_queued"}))
    assert words(result_rows(client)[0]["Decode"]) == "50.0"
    assert texts(tables(client, "/matrix/")["unknown"], "Card A") == ["50.0"]
    assert texts(tables(client, "/choose/")["fits"], "Decode") == ["50.0"]


def test_a_newer_shallow_run_leaves_the_deep_points(client):
    load(
        sheet(
            *depth_run("old", {0: 50, 32768: 25}), *depth_run("new", {0: 60, 4096: 54})
        )
    )
    rows = tables(client, "/depth/")["depth"]
    assert texts(rows, "Decode") == ["60", "54", "25"]
    assert texts(rows, "Retained") == ["100%", "90%", "50%"]


def test_failed_requests_take_the_crown_away(client):
    failing = {"run": "r2", "hardware": "Card B", "value": 900, "failed_requests": 90}
    load(sheet(SERVING | {"value": 500}, SERVING | failing))
    rows = tables(client, "/serving/")["within"]
    assert [row["Total output"].best for row in rows] == [False, True]


def test_a_later_run_with_failed_requests_is_named_and_takes_the_crown(client):
    failing = LATER | {"value": 900, "failed_requests": 90}
    load(sheet(SERVING | {"value": 500}, SERVING | failing))
    [row] = tables(client, "/serving/")["within"]
    assert row["Total output"].text == "500"
    assert row["Total output"].below == "90 requests failed in a later run"
    assert not row["Total output"].best


def test_a_cell_that_several_configs_share_names_its_own(client):
    load(sheet({"config": "backend=Vulkan"}, LATER | {"config": "backend=ROCm"}))
    [row] = tables(client, "/matrix/")["unknown"]
    assert row["Card A"].below == "Q4_K_M · backend=ROCm · 1 more"


def test_a_flag_on_one_of_a_rows_figures_stands_by_that_figure(client):
    load(sheet({}, LATER | {"metric": "prefill_tps", "flags": "remeasure_queued"}))
    [row] = result_rows(client)
    assert not row["Decode"].select(".mark")
    assert row["Prefill"].select(".mark")


def test_a_page_past_the_end_leads_back_to_the_first(client):
    load(sheet())
    notice = html_of(client.get("/choose/", {"page": 99})).select_one(".empty")
    assert words(notice) == "There is no such page. Go to the first."


def test_a_wait_comes_from_the_run_that_gives_the_throughput(client):
    old_wait = SERVING | {"metric": "ttft_ms", "value": 100}
    load(sheet(SERVING, old_wait, SERVING | LATER))
    assert list(tables(client, "/serving/", max_ttft_s=1)) == ["over", "users"]


@pytest.mark.parametrize(
    ("path", "row"),
    [
        ("/serving/", SERVING),
        ("/quality/", {"protocol": "suite", "metric": "response_tokens"}),
    ],
)
def test_a_page_opens_on_this_lab_once_it_has_a_row(client, settings, path, row):
    others = [row | {"run": f"r{n}", "model": f"M{n}"} for n in range(6)]
    load(sheet(*others, row | {"source": ""}))
    assert source_of(html_of(client.get(path))) == settings.LAB_NAME


def test_the_front_pages_csv_is_its_table(client):
    prefill = {"metric": "prefill_tps", "value": 900}
    others = [{"run": f"m{n}", "model": f"M{n:02}", "value": n + 1} for n in range(60)]
    load(sheet({}, prefill, LATER | {"value": "55.0"}, *others))
    [row] = csv_rows(client, "/", model="Tiny 8B")
    assert row["Decode (tok/s)"] == "55.0"
    assert row["Prefill (tok/s)"] == "900"
    models = [row["Model"] for row in csv_rows(client, "/", ordering="-model")]
    assert models == ["Tiny 8B", *(f"M{n:02}" for n in reversed(range(60)))]


@pytest.mark.parametrize("path", ["/matrix/", *QUESTIONS, "/hardware/card-a/"])
def test_withdrawn_figures_are_listed_instead_when_asked_for(client, path):
    load(sheet({}, {"run": "r2", "model": "Other 9B"}))
    correct("withdraw", figure=figure(run__key="r2").figure_id)
    [rows] = tables(client, path, withdrawn="true").values()
    assert texts(rows, "Model") == ["Other 9B"]


def test_the_front_page_lists_the_setups_with_a_withdrawn_figure(client):
    load(sheet({}, {"run": "r2", "model": "Other 9B"}))
    correct("withdraw", figure=figure(run__key="r2").figure_id)
    [row] = result_rows(client, {"withdrawn": "true"})
    assert words(row["Decode"]) == "withdrawn"


def test_a_merged_names_redirect_is_not_for_good(client):
    load(sheet({}, {"run": "r2", "model": "Other 9B", "hardware": "Card B"}))
    correct("merge", model="Other 9B", to="Tiny 8B")
    correct("merge", hardware="Card B", to="Card A")
    assert client.get("/models/other-9b/").status_code == 302
    assert client.get("/hardware/card-b/").status_code == 302


def test_the_pareto_front_keeps_ties_and_drops_what_is_outdone(client):
    rows = []
    for name, (speed, score) in {
        "A": (90, 3),
        "B": (90, 3),
        "C": (90, 2),
        "D": (50, 4),
        "E": (40, 4),
    }.items():
        suite = {"run": name, "model": name, "protocol": "suite"}
        rows.append(suite | {"metric": "live_tps", "value": speed})
        rows.append(suite | {"metric": "quality_score", "value": score})
    load(sheet(*rows))
    overall = tables(client, "/quality/")["quality"]
    assert [row["Model"].text for row in overall if row["Pareto"].best] == [
        "A",
        "B",
        "D",
    ]


def test_a_large_lab_is_ranked_whole_and_shown_a_page_at_a_time(client):
    """The oldest figures are the fastest, and there are more than any page holds."""
    rows = []
    for number in range(3120):
        place = {"model": f"M{number // 13:03}", "hardware": f"Card {number % 13:02}"}
        rows.append(place | {"run": f"r{number}", "value": 9000 - number})
    machines = [{"name": f"Card {n:02}", "price_usd": 1000} for n in range(13)]
    load(table(machines), sheet(*rows))

    assert texts(tables(client, "/choose/")["short"], "Decode")[0] == "9,000"
    assert len(csv_rows(client, "/choose/", table="fits")) == 3120

    matrix = tables(client, "/matrix/")["unknown"]
    assert row_of(matrix, "M000")["Card 00"].best
    later = tables(client, "/matrix/", table="unknown", page=2)["unknown"]
    assert not any(row["Card 00"].best for row in later)
    assert "about the 12 machines in view" in said(client, "/matrix/")[1]
    last_machine = tables(client, "/matrix/", machines="13 to 13")["unknown"]
    assert row_of(last_machine, "M000")["Card 12"].text == "8,988"

    for path in ["/", "/matrix/", "/hardware/card-00/", *QUESTIONS]:
        assert len(client.get(path).content) < 300_000, path


def shaded(rows, column):
    return [(row["Model"].text, row[column].text) for row in rows if row[column].best]


def test_the_shaded_cell_is_the_best_of_the_cells_that_are_shown(client):
    newer_quant = LATER | {"quant": "Q8_0", "value": 50}
    load(sheet({"value": 90}, newer_quant, {"run": "r3", "model": "B", "value": 70}))
    assert shaded(tables(client, "/matrix/")["unknown"], "Card A") == [("B", "70")]


def test_a_column_has_one_shaded_cell_over_all_its_pages(client):
    """Every model has a faster figure that lost its cell, and the last is the best."""
    rows = []
    for n in range(90):
        model = {"model": f"M{n:02}"}
        rows.append(model | {"run": f"old{n}", "value": 900 - n})
        rows.append(model | LATER | {"run": f"new{n}", "quant": "Q8_0", "value": n + 1})
    load(sheet(*rows))
    first, second = [tables(client, "/matrix/", page=n)["unknown"] for n in (1, 2)]
    assert shaded(first, "Card A") == [("M89", "90")]
    assert shaded(second, "Card A") == []
    assert texts(first + second, "Card A") == [str(90 - n) for n in range(90)]


def test_the_matrix_as_csv_has_every_machine_with_the_cells_of_the_pages(client):
    cards = [{"run": f"c{n}", "hardware": f"Card {n:02}"} for n in range(13)]
    newer_quants = [
        card | LATER | {"run": f"q{n}", "quant": "Q8_0", "value": 30}
        for n, card in enumerate(cards[:12])
    ]
    last = cards[12] | {"run": "last", "quant": "Q6_K", "date": "2026-10", "value": 40}
    load(sheet(*cards, *newer_quants, last))
    [row] = csv_rows(client, "/matrix/")
    assert sum(heading.endswith("(tok/s)") for heading in row) == 13
    # Its cell takes the quant of the row, though the others are not on its page.
    [shown] = tables(client, "/matrix/", machines="13 to 13")["unknown"]
    assert shown["Card 12"].text == row["Card 12 (tok/s)"] == "50.0"


def test_scenarios_come_a_dozen_at_a_time_and_all_in_the_csv(client):
    length = {"protocol": "suite", "metric": "response_tokens"}
    load(sheet(*[length | {"scenario": f"s{n:02}"} for n in range(15)]))
    assert "These are 12 of 15 scenarios." in words(html_of(client.get("/quality/")))
    [row] = tables(client, "/quality/", scenarios="13 to 15")["lengths"]
    assert list(row) == ["Model", "s12", "s13", "s14"]
    [row] = csv_rows(client, "/quality/", table="lengths")
    assert sum(heading.endswith("(tokens)") for heading in row) == 15


def test_the_pareto_front_holds_across_pages(client):
    """All are as fast, and the best is the last to be measured."""
    rows = []
    for n in range(60):
        suite = {"run": f"r{n}", "model": f"M{n}", "protocol": "suite"}
        rows.append(suite | {"metric": "live_tps"})
        rows.append(suite | {"metric": "quality_score", "value": f"4.{n:02}"})
    load(sheet(*rows))
    first, second = [tables(client, "/quality/", page=n)["quality"] for n in (1, 2)]
    assert len(first + second) == 60
    assert [row["Model"].text for row in first + second if row["Pareto"].best] == [
        "M59"
    ]


def test_the_shifts_of_many_builds_are_paged(client):
    rows = []
    for card in range(20):
        for build in range(20):
            run = {"run": f"r{card}-{build}", "hardware": f"Card {card}"}
            rows.append(run | {"engine_build": f"b{build}", "value": 50 + build})
    load(sheet(*rows))
    path = "/models/tiny-8b/"
    assert len(client.get(path).content) < 300_000
    shifts = []
    for page in range(1, 9):
        shifts += tables(client, path, table="builds", page=page)["builds"]
    assert texts(shifts, "Before") == [str(speed) for speed in range(50, 69)] * 20
    assert texts(shifts, "After") == [str(speed) for speed in range(51, 70)] * 20
    assert len(csv_rows(client, path, table="builds")) == 380


@pytest.mark.parametrize(
    ("settled", "doubted"),
    [
        (SERVING, SERVING | {"concurrency": 250, "failed_requests": 90}),
        ({"depth": 4096}, {"depth": 32768, "flags": "cut_prompt"}),
    ],
)
def test_a_runs_highlight_is_a_settled_figure(client, settled, doubted):
    load(sheet(settled | {"value": 500}, doubted | {"value": 900}))
    assert texts(tables(client, "/models/tiny-8b/")["acme"], "Also") == ["500"]


def test_a_settled_figure_leads_whichever_protocol_measured_it(client):
    doubted_bench = LATER | {"value": "90.0", "flags": "remeasure_queued"}
    load(sheet({"protocol": "sustained"}, doubted_bench))
    assert words(result_rows(client)[0]["Decode"]) == "50.0"
    assert texts(tables(client, "/choose/")["fits"], "Decode") == ["50.0"]


def test_an_upgrade_rates_every_figure_again(client):
    doubted_bench = LATER | {"value": "90.0", "flags": "remeasure_queued"}
    config = {"config": "backend=ROCm ctx=4096"}
    load(sheet({"protocol": "sustained"} | config, doubted_bench | config))
    FigureVersion.everything.update(plain_config="")
    assert problems()
    FigureVersion.everything.update(preference=None)
    derive_what_is_missing()
    assert figure(run__key="r1").plain_config == "backend=ROCm"
    assert problems() == []


def test_a_machines_runs_come_in_pages_by_their_models_names(client, monkeypatch):
    monkeypatch.setattr("results.pages.answers.runs.RUNS_PER_PAGE", 2)
    names = ["E", "B", "D", "A", "B", "C", "B"]
    load(sheet(*[{"run": f"r{n}", "model": name} for n, name in enumerate(names)]))
    shown = []
    for page in range(1, 5):
        shown += texts(
            tables(client, "/hardware/card-a/", table="acme", page=page)["acme"],
            "Model",
        )
    assert shown == sorted(names)


@pytest.mark.parametrize(("query", "model"), [({}, "A"), ({"table": "third"}, "C")])
def test_an_entrys_csv_is_still_that_of_its_runs(client, query, model):
    models = {"First": "A", "Second": "B", "Third": "C"}
    load(sheet(*[{"source": name, "model": models[name]} for name in models]))
    [row] = csv_rows(client, "/hardware/card-a/", **query)
    assert (row["Model"], row["Protocol"]) == (model, "bench")
