"""Reads the timings of llama-server's and llama-cli's requests, as JSON or as lines."""

import re
from collections.abc import Hashable, Iterator

from results.core.records import FigureData, Item
from results.formats.base import Format, Upload
from results.formats.tools.llama_cpp_log import Start
from results.formats.tools.llama_cpp_runs import Result, runs_of
from results.formats.tools.llama_timing_lines import (
    Phase,
    Request,
    has_timings,
    logged_requests,
    rate_of,
)
from results.formats.tools.prompt_cache import after_cache
from results.formats.tools.values import (
    JsonObject,
    as_amount,
    as_count,
    as_day,
    as_object,
    as_text,
)

FINGERPRINT = re.compile(r"b\d+-(\w+)")
PLACEHOLDER_MODEL = "gpt-3.5-turbo"  # what older builds answer if they are given none


def _recognises(upload: Upload) -> bool:
    return has_timings(upload.text) or any(_timed_objects(upload))


def read(upload: Upload) -> Iterator[Item]:
    results = []
    answered = set()
    unlogged = Start()
    for answer in _last_chunks(upload):
        request = _request_in(answer)
        answered.add(_lengths(request))
        results.append(Result(_setup_of(answer), _figures(request, upload), unlogged))
    for request in logged_requests(upload.text):
        if _lengths(request) not in answered:  # or it is the same request again
            figures = _figures(request, upload)
            results.append(Result(request.start.facts, figures, request.start))
    yield from runs_of(results, upload, protocol="prompt")


def _timed_objects(upload: Upload) -> Iterator[JsonObject]:
    for found in upload.objects_mentioning("predicted_n"):
        timings = found.get("timings", found)
        if isinstance(timings, dict) and {"predicted_n", "prompt_n"} <= timings.keys():
            yield found | {"timings": timings}


def _last_chunks(upload: Upload) -> list[JsonObject]:
    """Return one object for each answer. A stream may time every one of its chunks."""
    answers: dict[Hashable, JsonObject] = {}
    for index, found in enumerate(_timed_objects(upload)):
        if found.get("stop") is not False:
            is_chunk = "id" in found and "choices" in found
            answers[str(found["id"]) if is_chunk else index] = found
    return list(answers.values())


def _request_in(answer: JsonObject) -> Request:
    timings = as_object("timings", answer["timings"])
    prompt = _phase(timings, "prompt")
    if "cache_n" in timings:
        whole = (prompt.tokens or 0) + _count(timings, "cache_n")
    else:
        usage = as_object("usage", answer.get("usage") or {})
        whole = _count(usage, "prompt_tokens") or _count(answer, "tokens_evaluated")
    return Request(prompt, _phase(timings, "predicted"), whole_prompt=whole)


def _phase(timings: JsonObject, name: str) -> Phase:
    tokens = _count(timings, f"{name}_n")
    if rate := tokens and timings.get(f"{name}_per_second"):
        return Phase(tokens, as_amount(f"{name}_per_second", rate))
    milliseconds = tokens and timings.get(f"{name}_ms")
    return Phase(tokens, rate_of(tokens, as_amount(f"{name}_ms", milliseconds or 0)))


def _count(values: JsonObject, name: str) -> int:
    value = values.get(name)
    return 0 if value in (None, -1) else as_count(name, value)  # -1 is "not yet"


def _lengths(request: Request) -> Hashable:
    return tuple(
        phase and phase.tokens for phase in (request.prompt, request.generation)
    )


def _setup_of(answer: JsonObject) -> JsonObject:
    model = as_text("model", answer.get("model") or "")
    build = FINGERPRINT.fullmatch(str(answer.get("system_fingerprint")))
    return {
        "model_filename": "" if model == PLACEHOLDER_MODEL else model,
        "build_commit": build[1] if build else "",
        "test_time": as_day("created", answer["created"])
        if "created" in answer
        else "",
    }


def _figures(request: Request, upload: Upload) -> list[FigureData]:
    shared: JsonObject = {"n": 1, "flags": ["one_shot"]}
    if request.shared_server:
        shared["flags"] = ["busy_host", "one_shot"]
        shared["note"] = "The server worked on other requests at the same time."
        upload.warnings.append(
            "Some requests ran at the same time, so they are flagged as on a busy host."
        )
    figures = [_prefill(request, shared, upload), _decode(request, shared, upload)]
    return [figure for figure in figures if figure]


def _prefill(request: Request, shared: JsonObject, upload: Upload) -> FigureData | None:
    prompt = request.prompt
    if not prompt or not prompt.rate:
        return None
    if prompt.tokens == 1 and not request.cached:
        upload.warnings.append(
            "A prompt of one new token, as when the rest came from the cache, "
            "times no prefill, so its rate is left out."
        )
        return None
    fields = {"metric": "prefill_tps", "value": prompt.rate}
    figure = FigureData.model_validate(
        shared | fields | {"prompt_tokens": prompt.tokens}
    )
    return after_cache(figure, request.cached, upload)


def _decode(request: Request, shared: JsonObject, upload: Upload) -> FigureData | None:
    generation = request.generation
    if not generation:
        upload.warnings.append("A request has no generation time: it may be cut off.")
        return None
    if generation.tokens == 1 or not generation.rate:
        upload.warnings.append(
            "An answer of one token or none times no generation, "
            "so its rate is left out."
        )
        return None
    processed = (request.prompt.tokens or 0) if request.prompt else 0
    fields = {
        "metric": "decode_tps",
        "value": generation.rate,
        "prompt_tokens": processed + request.cached or None,
        "output_tokens": generation.tokens,
    }
    return FigureData.model_validate(shared | fields)


FORMAT = Format("llama-server or llama-cli timings", 1, "raw", _recognises, read)
