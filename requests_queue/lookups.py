"""Asking Hugging Face about a request's weights, for whoever decides on it."""

from datetime import timedelta
from typing import TypedDict

import httpx2
from django.db.models import F, Q
from django.utils import timezone
from huggingface_hub.errors import GatedRepoError, HfHubHTTPError

from requests_queue.models import Candidate, Companion, Request
from results.core.vocabulary.quants import estimated_gib, nominal_bits
from results.estimates.hub import Listing
from workers.contract import (
    AS_PUBLISHED,
    CONVERTIBLE_QUANTS,
    ENGINE_SPECS,
    files_of_quant,
    tensor_files,
)

AT_A_TIME = 20
GIB = 2**30
FAILED = "The look-up failed"
REPEAT_AFTER = timedelta(minutes=10)


class HubFacts(TypedDict, total=False):
    """A look-up may fill in these fields of a candidate."""

    size_gib: float | None
    licence: str
    gated: bool
    not_found: bool
    lacks_its_quant: bool
    lookup_note: str


def look_up_pending() -> None:
    """Look up newly named weights, then those whose look-up failed a while ago."""
    has_failed = Q(
        lookup_note__startswith=FAILED, looked_up_at__lt=timezone.now() - REPEAT_AFTER
    )
    for rows in (Candidate.objects, Companion.objects):
        pending = rows.filter(
            Q(looked_up_at=None) | has_failed, request__status__in=Request.OPEN
        ).exclude(repository="")
        new_first = pending.order_by(F("looked_up_at").asc(nulls_first=True), "pk")
        for named in new_first.select_related("request")[:AT_A_TIME]:
            facts = {"lookup_note": "", **_look_up(named)}
            rows.filter(pk=named.pk).update(looked_up_at=timezone.now(), **facts)
            named.request.save(update_fields=["changed_at"])  # expires cached pages


def _look_up(candidate: Candidate | Companion) -> HubFacts:
    """Return what Hugging Face says of a candidate, or why it said nothing."""
    try:
        return _ask_hub(candidate)
    except GatedRepoError:
        return HubFacts(gated=True)
    except HfHubHTTPError as error:
        status = error.response.status_code
        cause = f"Hugging Face answered {status}"
        if status in (401, 404):
            return HubFacts(lookup_note=f"{cause}.", not_found=True)
    except (OSError, ValueError, httpx2.HTTPError) as error:
        cause = type(error).__name__
    return HubFacts(lookup_note=f"{FAILED} ({cause}). It will be repeated.")


def _ask_hub(candidate: Candidate | Companion) -> HubFacts:
    listing = Listing(candidate.repository, token=None)  # the lab's own, if it has one
    facts = HubFacts(licence=listing.licence, gated=bool(listing.info.gated))
    facts.update(_size_facts(candidate, listing))
    return facts


def _size_facts(candidate: Candidate | Companion, listing: Listing) -> HubFacts:
    ladder = candidate.request.options.get("quants") or [candidate.quant]
    for quant in ladder:
        if note := _why_not_to_be_had(quant, candidate.request.engine, listing):
            return HubFacts(lookup_note=note, lacks_its_quant=True)
    quant = max(ladder, key=lambda one: nominal_bits(one) or 0)  # all of it must fit
    if gguf_files := files_of_quant(listing.sizes, quant):
        return HubFacts(size_gib=listing.size_of(gguf_files) / GIB)

    tensor_bytes = listing.size_of(tensor_files(listing.sizes))
    if quant == AS_PUBLISHED or _loads_safetensors(candidate.request.engine):
        return HubFacts(size_gib=tensor_bytes / GIB)

    # With no count from Hugging Face, assume two bytes for a parameter.
    counted = listing.info.safetensors
    parameters = counted.total if counted else tensor_bytes / 2
    note = "The size is an estimate: the worker will convert it from safetensors."
    size_gib = estimated_gib(parameters / 1e9, quant)
    return HubFacts(size_gib=size_gib, lookup_note=note)


def _why_not_to_be_had(quant: str, engine: str, listing: Listing) -> str:
    """Say why no worker could fetch or make that quant from the repository."""
    if files_of_quant(listing.sizes, quant):
        return ""
    if not tensor_files(listing.sizes):
        return f"It has no {quant} file and no safetensors."
    if _loads_safetensors(engine) or quant in (AS_PUBLISHED, *CONVERTIBLE_QUANTS):
        return ""
    return (
        f"It has no {quant} file, and no worker can make one from its "
        f"safetensors. These can be made: {', '.join(CONVERTIBLE_QUANTS)}."
    )


def _loads_safetensors(engine: str) -> bool:
    spec = ENGINE_SPECS.get(engine)
    return spec is not None and spec.weights_format == "safetensors"
