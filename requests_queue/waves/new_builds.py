"""Noticing that a host of a repeating wave has a new build of the wave's engine."""

from collections import defaultdict
from typing import NamedTuple

from requests_queue.models import Ability, Host, Job, Repeat
from results.models import Run
from workers.contract import EngineBuild, build_names, goes_by

LONGEST_NAME = 80  # that a job can ask for


class NewBuild(NamedTuple):
    host: Host
    name: str


def note_builds(repeat: Repeat) -> None:
    """Count every build that a host has now as known. The caller saves the repeat."""
    engine = repeat.first_round.engine
    for host in Host.objects.select_related("hardware"):
        names = set(repeat.known_builds.get(str(host.pk), []))
        for build in _usable_builds(host, engine):
            names |= build_names(build)
        repeat.known_builds[str(host.pk)] = sorted(names)


def new_builds(repeat: Repeat) -> dict[int, NewBuild]:
    """Return the build to measure next, by the id of each machine that has one."""
    if not repeat.on_new_build:
        return {}
    first_round = repeat.first_round
    engine, machine_ids = first_round.engine, first_round.machine_ids
    hosts = Host.objects.filter(hardware__in=machine_ids).select_related("hardware")
    known = defaultdict(set)  # a build that another host of the machine had is not new
    for host in hosts:
        known[host.hardware_id].update(repeat.known_builds.get(str(host.pk), []))

    found: dict[int, NewBuild] = {}
    for host in hosts:
        machine_id = host.hardware_id
        if host.revoked or machine_id is None:
            continue
        for build in _usable_builds(host, engine):
            if build_names(build) & known[machine_id]:
                continue
            if not _last_measured_with(build, repeat, machine_id):
                # A host lists the build that it compiled last first.
                found.setdefault(machine_id, NewBuild(host, build.build))
    return found


def _usable_builds(host: Host, engine: str) -> list[EngineBuild]:
    abilities = host.abilities
    usable = []
    for build in host.builds:
        if build.name == engine and 0 < len(build.build) <= LONGEST_NAME:
            if Ability(engine, build.build) in abilities:
                usable.append(build)
    return usable


def _last_measured_with(build: EngineBuild, repeat: Repeat, hardware_id: int) -> bool:
    """A host that fetches its engine for its first job reports the build only then."""
    done = Job.everything.filter(
        request__wave__repeat=repeat, hardware=hardware_id, status=Job.Status.DONE
    )
    last_wave = done.order_by("-request__wave").values("request__wave")[:1]
    jobs = done.filter(request__wave=last_wave)
    runs = Run.everything.filter(jobs__in=jobs).order_by()
    names = set(runs.values_list("engine_build", flat=True).distinct())
    return bool(names) and all(goes_by(build, name) for name in names)
