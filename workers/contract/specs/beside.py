"""The `beside` option, which names further models as MODEL:QUANT."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from workers.contract.gguf_names import model_of_repository
from workers.contract.messages import (
    QUANT_PATTERN,
    REPOSITORY_PATTERN,
    JobSpec,
    NamedModel,
)

MOST_BESIDE = 4
LONGEST_NAME = 200
# A name is only looked up, in the catalog or the host's config. It is never a path.
MODEL_NAME = re.compile(r"\w[\w .:+()-]*")


def named_model(entry: str) -> NamedModel:
    """Read MODEL:QUANT, where MODEL is a repository or a name, or raise ValueError."""
    model, _, quant = (part.strip() for part in entry.rpartition(":"))
    if not model or not re.fullmatch(QUANT_PATTERN, quant):
        raise ValueError(
            f"{entry[:80]!r} is not MODEL:QUANT, such as Qwen/Qwen3-4B-GGUF:Q4_K_M"
        )
    quant = quant.upper()  # as the job's own is
    if re.fullmatch(REPOSITORY_PATTERN, model):
        name = model_of_repository(model)
        return NamedModel(model=name, repository=model, quant=quant)
    if len(model) > LONGEST_NAME or not MODEL_NAME.fullmatch(model):
        raise ValueError(
            f"{model[:80]!r} is neither a model's name nor a Hugging Face repository"
        )
    return NamedModel(model=model, quant=quant)


def models_beside(job: JobSpec) -> list[NamedModel]:
    """Return the job's further models, as the site has resolved them if it has."""
    return job.beside or [named_model(entry) for entry in job.options.get("beside", [])]


def _checked(entry: str) -> str:
    named = named_model(entry)
    return f"{named.repository or named.model}:{named.quant}"


Beside = Annotated[
    list[Annotated[str, AfterValidator(_checked)]], Field(max_length=MOST_BESIDE)
]
