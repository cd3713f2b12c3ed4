"""Working out which model a reader means by a name or a Hugging Face address."""

import re

from django.core.exceptions import ValidationError

from requests_queue.models import Candidate, Companion, NamedWeights, Request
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
    candidate = Candidate(quant=quant)
    _fill_in(candidate, name, _public_model(name))
    return candidate


def check_beside(request: Request) -> None:
    """Check the models beside as the main one is, and spell their quants alike."""
    entries = []
    for named in request.named_beside:
        name = named.repository or named.model
        try:
            _public_model(name)
            entries.append(f"{name}:{check_quant(named.quant)}")
        except ValidationError as error:
            raise ValidationError(
                {"options": f"beside: {error.messages[0]}"}
            ) from error
    if entries:
        request.options["beside"] = entries


def companions_of(request: Request) -> list[Companion]:
    """Return the unsaved rows of a checked request's `beside`, embargoed or not."""
    companions = []
    for named in request.named_beside:
        name = named.repository or named.model
        model = LanguageModel.everything.named(*_names_of(name)).first()
        companion = Companion(quant=named.quant)
        _fill_in(companion, name, model)
        companions.append(companion)
    return companions


def _is_repository(name: str) -> bool:
    return re.fullmatch(REPOSITORY_PATTERN, name) is not None


def _names_of(name: str) -> list[str]:
    return [name, model_of_repository(name)] if _is_repository(name) else [name]


def _public_model(name: str) -> LanguageModel | None:
    """Return the catalog's model, or None for a repository that is new to it."""
    if model := LanguageModel.objects.public().named(*_names_of(name)).first():
        return model
    if not _is_repository(name):
        message = (
            f"{name!r} is neither in the catalog "
            "nor a Hugging Face repository (owner/name)."
        )
        raise ValidationError({"model": message})
    if LanguageModel.everything.named(*_names_of(name)).exists():  # embargoed
        message = f"This lab takes no requests for {name!r} at present."
        raise ValidationError({"model": message})
    return None


def _fill_in(weights: NamedWeights, name: str, model: LanguageModel | None) -> None:
    weights.model = model.name if model else _names_of(name)[-1]
    weights.key = name_key(weights.model)
    if _is_repository(name):
        weights.repository = name
    elif model and _is_repository(model.repository):
        weights.repository = model.repository
    elif model and (size_gib := estimated_gib(model.params_b, weights.quant)):
        weights.size_gib = size_gib
        weights.lookup_note = "The size is an estimate from its parameters."
