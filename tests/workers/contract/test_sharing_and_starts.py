"""The `beside` option, and the figures of shared cards, swaps and cached prefixes."""

import pytest

from tests.support.shared_receipts import answer, shared_card, swap
from workers.contract import derive, named_model, read_settings
from workers.contract.deriving.figures import batch_points
from workers.contract.receipt import Batch, Workload


def points(run, scenario):
    return {point.metric: point for point in run.points if point.scenario == scenario}


@pytest.mark.parametrize(
    ("entry", "model", "repository"),
    [
        ("acme/Tiny-GGUF:Q8_0", "Tiny", "acme/Tiny-GGUF"),
        ("Tiny 8B (v2) : Q8_0", "Tiny 8B (v2)", None),
        ("qwen3:8b:Q8_0", "qwen3:8b", None),
    ],
)
def test_a_model_beside_is_a_repository_or_a_name(entry, model, repository):
    named = named_model(entry)
    assert (named.model, named.repository, named.quant) == (model, repository, "Q8_0")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({}, "beside: Field required"),
        ({"beside": "Tiny"}, "is not MODEL:QUANT"),
        ({"beside": "Tiny:Q8_0; ls"}, "is not MODEL:QUANT"),
        ({"beside": "--help:Q8_0"}, "neither a model's name"),
        ({"beside": "../../x.gguf:Q8_0"}, "neither a model's name"),
        ({"beside": "A\nB:Q8_0"}, "neither a model's name"),
        ({"beside": ",".join(["A:Q8_0"] * 5)}, "at most 4"),
        ({"beside": "A:Q8_0", "kv_dtype": "q8_0"}, "cannot vary kv_dtype"),
    ],
)
def test_a_bad_set_is_refused(settings, words):
    with pytest.raises(ValueError, match=words):
        read_settings("llama.cpp", "coresidency", settings)


def test_only_requests_that_ran_while_all_were_busy_count():
    receipt = shared_card()
    # The other model ends at 16 s, so this one's last request had the card to itself.
    receipt.passes[1].phases[2].batch.exchanges[-1] = answer(16, 0.5)

    big, small = derive(receipt)

    decode = points(small, "together")["decode_tps"]
    assert (decode.n, decode.min, decode.max) == (6, 55, 55)  # 99 tokens in 1.8 s
    of_the_set = points(big, "together")
    assert of_the_set["decode_tps"].n == 3
    assert of_the_set["total_output_tps"].value == 25 + 50
    assert of_the_set["total_output_tps"].concurrency == 2
    assert (of_the_set["power_w"].value, of_the_set["memory_gib"].value) == (250, 14)
    assert "total_output_tps" not in points(small, "together")
    assert big.config["beside"] == "Small:Q8_0"


def test_the_count_ends_when_a_neighbour_fails():
    receipt = shared_card()
    receipt.passes[1].phases[2].batch.exchanges[4].error = "HTTP 500"

    big, small = derive(receipt)

    assert points(big, "together")["decode_tps"].n == 1
    assert points(big, "together")["total_output_tps"].failed_requests == 1
    assert points(small, "together")["decode_tps"].failed_requests == 1


@pytest.mark.parametrize(("limit_w", "is_capped"), [(250, True), (300, False)])
def test_a_set_at_the_cards_limit_is_flagged(limit_w, is_capped):
    receipt = shared_card()
    receipt.passes[0].phases[2].power.limit_w = limit_w

    watts = points(derive(receipt)[0], "together")["power_w"]

    assert ("power_capped" in watts.flags) == is_capped


def test_no_sensor_means_no_watts():
    watts = points(derive(shared_card(sensor=False))[0], "together")["power_w"]
    assert (watts.outcome, watts.value) == ("skipped", None)
    assert "no power reading" in watts.note


def test_four_long_names_fit_a_config():
    receipt = shared_card()
    receipt.passes[0].beside = [f"{'Long name ' * 19}{n}:Q8_0" for n in range(4)]
    models = derive(receipt)[0].config["beside"]
    assert len(set(models.split(","))) == 4
    assert len(models) < 200
    assert " " not in models


def test_a_change_includes_stopping_the_other_model():
    [run] = derive(swap())
    times = {one.scenario: one.value for one in run.points if one.metric == "swap_s"}
    assert times == {"cold": 8, "warm": 2, "from Small:Q8_0": 2.5}
    assert run.config["storage"] == "nvme"


@pytest.mark.parametrize(
    ("share", "file_system", "words"),
    [
        (0.4, "ext4", "40% of the weights stayed in memory"),
        (1, "tmpfs", "on tmpfs, which is memory"),
        (None, "ext4", "cannot tell"),
        (0, "zfs", "zfs, has a cache"),
    ],
)
def test_a_start_that_was_not_seen_to_be_cold_gives_no_figure(
    share, file_system, words
):
    receipt = swap(left_in_memory=share)
    receipt.passes[0].storage.file_system = file_system

    [cold] = points(derive(receipt)[0], "cold").values()

    assert (cold.outcome, cold.value) == ("skipped", None)
    assert words in cold.note


@pytest.mark.parametrize(
    ("cached", "value", "words"),
    [(990, 200, "gave 99%"), (0, None, "gave 0%"), (None, 200, "does not say")],
)
def test_a_warm_wait_needs_the_cache_to_have_been_used(cached, value, words):
    exchange = answer(0, 2, cached_tokens=cached)
    exchange.prompt_tokens = 1000
    workload = Workload(depth=1000, output_tokens=100)
    batch = Batch(workload=workload, metrics=["warm_ttft_ms"], exchanges=[exchange] * 2)

    [point] = batch_points(batch)

    assert (point.value, point.flags) == (value, [])
    assert words in point.note


def test_a_sole_token_with_no_text_came_when_its_answer_ended():
    receipt = swap()
    for start in receipt.passes[0].starts:
        start.exchange.first_token_s, start.exchange.output_tokens = None, 1

    assert float(points(derive(receipt)[0], "warm")["swap_s"].value) == 2.8


def test_a_request_that_the_others_held_up_counts_for_its_time():
    receipt = shared_card()
    big, small = (record.phases[-1].batch for record in receipt.passes)
    big.exchanges = [answer(0, 2), answer(2, 1.19), answer(3.19, 10.1)]
    small.exchanges = [answer(second, 1) for second in range(20)]

    decode = points(derive(receipt)[0], "together")["decode_tps"]

    assert (decode.min, decode.max) == (10, 100)
    assert float(decode.value) == pytest.approx(198 / (0.99 + 9.9), abs=0.001)
