"""`benchsite wave` previews or starts a wave, and can wait for its summary."""

import time
from argparse import ArgumentParser
from typing import Any

from django.core.exceptions import ValidationError

from requests_queue.intake import DEFAULT_PROTOCOL, RequestInput, check_wave_size
from requests_queue.models import Job, RoadmapItem, Wave
from requests_queue.waves import summarise
from requests_queue.waves.lines import Line
from requests_queue.waves.moves_report import in_a_sentence, ranked_moves
from requests_queue.waves.planning import cross
from requests_queue.waves.previewing import Preview, preview_of
from requests_queue.waves.progress import progress_of
from requests_queue.waves.repeating import Schedule
from requests_queue.waves.starting import Choices, queue_wave
from results.core import display
from results.core.errors import RefusalError
from results.management.base import SiteCommand, require_database
from results.models import FigureVersion
from results.publishing.importing import pairs
from workers.contract import DEFAULT_ENGINE, ENGINES, PROTOCOL_OPTIONS


class Command(SiteCommand):
    help = (
        "Queue every model on every machine under every protocol, "
        "except what is already measured."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--name", default="Wave")
        parser.add_argument("--models", nargs="+", required=True)
        parser.add_argument("--quants", nargs="+", default=[])
        parser.add_argument(
            "--hardware",
            nargs="+",
            default=[],
            help="default: every class that has a host",
        )
        parser.add_argument(
            "--protocols",
            nargs="+",
            default=[DEFAULT_PROTOCOL],
            choices=PROTOCOL_OPTIONS,
        )
        parser.add_argument("--engine", default=DEFAULT_ENGINE, choices=ENGINES)
        parser.add_argument(
            "--set", action="append", default=[], metavar="OPTION=VALUE"
        )
        parser.add_argument(
            "--again", action="store_true", help="measure what is already measured too"
        )
        parser.add_argument(
            "--every-days", type=int, metavar="N", help="repeat it every N days"
        )
        parser.add_argument(
            "--on-new-build",
            action="store_true",
            help="repeat it when a host gets a new build of the engine",
        )
        parser.add_argument(
            "--roadmap-item", type=int, metavar="ID", help="the item that it belongs to"
        )
        parser.add_argument(
            "--dry-run",
            action="store_true",
            help="list what it would run, skip and take, and start nothing",
        )
        parser.add_argument(
            "--wait",
            action="store_true",
            help="wait for its end, and print the summary",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        require_database()
        ask = RequestInput(
            models=options["models"],
            quants=options["quants"],
            hardware=options["hardware"],
            engine=options["engine"],
            options=pairs(options["set"]),
        )
        choices = _choices(options)
        try:
            check_wave_size(ask, options["protocols"])
            lines = cross(ask, options["protocols"])
        except ValidationError as error:
            raise RefusalError(error.messages[0]) from error
        preview = preview_of(lines, choices)
        if options["dry_run"]:
            self._print_lines(preview)
            self._print_totals(preview)
            self.stdout.write(
                f"It would queue {len(preview.jobs)} jobs "
                f"and skip {len(preview.skipped)}. Nothing was started."
            )
            return
        name = options["name"][:200]
        wave = queue_wave(name, lines, actor="command line", choices=choices)
        self._print_totals(preview)
        if wave.repeat:
            self.stdout.write(f"It repeats {wave.repeat}.")
        self.stdout.write(
            f"Queued {len(lines) - wave.skipped} jobs and skipped {wave.skipped}. "
            f"Follow them at {wave.get_absolute_url()}"
        )
        if options["wait"]:
            while wave.requests.open().exists():
                time.sleep(2)
            self._print_summary(wave)

    def _print_lines(self, preview: Preview) -> None:
        for job in preview.jobs:
            warning = "; it may not fit" if job.is_too_large else ""
            self.stdout.write(f"Run     {_title(job.line)}: {job.takes}{warning}")
        for line in preview.skipped:
            assert line.why_skipped
            self.stdout.write(f"Skip    {_title(line)}: {line.why_skipped.text}")

    def _print_totals(self, preview: Preview) -> None:
        for total in preview.machines:
            counts = f"{total.job_count} to run, {total.skip_count} skipped"
            text = f"Total   {total.hardware}: {counts}; time: {total.takes}."
            self.stdout.write(f"{text} {total.obstacle}".rstrip())

    def _print_summary(self, wave: Wave) -> None:
        summary = summarise(wave)
        self._print_figures("New", summary.figures)
        self._print_figures("Record", summary.records)
        self._print_figures("Refused", summary.refusals)
        for job in summary.failures:
            cause = job.last_attempt.cause if job.last_attempt else ""
            self.stdout.write(f"Failed  {job}: {cause}")
        if moved := in_a_sentence(ranked_moves(wave)):
            self.stdout.write(moved)
        if cancelled := progress_of(wave).counts.get(Job.Status.CANCELLED):
            self.stdout.write(f"Jobs cancelled: {cancelled}.")
        self.stdout.write(
            f"The wave has ended, with {len(summary.failures)} failed "
            f"and {summary.held} held for review."
        )

    def _print_figures(self, title: str, figures: list[FigureVersion]) -> None:
        for figure in figures:
            setup = f"{figure.model} {figure.quant} on {figure.hardware}"
            result = f"{figure.protocol} {figure.metric} {display.value_text(figure)}"
            self.stdout.write(f"{title:8}{setup}: {result}")


def _choices(options: dict[str, Any]) -> Choices:
    schedule = Schedule(options["every_days"], options["on_new_build"])
    schedule.check()
    item_id, item = options["roadmap_item"], None
    if item_id is not None:
        item = RoadmapItem.objects.filter(pk=item_id).first()
        if item is None:
            raise RefusalError(f"There is no roadmap item {item_id}.")
    return Choices(item, schedule, options["again"])


def _title(line: Line) -> str:
    return f"{line} on {line.hardware}, {line.request.protocol}"
