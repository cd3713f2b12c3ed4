"""Registering and changing hosts, and adopting the models that they find."""

import secrets
from typing import NamedTuple

from pydantic import ValidationError

from requests_queue import leases
from requests_queue.models import Host
from results.core.errors import RefusalError, first_problem
from results.core.records import HardwareData, ModelData, name_key, sha256
from results.models import ModelAlias
from results.publishing.audit import write_lock, writing
from results.publishing.catalog import Catalog
from workers.contract import FoundWeights, HostReport, build_names, goes_by, usual_build

# A host's report is read again at every claim and on the status page.
MAX_REPORT_CHARACTERS = 50_000  # apart from its weights
MAX_WEIGHTS = 1000
MAX_WEIGHTS_CHARACTERS = 1000  # for one file


class Registration(NamedTuple):
    host: Host
    token: str  # shown once, and stored only as its hash


class Proposal(NamedTuple):
    """A host has found weights of a model that the catalog lacks."""

    host: Host
    weights: FoundWeights


def register_host(name: str, hardware: HardwareData, *, actor: str) -> Registration:
    """Add a host, or give a known one a new token."""
    token = secrets.token_urlsafe(32)
    with writing(actor) as log:
        fields = {
            "hardware": Catalog(log).hardware.resolve(hardware.name, hardware),
            "token_hash": sha256(token),
            "revoked": False,
        }
        host, _ = Host.objects.update_or_create(name=name, defaults=fields)
    return Registration(host, token)


def add_host(name: str) -> Registration:
    """Add a host whose hardware is not known until it reports."""
    token = secrets.token_urlsafe(32)
    with write_lock():
        if Host.objects.filter(name__iexact=name).exists():
            raise RefusalError(
                f"There is already a host called {name}. Its page gives it a new token."
            )
        host = Host.objects.create(name=name, token_hash=sha256(token))
    return Registration(host, token)


def renew_token(host: Host) -> str:
    """Return a host's new token. That ends the old one, and undoes a revocation."""
    token = secrets.token_urlsafe(32)
    with write_lock():
        row = Host.objects.filter(pk=host.pk)
        row.update(token_hash=sha256(token), revoked=False, seen_at=None)
        leases.take_back(host)
    return token


def remove_host(host: Host) -> None:
    with write_lock():
        if host.attempts.exists():
            raise RefusalError(f"{host} has run jobs, so it can only be revoked.")
        host.delete()


def host_with_token(token: str) -> Host | None:
    hosts = Host.objects.select_related("hardware")
    return hosts.filter(token_hash=sha256(token), revoked=False).first()


def store_report(host: Host, report: HostReport) -> None:
    """Keep what a host says about itself, or refuse a report that is too long.

    Excess weights are only left out: a full folder must not keep a host from working.
    """
    if len(report.model_dump_json(exclude={"weights"})) > MAX_REPORT_CHARACTERS:
        raise RefusalError(
            f"A host's report may have {MAX_REPORT_CHARACTERS:,} characters, "
            "apart from its weights."
        )
    kept = []
    for weights in report.weights[:MAX_WEIGHTS]:
        if len(weights.model_dump_json()) <= MAX_WEIGHTS_CHARACTERS:
            kept.append(weights)
    stored = report.model_copy(update={"weights": kept}).model_dump(mode="json")
    Host.objects.filter(pk=host.pk).update(report=stored)


def change_host(host: Host, change: str) -> None:
    row = Host.objects.filter(pk=host.pk)
    if change == "drain":
        row.update(draining=True)
    elif change == "resume":
        row.update(draining=False)
    elif change == "revoke":
        with write_lock():
            row.update(revoked=True)
            leases.take_back(host)
    else:
        raise RefusalError("A host can be told to drain, resume, revoke.")


def any_host_has_build(engine: str, build: str) -> bool:
    hosts = Host.objects.filter(revoked=False)
    return any((engine, usual_build(build)) in host.abilities for host in hosts)


def names_of_build(engine: str, name: str) -> set[str]:
    """Return a build's usual names. Only its hosts know which commit a release is."""
    names = {name}
    for host in Host.objects.all():
        for build in host.builds:
            if build.name == engine and goes_by(build, name):
                names.update(build_names(build))
    return set(map(usual_build, names))


def proposals() -> list[Proposal]:
    """Return the models in the hosts' weights folders that the catalog lacks."""
    known_keys = set(ModelAlias.objects.values_list("key", flat=True))
    by_key = {}
    for host in Host.objects.filter(revoked=False):
        for weights in _weights_on(host):
            key = name_key(weights.model)
            if key not in known_keys:
                by_key[key] = Proposal(host, weights)
    return list(by_key.values())


def adopt_proposal(host: Host, digest: str, *, actor: str) -> None:
    """Add to the catalog the model whose weights on this host have that SHA-256."""
    model = _model_in_header(_weights_with_digest(host, digest))
    with writing(actor) as log:
        Catalog(log).models.resolve(model.name, model)


def _weights_on(host: Host) -> list[FoundWeights]:
    reported = host.report.get("weights", [])
    return [FoundWeights.model_validate(weights) for weights in reported]


def _weights_with_digest(host: Host, digest: str) -> FoundWeights:
    for weights in _weights_on(host):
        if weights.sha256 == digest:
            return weights
    raise RefusalError(f"{host} no longer reports those weights.")


def _model_in_header(weights: FoundWeights) -> ModelData:
    params_b = round(weights.parameters / 1e9, 3) if weights.parameters else None
    try:
        return ModelData(
            name=weights.model, params_b=params_b, native_context=weights.native_context
        )
    except ValidationError as error:
        problem = first_problem(error)
        raise RefusalError(f"The file's header cannot be used: {problem}.") from error
