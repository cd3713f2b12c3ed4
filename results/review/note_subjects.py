"""The runs, models and machines that a note cites or names."""

import re
from collections.abc import Iterable
from urllib.parse import unquote_plus

from results.models import Hardware, LanguageModel, Run
from results.models.notes import NoteFacts
from results.queries.catalog_index import CatalogIndex
from results.review.citations import Citation
from results.review.naming import ids_named_in
from results.review.note_text import read_contents

RUN_ADDRESS = re.compile(r"/runs/(\d{1,9})/")


class Subjects:
    """What one text of a note is about."""

    def __init__(
        self, text: NoteFacts, citations: Iterable[Citation], catalog: CatalogIndex
    ) -> None:
        embeds = read_contents(text.body).embeds
        addresses = ". ".join(unquote_plus(embed.address) for embed in embeds)
        self._words = f"{text.title}. {text.body}. {addresses}"
        self._cited = text.cited
        self._catalog = catalog
        self._figures = []
        for citation in citations:
            self._figures += citation.figures
        run_ids = {int(number) for number in RUN_ADDRESS.findall(addresses)}
        run_ids.update(figure.run_id for figure in self._figures)
        self.runs = list(Run.everything.filter(pk__in=run_ids))

    @property
    def named_models(self) -> list[LanguageModel]:
        ids = ids_named_in(self._words, self._catalog.models)
        return list(LanguageModel.everything.filter(pk__in=ids))

    @property
    def named_machines(self) -> list[Hardware]:
        ids = ids_named_in(self._words, self._catalog.hardware)
        return list(Hardware.objects.filter(pk__in=ids))

    @property
    def revealed_models(self) -> list[LanguageModel]:
        """Every model that a reader can learn of from the text, past values too."""
        ids = ids_named_in(f"{self._words}. {self._cited}", self._catalog.models)
        ids.update(run.model_id for run in self.runs)
        return list(LanguageModel.everything.filter(pk__in=ids))
