"""The pages of shared cards and swaps, and where their figures must not be ranked."""

import zipfile

import pytest
from django.core.management import call_command

from requests_queue.reproducing import request_to_reproduce
from results.models import FigureVersion, Finding, Run
from results.verifying.write_archive import open_archive
from tests.results.pages.reading import row_of, said, tables, texts
from tests.support.builders import correct, figure, load, problems, sheet, table
from tests.support.pages import html_of, words
from tests.support.shared_receipts import as_bytes, phase, shared_card, start, swap

pytestmark = pytest.mark.django_db


def publish(*receipts):
    load(*map(as_bytes, receipts))


def test_a_shared_card_is_set_against_separate_machines(client):
    load(table([{"name": "Card A", "memory_gb": 24, "price_usd": 1000}]))
    publish(shared_card())

    verdict, _ = said(client, "/sharing/")
    found = tables(client, "/sharing/")

    assert (
        "Small Q8_0 share one Card A at 75.0 tok/s in all: 50% of the 150.0" in verdict
    )
    assert "Per dollar, sharing gives 1.00x the speed" in verdict
    assert "Per watt, sharing gives 0.60x the speed" in verdict
    assert texts(found["arrangements"], "Per watt") == ["0.300", "0.500"]
    assert texts(found["arrangements"], "Price") == ["1,000", "2,000"]
    together = row_of(found["models"], "Small")["All at once"]
    assert (together.text, together.below) == ("55.0", "44%")
    assert not Finding.objects.exists()
    assert problems() == []


def test_a_missing_price_and_missing_watts_are_said(client):
    publish(shared_card(sensor=False))

    verdict, _ = said(client, "/sharing/")
    [row] = tables(client, "/sharing/")["sets"]

    assert "has no price" in verdict
    assert "No watts were sampled" in verdict
    assert row["Gain per watt"].text == "no watts"
    assert row["Gain per dollar"].text == "no price"


def test_a_set_that_does_not_fit_leads_with_that(client):
    publish(shared_card(problem="The set does not fit: <b>no room</b>."))

    verdict, _ = said(client, "/sharing/")

    assert "could not run together on one Card A" in verdict
    assert "<b>no room</b>" in verdict
    assert "decode alone" in client.get("/sharing/").text
    assert texts(tables(client, "/sharing/")["sets"], "Separate") == ["150.0"]


def test_a_repeat_replaces_its_set_and_any_member_finds_it(client):
    publish(shared_card(day=1), shared_card(day=3), shared_card(("Big", "Mid"), day=2))
    with_mid = Run.objects.get(model__name="Big", config__contains="Mid")

    assert texts(tables(client, "/sharing/")["sets"], "Date") == [
        "2026-12-03",
        "2026-12-02",
    ]
    assert "Big Q8_0 and Mid Q8_0" in said(client, "/sharing/", set=with_mid.pk)[0]
    assert "Big Q8_0 and Mid Q8_0" in said(client, "/sharing/", model="Mid")[0]


def test_a_withdrawn_figure_is_not_added_up(client):
    publish(shared_card())
    total = FigureVersion.objects.get(
        metric="total_output_tps", scenario="alone", model__name="Small"
    )
    correct("withdraw", figure=total.figure_id)

    [row] = tables(client, "/sharing/")["sets"]

    assert (row["Shared"].text, row["Separate"].text) == ("75.0", "withdrawn")


def test_a_withdrawn_start_says_so_in_its_cell(client):
    publish(swap())
    correct("withdraw", figure=figure(metric="swap_s", scenario="cold").figure_id)

    [row] = tables(client, "/swap/")["swaps"]

    assert (row["Cold"].text, row["Warm"].text) == ("withdrawn", "2.00")
    assert "warm from the page cache" in said(client, "/swap/")[0]


@pytest.mark.parametrize("held", ["Small", "Big"])
def test_a_hold_hides_the_runs_beside_a_model_until_it_ends(client, held, tmp_path):
    alone = swap("Third")
    alone.passes[0].beside = []
    alone.passes[0].starts = alone.passes[0].starts[:1]
    publish(shared_card(), swap(), alone)
    correct("hold", model=held)
    publish(shared_card(day=2), swap(day=2))  # as a job that was under way does

    paths = ["/", "/?protocol=swap", "/swap/", "/sharing/", "/hardware/card-a/"]
    paths += ["/models/big/", "/models/small/", "/audit/", "/sitemap.xml"]
    paths += [
        f"/api/v1/{name}" for name in ("audit/", "figures/", "figures.csv", "runs/")
    ]
    for run in Run.everything.values_list("pk", flat=True):
        paths += [f"/runs/{run}/", f"/api/v1/runs/{run}/receipt/"]
    for path in paths:
        assert held not in client.get(path).getvalue().decode(), path
    assert "Third" in client.get("/swap/").text
    assert problems() == []
    archive = tmp_path / "archive.zip"
    archive.write_bytes(open_archive().read())
    call_command("verify", archive)
    with zipfile.ZipFile(archive) as parts:
        assert not any(held.encode() in parts.read(name) for name in parts.namelist())

    correct("release", model=held)
    assert held in client.get("/sharing/").text
    assert problems() == []


def test_their_figures_are_never_a_setups_plain_speed(client):
    publish(shared_card(), swap())

    assert not FigureVersion.objects.filter(rankable=True).exists()
    assert not FigureVersion.objects.filter(metric="decode_tps", headline=True).exists()
    for path in ("/", "/matrix/", "/choose/", "/serving/", "/efficiency/"):
        assert "123.8" not in client.get(path).text  # Small's decode alone


def test_reproducing_a_run_asks_for_its_set():
    publish(shared_card(("Big", "Small 2B")))
    asked = request_to_reproduce(Run.objects.get(model__name="Big"))
    assert asked.options == {"beside": ["Small 2B:Q8_0"], "output_tokens": [100]}


def test_the_gate_doubts_a_hard_case_that_beats_the_easy_one():
    shared = shared_card()
    shared.passes[0].phases[1] = phase("idle", 1, 4)
    swapped = swap(cold_s=2, warm_s=8)
    for each in swapped.passes[0].starts:
        each.load_s = 5

    publish(shared, swapped)

    found = set(Finding.objects.values_list("check_name", flat=True))
    assert found == {"faster_when_shared", "slower_when_warm", "waits_disagree"}


def test_the_swap_page_leads_with_the_soonest_cold_start(client):
    publish(swap("Big", cold_s=9), swap("Big", day=2), swap("Mid", cold_s=4, warm_s=1))

    verdict, _ = said(client, "/swap/")
    rows = tables(client, "/swap/")["swaps"]

    assert verdict == (
        "Mid Q8_0 on Card A gives its first token soonest: in 4.00 s, cold from disk. "
        "Warm, it takes 1.00 s. Changing from Small Q8_0 takes 1.50 s."
    )
    assert texts(rows, "Cold") == ["4.00", "8.00"]
    assert texts(rows, "Changing") == ["1.50", "2.50"]
    assert problems() == []


def test_with_no_cold_start_it_says_why(client):
    publish(swap(left_in_memory=1))

    verdict, _ = said(client, "/swap/")

    assert "in 2.00 s, warm from the page cache. No start was cold" in verdict


def test_a_warm_wait_stands_beside_the_cold_one(client):
    point = {"protocol": "depth", "depth": 8192}
    load(
        sheet(
            {"protocol": "depth", "depth": 0},
            point | {"value": 40},
            point | {"metric": "ttft_ms", "value": 9000},
            point | {"metric": "warm_ttft_ms", "value": 120},
        )
    )

    verdict, _ = said(client, "/depth/")
    [row] = tables(client, "/depth/", curve="wait")["grid"]

    assert "after a wait of 9s. With that context already cached" in verdict
    assert (row["At 8,192"].text, row["At 8,192"].below) == ("9s", "0.12s warm")


def test_a_run_links_to_its_own_answer_even_after_a_repeat(client):
    publish(shared_card(day=1), shared_card(day=2))
    older = Run.objects.get(model__name="Small", date="2026-12-01")
    assert (
        f'href="/sharing/?run_id={older.pk}"' in client.get(f"/runs/{older.pk}/").text
    )

    [row] = tables(client, "/sharing/", run_id=older.pk)["sets"]

    assert row["Date"].text == "2026-12-01"


def test_a_run_leads_with_the_decode_that_it_keeps(client):
    publish(shared_card(), shared_card(("Huge", "Mid"), problem="No room."))
    big, huge = [Run.objects.get(model__name=name) for name in ("Big", "Huge")]

    assert said(client, big.get_absolute_url())[0].endswith(
        "decodes 26.1 tok/s while it shares the card with Small Q8_0 and all generate "
        "at once: 47% of its 55.0 tok/s alone."
    )
    assert said(client, huge.get_absolute_url())[0].endswith("at once. No room.")


def test_a_shared_cards_speed_is_played_as_what_it_is(client):
    publish(shared_card())
    together = "26.1 tok/s for one reader, while it shares the card with Small Q8_0 and"

    for metric, scenario, expected in [
        ("decode_tps", "together", together),
        ("total_output_tps", "together", together),
        ("memory_gib", "together", together),
        ("decode_tps", "idle", "the card with Small Q8_0, loaded but idle."),
        ("memory_gib", "alone", "55.0 tok/s for one reader, alone on the card"),
    ]:
        played = figure(model__name="Big", metric=metric, scenario=scenario)
        page = html_of(client.get("/play/", {"figure": played.figure_id}))
        assert expected in words(page)


def test_a_withdrawn_total_is_not_said_never_to_have_run(client):
    publish(shared_card())
    totals = FigureVersion.objects.filter(metric="total_output_tps", scenario="alone")
    correct("withdraw", figure=totals.first().figure_id)
    page = client.get("/sharing/").text
    assert "withdrawn" in page
    assert "did not run" not in page


@pytest.mark.parametrize(
    ("scenario", "struck"),
    [("together", ["75.0"] * 3), ("alone", ["150.0"] * 3)],
)
def test_a_corrected_total_shows_its_old_value(client, scenario, struck):
    publish(shared_card())
    total = figure(model__name="Big", metric="total_output_tps", scenario=scenario)
    correct("value", figure=total.figure_id, new_value="60.0")

    page = html_of(client.get("/sharing/"))

    assert [old.text for old in page.select("del:has(+ a)")] == struck


def test_a_corrected_wait_and_start_show_their_old_values(client):
    publish(shared_card(), swap())
    wait = figure(model__name="Big", metric="ttft_ms", scenario="idle")
    correct("value", figure=wait.figure_id, new_value="300")
    cold = figure(metric="swap_s", scenario="cold")
    correct("value", figure=cold.figure_id, new_value="9.0")

    for path, struck in (("/sharing/", {"0.2s"}), ("/swap/", {"8.00"})):
        assert {
            old.text for old in html_of(client.get(path)).select("del:has(+ a)")
        } == struck


def test_a_start_that_is_left_out_has_its_cause(client):
    swapped = swap()
    swapped.passes[0].starts[0] = start("cold", 1, 0.4)
    publish(swapped)

    [row] = tables(client, "/swap/")["swaps"]

    assert row["Cold"].text == "8.00"
    assert "1 of 2 starts are left out. 40% of" in row["Note"].text
