"""The page on which an admin uploads files, checks how they are read, and confirms."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from django.contrib import messages
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from results.access.permissions import admins_only
from results.core.errors import RefusalError
from results.core.full_disk import FULL_DISK, is_full_disk
from results.core.records import Notice
from results.core.vocabulary.metrics import METRICS
from results.formats.tables.headings import PLAIN_COLUMNS
from results.models import SavedPlan
from results.pages import import_runs
from results.publishing import saved_plans, uploads
from results.publishing.edits import EditedError, Edits, fingerprint_of
from results.publishing.importing import ImportReport, import_files
from results.publishing.proposals import Proposed
from results.views.import_forms import ImportForm, settings_with_mappings, with_hint
from results.views.plan_choices import PlanChoices
from results.views.plan_grids import grids
from results.views.plans import plan_download
from results.views.reports import suggested_names

CHANGED = "You changed something, so nothing is stored yet. This is the new preview."


@admins_only
def upload(request: HttpRequest) -> HttpResponse:
    """Preview an import, or carry it out if given that preview's fingerprint."""
    page = _Page(request)
    if request.method == "POST":
        with page.showing_refusals():
            if response := page.act():
                return response
        page.choices.remember()
    return render(request, "results/import.html", page.context())


class _Page:
    """One request's steps. A refusal leaves on the page what the earlier ones gave."""

    def __init__(self, request: HttpRequest) -> None:
        self.request = request
        self.actor = request.user.get_username()
        self.data = request.POST.copy()
        self.data["more"] = settings_with_mappings(self.data)
        self.form = ImportForm()
        if request.method == "POST":
            self.form = ImportForm(self.data, request.FILES)
        self.choices = PlanChoices(self.data)
        self.upload: uploads.KeptUpload | None = None
        self.report: ImportReport | None = None
        self.errors: list[str] = []
        self.notice = ""

    @contextmanager
    def showing_refusals(self) -> Iterator[None]:
        try:
            yield
        except RefusalError as refusal:
            self.errors.append(with_hint(str(refusal), refusal.advice))
        except (OSError, DatabaseError) as error:
            if not is_full_disk(error):
                raise
            self.errors.append(FULL_DISK)

    def act(self) -> HttpResponse | None:
        """Do what the pressed button asks. Return an answer, unless it is this page."""
        self.choices.take_edits()
        self._keep_files()
        if not self.form.is_valid():
            self.errors += [
                f"{field.label}: {error}"
                for field in self.form
                for error in field.errors
            ]
            return None
        values = self.form.cleaned_data
        self.upload = uploads.find_upload(values["upload"], values["pasted"])
        proposed = self.choices.propose(
            self.upload.inputs, self.form.options(), values["plan_file"]
        )
        if "download" in self.data:
            return plan_download(values["plan_name"], proposed.plan)
        if "save" in self.data:
            with self.showing_refusals():
                self._save(proposed)
        self.upload.read(proposed, as_new=values["as_new"])
        edits = Edits(values["reason"], values["as_new"], can_ask=True)
        if "import" in self.data and not self.choices.problems:
            with self.showing_refusals():
                if response := self._confirm(self.upload, edits):
                    return response
        self.report = import_files(
            self.upload.files, actor=self.actor, preview=True, edits=edits
        )
        return None

    def _keep_files(self) -> None:
        if files := self.request.FILES.getlist("files"):
            self.data["upload"] = uploads.keep_upload(files)
        elif "remove" in self.data:
            self.data["upload"] = ""

    def _save(self, proposed: Proposed) -> None:
        name = self.form.cleaned_data["plan_name"]
        proposed.require_tables()
        saved_plans.save_plan(name, proposed.plan, actor=self.actor)
        self.choices.take_as_saved(proposed)
        self.notice = f"The plan is saved as “{name}”. Nothing is imported yet."

    def _confirm(self, upload: uploads.KeptUpload, edits: Edits) -> HttpResponse | None:
        if self.data["import"] != upload.fingerprint:
            raise RefusalError(CHANGED)
        edits = replace(edits, fingerprint=self.data.get("changes", ""))
        try:
            report = uploads.import_upload(upload, actor=self.actor, edits=edits)
        except EditedError as error:
            self.form.add_error("reason", "A correction needs a reason.")
            raise RefusalError("Give the reason for the correction, below.") from error
        for table in self.choices.chosen_tables:
            saved_plans.keep_last_used(table, actor=self.actor)
        messages.success(self.request, report.summary)
        return redirect("results")

    def context(self) -> dict[str, Any]:
        tables = list(grids(self.choices))
        proposed = self.choices.proposed
        files = self.upload.files if self.upload else []
        return {
            "form": self.form,
            "errors": list(dict.fromkeys(self.choices.problems + self.errors)),
            "notice": self.notice,
            "upload": self.upload,
            "kept_names": uploads.kept_names(self.data.get("upload", "")),
            "tables": tables,
            "tables_left_out": len(proposed.shapes) - len(tables) if proposed else 0,
            "doubts": any(table.has_doubt for table in tables),
            "cautions": proposed.cautions if proposed else [],
            "offers": self.choices.offers,
            "unknown_headings": self.upload.unknown_headings() if self.upload else [],
            "columns": [*METRICS, *PLAIN_COLUMNS],
            "suggestions": suggested_names(None),
            "runs": import_runs.run_lines(files, self.report),
            "warnings": self._warnings(n for file in files for n in file.notices),
            "saved_plans": [] if self.upload else SavedPlan.objects.defer("content"),
            **(self._outcome(self.report) if self.report else {}),
        }

    def _warnings(self, notices: Iterable[Notice]) -> list[str]:
        """Return the warnings' words. A table's are settled by its plan's controls."""
        if self.choices.proposed and self.choices.proposed.shapes:
            return [notice.text for notice in notices]
        return [with_hint(notice.text, notice.advice) for notice in notices]

    def _outcome(self, report: ImportReport) -> dict[str, Any]:
        may_be_new = all(found.may_be_new for found in report.recognised)
        return {
            "report": report,
            "outcome": import_runs.outcome(report),
            "warnings": self._warnings(report.notices),
            "changes_fingerprint": fingerprint_of(report.changes),
            "may_be_new": self.form["as_new"].value()
            or (report.changes and may_be_new)
            or any(found.has_unread for found in report.recognised),
        }
