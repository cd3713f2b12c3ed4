"""The forms that add and edit a model or a class of hardware."""

from typing import Any, ClassVar

from django import forms
from django.core.validators import MaxLengthValidator
from django.utils.text import capfirst
from pydantic import ValidationError

from results.core.records import USES, HardwareData, ModelData
from results.corrections.of_catalog import CatalogItem
from results.views.editing import keep_others_edits


def _text(label: str | None = None, help_text: str = "") -> forms.CharField:
    return forms.CharField(label=label, help_text=help_text, required=False)


def _lines(label: str | None, help_text: str, rows: int = 2) -> forms.CharField:
    widget = forms.Textarea({"rows": rows})
    return forms.CharField(
        label=label, help_text=help_text, required=False, widget=widget
    )


def _amount(label: str, help_text: str = "") -> forms.FloatField:
    return forms.FloatField(label=label, help_text=help_text, required=False)


class EntryForm(forms.Form):
    """The record's own rules check the fields, as they do for an import."""

    record_type: ClassVar[type[ModelData | HardwareData]]

    name = forms.CharField()
    description = _lines(None, "Plain text, shown on its page.", rows=3)
    links = _lines(None, "One address a line.")

    def __init__(self, *args: Any, item: CatalogItem | None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.facts = list(self.fields)
        self.fields["aliases"] = _lines(
            "More names",
            "Other spellings that imports and searches may use, one a line.",
        )
        if item is None:
            return
        for name in self.facts:
            self.initial[name] = getattr(item, name)
        self.initial["links"] = "\n".join(item.link_list)
        self.initial["uses"] = getattr(item, "use_list", [])
        self.fields["reason"] = _lines(
            None, "Needed if you replace a fact, which is a public correction."
        )
        self.fields["reason"].validators.append(MaxLengthValidator(4000))
        keep_others_edits(self)

    def clean(self) -> None:
        values = {name: self.text_of(name) for name in self.facts}
        names = self.cleaned_data.get("aliases", "").splitlines()
        given: dict[str, object] = {name: text for name, text in values.items() if text}
        given["aliases"] = [name for name in names if name.strip()]
        try:
            self.record = self.record_type.model_validate(given)
        except ValidationError as error:
            for problem in error.errors():
                message = problem["msg"].removeprefix("Value error, ")
                self.add_error(str(problem["loc"][0]), f"{capfirst(message)}.")

    def text_of(self, name: str) -> str:
        value = self.cleaned_data.get(name)
        if isinstance(value, list):
            return " ".join(value)
        return "" if value is None else str(value).replace("\r\n", "\n")

    def changed_facts(self) -> dict[str, str]:
        changed = [name for name in self.changed_data if name in self.facts]
        return {name: self.text_of(name) for name in changed}


class ModelForm(EntryForm):
    record_type = ModelData
    field_order = ["name", "repository", "description", "links", "uses"]

    repository = _text(
        help_text=(
            "On Hugging Face, as in Qwen/Qwen3-8B. Hosts fetch its weights there, "
            "and its headers fill the sizes that you leave blank."
        )
    )
    uses = forms.MultipleChoiceField(
        label="Made for",
        choices=[(use, use) for use in USES],
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    origin = _text(help_text="A country or region.")
    params_b = _amount("Parameters, billions")
    active_params_b = _amount("Active parameters, billions", "Those that a token uses.")
    active_inferred = forms.BooleanField(
        label="The active count is inferred", required=False
    )
    architecture = _text(help_text="Such as Dense or MoE.")
    attention = _text()
    layers = forms.IntegerField(required=False)
    native_context = forms.IntegerField(label="Own context, tokens", required=False)
    kv_kib_per_token = _amount("KV size, KiB a token", "With a 16-bit cache.")
    built_on = _text(
        help_text="Its base and that base's origin, as in Qwen2.5 (China)."
    )
    same_weights_as = _text(help_text="Another model in the catalog.")
    licence = _text()


class HardwareForm(EntryForm):
    record_type = HardwareData

    vendor = _text()
    memory_gb = _amount("Memory, GB")
    memory_kind = _text("Kind of memory", "Such as GDDR6X or unified.")
    bandwidth_gbs = _amount("Bandwidth, GB/s", "Estimates and checks need it.")
    power_limit_w = _amount("Power limit, W")
    price_usd = _amount("Price, US$")
    cpu_only = forms.BooleanField(label="It has no GPU", required=False)
