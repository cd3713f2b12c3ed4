"""Ties roadmap items and questions to the models that they name, for embargoes."""

from django.db.models import Q
from django.db.models.signals import post_save
from django.dispatch import receiver

from requests_queue.models.requests import Request
from requests_queue.models.roadmap import RoadmapItem
from results.core.records import name_key
from results.models import LanguageModel, ModelAlias
from results.review.naming import names_in


def tie_to_named_models(row: RoadmapItem | Request) -> None:
    """Record which models a row's public words name. Call it when those change."""
    row.about.set(_named_in(row.public_words, _model_ids_by_key()))


@receiver(post_save, sender=LanguageModel)
def follow_embargo(instance: LanguageModel, **_: object) -> None:
    """Read all words again, since they may be older than the model or its names."""
    if not instance.held:
        return
    ids_by_key = _model_ids_by_key()
    ids_by_key[name_key(instance.name)] = instance.pk  # a new model has no alias yet
    questions = Request.everything.filter(Q(protocol="") | ~Q(question=""))
    rows: list[RoadmapItem | Request] = [*RoadmapItem.everything.all(), *questions]
    for row in rows:
        row.about.set(_named_in(row.public_words, ids_by_key))


def _model_ids_by_key() -> dict[str, int]:
    return dict(ModelAlias.objects.values_list("key", "entry"))


def _named_in(text: str, ids_by_key: dict[str, int]) -> set[int]:
    return {ids_by_key[key] for key in names_in(text, ids_by_key)}
