"""The form for a request."""

import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.conf import settings
from django.db.models import Q, QuerySet
from django.http import QueryDict
from django.urls import reverse

from requests_queue import intake
from requests_queue.candidates import KIND_OF_QUANT
from requests_queue.models import Request
from requests_queue.roadmap.forms import items_that_take_work
from results.access.limits import ReaderForm
from results.models import Hardware
from workers.contract import DEFAULT_ENGINE, ENGINES, PROTOCOL_OPTIONS, option_values

OPTION_FIELDS = (
    "prompt_tokens",
    "output_tokens",
    "depth",
    "concurrency",
    "repetitions",
    "prompt",
)
FOLDED_FIELDS = (*OPTION_FIELDS, "more")  # shown under "Change the workload"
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
    for name, option in PROTOCOL_OPTIONS[request.protocol].model_fields.items():
        if name in chosen and chosen[name] == option.default:
            del chosen[name]
    return _read_pairs(option_values(chosen))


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
    protocol = forms.ChoiceField(
        choices=PROTOCOL_CHOICES,
        required=False,
        help_text="The Method page explains each.",
    )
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
    prompt_tokens = forms.CharField(
        max_length=200, required=False, help_text="Comma-separated, such as 512,8192."
    )
    output_tokens = forms.CharField(max_length=200, required=False)
    depth = forms.CharField(
        label="Context lengths",
        max_length=200,
        required=False,
        help_text="Tokens already filled, for bench and depth.",
    )
    concurrency = forms.CharField(
        max_length=200, required=False, help_text="Streams at once."
    )
    repetitions = forms.IntegerField(required=False)
    prompt = forms.CharField(
        max_length=intake.MAX_OPTION_CHARACTERS,
        required=False,
        widget=forms.Textarea({"rows": 2}),
        help_text="For the prompt protocol.",
    )
    more = forms.RegexField(
        r"^\w+=\S+(\s+\w+=\S+)*$",
        label="Variant and other settings",
        max_length=500,
        required=False,
        strip=True,
        help_text=(
            "Such as kv_dtype=q8_0 flash_attention=on. "
            "A variant is measured against its baseline."
        ),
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

    @staticmethod
    def values_of(request: Request) -> dict[str, object]:
        """Return the form's initial values for editing a stored request."""
        candidates = request.candidates.all()
        models = [candidate.repository or candidate.model for candidate in candidates]
        quants = request.options.get("quants") or [one.quant for one in candidates]
        given = _chosen_settings(request)
        given.pop("quants", None)  # a ladder's are in the quant field
        more = [f"{name}={given[name]}" for name in given if name not in OPTION_FIELDS]
        return {
            "model": _join_distinct(models),
            "quant": _join_distinct(quants),
            "hardware": [hardware.name for hardware in request.hardware.all()],
            "engine": request.engine,
            "protocol": request.protocol,
            "reason": request.reason,
            "question": request.question,
            "more": " ".join(more),
            **given,
        }

    def main_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name not in FOLDED_FIELDS]

    def option_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in FOLDED_FIELDS]

    def has_options(self) -> bool:
        return any(field.value() for field in self.option_fields())

    def ask(self) -> intake.RequestInput:
        """Return what a valid form asks for."""
        values = self.cleaned_data
        options = {}
        for name in OPTION_FIELDS:
            if values[name] not in ("", None):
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
            self.add_error(name if name in self.fields else None, messages[0])


def link_to_ask_again(request: Request) -> str:
    """Return the form's address, filled in with all but the reader's own words."""
    values = RequestForm.values_of(request)
    public = ("model", "quant", "hardware", "engine", "protocol")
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
