"""`repetitions=auto` stops at 2% or at its budget, and the figure says which."""

import pytest

from tests.support.scripted_server import Script
from tests.workers.conftest import by_metric, measured
from workers.contract import PROTOCOL_SPECS, JobSpec
from workers.contract.deriving.figures import Point, summarised
from workers.contract.deriving.pooling import pooled_rounds
from workers.contract.deriving.precision import note_precision
from workers.core.config import ServerEntry

SERVED = [
    name
    for name, spec in PROTOCOL_SPECS.items()
    if "repetitions" in spec.options.model_fields and "openai" in spec.engines
]
SMALL = {
    "prompt_tokens": 32,
    "output_tokens": 16,
    "depth": 64,
    "concurrency": 2,
    "pause_s": 0,
}


def test_each_point_is_repeated_for_as_long_as_it_needs(bench, monkeypatch):
    monkeypatch.setenv("STAND_IN_NOISE", "0.03")

    _, [run] = bench(repetitions="auto")

    steady, noisy = by_metric(run)["prefill_tps"], by_metric(run)["decode_tps"]
    assert steady.note.endswith("interval was within 2%: ±0.0% after 6.")
    assert (noisy.n, len(noisy.samples)) == (13, 13)
    assert noisy.note.startswith("Repeated until")
    assert "budget_ended" not in noisy.flags


def test_rounds_share_what_a_point_needs(bench):
    _, [_, run] = bench(repetitions="auto", threads=1, prompt_tokens=2**20)

    [decode] = [figure for figure in run.figures if figure.metric == "decode_tps"]
    assert (decode.n, len(decode.round_means)) == (5, 5)
    assert decode.note.endswith("within 2%: ±0.0% after 5.")


def test_the_budget_ends_it(bench, config, monkeypatch):
    monkeypatch.setenv("STAND_IN_NOISE", "0.1")
    config.auto_budget_s = 1e-9

    _, [run] = bench(repetitions="auto")

    decode = by_metric(run)["decode_tps"]
    assert "budget_ended" in decode.flags
    # 18 and 22 have a standard error of 2, and t is 12.706 with one degree of freedom.
    assert decode.note.endswith("was within 2%: ±127.1% after 2.")


@pytest.mark.parametrize("variant", [{}, {"thinking": "on"}])
@pytest.mark.parametrize("protocol", SERVED)
def test_every_protocol_says_how_it_ended(config, protocol, variant):
    config.auto_budget_s = 1e-9
    taken = PROTOCOL_SPECS[protocol].options.model_fields
    settings = {name: value for name, value in SMALL.items() if name in taken}
    job = JobSpec(model="tiny", quant="AUTO", engine="openai", protocol=protocol)

    with Script(first_token_s=0) as server:
        config.servers = [ServerEntry(url=server.url)]
        _, runs = measured(job, config, repetitions="auto", **settings, **variant)

    assert len(runs) == 1 + len(variant)
    for run in runs:
        assert any("95% interval" in figure.note for figure in run.figures)


def test_rounds_pool_into_the_figure_that_one_pass_would_give():
    point = Point("decode_tps", output_tokens=16)
    short = Point("decode_tps", output_tokens=3, output_tokens_asked=16)
    short.flags = ["short_generation"]
    rounds = {
        1: [summarised(point, [10, 12])],
        2: [summarised(short, [99])],
        3: [summarised(point, [14])],
    }

    [whole] = pooled_rounds(rounds)

    assert (whole.value, whole.n, whole.stddev, whole.flags) == (12, 3, 2, [])
    assert whole.round_means == {"1": 11, "3": 14}
    assert "2 of 3 rounds" in whole.note


def test_one_sample_has_no_interval():
    point = summarised(Point("decode_tps"), [10])

    note_precision([point], "bench")

    assert point.flags == ["budget_ended", "one_shot"]
