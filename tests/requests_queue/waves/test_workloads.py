"""How long jobs take at 1,000 tok/s of prefill, 100 of decode and 6 s a start."""

from dataclasses import dataclass
from types import SimpleNamespace

import pytest

from requests_queue.job_sizes import job_size
from requests_queue.models import Request
from requests_queue.waves.workloads import Pace, seconds_of
from workers.contract import read_settings

BEFORE_ANY_PASS_S = 30 + 10  # the job's own start, and fetching 1 GB
DEPTHS = {"depth": "0,10000,20000,90000", "output_tokens": 100}


@dataclass
class SteadyPairing:
    depth: int = 0
    model = SimpleNamespace(native_context=32_768)
    files = SimpleNamespace(size_bytes=1e9)

    def decode(self):
        return SimpleNamespace(value=100)

    def prefill(self):
        return SimpleNamespace(value=1000)


@pytest.mark.parametrize(
    ("protocol", "settings", "seconds"),
    [
        ("sustained", {"output_tokens": 500}, 6 + 2 * 5),
        ("sustained", {"output_tokens": 500, "threads": "1,2"}, 3 * 5 * (6 + 5)),
        ("sustained", {"output_tokens": 500, "repetitions": "auto"}, 6 + 300),
        ("sustained", {"output_tokens": 100, "repetitions": "auto"}, 6 + 100),
        ("live", {"output_tokens": 100}, 6 + 6 * (1 + 1)),
        # 90,000 is past the context. The warm pass starts anew and reads the deepest.
        ("depth", DEPTHS, 6 + 2 * (1 + 11 + 21) + 6 + 20),
        ("depth", DEPTHS | {"budget_s": 15}, 6 + 2 * (1 + 11) + 6 + 10),
        ("recall", {"depth": "1000,90000", "tasks": 10}, 6 + 20),
        (
            "recall",
            {"depth": "1000,90000", "tasks": 10, "rope_scaling": "yarn"},
            2 * (6 + 20) + 1800,  # only the stretched context holds 90,000
        ),
        ("swap", {}, 6 + 3 * 12),
        ("swap", {"beside": "B:Q8_0"}, 10 + 6 + 3 * (12 + 12)),
        ("coresidency", {"beside": "B:Q8_0", "output_tokens": 100}, 10 + 24 + 5 * 6),
    ],
)
def test_a_job_is_timed_by_all_that_it_does(protocol, settings, seconds):
    options, variant = read_settings("llama.cpp", protocol, settings)
    request = Request(protocol=protocol, options=options, variant=variant)
    paces = [Pace.of(SteadyPairing())] * (1 + len(options.get("beside", [])))

    assert seconds_of(request, paces) == pytest.approx(BEFORE_ANY_PASS_S + seconds)


@pytest.mark.parametrize(
    ("protocol", "settings", "size"),
    [
        ("accuracy", {}, 1),
        ("accuracy", {"tasks": 50, "thinking": "on"}, 0.5),
        ("prompt", {"threads": 2}, 10),  # an experiment has five repetitions
        ("concurrency", {"threads": 2}, 6),  # and here three rounds of them all
        ("swap", {"beside": "B:Q8_0,C:Q8_0"}, 3),
    ],
)
def test_past_times_are_scaled_to_the_job(protocol, settings, size):
    assert job_size(protocol, *read_settings("llama.cpp", protocol, settings)) == size
