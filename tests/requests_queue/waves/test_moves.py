"""What a round reports against the one before."""

import pytest

from requests_queue.tasks import sweep
from requests_queue.waves.repeating import run_again
from results.models import FigureVersion
from tests.requests_queue.waves.conftest import (
    lead_of,
    measure,
    newest_wave,
    page_of,
    report_builds,
    rows_under,
    started,
)
from tests.support.builders import correct
from tests.support.shared_receipts import phase
from tests.support.trials import solving, trial_set

pytestmark = pytest.mark.django_db


def rounds_at(host, *speeds):
    rounds = [started()]
    for speed in speeds:
        if not rounds[-1].requests.open():
            rounds.append(run_again(rounds[0], actor="test"))
        measure(host, speed)
    return rounds


def decode_row(client, wave):
    rows = rows_under(page_of(client, wave), "moved")
    [row] = [row for row in rows if row["Metric"].startswith("Decode")]
    return row


def move(client, wave):
    row = decode_row(client, wave)
    return row["Shift"], row["Verdict"].removesuffix(" Its history")


def decode_of(wave):
    figures = FigureVersion.objects.latest_versions()
    return figures.get(run__jobs__in=wave.jobs, metric="decode_tps")


def test_noise_is_not_marked(client, host):
    first, second = rounds_at(host, 100, 102)
    assert not page_of(client, first).find(id="moved")
    assert move(client, second) == ("+2.0%", "Within noise")
    page = page_of(client, second)
    assert "Nothing moved. Of 2 figures measured before: 2 within noise." in lead_of(
        page
    )
    assert not page.select("td.best")


def test_a_change_is_marked_and_then_confirmed(client, host):
    _, second = rounds_at(host, 100, 80)
    assert move(client, second) == ("-20.0%", "A change, not confirmed yet")
    assert len(page_of(client, second).select("td.best")) == 1
    third = run_again(second, actor="test")
    measure(host, 80)
    assert move(client, second) == ("-20.0%", "A real change")
    assert move(client, third) == ("+0.0%", "Within noise")
    assert (
        "A real change"
        in client.get(f"/waves/{second.pk}/?format=csv").getvalue().decode()
    )


def test_a_return_to_the_usual_is_no_change(client, host):
    _, second, third = rounds_at(host, 100, 80, 100)
    assert move(client, second) == ("-20.0%", "A one-off")
    assert move(client, third) == ("+25.0% usually 100", "Within noise")


def test_a_noisy_setup_needs_a_larger_change(client, host):
    *_, last = rounds_at(host, 100, 108, 100, 108, 100, 108)
    assert move(client, last) == ("+8.0%", "Within noise")


def test_it_follows_corrections_and_retractions(client, host, settings):
    memory = "django.core.cache.backends.locmem.LocMemCache"
    settings.CACHES = {"default": {"BACKEND": memory, "LOCATION": "moves"}}
    first, second, third = rounds_at(host, 100, 100, 80)
    assert move(client, third)[0] == "-20.0%"
    correct("value", figure=decode_of(third).figure_id, new_value="99")
    assert move(client, third) == ("-1.0%", "Within noise")
    correct("withdraw", runs=(decode_of(second).run_id,))
    assert "round 1" in decode_row(client, third)["Before"]
    correct("withdraw", runs=(decode_of(first).run_id,))
    assert "no figure to compare" in lead_of(page_of(client, third))


def test_another_waves_run_is_not_the_round_before(client, host):
    [first] = rounds_at(host, 100)
    started("--again")
    measure(host, 101)
    second = run_again(first, actor="test")
    measure(host, 102)
    assert move(client, second)[0] == "+2.0%"


def test_a_new_build_is_judged_though_it_is_not_pinned(client, host):
    first = started("--on-new-build")
    measure(host, 100, build="b1")
    report_builds(host, "b2", "b1")
    sweep()
    trial = newest_wave()
    measure(host, 120, build="b2")
    assert move(client, trial) == ("+20.0%", "A change, not confirmed yet")

    on_the_pin = run_again(first, actor="test")
    measure(host, 100, build="b1")
    assert move(client, trial)[1] == "A change, not confirmed yet"
    assert move(client, on_the_pin) == ("+0.0%", "Within noise")

    run_again(trial, actor="test")
    assert measure(host, 120, build="b2").engine_build == "b2"
    assert move(client, trial)[1] == "A real change"


def test_a_new_refusal_comes_first(client, host):
    [first] = rounds_at(host, 100)
    second = run_again(first, actor="test")
    host.finish_next_job(refusal="unknown model architecture: 'x'", commands=[])
    [row] = rows_under(page_of(client, second), "moved")
    assert (row["After"].split()[0], row["Verdict"]) == ("refused", "Now refused")


def test_another_config_gets_no_ratio(client, host):
    [first] = rounds_at(host, 100)
    second = run_again(first, actor="test")
    measure(host, 150, flash_attention="on")
    shift, verdict = move(client, second)
    assert "%" not in shift
    assert verdict.startswith("Not comparable: they differ in config")


def test_a_shared_card_is_judged_by_its_decode_with_all_generating(client, host):
    first = started("--protocols", "coresidency", "--set", "beside=acme/Small:Q8_0")
    for seconds in (2, 4):
        if not first.requests.open():
            run_again(first, actor="test")
        phases = [phase("alone", 1, 4, gib=4), phase("together", seconds, 6)]
        host.finish_next_job(commands=[], phases=phases)

    row = decode_row(client, newest_wave())
    assert "together" in row["Metric"]
    assert row["Shift"].startswith("-52.6%")


def test_a_fall_to_no_solved_task_is_a_move(client, host):
    first = started("--protocols", "recall")
    for solved in (16, 0):
        if not first.requests.open():
            run_again(first, actor="test")
        trials = solving(solved, 20, prompt_tokens=1024)
        deep = trial_set(trials, depth=1024, part="retrieval", metrics=["accuracy_pct"])
        host.finish_next_job(commands=[], trial_sets=[deep])

    [row] = rows_under(page_of(client, newest_wave()), "moved")
    assert row["Shift"] == "-80\xa0points"
    assert "not confirmed" in row["Verdict"]
