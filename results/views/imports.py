"""The page on which an admin uploads files, previews their import, and confirms it."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render

from results.access.permissions import admins_only
from results.core.errors import RefusalError
from results.core.vocabulary.metrics import METRICS
from results.formats.base import ImportOptions
from results.formats.tables.headings import PLAIN_COLUMNS
from results.publishing import uploads
from results.publishing.importing import pairs

ASKED_FOR = ("source", "model", "hardware", "quant", "engine")


class ImportForm(forms.Form):
    source = forms.CharField(
        required=False,
        help_text="Fill in only what the files do not say. No source means this lab.",
    )
    model = forms.CharField(required=False)
    hardware = forms.CharField(required=False)
    quant = forms.CharField(required=False)
    engine = forms.CharField(required=False)
    more = forms.CharField(
        label="Other settings",
        required=False,
        widget=forms.Textarea({"rows": 2}),
        help_text=(
            "One a line, such as decimal=, or date_order=dmy or map:Speed=decode_tps."
        ),
    )
    adopt = forms.CharField(
        required=False, help_text="A source in the files whose runs are this lab's own."
    )
    upload = forms.RegexField(
        uploads.TOKEN_PATTERN, widget=forms.HiddenInput, required=False
    )

    def options(self, other_settings: str) -> ImportOptions:
        values = self.cleaned_data
        settings = {name: values[name] for name in ASKED_FOR if values[name]}
        lines = [line for line in other_settings.splitlines() if line.strip()]
        return ImportOptions(set=settings | pairs(lines), adopt=values["adopt"])


@admins_only
def upload(request: HttpRequest) -> HttpResponse:
    """Preview an import, or carry it out if given that preview's fingerprint."""
    data = request.POST.copy()
    if request.FILES:
        data["upload"] = uploads.keep_upload(request.FILES.getlist("files"))
    form = ImportForm(data or None)
    kept = report = None
    if form.is_valid():
        other_settings = _settings_with_mappings(data)
        data["more"] = other_settings  # the form shows them again
        try:
            options = form.options(other_settings)
            kept = uploads.read_upload(form.cleaned_data["upload"], options)
            # Other files or settings than were previewed get a preview of their own.
            confirmed = request.POST.get("import") == kept.fingerprint
            report = uploads.import_upload(
                kept, actor=request.user.get_username(), preview=not confirmed
            )
            if confirmed:
                messages.success(request, report.summary)
                return redirect("results")
        except RefusalError as refusal:
            form.add_error(None, str(refusal))
    context = {
        "form": form,
        "columns": [*METRICS, *PLAIN_COLUMNS],
        "upload": kept,
        "report": report,
    }
    return render(request, "results/import.html", context)


def _settings_with_mappings(data: QueryDict) -> str:
    """Return the other settings, and a line for each column mapped in the preview.

    There a mapping can be seen and changed.
    """
    lines = [data.get("more", "")]
    for name, column in data.items():
        if name.startswith("map:") and column:
            lines.append(f"{name}={column}")
    return "\n".join(lines).strip()
