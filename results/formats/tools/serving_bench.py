"""Reads the results of `vllm bench serve` and of SGLang's serving benchmark."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import partial

from results.core.records import LARGEST_VALUE, Item, RunData
from results.formats.base import Format, Upload
from results.formats.tools.load_test import PERCENTILES, LoadTest, spread
from results.formats.tools.serving_console import summaries
from results.formats.tools.values import JsonObject, as_finite, as_number, as_object

OLDER_NAMES = {
    "total_input": "total_input_tokens",
    "total_output": "total_output_tokens",
    "total_output_retokenized": "total_output_tokens_retokenized",
    "output_token_throughput": "output_throughput",
}
# The backend "openai" says only how the server was spoken to.
ENGINES_BY_BACKEND = {"sglang": "SGLang", "vllm": "vLLM"}
# These metrics rest on the count of output tokens.
BY_TOKEN_COUNT = ("total_output_tps", "tpot_ms")
PEAK_SLACK = Decimal("1.05")


def _results(upload: Upload) -> list[JsonObject]:
    return _saved_results(upload) or _printed_results(upload.text)


def _saved_results(upload: Upload) -> list[JsonObject]:
    results = []
    for saved in upload.objects_with("completed"):
        result = {OLDER_NAMES.get(key, key): value for key, value in saved.items()}
        if "output_throughput" in result:
            results.append(result)
    return results


def _printed_results(text: str) -> list[JsonObject]:
    if "successful requests:" not in text.lower():
        return []
    # A summary may be pasted without its banner. The offline benchmarks print a
    # similar one, but time no wait.
    return [
        summary
        for summary in summaries(text)
        if "banner" in summary or "mean_ttft_ms" in summary
    ]


def read(upload: Upload, disputed: tuple[str, ...] = BY_TOKEN_COUNT) -> Iterator[Item]:
    for result in _results(upload):
        if "output_throughput" in result:
            yield from _runs(result, upload, disputed)
        else:
            upload.warnings.append(
                "A summary that gives no output throughput is left out: "
                "it may be cut off."
            )
    if len(_printed_results(upload.text)) > len(_saved_results(upload)) > 0:
        upload.warnings.append(
            "The printed summaries are skipped, since the file has JSON too. "
            "If they are other tests, import them on their own."
        )


def _runs(
    result: JsonObject, upload: Upload, disputed: tuple[str, ...]
) -> Iterator[RunData]:
    test = _load_test(result)
    figures = {
        "total_output_tps": {"value": result["output_throughput"]},
        "ttft_ms": _timing(result, "ttft"),
        "tpot_ms": _timing(result, "tpot"),
    }
    if disagreement := _recount_disagreement(result):
        for metric in disputed:
            figures[metric] |= {"flags": ["remeasure_queued"], "note": disagreement}
        upload.warnings.append(disagreement)
    _warn_of_a_mean_above_the_peak(result, upload)
    return test.runs(upload, figures)


def _warn_of_a_mean_above_the_peak(result: JsonObject, upload: Upload) -> None:
    mean, peak = result["output_throughput"], result.get("max_output_tokens_per_s")
    if not isinstance(mean, int | Decimal) or not isinstance(peak, int | Decimal):
        return
    # The peak is of whole seconds, so a short test's mean may pass it a little.
    if 0 < peak < LARGEST_VALUE and mean > peak * PEAK_SLACK:
        upload.warnings.append(
            f"The mean throughput of {mean} tok/s is above the peak of {peak}. "
            "The peak counts streamed chunks, so either a chunk held several tokens, "
            "as with speculative decoding, or the token count is wrong."
        )


def _load_test(result: JsonObject) -> LoadTest:
    server = as_object("server_info", result.get("server_info") or {})
    backend = str(result.get("backend")).partition("-")[0]
    day = re.match(r"(\d{4})(\d\d)(\d\d)-", str(result.get("date")))
    return LoadTest(
        client="sglang-bench" if _is_sglang(result) else "vllm-bench",
        model=result.get("model_id") or server.get("model_path") or "",
        succeeded=result["completed"],
        failed=_failed_requests(result),
        mean_prompt_tokens=_per_request(result, "total_input_tokens"),
        mean_output_tokens=_per_request(result, "total_output_tokens"),
        # This is the setting; "concurrency" is a measured mean.
        concurrency=result.get("max_concurrency"),
        request_rate=result.get("request_rate"),
        date="-".join(day.groups()) if day else "",
        engine=ENGINES_BY_BACKEND.get(backend, ""),
        engine_build=server.get("version", ""),
    )


def _is_sglang(result: JsonObject) -> bool:
    return (
        result.get("total_output_tokens_retokenized") is not None
        or "server_info" in result
        or ("banner" in result and "backend" in result)
    )


def _failed_requests(result: JsonObject) -> object:
    if "failed" in result or "num_prompts" not in result:
        return result.get("failed")
    sent = as_number("num_prompts", result["num_prompts"])
    unanswered = sent - as_finite("completed", result["completed"])
    return 0 if unanswered.is_signed() else unanswered


def _per_request(result: JsonObject, total: str) -> Decimal | None:
    if not result["completed"]:
        return None
    completed = as_finite("completed", result["completed"])
    return as_number(total, result.get(total) or 0) / completed


def _recount_disagreement(result: JsonObject) -> str:
    """Return a warning if SGLang's recount is over a fifth off the server's count."""
    claimed = result.get("total_output_tokens")
    recounted = result.get("total_output_tokens_retokenized")
    if not claimed or recounted is None:
        return ""
    claimed_tokens = float(as_number("total_output_tokens", claimed))
    recounted_tokens = float(as_number("total_output_tokens_retokenized", recounted))
    if abs(claimed_tokens - recounted_tokens) > claimed_tokens / 5:
        return (
            "The claimed and retokenized output counts disagree: "
            f"{claimed:,} and {recounted:,}."
        )
    return ""


def _timing(result: JsonObject, timing: str) -> JsonObject:
    stats = {name: result.get(f"{name}_{timing}_ms") for name in (*PERCENTILES, "std")}
    if not stats["p50"]:
        stats["p50"] = result.get(f"median_{timing}_ms")
    return spread(result.get(f"mean_{timing}_ms"), stats)


NAME = "vLLM or SGLang serving benchmark"
VERSION_1 = Format(
    NAME, 1, "raw", _results, partial(read, disputed=("total_output_tps",))
)
FORMAT = Format(NAME, 2, "raw", _results, read, earlier=(VERSION_1,))
