"""The forms for a wave and a pinned build."""

from django import forms

from requests_queue import intake
from requests_queue.forms import ENGINE_CHOICES, PROTOCOL_CHOICES, RequestForm


class WaveForm(RequestForm):
    name = forms.CharField(max_length=200)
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
    # None is how a Django form drops an inherited field.
    protocol = reason = None  # type: ignore[assignment]
    field_order = ["name"]


class PinForm(forms.Form):
    engine = forms.ChoiceField(choices=ENGINE_CHOICES)
    build = forms.CharField(
        max_length=80, help_text="The commit or version, as the status page shows it."
    )
