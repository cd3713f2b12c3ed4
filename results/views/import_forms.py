"""The import page's form, apart from the controls of each table's plan."""

import re

from django import forms
from django.http import QueryDict

from results.corrections.fields import MAX_REASON_LENGTH
from results.formats.base import ImportOptions
from results.publishing import uploads
from results.publishing.importing import pairs

ASKED_FOR = ("source", "model", "hardware", "quant", "engine")
SETTING_IN_ADVICE = re.compile(r"--set (?:'([^']+)'|(\S+=\S+?)[.;,]?(?!\S))")


class ImportForm(forms.Form):
    pasted = forms.CharField(
        label="Or paste a table or a tool's output",
        required=False,
        strip=False,  # a table may start with an empty cell
        widget=forms.Textarea({"rows": 8, "wrap": "off", "spellcheck": "false"}),
        help_text="From a page, a spreadsheet or a console. Above 1 MiB, use a file.",
    )
    source = forms.CharField(required=False)
    model = forms.CharField(required=False, widget=forms.TextInput({"list": "models"}))
    hardware = forms.CharField(
        required=False, widget=forms.TextInput({"list": "machines"})
    )
    quant = forms.CharField(required=False)
    engine = forms.CharField(required=False)
    more = forms.CharField(
        label="Other settings",
        required=False,
        widget=forms.Textarea({"rows": 2}),
        help_text=(
            "One a line, such as date=2026-08-11, decimal=, or date_order=dmy. "
            "default:hardware=NAME fills only the runs that name no hardware. "
            "model:THEIRS=OURS names one of several models in a tool's output, and "
            "map:HEADING=COLUMN says what a column holds."
        ),
    )
    adopt = forms.CharField(
        required=False, help_text="A source in the files whose runs are this lab's own."
    )
    plan_name = forms.CharField(
        label="A name for this plan",
        required=False,
        max_length=80,
        help_text="A saved plan is offered for the next table with these headings.",
    )
    plan_file = forms.FileField(label="Use the plan in a file", required=False)
    reason = forms.CharField(
        label="The reason for the correction",
        required=False,
        max_length=MAX_REASON_LENGTH,
        widget=forms.Textarea({"rows": 2}),
        help_text="Readers will see it, beside the old values.",
    )
    as_new = forms.BooleanField(
        label="These are new measurements: add them as runs, and correct nothing",
        required=False,
    )
    upload = forms.RegexField(
        uploads.TOKEN_PATTERN, widget=forms.HiddenInput, required=False
    )
    # The plan that the page showed, and the shapes in it that are not just proposed.
    plan = forms.CharField(widget=forms.HiddenInput, required=False)
    chosen = forms.CharField(widget=forms.HiddenInput, required=False)

    @property
    def facts(self) -> list[forms.BoundField]:
        return [self[name] for name in ASKED_FOR]

    def options(self) -> ImportOptions:
        values = self.cleaned_data
        settings = {name: values[name] for name in ASKED_FOR if values[name]}
        lines = [line for line in values["more"].splitlines() if line.strip()]
        return ImportOptions(set=settings | pairs(lines), adopt=values["adopt"])


def with_hint(cause: str, advice: str) -> str:
    """Return a message that points to this form, and not to a command's options."""
    settings = ["".join(found) for found in SETTING_IN_ADVICE.findall(advice)]
    names = [setting.partition("=")[0] for setting in settings]
    if not settings:
        return cause
    if set(names) <= set(ASKED_FOR):
        return f"{cause} Fill in the {' and the '.join(names)} on this page."
    lines = (" or " if len(set(names)) == 1 else " and ").join(
        f"“{setting}”" for setting in settings
    )
    return f"{cause} Under Other settings, write {lines}."


def settings_with_mappings(data: QueryDict) -> str:
    """Return the other settings, and a line for each column mapped in the preview.

    There a mapping can be seen and changed.
    """
    lines = [data.get("more", "")]
    for name, column in data.items():
        if name.startswith("map:") and column:
            lines.append(f"{name}={column}")
    return "\n".join(lines).strip()
