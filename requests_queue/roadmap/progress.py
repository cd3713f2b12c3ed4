"""How far a roadmap item has come. It is never stored, so it cannot go stale."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import Count, Max, Q, QuerySet

from requests_queue.job_counts import JobCounts
from requests_queue.models import Job, Request, RoadmapItem, RoadmapVote, Wave

Stage = RoadmapItem.Stage
OPEN_STATES = (Stage.RUNNING, Stage.PLANNED)
# A request belongs to an item by itself or through its wave, and never both ways.
WAYS_TO_BELONG = ("request__roadmap_item", "request__wave__roadmap_item")


@dataclass
class Progress:
    """An item with its votes and its work, of which embargoed jobs are part too."""

    item: RoadmapItem
    changed_at: datetime  # of the item or of its work
    votes: int = 0
    jobs: JobCounts = field(default_factory=JobCounts)
    undecided: int = 0  # requests that are planned or await approval
    repeats: bool = False  # one of its waves will run again

    @property
    def state(self) -> str:
        """What the lab last said, unless the item's work says otherwise."""
        stage = self.item.stage
        if self.jobs.open or self.repeats or stage == Stage.RUNNING:
            return Stage.RUNNING
        if stage == Stage.DROPPED:
            return Stage.DROPPED
        has_results = self.jobs[Job.Status.DONE] > 0
        if self.undecided:
            return Stage.RUNNING if has_results else Stage.PLANNED
        return Stage.DONE if has_results or stage == Stage.DONE else Stage.PLANNED

    @property
    def state_words(self) -> str:
        if self.state == Stage.DONE and self.jobs.is_partly_done:
            return "Partly done"
        return Stage(self.state).label

    @property
    def words(self) -> str:
        """Its work in a sentence or three, or "" if it has none."""
        sentences = []
        if self.jobs:
            sentences.append(f"{self.jobs}.")
        if self.undecided:
            requests = "request is" if self.undecided == 1 else "requests are"
            sentences.append(f"{self.undecided:,} {requests} not queued yet.")
        if self.repeats:
            sentences.append("One of its waves repeats.")
        return " ".join(sentences)

    @property
    def is_open(self) -> bool:
        return self.state in OPEN_STATES

    @property
    def drop_reason(self) -> str:
        return self.item.drop_reason if self.state == Stage.DROPPED else ""


def progress_of(item: RoadmapItem) -> Progress:
    [progress] = progress_of_each([item])
    return progress


def progress_of_each(items: Iterable[RoadmapItem]) -> list[Progress]:
    by_id = {item.pk: Progress(item, item.changed_at) for item in items}
    for way in WAYS_TO_BELONG:
        jobs = Job.everything.filter(Q((f"{way}__in", by_id)), retried=False)
        groups = jobs.order_by().values_list(way, "status")
        for item_id, status, count, changed_at in groups.annotate(
            Count("pk"), Max("request__changed_at")
        ):
            progress = by_id[item_id]
            progress.jobs[status] += count
            progress.changed_at = max(progress.changed_at, changed_at)

    undecided = Request.everything.filter(
        roadmap_item__in=by_id, status=Request.Status.RECEIVED
    )
    for item_id, count in undecided.values_list("roadmap_item").annotate(Count("pk")):
        by_id[item_id].undecided = count
    will_run_again = Q(repeat__every_days__gt=0) | Q(repeat__on_new_build=True)
    repeating = Wave.everything.filter(will_run_again, roadmap_item__in=by_id)
    for item_id in repeating.values_list("roadmap_item", flat=True).distinct():
        by_id[item_id].repeats = True
    votes = RoadmapVote.objects.filter(item__in=by_id)
    for item_id, count in votes.values_list("item").annotate(Count("pk")):
        by_id[item_id].votes = count
    return list(by_id.values())


def by_state(items: QuerySet[RoadmapItem]) -> dict[str, list[Progress]]:
    """Group items: the open ones in the lab's order, the ended ones latest first."""
    groups: dict[str, list[Progress]] = {
        state: [] for state in (*OPEN_STATES, Stage.DONE, Stage.DROPPED)
    }
    for progress in progress_of_each(items):
        groups[progress.state].append(progress)
    for state in (Stage.DONE, Stage.DROPPED):
        groups[state].sort(key=lambda progress: progress.changed_at, reverse=True)
    return groups
