"""What admins do to the roadmap, and readers' votes on it."""

from django.db.models import Max, Q, QuerySet
from django.utils import timezone

from requests_queue.models import RoadmapItem, Wave
from requests_queue.models.mentions import tie_to_named_models
from requests_queue.roadmap.progress import Progress, by_state, progress_of
from results.core.errors import ConflictError, RefusalError
from results.publishing.audit import write_lock

Stage = RoadmapItem.Stage


def add_item(title: str, text: str = "", stage: str = Stage.PLANNED) -> RoadmapItem:
    """Put an item at the end of the roadmap."""
    with write_lock():
        last = RoadmapItem.everything.aggregate(last=Max("position", default=0))["last"]
        item = RoadmapItem(title=title, text=text, stage=stage, position=last + 1)
        _save(item)
    return item


def edit_item(item_id: int, title: str, text: str, stage: str) -> RoadmapItem:
    with write_lock():
        item = _item(item_id)
        if stage == Stage.DONE and item.stage != Stage.DONE:
            _require_no_open_work(progress_of(item), "done")
        item.title, item.text, item.stage = title, text, stage
        if stage != Stage.DROPPED:
            item.drop_reason = ""
        _save(item)
    return item


def drop_item(item_id: int, reason: str) -> RoadmapItem:
    """Give an item up. It stays on the roadmap, with the reason."""
    with write_lock():
        item = _item(item_id)
        _require_no_open_work(progress_of(item), "dropped")
        item.stage, item.drop_reason = Stage.DROPPED, reason
        _save(item)
    return item


def restore_item(item_id: int) -> None:
    with write_lock():
        item = _item(item_id)
        if item.stage != Stage.DROPPED:
            raise ConflictError("This item is not dropped.")
        item.stage, item.drop_reason = Stage.PLANNED, ""
        _save(item)


def delete_item(item_id: int) -> None:
    """Remove a dropped item that nothing belongs to, such as one made by mistake."""
    with write_lock():
        item = _item(item_id)
        if item.stage != Stage.DROPPED or item.waves.exists() or item.requests.exists():
            raise ConflictError(
                "Only a dropped item with no wave and no request can be deleted."
            )
        item.delete()


def move_item(item_id: int, where: str) -> None:
    """Move an open item "up", "down" or to the "top", among those in its state."""
    with write_lock():
        progress = progress_of(_item(item_id))
        if not progress.is_open:
            raise ConflictError("An item that has ended is listed by its date.")
        items = list(RoadmapItem.everything.all())
        alike = by_state(RoadmapItem.everything.all())[progress.state]
        peers = [peer.item for peer in alike]
        place = peers.index(progress.item)
        new_place = {"top": 0, "up": place - 1, "down": place + 1}[where]
        if not 0 <= new_place < len(peers):
            return
        index = items.index(peers[new_place])
        items.remove(progress.item)
        items.insert(index, progress.item)
        for position, item in enumerate(items, 1):
            item.position = position
        RoadmapItem.everything.bulk_update(items, ["position"])


def add_wave(item_id: int, wave_id: int) -> None:
    with write_lock():
        require_not_dropped(item_id)
        free = _with_its_rounds(wave_id).filter(roadmap_item=None)
        if not free.update(roadmap_item=item_id):
            raise ConflictError("Choose a wave that belongs to no item yet.")


def remove_wave(item_id: int, wave_id: int) -> None:
    with write_lock():
        _with_its_rounds(wave_id).filter(roadmap_item=item_id).update(roadmap_item=None)


def _with_its_rounds(wave_id: int) -> QuerySet[Wave]:
    its_repeat = Wave.everything.filter(pk=wave_id).values("repeat")
    return Wave.everything.filter(Q(pk=wave_id) | Q(repeat__in=its_repeat))


def vote(item_id: int, voter: str) -> bool:
    """Count a vote, and return whether it was this voter's first for the item."""
    with write_lock():
        item = _item(item_id)
        if not progress_of(item).is_open:
            raise ConflictError("This item has ended, so it takes no more votes.")
        # The vote is now the reader's own, and stays if their question leaves.
        _, is_new = item.votes.update_or_create(
            voter=voter, defaults={"question": None}
        )
    return is_new


def require_not_dropped(item_id: int) -> None:
    item = _item(item_id)
    if item.stage == Stage.DROPPED:
        raise ConflictError(f"“{item}” is dropped. Put it back on the roadmap first.")


def _require_no_open_work(progress: Progress, state: str) -> None:
    if progress.jobs.open:
        raise ConflictError(
            f"It cannot be {state} while its jobs are queued or running. "
            "Let them end, or cancel them."
        )
    if progress.repeats:
        raise ConflictError(
            f"It cannot be {state} while one of its waves repeats. "
            "Stop that on the wave's page, or take the wave off the item."
        )
    if progress.undecided:
        raise ConflictError(
            f"It cannot be {state} while one of its requests awaits approval. "
            "Decide that request, or take it off the item."
        )


def _item(item_id: int) -> RoadmapItem:
    item = RoadmapItem.everything.filter(pk=item_id).first()
    if item is None:
        raise RefusalError("That item is no longer on the roadmap.")
    return item


def _save(item: RoadmapItem) -> None:
    item.changed_at = timezone.now()
    item.save()
    tie_to_named_models(item)
