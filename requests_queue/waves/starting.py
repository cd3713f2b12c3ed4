"""Starting a wave, and changing what was chosen for it."""

from typing import NamedTuple

from requests_queue import intake
from requests_queue.models import RoadmapItem, Wave
from requests_queue.roadmap.changes import require_not_dropped
from requests_queue.waves.lines import Line, queue_lines
from requests_queue.waves.planning import cross, digest_of
from requests_queue.waves.repeating import NEVER, Schedule, set_schedule
from requests_queue.waves.skipping import mark_needless
from results.core.errors import ConflictError
from results.publishing.audit import write_lock, writing


class Choices(NamedTuple):
    """What an admin chooses for a wave, besides its lists."""

    roadmap_item: RoadmapItem | None = None
    schedule: Schedule = NEVER
    again: bool = False  # it measures what the lab has measured already

    @property
    def measures_again(self) -> bool:
        """A repeat does so from its first round, which the second is compared with."""
        return self.again or self.schedule != NEVER


USUAL = Choices()


class OutdatedPreviewError(ConflictError):
    """The wave would no longer do what its preview showed."""


def start_wave(
    name: str, ask: intake.RequestInput, protocols: list[str], *, actor: str
) -> Wave:
    """Queue every combination that the lab has not yet measured or queued."""
    return queue_wave(name, cross(ask, protocols), actor=actor)


def queue_wave(
    name: str,
    lines: list[Line],
    *,
    actor: str,
    choices: Choices = USUAL,
    previewed: str = "",
) -> Wave:
    """Queue the lines that are needed. Given a preview's digest, do that or nothing."""
    with writing(actor) as log:
        mark_needless(lines, again=choices.measures_again)
        if previewed and previewed != digest_of(lines):
            raise OutdatedPreviewError(
                "Nothing was started: the form or the queue has changed since the "
                "preview. This is what the wave would do now."
            )
        if choices.roadmap_item:
            require_not_dropped(choices.roadmap_item.pk)
        wave = Wave.everything.create(name=name, roadmap_item=choices.roadmap_item)
        queue_lines(log, wave, lines)
        set_schedule(wave, choices.schedule)
    return wave


def change_wave(wave: Wave, name: str, choices: Choices) -> None:
    """Give a wave, with all its rounds, another name, roadmap item and schedule."""
    with write_lock():
        item = choices.roadmap_item
        if item and (item.pk != wave.roadmap_item_id or choices.schedule != NEVER):
            require_not_dropped(item.pk)
        set_schedule(wave, choices.schedule)
        rounds = wave.repeat.rounds if wave.repeat else Wave.objects.filter(pk=wave.pk)
        rounds.update(name=name, roadmap_item=choices.roadmap_item)
