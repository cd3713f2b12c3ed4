"""The controls by which an admin changes the plan of one kind of table."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from django import forms
from django.forms.utils import flatatt
from django.http import QueryDict
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from results.core.vocabulary.metrics import METRICS
from results.core.vocabulary.protocols import PROTOCOLS
from results.formats import plan as plans
from results.formats.plan import MAX_MARK, MAX_TEXT, ColumnPlan, TablePlan
from results.pages import plan_words
from results.pages.plan_words import label

MAX_COLUMNS = 60  # that have controls
MAX_TESTS = 40
PLAIN_FIELDS = ("skip", *plan_words.SWITCHES, "decimal", "date_order")


def _labelled(names: Iterable[str]) -> list[tuple[str, str]]:
    return [(name, label(name)) for name in names]


FIGURES = ("A figure", _labelled(METRICS))
FACTS = ("A fact of its row", _labelled(plans.FIELDS))
HOLDS = [("", "Unknown: choose"), FIGURES, FACTS, ("Other", _labelled(plans.ROLES))]
THEN = [("", "Nothing"), FIGURES, FACTS, *_labelled([plans.IGNORE])]
TITLES = [
    ("", "Unknown: choose"),
    *((name, plan_words.title_label(name)) for name in plans.TITLE_CHOICES),
]
MARKS = [(name, plan_words.mark_label(name)) for name in plans.MARK_CHOICES]
TESTS = _labelled([*METRICS, plans.IGNORE])


class Menu(forms.Select):
    """Django renders a template for each option, and a wide table has thousands."""

    def render(
        self,
        name: str,
        value: object,
        attrs: dict[str, Any] | None = None,
        renderer: object = None,
    ) -> SafeString:
        options = _options(self.choices, value or "")
        return format_html(
            '<select name="{}"{}>{}</select>', name, flatatt(attrs or {}), options
        )


def _options(choices: Iterable[Any], chosen: object) -> SafeString:
    parts = []
    for value, words in choices:
        if isinstance(words, str):
            selected = " selected" if value == chosen else ""
            html = format_html(
                '<option value="{}"{}>{}</option>', value, selected, words
            )
        else:
            group = _options(words, chosen)
            html = format_html('<optgroup label="{}">{}</optgroup>', value, group)
        parts.append([html])
    return format_html_join("", "{}", parts)


def _choice(words: str, choices: Iterable[Any], initial: str = "") -> forms.ChoiceField:
    return forms.ChoiceField(
        label=words, choices=list(choices), initial=initial, required=False, widget=Menu
    )


def _text(words: str, initial: str = "", longest: int = MAX_TEXT) -> forms.CharField:
    return forms.CharField(
        label=words, initial=initial, max_length=longest, required=False
    )


class ColumnControls(NamedTuple):
    holds: forms.BoundField
    more: list[forms.BoundField]


class TableForm(forms.Form):
    """Its fields follow from the plan that it shows."""

    # An unticked box sends nothing, so this tells that the form was on the page.
    shown = forms.BooleanField(widget=forms.HiddenInput, initial=True)

    def __init__(self, plan: TablePlan, data: QueryDict | None = None) -> None:
        super().__init__(data, prefix=plan.shape, label_suffix="")
        self.plan = plan
        self._add_table_fields()
        for index, column in enumerate(plan.columns[:MAX_COLUMNS]):
            self._add_column_fields(f"column{index}", column)

    @property
    def was_sent(self) -> bool:
        return self.add_prefix("shown") in self.data

    def _add_table_fields(self) -> None:
        plan, fields = self.plan, self.fields
        switches = {"skip": "Skip it", **plan_words.SWITCHES}
        for name, words in switches.items():
            fields[name] = forms.BooleanField(
                label=words, initial=getattr(plan, name), required=False
            )
        by_cells = ("", "As its cells show")
        marks = [by_cells, *plan_words.DECIMAL_MARKS.items()]
        fields["decimal"] = _choice("Decimal mark", marks, plan.decimal)
        orders = [by_cells, *plan_words.DATE_ORDERS.items()]
        fields["date_order"] = _choice("Dates", orders, plan.date_order)
        self._add_gives("table", {"protocol": "", **plan.gives})
        for index, gives in enumerate(plan.titles):
            fields[f"title{index}"] = _choice(f"Title {index + 1} gives", TITLES, gives)
        for index, (sign, meaning) in enumerate(plan.marks.items()):
            fields[f"mark{index}"] = _choice(f"The mark {sign} is", MARKS, meaning)
        fields["new_mark"] = _text("Another mark", longest=MAX_MARK)
        fields["new_meaning"] = _choice("That mark is", MARKS, "note")
        for index, (test, metric) in enumerate(list(plan.tests.items())[:MAX_TESTS]):
            fields[f"test{index}"] = _choice(f"The test “{test}” gives", TESTS, metric)

    def _add_column_fields(self, key: str, column: ColumnPlan) -> None:
        self.fields[key] = _choice("It holds", HOLDS, column.holds)
        self.fields[f"{key}-then"] = _choice("A cell's second half", THEN, column.then)
        self.fields[f"{key}-unit"] = _text("Unit, if it states none", column.unit)
        self._add_gives(key, column.gives)

    def _add_gives(self, key: str, gives: Mapping[str, str]) -> None:
        for name, text in gives.items():
            field: forms.Field = _text(label(name), text)
            if name == "protocol":
                known = dict.fromkeys(filter(None, [*PROTOCOLS, text]))
                protocols = [("", "Not stated"), *zip(known, known, strict=True)]
                field = _choice("Protocol", protocols, text)
            self.fields[f"{key}-gives-{name}"] = field
        others = _labelled(name for name in plans.FIELDS if name not in gives)
        self.fields[f"{key}-new"] = _choice("Another fact", [("", "None"), *others])
        self.fields[f"{key}-value"] = _text("Its value")

    def named(self, start: str) -> list[forms.BoundField]:
        return [self[name] for name in self.fields if name.startswith(start)]

    def column(self, index: int) -> ColumnControls:
        return ColumnControls(self[f"column{index}"], self.named(f"column{index}-"))

    @property
    def switches(self) -> list[forms.BoundField]:
        return [self[name] for name in ("skip", *plan_words.SWITCHES)]

    @property
    def rarely_needed(self) -> list[forms.BoundField]:
        names = ["table-new", "table-value", "new_mark", "new_meaning"]
        return [self[name] for name in [*names, "decimal", "date_order"]]

    def clean(self) -> None:
        for name in self.fields:
            if name.endswith("-value") and self.cleaned_data.get(name):
                if not self.cleaned_data.get(name.removesuffix("value") + "new"):
                    self.add_error(name, "Choose the fact that this is the value of.")

    def edited(self) -> TablePlan:
        """Return the plan as the valid form has it."""
        values = self.cleaned_data
        plan = self.plan.model_copy(deep=True)
        for name in PLAIN_FIELDS:
            setattr(plan, name, values[name])
        plan.gives = self._gives("table")
        plan.titles = [values[f"title{index}"] for index in range(len(plan.titles))]
        for index, sign in enumerate(plan.marks):
            plan.marks[sign] = values[f"mark{index}"] or "note"
        if values["new_mark"]:
            plan.marks[values["new_mark"]] = values["new_meaning"] or "note"
        for index, test in enumerate(list(plan.tests)[:MAX_TESTS]):
            plan.tests[test] = values[f"test{index}"] or plans.IGNORE
        for index, column in enumerate(plan.columns[:MAX_COLUMNS]):
            key = f"column{index}"
            column.holds = values[key]
            column.then = values[f"{key}-then"]
            column.unit = values[f"{key}-unit"]
            column.gives = self._gives(key)
        if plan.turned != self.plan.turned:
            plan.columns = []  # they are other ones now, to be proposed
        return plan

    def _gives(self, key: str) -> dict[str, str]:
        values = self.cleaned_data
        gives = {name: values.get(f"{key}-gives-{name}") for name in plans.FIELDS}
        if values[f"{key}-new"]:
            gives[values[f"{key}-new"]] = values[f"{key}-value"]
        return {name: text for name, text in gives.items() if text}
