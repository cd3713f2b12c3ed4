"""The one rule for which host can run which job."""

import json
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from workers.contract import (
    ENGINE_SPECS,
    FIRST_RELEASE,
    PROTOCOL_OPTIONS,
    Abilities,
    Capability,
    Declared,
    EngineBuild,
    Offer,
    declared_abilities,
    declared_in,
    goes_by,
    values_of,
)

if TYPE_CHECKING:
    from requests_queue.models import Host, Job, Request

UPGRADE = "the lab upgrades its worker"
CONFIGURE = "the lab adds that to its config"
GET_A_BUILD = "the lab installs one there"
NEED_A_CARD = ("n_gpu_layers", "power_limit", "tensor_parallel")


class Needs(NamedTuple):
    """All that decides whether a host of a job's hardware can run it.

    The settings are JSON, so that thousands of like jobs are judged only once.
    """

    engine: str
    build: str
    protocol: str
    options: str
    variant: str

    @classmethod
    def of_job(cls, job: "Job") -> Self:
        request = job.request
        settings = json.dumps(job.options), json.dumps(request.variant)
        return cls(request.engine, job.engine_build, job.protocol, *settings)

    @classmethod
    def of_request(cls, request: "Request", build: str = "") -> Self:
        settings = json.dumps(request.options), json.dumps(request.variant)
        return cls(request.engine, build, request.protocol, *settings)


class Lack(NamedTuple):
    """One reason why a host cannot run a job."""

    cause: str  # what is said of the host
    remedy: str  # what the job waits for


class Matcher:
    """Judges jobs for one host, by its last report."""

    def __init__(self, host: "Host") -> None:
        self.host = host
        self._engines = host.abilities
        self._builds = host.builds
        self._is_cpu_only = bool(host.hardware and host.hardware.cpu_only)
        reported = host.report.get("abilities")
        self.takes = Abilities.model_validate(reported) if reported else FIRST_RELEASE
        self._judged: dict[Needs, list[Lack]] = {}

    @property
    def is_outdated(self) -> bool:
        """Whether the site declares something that the host's release does not."""
        current = declared_abilities(self.takes.engines.keys() & ENGINE_SPECS.keys())
        return not _names_in(current) <= _names_in(self.takes)

    def own_offers(self) -> dict[str, str]:
        """Return, in words, the values that the host's config and cards decide."""
        in_words = {}
        for offers in (*self.takes.engines.values(), *self.takes.protocols.values()):
            for name, offer in offers.items():
                if offer.between:
                    in_words[name] = [range_in_words(*offer.between)]
                elif offer.only:
                    in_words[name] = sorted({*in_words.get(name, []), *offer.only})
        return {name: ", ".join(values) for name, values in in_words.items()}

    def has_engine(self, engine: str, build: str = "") -> bool:
        return (engine, build) in self._engines

    def can_run(self, needs: Needs) -> bool:
        return not self.lacks(needs)

    def lacks(self, needs: Needs) -> list[Lack]:
        if needs not in self._judged:
            self._judged[needs] = list(self._find_lacks(needs))
        return self._judged[needs]

    def options_to_send(self, job: "Job") -> dict[str, Any]:
        """Leave out the defaults of options that the host's release would refuse."""
        known = self.takes.protocols.get(job.protocol, job.options)
        return {name: value for name, value in job.options.items() if name in known}

    def offer_of_setting(self, engine: str, name: str) -> Offer | None:
        """Return what the host takes for a setting, or None if it is too old."""
        offer = self.takes.engines.get(engine, {}).get(name)
        builds = [build for build in self._builds if build.name == engine]
        if offer is None:
            return None
        if name in NEED_A_CARD and self._is_cpu_only:
            return Offer(only={})
        if name == "build":
            return Offer(only={one.build: one.backend for one in builds if one.build})
        if name == "backend":
            backends = [one for one in offer.words if self._has_build(engine, "", one)]
            return Offer(words=offer.words, only=dict.fromkeys(backends, ""))
        return offer

    def _find_lacks(self, needs: Needs) -> Iterator[Lack]:
        if not self.has_engine(needs.engine, needs.build):
            yield Lack(f"has no {needs.engine}", GET_A_BUILD)
            return
        offers = self.takes.protocols.get(needs.protocol)
        if offers is None:
            yield Lack(f"is too old for the {needs.protocol} protocol", UPGRADE)
            return
        if key := self.takes.ruled_out.get(needs.protocol):
            cause = f"has {key} off, which {needs.protocol} needs"
            yield Lack(cause, "the lab turns that on in its config")
        declared = _declared_options(needs.protocol)
        for name, value in json.loads(needs.options).items():
            is_default = name in declared and value == declared[name].default
            if name in offers or not is_default:
                yield from _refused(name, value, offers.get(name), declared.get(name))
        yield from self._variant_lacks(needs.engine, json.loads(needs.variant))

    def _variant_lacks(self, engine: str, variant: dict[str, Any]) -> Iterator[Lack]:
        spec = ENGINE_SPECS.get(engine)
        declared = declared_in(spec.variant) if spec else {}
        for name, value in variant.items():
            offer, remedy = self.offer_of_setting(engine, name), self._remedy_for(name)
            if offer and name == "build":
                continue  # it has several names, and is judged with its backend
            yield from _refused(name, value, offer, declared.get(name), remedy)
        is_sweep = any(isinstance(value, list) for value in variant.values())
        if is_sweep and not self.takes.sweeps:
            yield Lack("is too old for sweeps", UPGRADE)
        for build in values_of(variant.get("build", "")):
            for backend in values_of(variant.get("backend", "")):
                if (build or backend) and not self._has_build(engine, build, backend):
                    wanted = f"{backend} build {build}".strip()
                    yield Lack(f"has no {wanted} of {engine}", GET_A_BUILD)

    def _remedy_for(self, setting: str) -> str:
        if setting == "power_limit" and self._is_cpu_only:
            return "it has a GPU, and its config allows that"
        if setting in NEED_A_CARD and self._is_cpu_only:
            return "it has a GPU"
        return "it has more cards" if setting == "tensor_parallel" else CONFIGURE

    def _has_build(self, engine: str, name: str, backend: str) -> bool:
        for build in self._builds:
            is_named = build.name == engine and (not name or goes_by(build, name))
            if is_named and (not backend or self._may_run_on(build, backend)):
                return True
        return False

    def _may_run_on(self, build: EngineBuild, backend: str) -> bool:
        if backend != "CPU" and self._is_cpu_only:
            return False
        spec = ENGINE_SPECS.get(build.name)
        if backend == "CPU" and spec and spec.can(Capability.SPILL):
            return True  # each of its builds has the CPU too
        return build.backend in ("", backend)  # one that names none is tried


def _names_in(abilities: Abilities) -> set[tuple[str, str]]:
    names: set[tuple[str, str]] = set()
    for owner, offers in (abilities.protocols | abilities.engines).items():
        names.update((owner, name) for name in ("", *offers))
    return names


def _declared_options(protocol: str) -> Mapping[str, Declared]:
    options = PROTOCOL_OPTIONS.get(protocol)
    return declared_in(options) if options else {}


def _refused(
    name: str,
    setting: object,
    offer: Offer | None,
    declared: Declared | None,
    remedy: str = CONFIGURE,
) -> Iterator[Lack]:
    if offer is None:
        yield Lack(f"is too old for {name}", UPGRADE)
        return
    for value in values_of(setting):
        if declared and value in declared.words:
            if value not in offer.words:
                yield Lack(f"is too old for {name}={value}", UPGRADE)
        elif offer.only is not None and value not in offer.only:
            has = f", only {', '.join(offer.only)}" if offer.only else ""
            yield Lack(f"does not offer {name}={value}{has}", remedy)
        elif offer.between and not offer.between[0] <= value <= offer.between[1]:
            allowed = range_in_words(*offer.between)
            yield Lack(f"does not offer {name}={value}, only {allowed}", remedy)


def range_in_words(least: float, most: float) -> str:
    return f"{most:g}" if least == most else f"{least:g} to {most:g}"
