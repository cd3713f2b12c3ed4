"""Reads the answers of Ollama's API, and what `ollama run --verbose` prints."""

import re
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal, DecimalException

from results.core.records import FigureData, Item, RunData
from results.formats.base import NAMED_IN_FILE, Format, FormatError, Upload
from results.formats.tools.gathering import Part, one_run_a_setup, one_value_a_point
from results.formats.tools.ollama_console import has_printed_rate, printed_answers
from results.formats.tools.prompt_cache import CacheWatch, after_cache
from results.formats.tools.values import (
    JsonObject,
    as_count,
    as_number,
    as_text,
    unquoted,
)

CACHED = "prompt_eval_cached_count"
NO_SPEED = (
    "Ollama's answer gives no duration for the prompt or the generation, "
    "so no speed follows from it."
)
FASTEST_PREFILL = 250  # times the decode speed
QUANT_IN_TAG = re.compile(r"[:-]((?:UD-)?I?Q\d\w*|B?FP?16)$", re.IGNORECASE)


def _recognises(upload: Upload) -> bool:
    return any(_answers(upload))


def _answers(upload: Upload) -> Iterator[JsonObject]:
    # What is printed comes first, since a model's reply may itself hold JSON that
    # looks like the API's.
    if has_printed_rate(upload.text) and not upload.objects_with("eval_count"):
        return printed_answers(upload.text)
    return filter(_is_answer, upload.objects_mentioning("eval_count", "done"))


def _is_answer(found: JsonObject) -> bool:
    return "eval_count" in found or ("done" in found and "model" in found)


def read(upload: Upload) -> Iterator[Item]:
    watch = CacheWatch(upload)
    parts = []
    for answer in _answers(upload):
        if figures := _figures_less_the_cache(answer, watch):
            parts.append(Part(_run_of(answer), figures, str(answer.get("command"))))
    if not parts:
        raise FormatError(" ".join([NO_SPEED, *upload.warnings[:1]]))
    _keep_longest_loads(parts, upload)
    yield from one_value_a_point(parts, upload)


def _read_version_1(upload: Upload) -> Iterator[Item]:
    parts = []
    for answer in _answers(upload):
        if figures := _figures(answer, _prefill_figure(answer), upload):
            parts.append(Part(_run_of(answer), figures))
    if not parts:
        raise FormatError(NO_SPEED)
    yield from one_run_a_setup(parts)


def _keep_longest_loads(parts: list[Part], upload: Upload) -> None:
    """Leave one load time for each start."""
    loads = defaultdict(list)
    for part in parts:
        if part.figures[-1].metric == "load_s":
            loads[part.run.digest(), part.start].append(part.figures)
    for answers in loads.values():
        answers.sort(key=lambda figures: figures[-1].value or 0, reverse=True)
        for figures in answers[1:]:
            figures.pop()
            upload.warnings.append(
                "Of several answers' load times only the longest is kept, "
                "since a model that is still loaded takes almost none."
            )


def _figures_less_the_cache(answer: JsonObject, watch: CacheWatch) -> list[FigureData]:
    upload = watch.upload
    if answer.get(CACHED) is not None:
        # The count includes the cached tokens; the duration and a printed rate do not.
        cached = as_count(CACHED, answer[CACHED])
        whole = as_count("prompt_eval_count", answer.get("prompt_eval_count") or 0)
        processed = max(whole - cached, 1 if cached else 0)
        prefill = _prefill_figure(answer | {"prompt_eval_count": processed})
        return _figures(
            answer, prefill and after_cache(prefill, cached, upload), upload
        )

    prefill = _prefill_figure(answer)
    figures = _figures(answer, prefill, upload)
    if prefill and prefill.value:
        output_tokens = figures[0].output_tokens or 0
        watch.check(str(answer.get("model")), prefill, prefill.value, output_tokens)
    return figures


def _run_of(answer: JsonObject) -> RunData:
    model = as_text("model", answer.get("model") or "")
    day = as_text("created_at", answer.get("created_at") or "")[:10]
    quant = QUANT_IN_TAG.search(model) if ":" in model else None
    return RunData(
        model=model.removesuffix(":latest"),
        engine="Ollama",
        quant=quant[1] if quant else "",
        protocol="prompt",
        date=day,
        details={NAMED_IN_FILE: model},
    )


def _figures(
    answer: JsonObject, prefill: FigureData | None, upload: Upload
) -> list[FigureData]:
    decode = _decode_figure(answer, upload)
    if decode and prefill and _came_from_the_cache(prefill, decode):
        prefill.flags = ["cached_prompt", "one_shot"]
        upload.warnings.append(
            f"A prefill of {prefill.value:,.0f} tok/s is not credible: "
            "the prompt was repeated, and came from the cache."
        )
    figures = [figure for figure in (decode, prefill) if figure]
    if figures and answer.get("load_duration"):
        seconds = _number(answer, "load_duration") / 10**9
        figures.append(FigureData(metric="load_s", value=seconds.normalize(), n=1))
    return figures


def _decode_figure(answer: JsonObject, upload: Upload) -> FigureData | None:
    rate = _rate(answer, "eval")
    if not rate:
        return None
    output_tokens = answer.get("eval_count")
    if output_tokens == 1:
        upload.warnings.append(
            "An answer of one token times no generation, so its rate is left out."
        )
        return None
    return _speed(answer, metric="decode_tps", value=rate, output_tokens=output_tokens)


def _prefill_figure(answer: JsonObject) -> FigureData | None:
    rate = _rate(answer, "prompt_eval")
    if not rate:
        return None
    return _speed(answer, metric="prefill_tps", value=rate)


def _speed(answer: JsonObject, **fields: object) -> FigureData:
    prompt_tokens = answer.get("prompt_eval_count")
    return FigureData.model_validate(
        {"n": 1, "flags": ["one_shot"], "prompt_tokens": prompt_tokens, **fields}
    )


def _rate(answer: JsonObject, phase: str) -> object:
    """Return a phase's printed rate, or else the one that its count and time give."""
    if printed := answer.get(f"{phase}_rate"):
        return printed
    if not answer.get(f"{phase}_count") or not answer.get(f"{phase}_duration"):
        return None
    tokens = _number(answer, f"{phase}_count")
    nanoseconds = _number(answer, f"{phase}_duration")
    try:
        return round(tokens * 10**9 / nanoseconds, 3)
    except DecimalException:
        raise FormatError(
            f"The {phase}_count {tokens:.6g} and the {phase}_duration "
            f"{nanoseconds:.6g} give no speed."
        ) from None


def _number(answer: JsonObject, key: str) -> Decimal:
    return as_number(key, unquoted(key, answer[key]))


def _came_from_the_cache(prefill: FigureData, decode: FigureData) -> bool:
    """Return whether the prompt took no longer than a generated token or two.

    Ollama counts cached tokens as evaluated, though it then makes only one pass, as
    it does for a generated token.
    """
    if not (prefill.prompt_tokens and prefill.value and decode.value):
        return False
    times_decode = prefill.value / decode.value
    passes = prefill.prompt_tokens / times_decode
    return passes < Decimal("0.5") or (passes < 2 and times_decode > FASTEST_PREFILL)


VERSION_1 = Format("Ollama", 1, "raw", _recognises, _read_version_1)
FORMAT = Format("Ollama", 2, "raw", _recognises, read, earlier=(VERSION_1,))
