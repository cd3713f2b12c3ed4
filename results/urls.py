"""The routes of the results' forms and smaller pages.

The pages that readers browse are declared in benchsite.reader_pages.
"""

from django.urls import path

from results.models import Hardware, LanguageModel
from results.views import (
    audit,
    badges,
    corrections,
    entries,
    imports,
    lab,
    note_forms,
    notes,
    plans,
    reports,
    review,
    runs,
    scores,
)

MODEL, HARDWARE = {"table": LanguageModel}, {"table": Hardware}

urlpatterns = [
    path("logo", lab.logo, name="logo"),
    path("desk/site/", lab.edit_profile, name="desk-site"),
    path("desk/site/sample/", lab.show_or_hide_sample, name="desk-sample"),
    path("desk/models/new/", entries.new_entry, MODEL, name="new-model"),
    path("desk/models/<slug:slug>/edit/", entries.edit, MODEL, name="edit-model"),
    path("desk/hardware/new/", entries.new_entry, HARDWARE, name="new-hardware"),
    path(
        "desk/hardware/<slug:slug>/edit/", entries.edit, HARDWARE, name="edit-hardware"
    ),
    path("runs/<int:run_id>/score/", scores.score_run, name="score-run"),
    path("runs/<int:run_id>/decide/", review.decide_run, name="decide-run"),
    path("corrections/<slug:action>/", corrections.correct, name="correct"),
    path("figures/<int:figure_id>/dispute/", review.dispute, name="dispute"),
    path("figures/<int:figure_id>/badge.svg", badges.badge, name="badge"),
    path("disputes/<int:dispute_id>/answer/", review.answer, name="answer-dispute"),
    path(
        "reports/<int:report_id>/moderate/",
        reports.moderate_report,
        name="moderate-report",
    ),
    path("import/", imports.upload, name="import"),
    path("import/plans/<int:plan_id>/", plans.saved_plan, name="saved-plan"),
    path("import/plans/<int:plan_id>/delete/", plans.delete_plan, name="delete-plan"),
    path("runs/<int:run_id>/plan.json", runs.run_plan, name="run-plan"),
    path("notes/new/", note_forms.new_note, name="new-note"),
    path("notes/<slug:slug>/", notes.note_page, name="note"),
    path("notes/<slug:slug>/reviewed/", note_forms.mark_reviewed, name="note-reviewed"),
    path("notes/<slug:slug>/revise/", note_forms.revise, name="note-revise"),
    path("notes/<slug:slug>/withdraw/", note_forms.withdraw, name="note-withdraw"),
    path("note-images/<slug:key>/", notes.note_image, name="note-image"),
    path("audit/feed/", audit.AuditFeed(), name="audit-feed"),
    path("audit/archive.zip", audit.archive, name="archive"),
    path("audit/<int:number>/", audit.audit_entry, name="audit-entry"),
]
