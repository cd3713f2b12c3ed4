"""Narrows the reader's filters to one source, and one choice for each control."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from django import forms
from django.core.exceptions import BadRequest
from django.db.models import Count, Exists, OuterRef, Q
from django.http import HttpRequest

from results.core.batches import batched
from results.core.records import name_key
from results.models import FigureVersion, Hardware, LanguageModel, Source
from results.models.figures import VersionQuerySet
from results.pages.answers.parts import Control
from results.pages.listing import Row, TableQuery, natural_key
from results.pages.sentences import Sentence, count_of
from results.queries.filter_types import MAX_VALUES
from results.queries.filters import FigureFilter
from results.queries.loading import load
from results.queries.matching import UNKNOWN
from results.queries.parameters import checked
from results.queries.past import listed_now

# A page that sets many setups side by side opens on this lab once it has so many.
ENOUGH_SETUPS = 5
MACHINES_AT_ONCE = 12
MAX_OPTIONS = 200
THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+(\.\d*)?")

Choice = TypeVar("Choice")


class AnswerFilter(FigureFilter):
    """Each table has columns of its own, and so checks `ordering` itself."""

    ordering = None  # type: ignore[assignment]


class Scope:
    def __init__(self, request: HttpRequest) -> None:
        self.request = request
        self.filters = checked(AnswerFilter, request)
        self.catalog = self.filters.names
        self.tables = TableQuery(request)
        self.controls: list[Control] = []
        self.source: Source | None = None
        self.notices: list[str] = []
        self.caveats: list[Sentence] = []  # of any claim that the page makes

    @property
    def public_figures(self) -> VersionQuerySet:
        """Every public figure of the page's time, whatever the filters."""
        return FigureVersion.everything.filter(self.filters.visible)

    @property
    def is_past(self) -> bool:
        return self.filters.audit_number is not None

    def fetch(self, figures: Iterable[FigureVersion]) -> list[FigureVersion]:
        """Give figures their catalog items and their findings, to be shown."""
        return load(figures, self.catalog)

    def each_figure(
        self, row_of: Callable[[FigureVersion], Row]
    ) -> Callable[[list[FigureVersion]], list[Row]]:
        """Make the `rows_of` of a listing that has a row for each figure."""
        return lambda figures: [row_of(figure) for figure in self.fetch(figures)]

    def from_one_source(
        self, has_data: Q, *, chosen_later: Sequence[str] = (), lab_needs: int = 1
    ) -> VersionQuerySet:
        """Return the figures of the source asked for, or else of the default one.

        That is this lab if it has `lab_needs` setups, and otherwise the largest source.
        """
        # A choice left over from another source must not take that source off the menu.
        figures = self.filters.figures(without=["source", *chosen_later])
        with_data = Exists(figures.filter(has_data, source=OuterRef("pk")))
        others = Source.objects.exclude(kind=Source.Kind.READERS)
        sources = list(others.filter(with_data))

        asked = self.filters.chosen["source"]
        if asked:
            found = self.catalog.source(asked[0])
            if found and found.kind != Source.Kind.READERS:
                self.source = found
            if len(asked) > 1:
                self.notices.append("This page shows one source at a time.")
        elif sources:
            matching = self.filters.figures(without=["source"]).filter(has_data)
            self.source = _default_source(sources, matching, lab_needs)

        if self.source and self.source not in sources:
            sources.append(self.source)
        if sources:
            options = {source.slug: source.name for source in sources}
            if self.source is None:
                options[asked[0]] = asked[0]
            slug = self.source.slug if self.source else asked[0]
            self._menu("source", "Source", options, slug, is_asked=bool(asked))
        return figures.filter(source=self.source) if self.source else figures.none()

    def _menu(
        self,
        name: str,
        label: str,
        options: Mapping[Any, str],
        selected: object,
        *,
        is_asked: bool,
    ) -> None:
        """Add a menu. A default is sent as a blank, so that it stays a default."""
        value = selected if is_asked else ""
        pairs = [(value if key == selected else key, options[key]) for key in options]
        self.controls.append(Control(name, label, value, pairs))

    def choose(
        self,
        name: str,
        label: str,
        offered: Sequence[Choice],
        describe: Callable[[Choice], str] = str,
        default: Choice | None = None,
    ) -> Choice | None:
        """Return the value asked for if it is on offer, else the default or first."""
        if not offered:
            return None
        options = {}
        by_key = {}
        for value in offered:
            options[value or UNKNOWN] = describe(value) if value else "not stated"
            by_key[name_key(str(value or UNKNOWN))] = value

        asked = self.request.GET.get(name, "").strip()
        is_offered = name_key(asked) in by_key
        chosen = by_key.get(name_key(asked), default or offered[0])
        selected = chosen or UNKNOWN
        self._menu(name, label, options, selected, is_asked=is_offered)
        if asked and not is_offered:
            self.notices.append(
                f"{label}: there is nothing for “{asked}”, so this shows "
                f"{options[selected]}."
            )
        return chosen

    def choose_commonest(
        self,
        figures: VersionQuerySet,
        name: str,
        label: str,
        describe: Callable[[str], str] = str,
    ) -> str:
        """Offer the values that figures have in a column of text, commonest first."""
        commonest = count_by(figures, name).most_common(MAX_OPTIONS)
        offered = [value for value, _ in commonest]
        return self.choose(name, label, offered, describe) or ""

    def choose_group(
        self, name: str, label: str, items: list[Choice], size: int
    ) -> list[Choice]:
        """Offer what has a column or a table each, so many at a time. A CSV has all."""
        if self.tables.is_csv or len(items) <= size:
            return items
        groups = {}
        for index, group in enumerate(batched(items, size)):
            start = index * size
            groups[f"{start + 1} to {start + len(group)}"] = group
        return groups[self.choose(name, label, list(groups)) or ""]

    def choose_machines(self, counts: Counter[int]) -> list[Hardware]:
        """Return machines by their counts of figures, a dozen at a time."""
        busiest = sorted(counts, key=lambda pk: (-counts[pk], pk))
        label = "Machines, busiest first"
        ids = self.choose_group("machines", label, busiest, MACHINES_AT_ONCE)
        if len(ids) < len(busiest):
            in_view = count_of(len(ids), "machine", "#controls")
            words = "It is about the {} in view; a menu offers the others."
            self.caveats.append(Sentence(words, in_view))
        return [self.catalog.machine_by_id[pk] for pk in ids]

    def optional(
        self, name: str, label: str, values: Iterable[str], *, is_minor: bool = False
    ) -> None:
        """Add a control for an ordinary filter, unless it has several values."""
        given = [value for value in self.request.GET.getlist(name) if value.strip()]
        distinct = {value or UNKNOWN for value in values}
        offered = sorted(distinct, key=natural_key)[:MAX_OPTIONS]
        if len(given) > 1 or not (len(offered) > 1 or given):
            return
        chosen = self._usual_spelling(name, "".join(given), offered)
        if chosen and chosen not in offered:
            offered.append(chosen)
        options = [("", "any"), *((value, value) for value in offered)]
        self.controls.append(Control(name, label, chosen, options, is_minor=is_minor))

    def _usual_spelling(self, name: str, given: str, offered: list[str]) -> str:
        key = name_key(given)
        if name == "hardware" and key in self.catalog.hardware:
            return self.catalog.machine_by_id[self.catalog.hardware[key]].name
        if name == "source" and given and (source := self.catalog.source(given)):
            return source.name
        return next((value for value in offered if name_key(value) == key), given)

    def filter_control(self, name: str, label: str, has_data: Q) -> None:
        """Add a control with each value that the page's other filters leave."""
        figures = self.filters.figures(without=[name]).filter(has_data)
        if self.source:
            figures = figures.filter(source=self.source)
        values = figures.order_by().values_list(name, flat=True).distinct()
        if labels := self.catalog.labels.get(name):
            self.optional(name, label, [labels.get(pk, "") for pk in values])
        else:
            self.optional(name, label, values)

    def origin_controls(self) -> None:
        models = listed_now(LanguageModel).order_by()
        known = list(models.values_list("origin", "lineage").distinct())
        self.optional("origin", "Origin", [origin for origin, _ in known])
        self.optional("lineage", "Lineage", [lineage for _, lineage in known])

    def number(
        self,
        name: str,
        label: str,
        default: float | None = None,
        *,
        is_minor: bool = False,
    ) -> float | None:
        # The page is redrawn while a reader types, so the box keeps just what it held.
        typed = self.request.GET.get(name, "")
        field = forms.FloatField(required=False, min_value=0, max_value=10**9)
        try:
            value: float | None = field.clean(_without_thousands(typed.strip()))
        except forms.ValidationError as error:
            raise BadRequest(f"{name}: {error.messages[0]}") from error
        control = Control(name, label, typed, kind="number", is_minor=is_minor)
        if default is not None:
            control.placeholder = f"{default:,.10g}"
        self.controls.append(control)
        return default if value is None else value

    def boxes(self, name: str, label: str, options: Mapping[str, str]) -> list[str]:
        """Offer any number of the options, and return those that are ticked."""
        given = {name_key(text) for text in self.request.GET.getlist(name)[:MAX_VALUES]}
        ticked = [value for value in options if name_key(value) in given]
        if len(options) > 1 or ticked:
            pairs = list(options.items())
            self.controls.append(Control(name, label, ticked, pairs, kind="boxes"))
        return ticked


def _without_thousands(text: str) -> str:
    """Drop the commas of "100,000". "0,15" keeps its own, and is refused."""
    return text.replace(",", "") if THOUSANDS.fullmatch(text) else text


def count_by(figures: VersionQuerySet, column: str) -> Counter[Any]:
    counted = figures.values_list(column).annotate(rows=Count("*")).order_by(column)
    return Counter(dict(counted))


def _default_source(
    sources: list[Source], figures: VersionQuerySet, lab_needs: int
) -> Source:
    for source in sources:
        if source.kind == Source.Kind.LAB:
            setups = figures.filter(source=source).values("setup").distinct()
            if len(setups[:lab_needs]) == lab_needs:
                return source
    counted = figures.values_list("source").annotate(Count("setup", distinct=True))
    sizes = dict(counted)
    return max(sources, key=lambda source: sizes.get(source.pk, 0))
