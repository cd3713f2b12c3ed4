"""`/experiments/` judges interleaved runs by their rounds, and draws their sweeps."""

import json
from datetime import UTC, datetime

import pytest

from tests.results.pages.reading import said as answer_of
from tests.support.builders import correct, figure, load, sheet
from tests.support.machine import MACHINE
from tests.support.pages import html_of, table_rows, words
from workers.contract import EngineBuild, JobSpec, Pass, Receipt
from workers.contract.receipt import Command

pytestmark = pytest.mark.django_db

BASELINE = [100, 90, 80]  # the host slows down as it warms up


def job(name, speeds_by_value, baseline=BASELINE, rounds=3):
    """Return a receipt with a speed for each round, or the cause of a failure."""
    configs = [({}, baseline)]
    configs += [({name: value}, speeds) for value, speeds in speeds_by_value.items()]
    passes = []
    for index in range(rounds):
        for variant, speeds in configs:
            engine = EngineBuild(name="llama.cpp", build=variant.get("build", "b1"))
            record = Pass(engine=engine, variant=variant, quant="Q8_0", round=index + 1)
            if isinstance(speeds, str):
                record.failure = speeds
            else:
                record.commands = [llama_bench(speeds[index])]
            passes.append(record)
    spec = JobSpec(model="Tiny", quant="Q8_0", engine="llama.cpp", protocol="bench")
    spec.hardware, now = "Card A", datetime.now(UTC)
    times = {"started_at": now, "finished_at": now}
    receipt = Receipt(
        worker_version="1", job=spec, machine=MACHINE, passes=passes, **times
    )
    return receipt.model_dump_json().encode()


def llama_bench(speed):
    row = {"n_prompt": 0, "n_gen": 128, "avg_ts": speed, "samples_ts": [speed]}
    stdout = json.dumps([row])
    return Command(argv=["llama-bench"], exit_code=0, stdout=stdout, stderr="")


def read(client, table, **query):
    page = html_of(client.get("/experiments/", query))
    rows = table_rows(page.find(id=table).find_next("table"))
    return page, [{name: words(cell) for name, cell in row.items()} for row in rows]


def test_pairing_finds_a_gain_that_drift_would_hide(client):
    load(job("threads", {4: [105, 95.4, 83.2]}))

    page, [row] = read(client, "experiments")

    # The ratios are 1.05, 1.06 and 1.04: t of 4.303 times 0.00952 / √3 is 2.37%.
    assert row["Change"] == "+5.0%"
    assert row["95% interval"].startswith("+2.6% to +7.6%")
    assert "3 paired rounds" in row["95% interval"]
    assert row["Verdict"] == "Better."
    assert "+5.0% in decode (95% interval +2.6% to +7.6%)" in words(page)


def test_a_sweep_leads_with_its_best_value_and_its_curve(client):
    speeds = {
        1: [50, 45, 41],
        4: [130, 119, 104],
        16: [131, 115, 105],
        64: "No memory.",
    }
    load(job("threads", speeds))

    page, rows = read(client, "sweep")

    assert "threads=4 has the best decode of this sweep" in words(page)
    assert "threads=4 cannot be told from threads=16." in words(page)
    verdicts = [row["Verdict"] for row in rows]
    assert verdicts == ["–", "Worse.", "Better.", "Better.", "No memory."]
    curve, level = json.loads(page.select_one(".charts script").text)["data"]
    assert (curve["x"], curve["text"]) == ([1, 4, 16], ["", "best", ""])
    assert level["y"] == [90, 90]


def test_a_sweep_whose_baseline_did_not_run_keeps_its_curve(client):
    load(job("n_gpu_layers", {20: [4, 4, 4], 40: [7, 8, 9]}, "No memory."))

    page, rows = read(client, "sweep")

    assert "n_gpu_layers=40 has the best decode of this sweep" in words(page)
    assert "The baseline did not run, so the values are compared" in words(page)
    assert (rows[0]["Variant"], rows[0]["Verdict"]) == ("Baseline", "No memory.")
    [curve] = json.loads(page.select_one(".charts script").text)["data"]
    assert (curve["x"], curve["y"]) == ([20, 40], [4, 8])


def test_one_variant_says_which_side_did_not_run(client):
    load(job("threads", {64: "Too many threads."}))
    said = words(html_of(client.get("/experiments/")))
    assert "The newest variant, threads=64 for" in said
    assert "did not run. Too many threads." in said

    load(job("tensor_parallel", {2: [20, 21, 22]}, "No memory."))
    page, [row] = read(client, "experiments")

    assert row["Verdict"] == "The baseline did not run."
    assert "tensor_parallel_size=2 has nothing to be compared with" in words(page)


@pytest.mark.parametrize(("rounds", "is_advised"), [(1, True), (2, True), (3, False)])
def test_too_few_rounds_say_what_to_ask_for(client, rounds, is_advised):
    load(job("threads", {4: [101, 89, 81]}, rounds=rounds))

    _, [row] = read(client, "experiments")

    assert ("Ask for repetitions=5" in row["Verdict"]) == is_advised


def test_each_job_is_judged_by_its_own_baseline(client):
    load(job("threads", {1: [50, 45, 41], 4: [130, 119, 104]}))
    load(job("threads", {1: [50, 45, 41], 4: [130, 119, 104]}, [200, 181, 160]))

    newest, _ = read(client, "sweep")
    older = newest.select("[name=sweep] option")[-1]["value"]

    assert "so the baseline is better still" in words(newest)
    assert "That is +31% against" in words(read(client, "sweep", sweep=older)[0])
    overview, _ = read(client, "experiments", sweep="all")
    assert "The worst change is -75%" in words(overview)


def test_a_build_may_differ_where_it_is_the_variant(client):
    load(job("build", {"b2": [101, 89, 81]}))

    _, [row] = read(client, "experiments")

    assert row["Verdict"] == "No clear difference."


def test_runs_without_rounds_say_what_their_interval_rests_on(client):
    spread = {"n": 5, "stddev": 1}
    variant = {"run": "r2", "baseline": "r1", "config": "threads=4", "value": 60}
    load(sheet(spread, spread | variant))

    _, [row] = read(client, "experiments")

    assert row["95% interval"].startswith("+17% to +23%")
    assert "one start each" in row["95% interval"]


def test_a_few_more_solved_tasks_are_no_clear_difference(client):
    solved = {"protocol": "accuracy", "metric": "accuracy_pct", "n": 50}
    variant = {"run": "r2", "baseline": "r1", "config": "thinking=on", "value": 60}
    load(sheet(solved, solved | variant))

    _, [row] = read(client, "experiments")

    assert (row["Change"], row["Verdict"]) == ("+10 points", "No clear difference.")


def test_a_sweep_names_what_else_its_variants_changed(client):
    rows = [
        {"run": f"v{size}", "baseline": "r1", "config": f"threads=1 ubatch={size}"}
        for size in (8, 32)
    ]
    load(sheet({}, *rows))

    page, _ = read(client, "sweep")

    assert "Unlike the baseline, they all have threads=1." in words(page)


def threads(flags):
    """Return a sweep from 30 tok/s to 50 and 60, given the flags of each run."""
    rows = [{"value": 30}]
    for count, value in [(2, 50), (4, 60)]:
        variant = {"run": f"v{count}", "baseline": "r1", "config": f"threads={count}"}
        rows.append(variant | {"value": value})
    for row, own in zip(rows, flags, strict=True):
        row |= {"n": 5, "stddev": 1, "flags": own}
    return sheet(*rows)


@pytest.mark.parametrize(("flag", "mark"), [("throttled", "°"), ("busy_host", "H")])
def test_a_change_from_a_doubted_baseline_is_shown_but_not_settled(client, flag, mark):
    load(threads([flag, "", ""]))
    why = f"ot settled: the baseline is flagged {flag}."

    page, [_, _, row] = read(client, "sweep")
    overview, _ = read(client, "experiments", sweep="all")

    assert (row["Change"], row["Verdict"]) == (f"+100%{mark}", f"N{why}")
    assert row["95% interval"].startswith("+9")
    curve, _ = json.loads(page.select_one(".charts script").text)["data"]
    assert (curve["y"], "best" in curve["text"]) == ([50, 60], False)
    for verdict in (words(one.find(id="verdict")) for one in (page, overview)):
        assert "+100%" in verdict
        assert why in verdict
        assert "best" not in verdict


def test_a_doubted_variant_is_not_the_best(client):
    load(threads(["", "community_quant", "client_lag"]))

    page, rows = read(client, "sweep")

    assert "threads=2 has the best decode of this sweep, among settled" in words(page)
    assert "A better figure, 60" in words(page)
    assert [row["Verdict"] for row in rows[1:]] == [
        "Better.",
        "Not settled: the variant is flagged client_lag.",
    ]


def ubatches(decodes, prefills):
    """Return a baseline and two variants, each with a decode and a prefill."""
    runs = [{}]
    for size in (8, 64):
        runs.append({"run": f"v{size}", "baseline": "r1", "config": f"ubatch={size}"})
    rows = []
    for run, decode, prefill in zip(runs, decodes, prefills, strict=True):
        run |= {"n": 5, "stddev": 4}
        rows.append(run | {"value": decode})
        rows.append(run | {"metric": "prefill_tps", "value": prefill})
    return sheet(*rows)


def test_a_sweep_with_no_winner_leads_with_what_clearly_moved(client):
    load(ubatches(decodes=[100, 103, 101], prefills=[400, 220, 398]))

    answer, _ = answer_of(client, "/experiments/")
    page, _ = read(client, "sweep", point="Decode")
    of_decode = words(page.find(id="verdict"))

    assert answer.startswith("ubatch=8 makes prefill worse, by -45%")
    assert of_decode.startswith("No variant clearly changes the baseline's decode.")
    assert "It makes prefill worse, by -45%" in of_decode
    assert "best" not in answer + of_decode
    assert not page.select("td.best")


def test_a_best_value_is_given_with_what_it_costs(client):
    load(ubatches(decodes=[100, 130, 101], prefills=[400, 220, 398]))

    answer, _ = answer_of(client, "/experiments/")

    assert answer.startswith("ubatch=8 has the best decode")
    assert "It makes prefill worse, by -45%" in answer


def test_the_only_variant_that_ran_is_not_the_best(client):
    load(job("threads", {1: [90, 91, 70], 64: "No memory."}))

    answer, _ = answer_of(client, "/experiments/")

    assert answer.startswith("threads=1 has the only measured decode of this sweep")


def test_two_sweeps_of_one_day_have_different_names(client):
    load(job("threads", {1: [50, 45, 41], 4: [130, 119, 104]}))
    load(job("threads", {1: [51, 45, 41], 4: [130, 119, 104]}))

    page, _ = read(client, "sweep")

    assert len({words(one) for one in page.select("[name=sweep] option")}) == 3


def test_a_corrected_variant_is_still_better_or_worse(client):
    load(job("threads", {4: [101, 89, 81]}))
    correct("value", figure=figure(config="threads=4").figure_id, new_value="180")

    _, [row] = read(client, "experiments")

    assert row["Verdict"] == "Better, though no interval confirms it."


def test_a_withdrawn_baseline_judges_nothing(client):
    load(job("threads", {1: [50, 45, 41], 4: [130, 119, 104]}))
    correct("withdraw", runs=[figure(value=90).run_id])

    page, rows = read(client, "experiments")
    overview, _ = answer_of(client, "/experiments/", sweep="all")

    assert {row["Verdict"] for row in rows} == {"The baseline's figure is withdrawn."}
    assert "The baseline is withdrawn, so the values are compared" in words(page)
    assert len(json.loads(page.select_one(".charts script").text)["data"]) == 1
    assert overview.startswith("The decode of threads=4 cannot be judged")


def test_a_change_at_a_depth_names_it(client):
    deep = {"protocol": "depth", "depth": 1024, "n": 5, "stddev": 1}
    variant = {"run": "r2", "baseline": "r1", "config": "threads=4", "value": 25}
    load(sheet(deep, deep | variant))

    assert "in decode at depth 1,024" in answer_of(client, "/experiments/")[0]
