"""Models that are the same weights under other names."""

from django.db.models import Q, QuerySet

from results.models import LanguageModel


def twins_of(model: LanguageModel) -> QuerySet[LanguageModel]:
    """Return the other public models that are said or seen to have the same weights."""
    tensors = model.weights.exclude(tensors_sha256="").values("tensors_sha256")
    same = (
        Q(same_weights_as=model)
        | Q(pk=model.same_weights_as_id)
        | Q(weights__tensors_sha256__in=tensors)
    )
    if model.same_weights_as_id:
        same |= Q(same_weights_as=model.same_weights_as_id)
    return LanguageModel.objects.public().filter(same).exclude(pk=model.pk).distinct()
