"""Ties roadmap items and questions to the models that they name, for embargoes."""

from django.db.models import Q
from django.dispatch import receiver

from requests_queue.models.requests import Request
from requests_queue.models.roadmap import RoadmapItem
from results.models import AuditEntry, AuditSubject, LanguageModel, ModelAlias
from results.models.signals import embargo_widened
from results.review.naming import ids_named_in


def tie_to_named_models(row: RoadmapItem | Request) -> None:
    """Record which models a row's public words name. Call it when those change."""
    row.about.set(ids_named_in(row.public_words, _model_ids_by_key()))


@receiver(embargo_widened)
def follow_embargo(model: LanguageModel, **_: object) -> None:
    """Read all words again, since they may be older than the model or its names."""
    ids_by_key = _model_ids_by_key()
    questions = Request.everything.filter(Q(protocol="") | ~Q(question=""))
    for rows in (RoadmapItem.everything.all(), questions):
        tied_ids = set(rows.filter(about=model).values_list("pk", flat=True))
        for row in rows:
            named = ids_named_in(row.public_words, ids_by_key)
            if model.pk in named or row.pk in tied_ids:
                row.about.set(named)
    for question in questions.filter(about=model):
        _tie_entries(question, model)


def _tie_entries(question: Request, model: LanguageModel) -> None:
    """Withhold the log's entries about a question, which hold the lab's answer."""
    decisions = AuditEntry.everything.filter(kind=AuditEntry.Kind.REQUEST)
    for entry in decisions.filter(body__contains=f'"id":{question.pk},'):
        if entry.content["request"]["id"] == question.pk:
            AuditSubject.objects.get_or_create(entry=entry, model=model)


def _model_ids_by_key() -> dict[str, int]:
    return dict(ModelAlias.objects.values_list("key", "entry"))
