"""The estimator on made-up labs, whose true speeds are known."""

import math
import random

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from results.estimator import solving
from results.estimator.cases import Case, Files, Machine, Model, Observation
from results.estimator.fitted import Fitted
from results.estimator.fitting import fit, hold_out, learn
from results.estimator.sizes import Memory

BANDWIDTHS = (200, 400, 700, 900, 1200, 1800)
SIZES = (1, 3, 4, 8, 12, 14, 24, 27, 32, 70)


def case(params_b, bandwidth_gbs, bits=4.8):
    model = Model(params_b, params_b, f"m{params_b}", layers=32)
    machine = Machine(bandwidth_gbs, f"h{bandwidth_gbs}", tflops=100)
    return Case(model, Files("Q", params_b * 1e9 * bits / 8), machine, "e")


def true_tps(case):
    """Slower than physics expects: 60% of the bandwidth, and 3 ms a token."""
    return 1 / (case.files.size_bytes / (case.machine.bandwidth_gbs * 0.6e9) + 0.003)


def lab(noise=0.0):
    chance = random.Random(1)
    cases = [case(size, bandwidth) for size in SIZES for bandwidth in BANDWIDTHS]
    return [
        Observation(one, true_tps(one) * chance.lognormvariate(0, noise))
        for one in cases
    ]


def test_it_learns_a_lab_and_carries_that_to_a_new_model_on_a_new_machine():
    new = case(20, 550)
    estimate = fit("decode_tps", lab()).estimate(new)
    assert estimate.value == pytest.approx(true_tps(new), rel=0.05)


def test_a_fit_leaves_the_other_cores_to_a_measurement(monkeypatch):
    threads = set()
    factorise = solving.cho_factor

    def watched(matrix):
        threads.update(
            pool["num_threads"]
            for pool in threadpool_info()
            if pool["user_api"] == "blas"
        )
        return factorise(matrix)

    monkeypatch.setattr(solving, "cho_factor", watched)
    with threadpool_limits(2):
        learn("decode_tps", lab())
    assert threads == {1}


def test_one_wild_figure_moves_little():
    wild = Observation(case(20, 700), 2.0)
    fitted = learn("decode_tps", [*lab(), wild])
    other = case(20, 900)
    assert fitted.predict(other).tps == pytest.approx(true_tps(other), rel=0.06)


@pytest.mark.parametrize("noise", [0.03, 0.2])
def test_ranges_follow_the_labs_own_errors(noise):
    score = fit("decode_tps", lab(noise)).scores["cell"]
    assert score.n == 60
    assert 0.7 <= score.coverage <= 0.92


@pytest.mark.parametrize("gap", ["cell", "model", "hardware"])
def test_a_figure_that_is_left_out_cannot_reach_its_own_estimate(gap):
    def estimated_tps(observations):
        results = hold_out("decode_tps", observations)[gap]
        return math.exp(results[0].error) * observations[0].tps

    first, *rest = lab(0.03)
    doubled = first._replace(tps=2 * first.tps)
    assert estimated_tps([doubled, *rest]) == pytest.approx(
        estimated_tps([first, *rest])
    )


def test_physics_alone_is_unsure_and_slows_with_bits_and_depth():
    prior = Fitted(speed="decode_tps")
    usual = prior.estimate(case(8, 1000))
    assert usual.high / usual.low > 1.6
    assert prior.predict(case(8, 1000, bits=16)).tps < usual.value / 2
    assert prior.predict(case(8, 1000)._replace(depth=32768)).tps < usual.value / 2


@pytest.mark.parametrize(
    ("memory", "shared", "fits"),
    [
        (Memory(20, 3, kv_is_guessed=False), False, True),
        (Memory(20, 4, kv_is_guessed=False), False, False),
        (Memory(20, 4, kv_is_guessed=True), False, None),
        (Memory(20, 0, kv_is_guessed=False), True, None),
        (Memory(24, 0, kv_is_guessed=True), True, False),
    ],
)
def test_what_fits_24_gb(memory, shared, fits):
    assert memory.fits(24, shared=shared) is fits
