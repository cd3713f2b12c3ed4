"""Keeps a prompt that came from a server's cache from passing for a fast prefill."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple

from results.core.records import FigureData
from results.formats.base import Upload

SUSPECT_GAIN = 2  # times the speed of the last prompt that was processed whole


def after_cache(prefill: FigureData, cached: int, upload: Upload) -> FigureData | None:
    """Return the prefill of a prompt's new tokens, at the depth of its cached ones."""
    if not cached:
        return prefill
    # A server processes one token even of a prompt that it has whole.
    if (prefill.prompt_tokens or 0) <= 1:
        upload.warnings.append(
            "A prompt that came whole from the cache times no prefill, "
            "so its rate is left out."
        )
        return None
    upload.warnings.append(
        "Part of a prompt came from the cache. Its prefill is that of the other "
        "tokens, at the depth of the cached ones."
    )
    return FigureData.model_validate(prefill.stated() | {"depth": cached})


class _Earlier(NamedTuple):
    tokens: int  # what the last request left in the cache
    rate: Decimal


@dataclass
class CacheWatch:
    """Follows the requests to a server that does not say what its cache gave."""

    upload: Upload
    earlier: dict[str, _Earlier] = field(default_factory=dict)  # by model

    def check(
        self, model: str, figure: FigureData, rate: Decimal, output_tokens: int
    ) -> None:
        """Flag the figure if the last request explains its prompt's rate."""
        prompt_tokens = figure.prompt_tokens or 0
        last = self.earlier.get(model)
        could_be_cached = last and prompt_tokens and last.tokens >= prompt_tokens / 2
        if last and could_be_cached and rate > SUSPECT_GAIN * last.rate:
            figure.flags = sorted({*figure.flags, "cached_prompt"})
            self.upload.warnings.append(
                "A later prompt went more than twice as fast as an earlier one, "
                "so it is flagged as having come from the cache."
            )
            rate = last.rate
        self.earlier[model] = _Earlier(prompt_tokens + output_tokens, rate)
