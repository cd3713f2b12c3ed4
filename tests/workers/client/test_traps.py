"""Streams that fool benchmark clients, served over a real socket.

Times are checked only as lower bounds.
"""

import json
from typing import NamedTuple

import pytest

from results.core.records import RunData
from tests.support.scripted_server import Script
from tests.workers.conftest import by_metric, measured
from workers.client import dialects
from workers.contract import JobSpec, Receipt
from workers.core.config import JudgeEntry, ServerEntry
from workers.core.errors import JobError

JOB = JobSpec(model="tiny", quant="AUTO", engine="openai", protocol="concurrency")
SMALL = {"prompt_tokens": 100, "output_tokens": 32, "concurrency": 2, "repetitions": 2}


class Measurement(NamedTuple):
    receipt: Receipt
    run: RunData

    def figure(self, metric):
        return by_metric(self.run)[metric]

    @property
    def last_exchanges(self):
        return self.receipt.passes[0].batches[-1].exchanges


@pytest.fixture
def measure(config):
    """Return a function that measures a scripted server, by default with SMALL."""

    def measure_script(script, **settings):
        if "protocol" not in settings:
            settings = SMALL | settings
        with script:
            config.servers = [ServerEntry(url=script.url)]
            receipt, runs = measured(JOB, config, **settings)
        return Measurement(receipt, runs[0])

    return measure_script


def chunk(**delta):
    return "data: " + json.dumps({"choices": [{"delta": delta}]})


def first_words(script):
    return [prompt.split()[0] for prompt in script.prompts]


def test_a_role_chunk_or_a_comment_is_not_the_first_token(measure):
    opening = [": keep-alive", chunk(role="assistant", content="")]
    wait = measure(Script(opening=opening, first_token_s=0.2)).figure("ttft_ms")
    assert wait.min >= 200


@pytest.mark.parametrize("key", ["reasoning", "reasoning_content"])
def test_reasoning_tokens_count(measure, key):
    measurement = measure(Script(reasoning=key))
    assert measurement.figure("decode_tps").output_tokens_seen == 32
    assert {exchange.chunks for exchange in measurement.last_exchanges} == {32}


def test_tokens_come_from_usage_not_from_chunks(measure):
    keep_alive = [chunk(content="")] * 10
    script = Script(per_chunk=4, token_s=0.01, opening=keep_alive, done="data:[DONE]")
    decode = measure(script).figure("decode_tps")
    assert decode.note == ""
    assert decode.output_tokens == 32
    assert decode.output_tokens_seen == 32
    assert decode.n == 4
    assert decode.failed_requests == 0


def test_with_no_usage_there_is_no_figure(measure):
    decode = measure(Script(usage=False)).figure("decode_tps")
    assert decode.outcome == "failed"
    assert decode.value is None
    assert "no count of generated tokens" in decode.note


@pytest.mark.parametrize(
    ("fault", "words"),
    [("error", "KV pool is full"), ("refuse", "HTTP 503"), ("hang up", "broke off")],
)
def test_failed_requests_are_counted_in_plain_view(measure, fault, words):
    script = Script(fails=lambda number: fault if number % 2 else None)
    total = measure(script).figure("total_output_tps")
    assert total.n == 2
    assert total.failed_requests == 2
    assert "2 of 4 requests failed" in total.note
    assert words in total.note


def test_an_aborted_answer_is_a_failure(measure):
    decode = measure(Script(ending="abort")).figure("decode_tps")
    assert decode.outcome == "failed"
    assert decode.failed_requests == 4
    assert "'abort'" in decode.note


def test_a_request_ends_when_its_stream_says_so_though_the_connection_stays_open(
    measure, config
):
    config.engine_silence_s = 30
    measurement = measure(Script(lingers_s=3600), prompt_tokens=40, repetitions=1)
    assert measurement.figure("decode_tps").failed_requests == 0


@pytest.mark.parametrize("protocol", ["prompt", "suite"])
def test_a_running_servers_cache_cannot_answer_a_given_prompt(measure, protocol):
    script = Script(stops_at=20)
    measure(script, protocol=protocol, repetitions=2)
    salts = first_words(script)
    assert len(salts) >= 2
    assert {len(salt) for salt in salts} == {8}
    assert len(set(salts)) == len(salts)


def test_a_short_generation_is_filed_under_its_real_length(measure):
    decode = measure(Script(stops_at=21), output_tokens=128).figure("decode_tps")
    assert decode.output_tokens == 21
    assert decode.output_tokens_asked == 128
    assert decode.output_tokens_seen == 21
    assert "short_generation" in decode.flags


def test_no_two_prompts_begin_alike(measure):
    script = Script()
    measure(script, concurrency=20)
    salts = first_words(script)
    assert len(salts) > 40
    assert len(set(salts)) == len(salts)


def test_a_cut_prompt_is_filed_under_its_real_length(measure):
    wait = measure(Script(cuts_prompt_at=512), prompt_tokens=2000).figure("ttft_ms")
    assert wait.prompt_tokens == 512
    assert wait.prompt_tokens_asked == 2000
    assert "cut_prompt" in wait.flags


@pytest.mark.parametrize(
    "habit", [{"model": "other"}, {"answers_as": "other"}, {"root": "other/Huge-70B"}]
)
def test_another_model_fails_the_run_naming_both(measure, habit):
    with pytest.raises(JobError, match="for tiny, but the server has other"):
        measure(Script(**habit))


def test_depth_is_calibrated_and_skips_what_the_context_cannot_hold(measure):
    script = Script(context=50_000)
    run = measure(script, protocol="depth", depth="0,32768,65536", output_tokens=16).run
    decodes = [figure for figure in run.figures if figure.metric == "decode_tps"]
    assert [decode.depth for decode in decodes] == [0, 32768, 65536]
    assert [decode.outcome for decode in decodes] == ["ok", "ok", "skipped"]
    assert decodes[1].prompt_tokens_seen == 32768


def test_depth_skips_what_the_time_budget_cannot_hold(measure):
    script = Script(first_token_s=0.1)
    measurement = measure(script, protocol="depth", depth=100_000, budget_s=1)
    assert "the budget is 1 s" in measurement.figure("decode_tps").note


def test_live_discards_its_first_run(measure):
    script = Script()
    measurement = measure(script, protocol="live", output_tokens=16, pause_s=0)
    assert measurement.figure("live_tps").n == 5
    assert len(script.prompts) == 6


def test_sustained_goes_on_until_it_has_ten_samples(measure, config, amd_card):
    config.drm_folder = amd_card
    degrees = {
        "temp1_input": 81,
        "temp1_crit": 100,
        "temp2_input": 110,
        "temp2_crit": 110,
    }
    for name, value in degrees.items():
        (amd_card / "card1/device/hwmon/hwmon3" / name).write_text(f"{value}000\n")
    script = Script(token_s=0.02)
    measurement = measure(script, protocol="sustained", output_tokens=32, repetitions=1)
    power = measurement.figure("power_w")
    assert power.value == 149
    assert power.n >= 10
    assert "power_capped" in power.flags
    assert measurement.figure("idle_power_w").value == 149
    assert measurement.receipt.passes[0].card_readings[0].temperature_c == 81
    assert "throttled" in power.flags
    assert "its critical temperature" in measurement.figure("decode_tps").note
    assert "throttled" not in measurement.figure("idle_power_w").flags


def test_prompt_keeps_a_bounded_number_of_chunks_and_answers(measure, monkeypatch):
    monkeypatch.setattr(dialects, "MAX_CHUNKS_KEPT", 4)
    measurement = measure(Script(), protocol="prompt", output_tokens=10, repetitions=9)
    first, *_, eighth, ninth = measurement.last_exchanges
    assert [chunk.text for chunk in first.stream] == [" the" * 3] * 3 + [" the"]
    last_s = first.last_token_s - first.sent_s
    assert first.stream[-1].after_s == pytest.approx(last_s, abs=1e-4)
    assert eighth.stream
    assert ninth.answer
    assert not ninth.stream


def test_a_buffered_stream_gives_no_watts_and_is_not_asked_again(
    measure, config, amd_card
):
    config.drm_folder = amd_card
    script = Script(token_s=0.02, buffers=40)
    measurement = measure(script, protocol="sustained", output_tokens=40, repetitions=2)
    assert len(measurement.last_exchanges) == 2
    for metric in ("decode_tps", "power_w"):
        assert measurement.figure(metric).outcome == "failed"
        assert "The stream was buffered" in measurement.figure(metric).note


def test_no_sensor_means_no_watts(measure, config, tmp_path):
    config.drm_folder = tmp_path
    power = measure(Script(), protocol="sustained", output_tokens=16).figure("power_w")
    assert power.outcome == "skipped"
    assert power.value is None


def test_a_judges_score_says_whose_it_is(measure, config):
    with Script() as judge:
        config.judge = JudgeEntry(
            url=judge.url, model="wise-7b", api_key="sk-judge-secret"
        )
        measurement = measure(Script(stops_at=20), protocol="suite")
    score = measurement.figure("quality_score")
    assert score.value == 4
    assert score.note == "Scored by the judge model wise-7b."
    assert measurement.last_exchanges[0].answer == " the" * 20
