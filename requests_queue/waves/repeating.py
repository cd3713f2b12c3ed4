"""Running a wave again: on a schedule, on a new build, or when an admin says so."""

from datetime import timedelta
from typing import NamedTuple

from django.db.models import Q
from django.utils import timezone

from requests_queue import decisions
from requests_queue.models import Candidate, Host, Job, Repeat, Wave
from requests_queue.waves.lines import Line, Reason, UsualKeys, queue_lines
from requests_queue.waves.new_builds import NewBuild, new_builds, note_builds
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
    """Start a wave's next round now."""
    with writing(actor) as log:
        wave.refresh_from_db()
        repeat = _repeat_of(wave)
        if repeat.open_jobs.exists():
            raise ConflictError(
                "A round is still open. Wait for its end, or cancel the rest of it."
            )
        if not has_a_host(repeat):
            raise RefusalError("None of this wave's machines has a host.")
        return _start_round(log, repeat, "An admin started it.", new_builds(repeat))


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


def has_a_host(repeat: Repeat) -> bool:
    machine_ids = repeat.first_round.machine_ids
    return Host.objects.filter(hardware__in=machine_ids, revoked=False).exists()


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
    if repeat.open_jobs.exists():
        return False
    return (repeat.is_due and has_a_host(repeat)) or bool(new_builds(repeat))


def _give_up_on_replaced_builds(repeat: Repeat) -> None:
    """Cancel jobs whose build a newer one has replaced. They would wait for ever."""
    waiting = repeat.open_jobs.filter(status=Job.Status.QUEUED).exclude(engine_build="")
    if not waiting.exists() or not (builds := new_builds(repeat)):
        return
    with write_lock():
        hosts = list(Host.objects.filter(revoked=False).select_related("hardware"))
        for job in waiting.filter(hardware__in=builds).select_related("request"):
            if not any(host.can_run(job) for host in hosts):
                newer = builds[job.hardware_id].name
                reason = f"Build {newer} replaced {job.engine_build} before this ran."
                decisions.cancel(
                    job.request_id, actor=SCHEDULER, reason=reason, job_id=job.pk
                )


def _start_due_round(log: Log, repeat: Repeat) -> None:
    builds = new_builds(repeat)
    if repeat.is_due:
        _start_round(log, repeat, "It was due.", builds)
    else:
        _start_round(log, repeat, "", builds, only_new_builds=True)


def _start_round(
    log: Log,
    repeat: Repeat,
    cause: str,
    builds: dict[int, NewBuild],
    *,
    only_new_builds: bool = False,
) -> Wave:
    served = decisions.served_hardware()
    lines = _lines_to_repeat(repeat)
    for line in lines:
        if build := builds.get(line.hardware.pk):
            line.build = build.name
        elif line.hardware not in served:
            line.why_skipped = Reason("The machine had no host")
        elif only_new_builds:
            line.why_skipped = Reason("The machine had no new build")

    causes = [f"Host {one.host} got build {one.name}." for one in builds.values()]
    latest = repeat.latest_round
    wave = Wave.everything.create(
        name=latest.name,
        roadmap_item=latest.roadmap_item,
        repeat=repeat,
        round=latest.round + 1,
        cause=" ".join([cause, *causes]).strip(),
    )
    queue_lines(log, wave, lines)
    note_builds(repeat)
    if not only_new_builds:
        _count_days_from_now(repeat)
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
