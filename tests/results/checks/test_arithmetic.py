"""Figures that imply each other must agree, and none may be beyond any machine."""

from decimal import Decimal

import pytest

from results.checks.relations import RULES
from results.checks.terms import FACTS
from results.core.vocabulary.metrics import METRICS
from results.corrections.actions import apply_correction
from results.corrections.request import CorrectionRequest
from results.models import Finding
from tests.support.builders import figure, load, problems, publish_raw, sheet, table

pytestmark = pytest.mark.django_db


def row(metric, value, **others):
    return {"metric": metric, "value": value, **others}


def findings():
    return [(each.check_name, each.message) for each in Finding.objects.standing()]


def at(point, *rows):
    return [point | each for each in rows]


DECODE = row("decode_tps", "50.0")
TPOT = row("tpot_ms", "20.0")
SHAPE = {"prompt_tokens": 1000, "output_tokens": 100}
EIGHT = SHAPE | {"concurrency": 8, "protocol": "concurrency"}
SECOND_RUN = {"run": "r2", "protocol": "live"}
SUITE = {"protocol": "suite"}
KNOWN = {"model": "Known 8B", "hardware": "Small card", "gpu_count": 1}
FOOTPRINT = {"run": "r2", "protocol": "footprint", "hardware": "", "engine": ""}
CACHE = row("kv_gib", "8.00", config="ctx=32768 kv_dtype=f16")
PER_TOKEN = FOOTPRINT | row("kv_kib_per_token", "128.0", config="kv_dtype=f16")


def wait(milliseconds, prompt_tokens, **others):
    return row("ttft_ms", milliseconds, prompt_tokens=prompt_tokens, **others)


def prefill(tps, prompt_tokens, **others):
    return row("prefill_tps", tps, prompt_tokens=prompt_tokens, **others)


def lengths(whole, *parts):
    rows = [row("response_tokens", whole, n=20)]
    for place, (mean, answers) in enumerate(parts):
        rows.append(row("response_tokens", mean, n=answers, scenario=f"s{place}"))
    return at(SUITE, *rows)


@pytest.fixture(autouse=True)
def catalog():
    models = [{"name": "Known 8B", "params_b": 8}, {"name": "Toy", "params_b": 0.001}]
    load(table(models), table([{"name": "Small card", "memory_gb": 2}]))


DISAGREEMENTS = [
    (
        "decode_against_tpot",
        [DECODE, row("tpot_ms", "25.0")],
        "25.0 ms a token makes 40.0 tok/s, but this says 50.0 tok/s.",
    ),
    (
        "wait_against_prefill",
        [prefill(500, 4000), wait(4000, 4000, output_tokens=100)],
        "4,000 tokens at 500 tok/s take 8,000 ms, but this says 4,000 ms.",
    ),
    (
        "wait_against_prefill",
        at({"depth": 32768}, prefill(1000, 32671), wait(60000, 32671)),
        "32,671 tokens at 1,000 tok/s take 32,671 ms, but this says 60,000 ms.",
    ),
    (
        "live_against_its_parts",
        [DECODE, row("live_tps", "60.0")],
        "Live speed includes the wait, so decode allows at most 50.0 tok/s, "
        "but this says 60.0 tok/s.",
    ),
    (
        "live_against_its_parts",
        at(SHAPE, DECODE, row("ttft_ms", 2020), row("live_tps", "45.0")),
        "A wait of 2,020 ms and 100 tokens at 50.0 tok/s make 25.0 tok/s, "
        "but this says 45.0 tok/s.",
    ),
    (
        "total_against_streams",
        at(EIGHT, TPOT, row("total_output_tps", 600)),
        "8 streams at 20.0 ms a token can make at most 400.0 tok/s, "
        "but this says 600 tok/s.",
    ),
    (
        "total_against_streams",
        at(EIGHT, TPOT, row("ttft_ms", 20), row("total_output_tps", 50)),
        "8 streams, with a wait of 20 ms and 100 tokens at 20.0 ms each, would make "
        "400.0 tok/s, but this says 50 tok/s.",
    ),
    (
        "totals_against_means",
        at(SUITE, row("total_tokens", 6000), row("total_s", 100), row("live_tps", 70)),
        "6,000 tokens in 100 s make 60.0 tok/s, but this says 70 tok/s.",
    ),
    (
        "totals_against_means",
        at(SUITE, row("total_tokens", 6000), row("response_tokens", 120, n=60)),
        "6,000 tokens over 60 answers make 100 tokens, but this says 120 tokens.",
    ),
    (
        "parts_against_whole",
        lengths(150, (100, 10), (200, 20)),
        "Its 2 scenarios hold 30 answers between them, but this is the mean of 20.",
    ),
    (
        "parts_against_whole",
        lengths(150, (100, 5), (200, 15)),
        "Its scenarios average 175 tokens, but this says 150 tokens.",
    ),
    (
        "parts_against_whole",
        [row("total_s", 50, scenario=name) for name in ("", "a", "b")],
        "Its scenarios add up to 100.0 s, but this says 50 s.",
    ),
    (
        "outside_its_range",
        [DECODE | {"min": 30.5, "max": 40.5}],
        "Its values run from 30.5 to 40.5, so their mean cannot be 50.0 tok/s.",
    ),
    (
        "sizes_disagree",
        [row("weights_gib", 10), row("spilled_gib", 14)],
        "The weights can spill at most 10.00 GiB, but this says 14 GiB.",
    ),
    (
        "sizes_disagree",
        at(KNOWN, row("weights_gib", "4.50"), row("spilled_gib", "1.00")),
        "4.50 GiB of weights in 2 GiB of memory spill at least 2.50 GiB, "
        "but this says 1.00 GiB.",
    ),
    (
        "sizes_disagree",
        [row("weights_gib", "10.0"), row("peak_memory_gb", "5.0", output_tokens=9)],
        "10.0 GiB of weights take at least 10.74 GB, but this says 5.0 GB.",
    ),
    (
        "weights_against_quant",
        [KNOWN | row("weights_gib", "15.0")],
        "8B parameters at about 4.8 bits each make 4.47 GiB, but this says 15.0 GiB.",
    ),
    (
        "power_against_idle",
        [row("power_w", 30), row("idle_power_w", 200)],
        "At rest it already draws 200 W, but this says 30 W.",
    ),
    (
        "runs_disagree",
        [DECODE, SECOND_RUN | row("tpot_ms", "40.0")],
        "40.0 ms (run {r2}) a token makes 25.0 tok/s, but this says 50.0 tok/s.",
    ),
    (
        "runs_disagree",
        [wait(400, 4000), SECOND_RUN | prefill(500, 4000)],
        "4,000 tokens at 500 tok/s (run {r2}) take 8,000 ms, but this says 400 ms.",
    ),
    (
        "runs_disagree",
        [CACHE, PER_TOKEN],
        "128.0 KiB (run {r2}) a token for a context of 32,768 makes 4.00 GiB, "
        "but this says 8.00 GiB.",
    ),
    (
        "faster_with_users",
        [DECODE | {"concurrency": 1}, row("decode_tps", 300, concurrency=8)],
        "From 50.0 tok/s with 1 user, 8 users can reach about 50.0 tok/s at most, "
        "but this says 300 tok/s.",
    ),
    (
        "wait_against_length",
        [wait(70, 1000), wait(36, 5000)],
        "5,000 tokens take 36 ms, less than the 70 ms that 1,000 take.",
    ),
    (
        "wait_against_length",
        [wait(30, 5000), wait(1100, 20000)],
        "5,000 tokens take 30 ms, so 4.0 times as many take at most 480 ms, "
        "but this says 1,100 ms.",
    ),
    (
        "prefill_below_decode",
        [row("decode_tps", 900), row("prefill_tps", 50)],
        "The prompt is read at 50 tok/s, more slowly than tokens are written at "
        "900 tok/s. The two may be swapped.",
    ),
    (
        "jump_since_last_run",
        [row("weights_gib", 9, run="r2", date="2026-01"), row("weights_gib", 5)],
        "It went from 9 GiB in run {r2} to 5 GiB.",
    ),
]


@pytest.mark.parametrize(("check", "rows", "message"), DISAGREEMENTS)
def test_a_finding_shows_its_arithmetic(check, rows, message):
    load(sheet(*rows))
    if "{r2}" in message:
        message = message.format(r2=figure(run__key="r2").run_id)
    assert findings() == [(check, message)]


AGREEMENTS = {
    "exact": at(SHAPE, DECODE, TPOT, row("ttft_ms", 2020), row("live_tps", "25.0")),
    "rounded": [row("decode_tps", 2), row("tpot_ms", 660)],
    "at least": [row("decode_tps", 20, qualifier="at_least"), TPOT],
    "about": [row("decode_tps", 57, qualifier="about"), TPOT],
    "a range": [
        row("decode_tps", "", qualifier="range", min=2, max=3),
        row("tpot_ms", 290),
    ],
    "a wide spread": at(EIGHT, row("decode_tps", 90, min=20, max=200), TPOT),
    "a zero": [row("decode_tps", 0), row("tpot_ms", 2500)],
    "doubted": [DECODE | {"flags": "remeasure_queued"}, row("tpot_ms", 5)],
    "other depths": [DECODE, row("tpot_ms", 50, depth=9000)],
    "other lengths": [DECODE | SHAPE, row("tpot_ms", 50, prompt_tokens=9000)],
    "a cached prompt": [prefill(500, 4000), wait(90, 4000, flags="cached_prompt")],
    "a network": [prefill(90000, 512), wait(60, 512)],
    "a context read again": at({"depth": 8192}, prefill(343, 512), wait(25360, 512)),
    "a queue": at(EIGHT, prefill(5000, 1000), wait(9000, 1000)),
    "unstated streams": at(
        {"protocol": "concurrency"}, DECODE, row("total_output_tps", 900)
    ),
    "a paced load": at(
        EIGHT | {"config": "request_rate=0.1"},
        TPOT,
        row("ttft_ms", 20),
        row("total_output_tps", 10),
    ),
    "some scenarios": lengths(150, (100, 5), (300, 5)),
    "a short prompt": [DECODE, prefill(16, 7)],
    "speculation": at({"config": "speculative=mtp"}, DECODE, row("prefill_tps", 40)),
    "another build": [DECODE, SECOND_RUN | row("tpot_ms", 40, engine_build="def")],
    "another setup": [DECODE, SECOND_RUN | row("tpot_ms", 40, quant="Q8_0")],
    "another cache type": [CACHE, PER_TOKEN | {"config": "kv_dtype=q8_0"}],
    "a fixed pool": [CACHE, PER_TOKEN | {"flags": "plus_fixed_pool"}],
    "jitter": [wait(20, 512), wait(60, 512, run="r2", date="2026-09-01")],
}


@pytest.mark.parametrize("case", AGREEMENTS)
def test_what_has_an_explanation_is_no_finding(case):
    load(sheet(*AGREEMENTS[case]))
    assert findings() == []


@pytest.mark.parametrize(
    ("rows", "is_quarantined"),
    [
        ([row("decode_tps", 195), row("tpot_ms", 25)], True),
        ([row("decode_tps", 60), row("tpot_ms", 25)], False),
        ([row("decode_tps", 195), SECOND_RUN | row("tpot_ms", 25)], False),
        ([row("power_w", 222122)], True),
        ([row("power_w", 9000, gpu_count=1)], True),
        ([row("power_w", 9000, gpu_count=8)], False),
        ([row("decode_tps", 50000)], True),
        ([row("decode_tps", 50000, model="Toy")], False),
        ([row("total_output_tps", 50000, concurrency=1)], True),
        ([row("total_output_tps", 1500000, concurrency=4096)], False),
        ([prefill(9000000, 4000)], True),
        ([prefill(9000000, 4000, flags="cached_prompt")], False),
        ([row("tpot_ms", "0.020")], True),
        ([row("tpot_ms", "0.0")], False),
        ([row("quality_score", 87)], True),
        ([row("weights_gib", 4920000000)], True),
    ],
)
def test_only_the_impossible_is_quarantined(rows, is_quarantined):
    assert bool(publish_raw(*rows).held_runs) == is_quarantined


def test_a_reported_value_beyond_any_machine_is_published_with_an_error():
    load(sheet(row("power_w", 222122)))
    [finding] = Finding.objects.standing()
    assert finding.level == "error"
    assert finding.message.startswith("222,122 W is more than any machine gives")


def test_a_correction_of_one_run_clears_and_raises_the_finding_on_another():
    def correct_to(value):
        tpot = figure(metric="tpot_ms").figure_id
        request = CorrectionRequest(figure=tpot, new_value=value, reason="Misread.")
        apply_correction(request, actor="admin")
        return [check for check, _ in findings()]

    load(sheet(DECODE, SECOND_RUN | row("tpot_ms", 40)))
    assert correct_to(Decimal(20)) == []
    assert correct_to(Decimal(10)) == ["runs_disagree"]
    assert problems() == []


@pytest.mark.parametrize(
    "speed",
    [
        {"metric": "prefill_tps"},
        {"metric": "live_tps", "protocol": "live"},
        {"metric": "decode_tps", "protocol": "sustained"},
        EIGHT | {"metric": "total_output_tps"},
    ],
)
def test_every_speed_is_compared_across_machines(speed):
    rows = [
        speed | {"run": model + card, "model": model, "hardware": card}
        for model in "ABCDE"
        for card in ("Card A", "Card B")
    ]
    rows[0]["value"] = 10
    load(sheet(*rows))
    assert [check for check, _ in findings()] == ["hardware_ratio"] * 2


def test_relations_use_only_what_exists():
    for rule in RULES:
        for relation in rule.relations:
            assert relation.metric in METRICS
            assert {*relation.terms} <= {*METRICS, *FACTS}
            assert relation.words.format(**dict.fromkeys(relation.terms, ""))
