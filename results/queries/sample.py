"""The part of the catalog that came with the sample."""

from django.db.models import Exists, OuterRef

from results.models import AuditSubject, Hardware, LanguageModel, Run, Source


def only_in_hidden_sample(table: type[LanguageModel | Hardware]) -> list[int]:
    """Return the ids of the items that a hidden sample added, and no other run has."""
    hidden = list(Source.objects.filter(hidden=True).values_list("pk", flat=True))
    if not hidden:
        return []
    column = str(table._meta.verbose_name)
    # One import's audit entries share their time.
    of_its_runs = AuditSubject.objects.filter(run__source__in=hidden).order_by("entry")
    imported_at = of_its_runs.values("entry__time")[:1]
    added = AuditSubject.objects.filter(entry__time=imported_at, run=None)
    other_runs = Run.everything.filter(**{column: OuterRef("pk")})
    other_runs = other_runs.exclude(source__in=hidden)
    unused = table.everything.filter(~Exists(other_runs), pk__in=added.values(column))
    return list(unused.values_list("pk", flat=True))
