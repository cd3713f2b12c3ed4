"""What real tools and workers write passes the checks of arithmetic and of limits."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from results.checks import CheckInput, arithmetic, run_checks
from results.checks.base import ModelFacts
from results.formats.base import FormatError
from tests.results.formats.golden import CAPTURES
from tests.results.formats.reading import read
from tests.results.formats.test_published_files import FILES, MANIFEST
from tests.support.files import FIXTURES
from workers.contract.deriving.figures import batch_points
from workers.contract.receipt import Batch, Exchange, Workload

UNKNOWN = dict.fromkeys(CheckInput._fields) | {
    "model": ModelFacts(1, None, None, "", None),
    "forecasts": (),
}
TEXTS = ("config", "quant", "qualifier", "scenario", "protocol")


def results_of(figures, evidence):
    """Check figures, given as dictionaries, with nothing in the catalog."""
    inputs = []
    for figure in figures:
        if figure["outcome"] != "ok":
            continue
        fields = UNKNOWN | {name: figure[name] for name in UNKNOWN.keys() & figure}
        fields |= {name: fields[name] or "" for name in TEXTS}
        fields |= {
            "model": UNKNOWN["model"],
            "hardware": None,
            "evidence": evidence,
            "from_worker": evidence == "measured",
            "run_id": tuple(figure.get(name) for name in ("model", "quant", "config")),
            "printed": "" if figure["value"] is None else str(figure["value"]),
            "flags": " ".join(figure["flags"]),
        }
        inputs.append(CheckInput(**fields))
    return [
        result
        for check, result in run_checks(inputs, "run")
        if check.family == arithmetic.FAMILY or check.name == "beyond_any_machine"
    ]


@pytest.mark.parametrize("name", CAPTURES)
def test_a_captured_file_agrees_with_itself(name):
    figures, _ = read((FIXTURES / name).read_bytes())
    assert [result.message for result in results_of(figures, "raw")] == []


def test_a_captured_file_with_one_value_changed_does_not():
    figures, _ = read((FIXTURES / "profile_export_aiperf.json").read_bytes())
    [decode] = [figure for figure in figures if figure["metric"] == "decode_tps"]
    decode |= {"value": 267, "min": None, "max": None}
    assert [result.level for result in results_of(figures, "raw")] == ["error"]


@pytest.mark.parametrize("name", [case["file"] for case in MANIFEST])
def test_a_published_file_has_no_error(name):
    try:
        figures, _ = read((FILES / name).read_bytes())
    except FormatError:
        pytest.skip("It holds no figure.")
    results = results_of(figures, "raw")
    assert [result.message for result in results if result.level == "error"] == []


@st.composite
def timed_requests(draw):
    """Draw streams of requests, slow or fast, cached or not, in chunks of any size."""
    output = draw(st.sampled_from([16, 128, 1000]))
    streams = draw(st.sampled_from([1, 1, 8]))
    repetitions = draw(st.integers(1, 3))
    chunks = output // draw(st.sampled_from([1, 4]))
    exchanges = []
    for _ in range(streams):
        clock = 0.0
        for _ in range(repetitions):
            chunk_s = draw(st.floats(0.0002, 0.5))
            first = clock + draw(st.floats(0.002, 30)) + chunk_s
            last = first + (chunks - 1) * chunk_s
            exchange = Exchange(
                sent_s=clock,
                first_token_s=first,
                last_token_s=last,
                ended_s=last + 0.001,
                prompt_tokens=1000,
                cached_tokens=draw(st.sampled_from([0, 0, 240, 999])),
                output_tokens=output,
                chunks=chunks,
                characters=4 * output,
                first_chunk_characters=4 * output // chunks,
            )
            exchanges.append(exchange)
            clock = exchange.ended_s
    return Batch(
        workload=Workload(
            prompt_tokens=1000, output_tokens=output, concurrency=streams
        ),
        metrics=[
            *("decode_tps", "live_tps", "prefill_tps", "total_output_tps"),
            *("ttft_ms", "tpot_ms"),
        ],
        exchanges=exchanges,
    )


def answer(sent_s, wait_s, generation_s):
    first = sent_s + wait_s
    last = first + generation_s
    times = {"first_token_s": first, "last_token_s": last, "ended_s": last}
    return Exchange(sent_s=sent_s, output_tokens=16, chunks=16, **times)


ONE_IS_BUFFERED = Batch(
    workload=Workload(output_tokens=16, concurrency=1),
    metrics=["total_output_tps", "tpot_ms"],
    exchanges=[answer(0, 0.5, 7.5), answer(8, 0.5, 7.5), answer(16, 0.5, 0.001)],
)


@settings(max_examples=100, deadline=None, derandomize=True)
@example(ONE_IS_BUFFERED)
@given(timed_requests())
def test_a_workers_figures_agree_whatever_the_timings(batch):
    figures = [vars(point) for point in batch_points(batch)]
    assert [result.message for result in results_of(figures, "measured")] == []
