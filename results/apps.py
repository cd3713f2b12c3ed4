"""The app's configuration, with the steps that follow a migration or an embargo."""

from django.apps import AppConfig
from django.db.models.signals import post_migrate


class ResultsConfig(AppConfig):
    name = "results"

    def ready(self) -> None:
        # These need the models, which are loaded only now.
        from results.access.permissions import create_groups
        from results.models import triggers
        from results.models.signals import embargo_widened
        from results.publishing.upgrading import derive_what_is_missing
        from results.review import notes

        embargo_widened.connect(notes.tie_to)
        post_migrate.connect(triggers.install, sender=self)
        post_migrate.connect(create_groups, sender=self)
        post_migrate.connect(derive_what_is_missing, sender=self)
