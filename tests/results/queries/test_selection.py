"""The rule in SQL, and the pages that use it, agree with a slow and obvious one."""

import csv
from collections import Counter
from decimal import Decimal

import pytest
from django.db import transaction
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from results.corrections.actions import apply_correction
from results.corrections.request import CorrectionRequest
from results.models import FigureVersion
from results.publishing.catalog import READERS_NAME
from results.queries import selection
from tests.results.pages.reading import tables
from tests.support.builders import load, problems, sheet

pytestmark = pytest.mark.django_db

UNSETTLING = {"one_shot", "remeasure_queued", "experiment"}
MADE_TO_MEASURE = ("bench", "spill")  # the other protocols only stand in
SETUP = ("source_id", "model_id", "hardware_id", "quant", "config")
# Two depths can speak for the first, and none for the second.
CONTEXTS = (32768, 45000)
GAP = st.sampled_from(["failed", "failed", "skipped"])
SPEED = st.integers(1, 200)
# Mostly the first of each, so that the runs of a lab collide.
RUNS = st.fixed_dictionaries(
    {
        "source": st.sampled_from(["Acme"] * 8 + ["Other", READERS_NAME]),
        "model": st.sampled_from(["Tiny 8B"] * 4 + ["Other 9B"]),
        "hardware": st.sampled_from(["Card A"] * 3 + ["Card B"]),
        "quant": st.sampled_from(["Q4_K_M"] * 4 + ["Q8_0", "Q8_0", ""]),
        "config": st.sampled_from([""] * 6 + ["backend=ROCm", "ctx=65536"]),
        "engine_build": st.sampled_from(["abc", "def"]),
        "protocol": st.sampled_from(["bench"] * 4 + ["sustained", "depth", "spill"]),
        "date": st.sampled_from(["2026-08-11", "2026-08", "2026-09-01", ""]),
        "flags": st.sampled_from([""] * 4 + ["community_quant", *sorted(UNSETTLING)]),
        "failed_requests": st.sampled_from([""] * 7 + ["3"]),
        "output_tokens": st.sampled_from(["128", "", "64"]),
        # A speed or a gap at each depth.
        "decodes": st.fixed_dictionaries(
            {0: st.sampled_from([*range(10, 200, 10), "failed", "refused"])},
            optional=dict.fromkeys([4096, 32768, 40000, 100_000], SPEED | GAP),
        ),
        # A total speed and a wait for 100 users, if it served them.
        "served": st.none() | st.tuples(SPEED, st.sampled_from([500, 2000, None])),
    }
)
CORRECTIONS = st.tuples(
    st.sampled_from(["withdraw", "flag", "value"]), st.integers(0, 100)
)


def rows_of_run(name, run):
    facts = {key: run[key] for key in run.keys() - {"decodes", "served"}}
    facts["run"] = name
    rows = []
    for depth, result in run["decodes"].items():
        if isinstance(result, str):
            gap = {"value": "", "outcome": result, "note": "Out of memory."}
            rows.append(facts | gap | {"depth": depth})
        else:
            rows.append(facts | {"depth": depth, "value": result})
    if run["served"]:
        load_of_100 = facts | {"concurrency": 100, "output_tokens": 1000}
        for metric, value in zip(
            ["total_output_tps", "ttft_ms"], run["served"], strict=True
        ):
            if value:
                rows.append(load_of_100 | {"metric": metric, "value": value})
    return rows


def build_lab(runs, corrections):
    rows = []
    for number, run in enumerate(runs):
        rows += rows_of_run(f"r{number}", run)
    load(sheet(*rows))
    figures = list(FigureVersion.objects.latest_versions())
    actions = {figures[n % len(figures)]: action for action, n in corrections}
    for figure, action in actions.items():
        if action == "value" and figure.outcome != "ok":
            continue
        request = CorrectionRequest(action, "Checked.", figure=figure.figure_id)
        request.flag, request.new_value = "busy_host", Decimal("77.7")
        apply_correction(request, actor="test")


def is_settled(figure, but_for=None):
    doubts = set(figure.flags.split()) & {*UNSETTLING, "busy_host"} - {but_for}
    return not doubts and not figure.failed_requests


def is_rankable(figure):
    is_shown_apart = figure.protocol == "spill" or "experiment" in figure.flags.split()
    return not is_shown_apart and figure.source.name != READERS_NAME


def narrowed(figures, wanted):
    """Keep the figures that are as wanted, unless none is."""
    return [figure for figure in figures if wanted(figure)] or figures


def stands(figure):
    return figure.outcome == "ok" and not figure.withdrawn


def chosen_among(figures, quant=None):
    figures = narrowed(figures, lambda figure: not figure.withdrawn)
    figures = narrowed(figures, lambda figure: figure.outcome == "ok")
    figures = narrowed(figures, is_settled)
    figures = narrowed(figures, lambda figure: is_settled(figure, but_for="experiment"))
    figures = narrowed(figures, lambda figure: figure.protocol in MADE_TO_MEASURE)
    if figures[0].protocol in MADE_TO_MEASURE:
        figures = narrowed(figures, lambda figure: figure.output_tokens in (None, 128))
    figures = narrowed(figures, lambda figure: figure.quant == quant)
    return max(figures, key=lambda figure: (figure.date, figure.run_id))


def one_for_each_setup(figures, *more):
    groups = {}
    for figure in figures:
        key = tuple(getattr(figure, column) for column in (*SETUP, "metric", *more))
        groups.setdefault(key, []).append(figure)
    chosen = [chosen_among(group) for group in groups.values()]
    return sorted(chosen, key=lambda figure: figure.figure_id)


def fastest_first(figures):
    return sorted(figures, key=lambda figure: (-figure.value, figure.figure_id))


def shown_in(client, path, table, column, **query):
    """Return the id of the figure that each row of a table links to in a column."""
    rows = tables(client, path, source="Acme", **query).get(table, [])
    return [figure_id_of(row[column]) for row in rows]


def figure_id_of(cell):
    _, _, figure_id = cell.url.partition("#figure-")
    return int(figure_id) if figure_id else None


def ids_of(figures):
    return [figure.figure_id for figure in figures]


def check_the_queries(everything):
    public = FigureVersion.objects.public()
    rankable = [figure for figure in everything if is_rankable(figure)]
    assert set(public.filter(selection.RANKABLE)) == set(rankable)
    assert set(public.settled()) == set(filter(is_settled, everything))

    at_each_depth = selection.representatives(
        public.filter(selection.RANKABLE), per=["depth"]
    )
    assert set(at_each_depth) == set(one_for_each_setup(rankable, "depth"))

    headlines = [figure for figure in rankable if figure.headline and stands(figure)]
    contenders = filter(is_settled, one_for_each_setup(headlines, "protocol"))
    best = fastest_first(contenders)[:1] or [None]
    assert [selection.record(public, "decode_tps")] == best


def check_the_results_table(client, figures):
    in_table = [one for one in figures if one.headline and one.protocol != "spill"]
    expected = [figure.run_id for figure in one_for_each_setup(in_table)]
    content = client.get("/", {"format": "csv", "source": "Acme"}).getvalue()
    rows = csv.DictReader(content.decode().splitlines())
    assert sorted(int(row["Decode run_id"]) for row in rows) == sorted(expected)


def siblings_of(offer, figures):
    """Return the decodes that differ from it at most in quant and allocated context."""

    def facts(figure):
        config = figure.config.replace("ctx=65536", "")
        return figure.model_id, figure.hardware_id, figure.metric, config

    return [figure for figure in figures if facts(figure) == facts(offer)]


def measured_at(context, offer, siblings):
    usable = [one for one in siblings if stands(one) and one.quant in (offer.quant, "")]
    near = [one for one in usable if 0.9 * context <= one.depth <= 2 * context]
    figures = narrowed(near, is_settled)
    if not figures:
        return None
    nearest = min(abs(figure.depth - context) for figure in figures)
    figures = [figure for figure in figures if abs(figure.depth - context) == nearest]
    return chosen_among(narrowed(figures, lambda figure: figure.quant))


def failure_within(context, offer, siblings):
    same = [one for one in siblings if one.quant == offer.quant and not one.withdrawn]
    reached = max(figure.depth for figure in same if stands(figure))
    failures = [figure for figure in same if figure.outcome == "failed"]
    depths = [one.depth for one in failures if reached < one.depth <= context]
    if not depths:
        return None
    return chosen_among([figure for figure in failures if figure.depth == min(depths)])


def check_choose(client, rankable, context):
    decodes = [one for one in rankable if one.metric == "decode_tps"]
    offers = {}
    for figure in filter(stands, decodes):
        siblings = siblings_of(figure, decodes)
        if figure.quant or not any(one.quant for one in filter(stands, siblings)):
            speed = measured_at(context, figure, siblings)
            failure = failure_within(context, figure, siblings)
            offers[min(ids_of(siblings)), figure.quant] = speed, failure

    found = tables(client, "/choose/", source="Acme", context=context)
    cells = [row["Decode"] for row in found.get("fits", [])]
    fitting = [speed for speed, failure in offers.values() if not failure]
    measured = fastest_first(filter(None, fitting))
    assert len(cells) == len(fitting)
    first, rest = cells[: len(measured)], cells[len(measured) :]
    assert sorted(map(figure_id_of, first)) == sorted(ids_of(measured))
    assert [float(cell.text) for cell in first] == [one.value for one in measured]
    assert all(cell.marks == ["estimate"] or cell.text == "no basis" for cell in rest)
    failures = [failure for _, failure in offers.values() if failure]
    shown = [figure_id_of(row["Failed at"]) for row in found.get("failed", [])]
    assert sorted(shown) == sorted(ids_of(failures))


def check_the_matrix(client, rankable):
    benches = [one for one in rankable if one.headline and one.protocol == "bench"]
    if not benches:
        return  # the page would show another protocol
    candidates = {}
    for figure in one_for_each_setup(benches):
        candidates.setdefault((figure.model, figure.hardware), []).append(figure)
    cells = []
    for (model, hardware), figures in candidates.items():
        machines_with = Counter()
        for (other_model, other_hardware), others in candidates.items():
            if other_model == model and other_hardware != hardware:
                machines_with.update(sorted({other.quant for other in others}))
        shared_quant = max(machines_with, key=machines_with.get, default=None)
        cells.append(chosen_among(figures, shared_quant))

    rows = tables(client, "/matrix/", source="Acme", protocol="bench")["unknown"]
    by_model = {row["Model"].text: row for row in rows}
    ranked = [figure for figure in cells if stands(figure) and is_settled(figure)]
    for figure in cells:
        cell = by_model[figure.model.name][figure.hardware.name]
        column = [one.value for one in ranked if one.hardware == figure.hardware]
        assert figure_id_of(cell) == figure.figure_id
        assert cell.best == (figure in ranked and figure.value == max(column))


def check_depth(client, rankable):
    decodes = [one for one in rankable if one.depth is not None and not one.withdrawn]
    deep_runs = {figure.run_id for figure in decodes if figure.depth}
    of_deep_runs = [figure for figure in decodes if figure.run_id in deep_runs]
    expected = ids_of(one_for_each_setup(of_deep_runs, "depth"))
    assert sorted(shown_in(client, "/depth/", "depth", "Decode")) == expected


def lost_requests_since(total, totals):
    later = [
        one for one in totals if (one.date, one.run_id) > (total.date, total.run_id)
    ]
    return any(one.failed_requests for one in later if one.setup == total.setup)


def check_serving(client, rankable):
    served = [figure for figure in rankable if figure.concurrency and stands(figure)]
    totals = [figure for figure in served if figure.metric == "total_output_tps"]
    waits = {one.run_id: one.value for one in served if one.metric == "ttft_ms"}
    within, over = [], []
    for total in fastest_first(one_for_each_setup(totals)):
        is_quick = total.run_id in waits and waits[total.run_id] <= 1000
        (within if is_quick else over).append(total)

    found = tables(client, "/serving/", source="Acme", max_ttft_s=1)
    crowned = []
    for name, expected in {"within": within, "over": over}.items():
        cells = [row["Total output"] for row in found.get(name, [])]
        assert [figure_id_of(cell) for cell in cells] == ids_of(expected)
        crowned += [figure_id_of(cell) for cell in cells if cell.best]
    sound = [one for one in within if not lost_requests_since(one, totals)]
    assert crowned == ids_of(filter(is_settled, sound))[:1]


def check_the_pages(client, everything):
    of_acme = [figure for figure in everything if figure.source.name == "Acme"]
    rankable = [figure for figure in of_acme if is_rankable(figure)]
    check_the_results_table(client, of_acme)
    for context in CONTEXTS:
        check_choose(client, rankable, context)
    check_the_matrix(client, rankable)
    check_depth(client, rankable)
    check_serving(client, rankable)


@settings(
    max_examples=30,
    phases=[Phase.generate],  # shrinking a lab would take many minutes
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
@given(
    st.lists(RUNS, min_size=12, max_size=20),
    st.lists(CORRECTIONS, max_size=4),
)
def test_any_lab_is_answered_as_the_obvious_rule_would(client, runs, corrections):
    with transaction.atomic():
        build_lab(runs, corrections)
        everything = list(FigureVersion.objects.latest_versions().with_names())
        check_the_queries(everything)
        check_the_pages(client, everything)
        assert problems() == []
        transaction.set_rollback(True)
