"""The gate annotates figures, and quarantines a raw run that has an error."""

from decimal import Decimal

import pytest

from results.core.vocabulary.flags import FLAGS
from results.core.vocabulary.metrics import METRICS
from results.corrections.actions import apply_correction
from results.corrections.request import CorrectionRequest
from results.models import Finding, Hardware, Run
from tests.support.builders import figure, load, problems, publish_raw, sheet, table
from tests.support.pages import html_of, result_rows

pytestmark = pytest.mark.django_db


def on_two_cards(model_count):
    rows = []
    for number in range(model_count):
        for card in "AB":
            run = f"{number}{card}"
            rows.append({"run": run, "model": f"M{number}", "hardware": f"Card {card}"})
    return rows


PREFILL = {"metric": "prefill_tps", "prompt_tokens": 50}
CUT_SHORT = {"output_tokens": 128, "output_tokens_seen": 21}
IMPOSSIBLE = {"value": 500, "gpu_count": 1}
WEIGHTS = {"metric": "weights_gib", "value": 4.6}
TAKEN = {"metric": "memory_gib", "value": 2.5}
SIBLINGS = [{"run": name, "model": name} for name in ("Tiny 8B", "Twin A", "Twin B")]
PAIRS = on_two_cards(model_count=5)


@pytest.fixture(autouse=True)
def catalog():
    facts = {"params_b": 8, "active_params_b": 8, "native_context": 8192}
    models = table(
        [{"name": row["model"], **facts} for row in [*SIBLINGS, FOURTH_SIBLING]]
    )
    hardware = table([{"name": "Card A", "bandwidth_gbs": 400, "power_limit_w": 300}])
    load(models, hardware)


def checks_with_findings():
    return sorted({finding.check_name for finding in Finding.objects.standing()})


def decide(admin_client, run_id, **form):
    admin_client.post(f"/runs/{run_id}/decide/", form)


def decision_forms(admin_client):
    return html_of(admin_client.get("/desk/")).select("form[action$='/decide/']")


def receipt_status(client, run_id):
    return client.get(f"/api/v1/runs/{run_id}/receipt/").status_code


@pytest.mark.parametrize(
    ("check", "rows"),
    [
        ("short_generation", [CUT_SHORT]),
        (None, [CUT_SHORT | {"flags": "short_generation"}]),
        ("cached_prompt", [{}, PREFILL | {"value": 46049}]),
        (None, [{}, PREFILL | {"value": 424}]),
        ("cut_prompt", [{"prompt_tokens": 4000, "prompt_tokens_seen": 512}]),
        ("failed_requests", [{"failed_requests": 3, "n": 7}]),
        ("too_few_samples", [{"n": 1}]),
        ("wide_spread", [{"stddev": 10}]),
        ("above_bandwidth", [{"value": 116, "gpu_count": 1}]),
        (None, [{"value": 115, "gpu_count": 1}]),
        (None, [{"value": 200, "gpu_count": 2}]),
        (None, [{"value": 200, "config": "speculative=draft"}]),
        (None, [{"value": 200, "quant": ""}]),
        ("above_power_limit", [{"metric": "power_w", "value": 320}]),
        (None, [{"metric": "power_w", "value": 320, "qualifier": "about"}]),
        ("past_the_context", [{"depth": 9000}]),
        ("memory_under_weights", [WEIGHTS, TAKEN]),
        (None, [WEIGHTS, TAKEN | {"value": 4}]),
        (None, [WEIGHTS, TAKEN, TAKEN | {"metric": "spilled_gib"}]),
        (None, [row | {"config": "n_gpu_layers=9"} for row in (WEIGHTS, TAKEN)]),
        ("stated_twice", [{}, {"run": "r2", "value": "50.4"}]),
        (None, [{"value": "50"}, {"run": "r2", "value": "50.4"}]),
        (
            "protocols_apart",
            [{}, {"run": "r2", "protocol": "live", "metric": "live_tps", "value": 25}],
        ),
        ("faster_with_depth", [{"depth": 0}, {"depth": 4096, "value": 60}]),
        ("jump_since_last_run", [{}, {"run": "r2", "date": "2026-09-01", "value": 70}]),
        ("sibling_out_of_line", [*SIBLINGS[:2], SIBLINGS[2] | {"value": 20}]),
        ("hardware_ratio", [*PAIRS[:-1], PAIRS[-1] | {"value": 10}]),
        (None, PAIRS),
    ],
)
def test_each_check_speaks_only_when_it_should(check, rows):
    load(sheet(*rows))
    assert checks_with_findings() == ([check] if check else [])


BUSY = {"flags": "busy_host"}
LATER = {"run": "r2", "date": "2026-09-01"}
SUSTAINED = {"run": "r2", "protocol": "sustained"}
FEW_USERS = {"metric": "ttft_ms", "concurrency": 1, "value": 900}
MANY_USERS = {"metric": "ttft_ms", "concurrency": 100, "value": 300}
FOURTH_SIBLING = {"run": "r4", "model": "Twin C"}
SIX_PAIRS = on_two_cards(model_count=6)


@pytest.mark.parametrize(
    ("check", "rows"),
    [
        ("above_power_limit", [BUSY | {"metric": "power_w", "value": 320}]),
        (None, [IMPOSSIBLE | {"flags": "remeasure_queued"}]),
        (None, [BUSY | {"stddev": 10}]),
        ("wide_spread", [{"stddev": 10, "flags": "cached_prompt"}]),
        (None, [{}, BUSY | {"run": "r2", "value": 45}]),
        ("stated_twice", [{}, BUSY | {"run": "r2", "value": 55}]),
        (None, [{}, BUSY | LATER | {"value": 30}]),
        (None, [BUSY, LATER | {"value": 70}]),
        ("jump_since_last_run", [{}, BUSY | LATER | {"value": 70}]),
        ("jump_since_last_run", [BUSY, LATER | {"value": 30}]),
        (None, [{}, BUSY | SUSTAINED | {"value": 30}]),
        ("protocols_apart", [{}, BUSY | SUSTAINED | {"value": 70}]),
        (
            "protocols_apart",
            [{}, BUSY | LATER | {"run": "r3", "value": 30}, SUSTAINED | {"value": 30}],
        ),
        (None, [BUSY | {"depth": 0}, {"depth": 4096, "value": 60}]),
        ("faster_with_depth", [{"depth": 0}, BUSY | {"depth": 4096, "value": 60}]),
        (
            "faster_with_depth",
            [{"depth": 0}, BUSY | {"depth": 512}, {"depth": 4096, "value": 60}],
        ),
        (None, [FEW_USERS | BUSY, MANY_USERS]),
        (None, [FEW_USERS, MANY_USERS | {"flags": "cached_prompt"}]),
        ("ttft_falls_with_users", [FEW_USERS, MANY_USERS | {"flags": "client_lag"}]),
        (None, [*SIBLINGS, BUSY | FOURTH_SIBLING | {"value": 20}]),
        ("sibling_out_of_line", [*SIBLINGS, BUSY | FOURTH_SIBLING | {"value": 110}]),
        (None, [*SIX_PAIRS[:-1], SIX_PAIRS[-1] | BUSY | {"value": 10}]),
        ("hardware_ratio", [*SIX_PAIRS[:-1], SIX_PAIRS[-1] | BUSY | {"value": 200}]),
    ],
)
def test_a_flag_excuses_only_what_it_can_cause(check, rows):
    load(sheet(*rows))
    assert checks_with_findings() == ([check] if check else [])


@pytest.mark.parametrize(
    "flag", ["busy_host", "client_lag", "cached_prompt", "short_generation"]
)
def test_no_flag_of_a_worker_lets_an_impossible_speed_through(flag):
    assert publish_raw(IMPOSSIBLE | {"flags": flag}).held_runs


@pytest.mark.parametrize(("value", "is_quarantined"), [(1800, False), (1900, True)])
def test_an_unstated_gpu_count_excuses_sixteen_cards_at_most(value, is_quarantined):
    report = publish_raw({"value": value, "gpu_count": ""})
    assert bool(report.held_runs) == is_quarantined


def test_a_machine_with_no_gpu_has_only_its_own_bandwidth():
    load(table([{"name": "Server", "bandwidth_gbs": 400}]))
    Hardware.objects.filter(name="Server").update(cpu_only=True)
    assert publish_raw({"value": 200, "gpu_count": "", "hardware": "Server"}).held_runs


def test_flags_move_only_metrics_that_exist():
    for flag in FLAGS.values():
        assert {*flag.raises, *flag.lowers} <= set(METRICS)


def test_a_neighbours_finding_goes_when_the_cause_is_corrected():
    load(sheet({}, {"run": "r2", "protocol": "sustained", "value": "30.0"}))
    assert checks_with_findings() == ["protocols_apart"]

    bench = figure(protocol="bench")
    request = CorrectionRequest(
        figure=bench.figure_id, new_value=Decimal(31), reason="Misread."
    )
    apply_correction(request, actor="admin")
    assert checks_with_findings() == []


@pytest.mark.parametrize(("decision", "row_count"), [("publish", 1), ("reject", 0)])
def test_an_error_quarantines_a_raw_run_until_an_admin_decides(
    admin_client, client, decision, row_count
):
    report = publish_raw(IMPOSSIBLE)
    [run_id] = report.held_runs
    assert "The gate holds" in report.warnings[-1]
    assert client.get("/api/v1/figures/").json()["count"] == 0
    assert client.get(f"/runs/{run_id}/").status_code == 404
    assert "above_bandwidth" in admin_client.get("/desk/").text

    decide(admin_client, run_id, decision=decision)  # with no reason
    assert Run.objects.get().status == "held"

    decide(admin_client, run_id, decision=decision, reason="The catalog is wrong.")
    assert len(result_rows(client)) == row_count
    assert "The catalog is wrong." in client.get("/audit/", {"kind": "gate"}).text
    assert problems() == []


def test_a_rejected_run_does_not_withhold_the_receipt_of_its_neighbour(
    admin_client, client
):
    good, bad = publish_raw({}, IMPOSSIBLE | {"run": "r2"}).new_runs
    assert receipt_status(client, good) == 404

    decide(admin_client, bad, decision="reject", reason="Impossible.")
    assert receipt_status(client, good) == 200
    assert receipt_status(client, bad) == 404


def test_an_error_that_a_correction_brings_to_light_reaches_the_desk(admin_client):
    [run_id] = publish_raw({"gpu_count": 1}).new_runs
    request = CorrectionRequest(
        "catalog", "A typo.", hardware="Card A", field="bandwidth_gbs", to="40"
    )
    apply_correction(request, actor="admin")
    [form] = decision_forms(admin_client)
    assert "Keep it published" in form.text

    decide(admin_client, run_id, decision="publish", reason="It has a large cache.")
    assert decision_forms(admin_client) == []
    assert problems() == []
    assert "It has a large cache." in admin_client.get(f"/runs/{run_id}/").text


def test_an_error_that_several_figures_share_is_reported_once():
    report = publish_raw({"depth": 9000}, PREFILL | {"depth": 9000, "value": 424})
    [warning] = [text for text in report.warnings if "The gate" in text]
    _, _, message = warning.partition(": ")
    assert message == "9,000 tokens are past the model's context of 8,192."
