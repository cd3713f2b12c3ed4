"""The forms for a roadmap item, and for putting a request on one."""

from typing import Any

from django import forms
from django.db.models import QuerySet

from requests_queue.models import RoadmapItem

Stage = RoadmapItem.Stage
MAX_TEXT = 10_000
STAGES = [
    (Stage.PLANNED, "Planned: it follows its jobs to running and done"),
    (Stage.RUNNING, "Running: it stays so, even when no job is open"),
    (Stage.DONE, "Done"),
]


def items_that_take_work() -> QuerySet[RoadmapItem]:
    return RoadmapItem.everything.exclude(stage=Stage.DROPPED)


class WordsForm(forms.Form):
    title = forms.CharField(max_length=200)
    text = forms.CharField(
        max_length=MAX_TEXT,
        required=False,
        widget=forms.Textarea({"rows": 8}),
        help_text="What the lab wants to find out, and why. In Markdown.",
    )


class ItemForm(WordsForm):
    stage = forms.ChoiceField(label="State", choices=STAGES, required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.initial.get("stage") == Stage.DROPPED:
            stage_field = self.fields["stage"]
            assert isinstance(stage_field, forms.ChoiceField)
            stage_field.choices = [*STAGES, (Stage.DROPPED, "Dropped")]

    def clean_stage(self) -> str:
        stage: str = self.cleaned_data["stage"]
        return stage or self.initial.get("stage", Stage.PLANNED)


class DropForm(forms.Form):
    reason = forms.CharField(
        max_length=2000,
        widget=forms.Textarea({"rows": 3}),
        help_text="Readers see it on the roadmap.",
    )


class PlacementForm(forms.Form):
    roadmap_item = forms.ModelChoiceField(
        RoadmapItem.objects.none(), required=False, empty_label="None"
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        item_field = self.fields["roadmap_item"]
        assert isinstance(item_field, forms.ModelChoiceField)
        present = RoadmapItem.everything.filter(pk=self.initial["roadmap_item"])
        item_field.queryset = items_that_take_work() | present


class QuestionForm(WordsForm):
    """It takes the words for a new item, or else an item that exists."""

    roadmap_item = forms.ModelChoiceField(
        items_that_take_work(),
        label="Or add it to an item that exists",
        required=False,
        empty_label="No, make a new item",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["title"].required = False
        if not items_that_take_work().exists():
            self.fields["roadmap_item"].widget = forms.HiddenInput()

    def clean(self) -> None:
        if self.errors:
            return
        values = self.cleaned_data
        if not values["roadmap_item"] and not values["title"]:
            self.add_error("title", "Give the new item a title.")
        elif values["roadmap_item"] and (values["title"] or values["text"]):
            message = "Choose an item or write a new one, but not both."
            self.add_error("roadmap_item", message)
