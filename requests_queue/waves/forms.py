"""The forms for a wave and a pinned build."""

from typing import Any

from django import forms

from requests_queue import intake
from requests_queue.forms import ENGINE_CHOICES, PROTOCOL_CHOICES, RequestForm
from requests_queue.models import Repeat, RoadmapItem, Wave
from requests_queue.roadmap.forms import items_that_take_work
from requests_queue.waves.repeating import MOST_DAYS, Schedule
from requests_queue.waves.starting import Choices


class ChoicesForm(forms.Form):
    """What can still be changed once a wave has started."""

    name = forms.CharField(max_length=200)
    roadmap_item = forms.ModelChoiceField(
        items_that_take_work(), required=False, empty_label="None"
    )
    every_days = forms.IntegerField(
        label="Repeat every so many days",
        min_value=1,
        max_value=MOST_DAYS,
        required=False,
        help_text="Blank for no schedule. Each round measures everything again.",
    )
    on_new_build = forms.BooleanField(
        label="Repeat when a host gets a new build of the engine", required=False
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        item_field = self.fields["roadmap_item"]
        assert isinstance(item_field, forms.ModelChoiceField)
        # A wave may stay on an item that was dropped since.
        present = RoadmapItem.everything.filter(waves=self.initial.get("wave") or 0)
        item_field.queryset = (items_that_take_work() | present).distinct()

    @staticmethod
    def values_for(wave: Wave) -> dict[str, object]:
        repeat = wave.repeat or Repeat()
        return {
            "wave": wave.pk,
            "name": wave.name,
            "roadmap_item": wave.roadmap_item_id,
            "every_days": repeat.every_days,
            "on_new_build": repeat.on_new_build,
        }

    def choices(self) -> Choices:
        values = self.cleaned_data
        schedule = Schedule(values["every_days"], values["on_new_build"])
        return Choices(values["roadmap_item"], schedule, values.get("again", False))


class WaveForm(ChoicesForm, RequestForm):
    protocol_field = "protocols"

    model = forms.CharField(
        label="Models",
        max_length=20_000,
        widget=forms.Textarea({"rows": 6}),
        help_text="One a line.",
    )
    protocols = forms.MultipleChoiceField(
        choices=PROTOCOL_CHOICES,
        widget=forms.CheckboxSelectMultiple,
        initial=[intake.DEFAULT_PROTOCOL],
    )
    again = forms.BooleanField(
        label="Measure again what the lab has already measured", required=False
    )
    # None is how a Django form drops an inherited field.
    protocol = reason = None  # type: ignore[assignment]
    field_order = ["name", "model", "quant", "hardware", "engine", "protocols", "again"]


class PinForm(forms.Form):
    engine = forms.ChoiceField(choices=ENGINE_CHOICES)
    build = forms.CharField(
        max_length=80, help_text="The commit or version, as the status page shows it."
    )
