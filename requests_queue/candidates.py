"""Working out which model a reader means by a name or a Hugging Face address."""

import re

from django.core.exceptions import ValidationError

from requests_queue.models import Candidate
from results.core.naming.resolving import HUB_ADDRESS
from results.core.records import name_key
from results.core.vocabulary.quants import estimated_gib
from results.models import LanguageModel
from workers.contract import QUANT_PATTERN, REPOSITORY_PATTERN, model_of_repository

# Imported results may give only the kind of a quant, and no file is called that.
KIND_OF_QUANT = re.compile(r".+-class|\d+-bit", re.IGNORECASE)


def check_quant(quant: str) -> str:
    """Return a quant's usual spelling, or raise a ValidationError for the field."""
    if not re.fullmatch(QUANT_PATTERN, quant):
        message = f"{quant!r} is not a quant's name, such as Q4_K_M."
        raise ValidationError({"quant": message})
    if KIND_OF_QUANT.fullmatch(quant):
        message = f"{quant!r} is a kind of quant. Name one, such as Q4_K_M."
        raise ValidationError({"quant": message})
    return quant.upper()


def read_candidate(name: str, quant: str) -> Candidate:
    """Return an unsaved candidate, or raise a ValidationError that names the field."""
    quant = check_quant(quant)
    name = HUB_ADDRESS.sub("", name.strip())
    if _is_repository(name):
        candidate = _from_repository(name)
    else:
        candidate = _from_catalog(name, quant)
    candidate.key = name_key(candidate.model)
    candidate.quant = quant
    return candidate


def _is_repository(name: str) -> bool:
    return re.fullmatch(REPOSITORY_PATTERN, name) is not None


def _from_repository(repository: str) -> Candidate:
    short_name = model_of_repository(repository)
    model = LanguageModel.objects.public().named(repository, short_name).first()
    if model:
        return Candidate(model=model.name, repository=repository)
    if LanguageModel.everything.named(repository, short_name).exists():  # embargoed
        message = f"This lab takes no requests for {repository!r} at present."
        raise ValidationError({"model": message})
    return Candidate(model=short_name, repository=repository)


def _from_catalog(name: str, quant: str) -> Candidate:
    model = LanguageModel.objects.public().named(name).first()
    if model is None:
        message = (
            f"{name!r} is neither in the catalog "
            "nor a Hugging Face repository (owner/name)."
        )
        raise ValidationError({"model": message})
    if _is_repository(model.repository):
        return Candidate(model=model.name, repository=model.repository)
    candidate = Candidate(model=model.name)
    size_gib = estimated_gib(model.params_b, quant)
    if size_gib:
        candidate.size_gib = size_gib
        candidate.lookup_note = "The size is an estimate from its parameters."
    return candidate
