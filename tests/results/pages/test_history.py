"""A setup's history marks real changes, and leaves noise alone."""

import random

import pytest

from results.core.changes import judge
from results.models import FigureVersion
from tests.results.pages.reading import said, tables, texts
from tests.support.builders import figure, load, sheet


def kinds(values, **facts):
    series = [FigureVersion(value=value, **facts) for value in values]
    return " ".join(judgement.kind for judgement in judge(series))


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([100, 101, 99], "first noise noise"),
        ([100, 110], "first unconfirmed"),
        ([100, 110, 111], "first change noise"),
        ([100, 70, 101], "first outlier noise"),
        ([100, 110, 110, 100, 100], "first change noise change noise"),
    ],
)
def test_a_change_must_hold_in_the_next_run(values, expected):
    assert kinds(values, stddev=0.1) == expected


def test_a_gap_within_the_runs_spread_is_noise():
    assert kinds([100, 110, 110], stddev=9) == "first noise noise"


def test_a_slow_drift_is_found_in_the_end():
    assert "change" in kinds([100 + step for step in range(15)])


def test_a_noisy_host_has_few_false_changes_and_a_large_step_is_still_found():
    false_alarms = missed = 0
    for seed in range(200):
        chance = random.Random(seed)
        values = [chance.gauss(100, 3) for _ in range(20)]
        false_alarms += "change" in kinds(values, stddev=0.1)
        stepped = values[:10] + [1.25 * value for value in values[10:]]
        missed += "change" not in kinds(stepped, stddev=0.1)
    assert false_alarms <= 10
    assert missed <= 2


@pytest.mark.django_db
def test_the_page_follows_one_series_across_dates_and_builds(client):
    runs = [
        (50, "a", ""),
        (20, "a", "busy_host"),
        (50.5, "b", ""),
        (55, "c", ""),
        (55.2, "c", ""),
    ]
    rows = [
        {
            "run": f"r{day}",
            "date": f"2026-08-0{day}",
            "value": value,
            "engine_build": build,
            "flags": flags,
        }
        for day, (value, build, flags) in enumerate(runs, 1)
    ]
    longer = {"run": "long", "date": "2026-08-09", "value": 30, "output_tokens": 4096}
    load(sheet(*reversed(rows), longer))
    path = f"/runs/{figure(run__key='r1').run_id}/history/"
    assert texts(tables(client, path)["history"], "Verdict") == [
        "Within noise",
        "A real change",
        "Within noise",
        "Not settled",
        "The first run",
    ]
    assert said(client, path)[0] == (
        "Tiny 8B Q4_K_M on Card A stands at 55.2 tok/s decode. "
        "It last changed on 2026-08-04, with build c: by +10.0% from 50."
    )
    assert texts(
        tables(client, path, method="bench, 4,096 out")["history"], "Decode"
    ) == ["30"]
