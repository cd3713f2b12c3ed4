"""The form for a request."""

import json
import re
from collections.abc import Iterable
from copy import copy
from typing import Any
from urllib.parse import urlencode

import pydantic
from django import forms
from django.conf import settings
from django.db.models import Q, QuerySet
from django.forms.utils import ErrorDict
from django.http import QueryDict
from django.urls import reverse
from django.utils.text import Truncator

from requests_queue import intake
from requests_queue.candidates import KIND_OF_QUANT
from requests_queue.models import Request
from requests_queue.roadmap.forms import items_that_take_work
from requests_queue.setting_controls import Boxes, Controls, every_name, text_field
from results.access.limits import ReaderForm
from results.models import Hardware
from workers.contract import (
    DEFAULT_ENGINE,
    ENGINES,
    PROTOCOL_OPTIONS,
    PROTOCOL_SPECS,
    option_values,
    values_of,
)

REDRAW = "redraw"  # a form that is sent with this is only shown again
KEPT = "kept"  # what was typed for another engine or protocol, as JSON
KEPT_VALUES = pydantic.TypeAdapter(dict[str, str])
PROTOCOL_CHOICES = [(name, name) for name in PROTOCOL_OPTIONS]
ENGINE_CHOICES = [(name, name) for name in ENGINES]


def _split_names(text: str) -> list[str]:
    """Split a text at its commas and line breaks."""
    return [part.strip() for part in re.split(r"[,\n]", text) if part.strip()]


def _join_distinct(names: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(names))


def _read_pairs(pairs: Iterable[str]) -> dict[str, str]:
    return dict(pair.split("=", 1) for pair in pairs)


def _offered_hardware(ticked_names: list[str]) -> QuerySet[Hardware]:
    """Return the hardware that has a host, and any that is already ticked.

    A link may name a machine that has no host yet; the request then waits for one.
    """
    names = [name.replace("\0", "") for name in ticked_names[: intake.MAX_HARDWARE + 1]]
    is_ticked = Q(pk__in=Hardware.objects.named(*names))
    has_host = Q(hosts__revoked=False)
    return Hardware.objects.public().filter(has_host | is_ticked).distinct()


def _chosen_settings(request: Request) -> dict[str, str]:
    """Return a request's settings as text, without its protocol's defaults.

    Nobody typed those, and another protocol may not take them.
    """
    if request.is_question:
        return {}
    chosen = request.settings
    spec = PROTOCOL_SPECS[request.protocol]
    defaults = spec.experiment_defaults if request.variant else {}
    for name, option in spec.options.model_fields.items():
        if name in chosen and chosen[name] == defaults.get(name, option.default):
            del chosen[name]
    return _read_pairs(option_values(chosen))


def _read_kept(text: str) -> dict[str, str]:
    try:
        kept = KEPT_VALUES.validate_json(text)
    except pydantic.ValidationError:
        return {}
    return {name: kept[name] for name in every_name() & kept.keys()}


def prefill(query: QueryDict) -> tuple[dict[str, object], list[str]]:
    """Return the values that a link gives the form, and why any were left out."""
    values: dict[str, object] = {**query.dict(), "hardware": query.getlist("hardware")}
    notices = []
    if KIND_OF_QUANT.fullmatch(query.get("quant", "")):
        del values["quant"]
        notices.append(
            "The results that you came from give only a kind of quant. "
            "Name one, or leave it blank for the usual one."
        )
    if query.get("engine") and query["engine"] not in ENGINES:
        notices.append(
            "The lab's workers cannot run the engine that you came from. "
            "Choose another; its figures will not compare with that engine's."
        )
    if query.get("protocol") and query["protocol"] not in PROTOCOL_OPTIONS:
        notices.append(
            "The lab's workers cannot follow the protocol that you came from. "
            "Choose another; its figures will not compare with that protocol's."
        )
    return values, notices


class RequestForm(ReaderForm):
    """Its options and settings follow the chosen engine, protocol and machines."""

    protocol_field = "protocol"

    model = forms.CharField(
        max_length=2000,
        widget=forms.TextInput({"list": "known-models"}),
        help_text=(
            "A catalog name or a Hugging Face repository, such as Qwen/Qwen3-8B-GGUF. "
            "For a head-to-head, separate several with commas."
        ),
    )
    quant = forms.CharField(
        max_length=200,
        required=False,
        help_text=(
            "One or several. Blank is Q4_K_M, or safetensors as published. "
            "A ladder steps through them."
        ),
    )
    hardware = forms.ModelMultipleChoiceField(
        Hardware.objects.none(),
        to_field_name="name",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Tick none for every machine that the lab has.",
    )
    engine = forms.ChoiceField(choices=ENGINE_CHOICES, required=False)
    protocol = forms.ChoiceField(choices=PROTOCOL_CHOICES, required=False)
    reason = forms.CharField(
        label="What will you use it for?",
        max_length=2000,
        required=False,
        widget=forms.Textarea({"rows": 3}),
        help_text=(
            "A real use moves a request up the queue. "
            "It becomes public once the request is approved."
        ),
    )
    email = forms.EmailField(
        required=False,
        help_text=(
            "Optional, and never shown. Once you confirm it, you get the result."
        ),
    )
    more = forms.RegexField(
        r"^\w+=\S+(\s+\w+=\S+)*$",
        label="Variant and other settings",
        max_length=500,
        required=False,
        strip=True,
        help_text="Any of them as name=value, with spaces between them.",
        error_messages={
            "invalid": "Write these as name=value, with spaces between them."
        },
    )

    def __init__(self, *args: Any, for_staff: bool = False, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        hardware_field = self.fields["hardware"]
        assert isinstance(hardware_field, forms.ModelMultipleChoiceField)
        hardware_field.queryset = _offered_hardware(self["hardware"].value() or [])
        if for_staff or not settings.EMAIL_IS_SET_UP:
            del self.fields["email"]
        self.controls = self._chosen_controls()
        self._kept = _read_kept(self.data.get(KEPT, ""))
        self._take_up_what_was_kept()
        self._setting_names = self._add_setting_fields()

    def _chosen_controls(self) -> Controls:
        engine = self["engine"].value()
        chosen = values_of(self[self.protocol_field].value())
        protocols = [name for name in PROTOCOL_OPTIONS if name in chosen]
        return Controls(
            engine if engine in ENGINES else DEFAULT_ENGINE,
            protocols or [intake.DEFAULT_PROTOCOL],
            self["hardware"].value() or [],
        )

    def _take_up_what_was_kept(self) -> None:
        if wanted := self._kept.keys() & self.controls.names:
            data: Any = copy(self.data)  # a QueryDict's copy can be changed
            for name in wanted:
                data.setdefault(name, self._kept.pop(name))
            self.data = data

    def _add_setting_fields(self) -> list[str]:
        """Add the controls that are offered, and a field for any other with a value.

        That value is then checked like the rest, so it is never dropped unseen.
        """
        names = []
        for name in (
            *self.controls.names,
            *sorted(every_name() - {*self.controls.names}),
        ):
            sent = Boxes().value_from_datadict(self.data, self.files, name)
            typed = sent if self.is_bound else self.initial.get(name)
            has_value = bool(sent or self.initial.get(name))
            if name in self.controls.names:
                if has_value or self.controls.is_offered(name):
                    self.fields[name] = self.controls.field(name, typed)
                    names.append(name)
            elif sent or (has_value and name not in self._kept):
                longest = intake.MAX_OPTION_CHARACTERS
                self.fields[name] = text_field(max_length=longest, widget=Boxes)
                names.append(name)
        return names

    @property
    def is_redrawn(self) -> bool:
        return REDRAW in self.data

    @property
    def errors(self) -> ErrorDict:
        return ErrorDict() if self.is_redrawn else super().errors

    def is_valid(self) -> bool:
        return not self.is_redrawn and super().is_valid()

    @staticmethod
    def values_of(request: Request) -> dict[str, object]:
        """Return the form's initial values for editing a stored request."""
        candidates = request.candidates.all()
        models = [candidate.repository or candidate.model for candidate in candidates]
        quants = request.options.get("quants") or [one.quant for one in candidates]
        given = _chosen_settings(request)
        given.pop("quants", None)  # a ladder's are in the quant field
        return {
            "model": _join_distinct(models),
            "quant": _join_distinct(quants),
            "hardware": [hardware.name for hardware in request.hardware.all()],
            "engine": request.engine,
            "protocol": request.protocol,
            "reason": request.reason,
            "question": request.question,
            **given,
        }

    def main_fields(self) -> list[forms.BoundField]:
        settings = {*self._setting_names, "more"}
        return [field for field in self if field.name not in settings]

    def _drawn(self) -> list[forms.BoundField]:
        return [self[name] for name in self.controls.names if name in self.fields]

    def required_fields(self) -> list[forms.BoundField]:
        return [one for one in self._drawn() if self.controls.is_required(one.name)]

    def option_fields(self) -> list[forms.BoundField]:
        elsewhere = [*self.required_fields(), *self.variant_fields()]
        return [*(one for one in self._drawn() if one not in elsewhere), self["more"]]

    def variant_fields(self) -> list[forms.BoundField]:
        return [one for one in self._drawn() if one.name in self.controls.settings]

    def has_options(self) -> bool:
        return any(field.value() or field.errors for field in self.option_fields())

    def has_variant(self) -> bool:
        return any(field.value() for field in self.variant_fields())

    def not_offered(self) -> list[str]:
        """Return the engine's settings that no host of the chosen machines takes."""
        return [name for name in self.controls.settings if name not in self.fields]

    def kept(self) -> dict[str, str]:
        """Return the values that this engine and protocol have no control for."""
        kept = dict(self._kept)
        for name in self._setting_names:
            if name not in self.controls.names:
                kept[name] = self[name].value() or ""
        return kept

    def kept_json(self) -> str:
        return json.dumps(self.kept())

    def kept_in_words(self) -> str:
        pairs = [f"{name}={value}" for name, value in self.kept().items() if value]
        return " ".join(Truncator(pair).chars(60) for pair in sorted(pairs))

    def clean(self) -> None:
        super().clean()
        for name in self.kept().keys() & self.errors.keys():  # it has no place to show
            self.add_error(None, f"{name}: {self.errors[name][0]}")

    def ask(self) -> intake.RequestInput:
        """Return what a valid form asks for."""
        values = self.cleaned_data
        options = {}
        for name in self._setting_names:
            if values[name]:
                options[name] = values[name]
        options.update(_read_pairs(values["more"].split()))
        models = _split_names(values["model"])
        if values["model"] and not models:
            models = [values["model"]]  # only commas, which the check names
        return intake.RequestInput(
            models=models,
            quants=values["quant"].replace(",", " ").split(),
            hardware=[hardware.name for hardware in values["hardware"]],
            engine=values["engine"] or DEFAULT_ENGINE,
            protocol=values.get("protocol") or intake.DEFAULT_PROTOCOL,
            options=options,
            reason=values.get("reason", ""),
            email=values.get("email", ""),
            question=values.get("question", ""),
        )

    def refuse(self, error: forms.ValidationError) -> None:
        """Show each error beside its field, or on top if the form has no such field."""
        for name, messages in error.message_dict.items():
            if name == "options":  # its message begins with the setting at fault
                name = re.split(r"[.:]", messages[0])[0]
                name = name if name in self.controls.names else ""
            self.add_error(name if name in self.fields else None, messages[0])


def link_to_ask_again(request: Request) -> str:
    """Return the form's address, filled in with all but the reader's own words."""
    values = RequestForm.values_of(request)
    names = ("model", "quant", "hardware", "engine", "protocol", "beside")
    public = [name for name in names if name in values]
    query = urlencode({name: values[name] for name in public}, doseq=True)
    return f"{reverse('new-request')}?{query}"


class AskForm(RequestForm):
    """It takes a model, a question in words, or both."""

    question = forms.CharField(
        label="Or ask a question",
        max_length=intake.MAX_QUESTION_CHARACTERS,
        required=False,
        widget=forms.Textarea({"rows": 2}),
        help_text=(
            "In your own words, such as “Does a lower power limit slow long prompts?” "
            "It needs no model, and becomes public once the lab takes it up."
        ),
    )
    field_order = ["model", "question"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["model"].required = False
        if self.initial.get("question") and kwargs.get("for_staff"):
            question_field = self.fields["question"]
            question_field.label = "The reader's question"
            question_field.help_text = "It becomes public once you take it up."
            question_field.widget.attrs["rows"] = 6


class JobsForm(AskForm):
    """It says what to measure for a question."""

    field_order = ["question"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["model"].required = True


class PlanForm(RequestForm):
    roadmap_item = forms.ModelChoiceField(
        items_that_take_work(), required=False, empty_label="None"
    )

    def __init__(self, *args: Any, for_admin: bool, **kwargs: Any) -> None:
        super().__init__(*args, for_staff=True, **kwargs)
        if not (for_admin and items_that_take_work().exists()):
            del self.fields["roadmap_item"]
