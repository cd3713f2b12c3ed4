"""Turns the results of any of llama.cpp's programs into runs."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from results.core.records import FigureData, RunData
from results.formats.base import Upload
from results.formats.tools.gathering import Part, one_value_a_point
from results.formats.tools.llama_bench_setup import (
    NOT_SETTINGS,
    backend_for_prompts,
    backend_of,
    run_of,
)
from results.formats.tools.llama_cpp_log import Start
from results.formats.tools.namesakes import Namesakes
from results.formats.tools.values import JsonObject


class Result(NamedTuple):
    setup: JsonObject  # in the terms of llama-bench's JSON
    figures: list[FigureData]
    start: Start


def runs_of(
    results: Sequence[Result], upload: Upload, **facts: str
) -> Iterator[RunData]:
    """Yield the results' runs. `facts` are columns that all of them have."""
    varied = varied_settings([result.setup for result in results])
    namesakes = Namesakes()
    parts = []
    for result in results:
        if result.figures:
            run = _run(result, varied, upload, facts)
            namesakes.add(run, result.setup)
            parts.append(Part(run, result.figures, result.start))
    namesakes.warn(upload)
    return one_value_a_point(parts, upload)


def varied_settings(setups: Sequence[JsonObject]) -> set[str]:
    """Return the settings that differ within a file, and so tell its runs apart."""
    values: dict[str, set[str]] = defaultdict(set)
    counts: Counter[str] = Counter()
    for setup in setups:
        counts.update(setup.keys())
        for key, value in setup.items():
            values[key].add(str(value))
    varied = set()
    for key, seen in values.items():
        if counts[key] < len(setups):
            seen.add("None")
        if len(seen) > 1 and not NOT_SETTINGS.fullmatch(key):
            varied.add(key)
    return varied


def _run(
    result: Result, varied: set[str], upload: Upload, facts: dict[str, str]
) -> RunData:
    setup = result.setup
    config = []
    if failed := _failed_backend(result):
        setup = setup | {"backends": _without(failed, setup), "cuda": False}
        if backend_of(setup) == "CPU":
            config.append("backend=CPU")
        upload.warnings.append(
            f"{failed} did not start, so this ran on "
            f"{'the CPU' if config else backend_of(setup)}, whatever its rows say."
        )
    elif helper := backend_for_prompts(setup):
        config.append(f"backend={helper}")
        upload.warnings.append(
            f"With no layers on the GPU, a {helper} build still processes long prompts "
            "there, so its prefill is not the CPU's alone."
        )
    if str(setup.get("is_pp_shared")) == "1":
        config.append("is_pp_shared=1")
    run = run_of(setup, varied, upload)
    config += [run.config, facts.get("config", "")]
    return RunData.model_validate(run.stated() | facts | {"config": " ".join(config)})


def _failed_backend(result: Result) -> str:
    """Return the backend that a result's build has, but that found no device."""
    setup = result.setup
    built_for = backend_of(setup | {"n_gpu_layers": "", "devices": ""})
    if built_for in result.start.failed_backends:
        return built_for
    # JSON and CSV come without the log, but list the devices of these two backends.
    lists_no_gpu = "cpu_info" in setup and setup.get("gpu_info") == ""
    return built_for if lists_no_gpu and built_for in ("CUDA", "ROCm") else ""


def _without(failed: str, setup: JsonObject) -> str:
    names = str(setup.get("backends") or "").split(",")
    return ",".join(name for name in names if backend_of({"backends": name}) != failed)
