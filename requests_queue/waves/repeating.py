"""Running a wave again: on a schedule, on a new build, or when an admin says so."""

from datetime import timedelta
from operator import itemgetter
from typing import NamedTuple

from django.db.models import Q
from django.utils import timezone

from requests_queue import decisions
from requests_queue.fleet import Fleet
from requests_queue.matching import Needs
from requests_queue.models import Ability, Candidate, Host, Job, Repeat, Wave
from requests_queue.waves.lines import Line, Reason, UsualKeys, queue_lines
from requests_queue.waves.new_builds import new_builds, note_builds
from results.core.batches import grouped
from results.core.errors import ConflictError, RefusalError
from results.publishing.audit import Log, write_lock, writing

MOST_DAYS = 365
SCHEDULER = "scheduler"  # its name in the audit log


class Schedule(NamedTuple):
    every_days: int | None = None
    on_new_build: bool = False

    def check(self) -> None:
        if self.every_days is not None and not 1 <= self.every_days <= MOST_DAYS:
            raise RefusalError(f"A wave repeats every 1 to {MOST_DAYS} days.")


NEVER = Schedule()


def set_schedule(wave: Wave, schedule: Schedule) -> None:
    """Say when a wave repeats. `NEVER` stops it, and leaves an open round running."""
    days = schedule.every_days
    schedule.check()
    with write_lock():
        wave.refresh_from_db()
        if schedule == NEVER and wave.repeat is None:
            return
        repeat = _repeat_of(wave)
        if days != repeat.every_days:
            repeat.every_days = days
            _count_days_from_now(repeat)
        if schedule.on_new_build and not repeat.on_new_build:
            note_builds(repeat)
        repeat.on_new_build = schedule.on_new_build
        repeat.save()


def run_again(wave: Wave, *, actor: str) -> Wave:
    """Start the next round now, on this one's builds, so that it can confirm it."""
    with writing(actor) as log:
        wave.refresh_from_db()
        repeat = _repeat_of(wave)
        if repeat.open_jobs.exists():
            raise ConflictError(
                "A round is still open. Wait for its end, or cancel the rest of it."
            )
        hosts = able_hosts(repeat)
        if not hosts:
            raise RefusalError(f"No host of this wave's machines has {wave.engine}.")
        builds = _builds_still_there(wave, hosts)
        _count_days_from_now(repeat)
        return _start_round(log, repeat, "An admin started it.", builds)


def start_due_rounds() -> None:
    """Start the rounds that are due. However many were missed, one is started."""
    may_be_due = Q(due_at__lte=timezone.now()) | Q(on_new_build=True)
    for repeat in Repeat.objects.filter(may_be_due):
        _give_up_on_replaced_builds(repeat)
        if not _wants_a_round(repeat):
            continue  # most sweeps end here, and need not wait for the lock
        with writing(SCHEDULER) as log:
            repeat.refresh_from_db()
            if _wants_a_round(repeat):
                _start_due_round(log, repeat)


def able_hosts(repeat: Repeat) -> list[Host]:
    """Return the hosts of a repeat's machines that have its engine, online or not."""
    first_round = repeat.first_round
    wanted = Ability(first_round.engine, build="")
    hosts = Host.objects.filter(hardware__in=first_round.machine_ids, revoked=False)
    return [one for one in hosts.select_related("hardware") if wanted in one.abilities]


def obstacle_to_rounds(repeat: Repeat) -> str:
    """Return why no round of a repeat can start, or "" if one can."""
    if repeat.is_paused:
        return "No round starts while one of its models is held for licence review."
    if able_hosts(repeat):
        return ""
    first_round = repeat.first_round
    if not Host.objects.serving().filter(hardware__in=first_round.machine_ids).exists():
        return "Its machines have no host, or only revoked ones, so no round can start."
    return f"No host of its machines has {first_round.engine}, so no round can start."


def _builds_still_there(wave: Wave, hosts: list[Host]) -> dict[int, str]:
    """Return the one build that a wave asked each machine for, if a host has it."""
    asked = wave.jobs.order_by().values_list("hardware", "engine_build").distinct()
    by_machine = grouped(asked, itemgetter(0))
    engine, builds = wave.engine, {}
    for machine_id, rows in by_machine.items():
        names = [name for _, name in rows]
        its_hosts = [host for host in hosts if host.hardware_id == machine_id]
        ability = Ability(engine, names[0])
        if len(names) == 1 and any(ability in host.abilities for host in its_hosts):
            builds[machine_id] = names[0]
    return builds


def _repeat_of(wave: Wave) -> Repeat:
    if wave.repeat is None:
        if not wave.engine:
            raise RefusalError("This wave lists no job, so there is nothing to repeat.")
        wave.repeat = Repeat.objects.create()
        wave.save(update_fields=["repeat"])
    return wave.repeat


def _count_days_from_now(repeat: Repeat) -> None:
    days = repeat.every_days
    repeat.due_at = timezone.now() + timedelta(days=days) if days else None


def _wants_a_round(repeat: Repeat) -> bool:
    if repeat.open_jobs.exists() or repeat.is_paused:
        return False
    return bool((repeat.is_due and able_hosts(repeat)) or new_builds(repeat))


def _give_up_on_replaced_builds(repeat: Repeat) -> None:
    """Cancel jobs whose build a newer one has replaced. They would wait for ever."""
    waiting = repeat.open_jobs.filter(status=Job.Status.QUEUED).exclude(engine_build="")
    if not waiting.exists() or not (builds := new_builds(repeat)):
        return
    with write_lock():
        fleet = Fleet()
        for job in waiting.filter(hardware__in=builds).select_related("request"):
            matchers = fleet.of_machine(job.hardware_id)
            engine, build = job.request.engine, job.engine_build
            if not any(one.has_engine(engine, build) for one in matchers):
                newer = builds[job.hardware_id].name
                reason = f"Build {newer} replaced {job.engine_build} before this ran."
                decisions.cancel(
                    job.request_id, actor=SCHEDULER, reason=reason, job_id=job.pk
                )


def _start_due_round(log: Log, repeat: Repeat) -> None:
    is_due, found = repeat.is_due, new_builds(repeat)
    causes = [f"Host {one.host} got build {one.name}." for one in found.values()]
    builds = {hardware_id: one.name for hardware_id, one in found.items()}
    if is_due:
        causes.insert(0, "It was due.")
        _count_days_from_now(repeat)
    note_builds(repeat)
    _start_round(log, repeat, " ".join(causes), builds, only_those=not is_due)


def _start_round(
    log: Log,
    repeat: Repeat,
    cause: str,
    builds: dict[int, str],
    *,
    only_those: bool = False,
) -> Wave:
    """Queue a round, given the builds that some machines are to run it on."""
    served = {host.hardware_id for host in able_hosts(repeat)}
    fleet = Fleet()
    lines = _lines_to_repeat(repeat)
    for line in lines:
        line.build = builds.get(line.hardware.pk, "")
        needs = Needs.of_request(line.request, line.build)
        if line.hardware.pk not in served:
            line.why_skipped = Reason("The machine had no host with this engine")
        elif not fleet.able_hosts(line.hardware.pk, needs):
            line.why_skipped = Reason("The machine had no host that could run this")
        elif only_those and line.hardware.pk not in builds:
            line.why_skipped = Reason("The machine had no new build")

    latest = repeat.latest_round
    wave = Wave.everything.create(
        name=latest.name,
        roadmap_item=latest.roadmap_item,
        repeat=repeat,
        round=latest.round + 1,
        cause=cause,
    )
    queue_lines(log, wave, lines)
    repeat.save()
    return wave


def _lines_to_repeat(repeat: Repeat) -> list[Line]:
    """Return all that the first round ran or skipped, on the weights measured since."""
    first_round = repeat.first_round
    jobs = first_round.jobs.select_related("request", "candidate", "hardware")
    lines = [Line.of_job(job) for job in jobs]
    lines += map(Line.of_skip, first_round.skips.select_related("hardware"))

    keys = UsualKeys(lines)
    by_model: dict[str, dict[object, Line]] = {}  # so that a host fetches each once
    for line in lines:
        work = line.work(keys)
        by_model.setdefault(work.model_key, {}).setdefault(work, line)
    lines = [line for of_model in by_model.values() for line in of_model.values()]
    _keep_the_weights(repeat, lines)
    return lines


def _keep_the_weights(repeat: Repeat, lines: list[Line]) -> None:
    measured = Candidate.everything.filter(request__wave__repeat=repeat).exclude(
        sha256=""
    )
    rows = measured.order_by().values_list("key", "quant", "sha256", "revision")
    weights = {(key, quant): rest for key, quant, *rest in rows.distinct()}
    for line in lines:
        candidate = line.candidate
        same = weights.get((candidate.key, candidate.quant))
        if same and line.request.protocol != "ladder":  # it has weights for each quant
            candidate.sha256, candidate.revision = same
