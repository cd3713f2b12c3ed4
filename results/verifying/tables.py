"""Compares the site's tables with what its audit log says they should hold."""

from collections.abc import Mapping
from typing import TypeVar

from results.checks import CHECKS_VERSION
from results.core.batches import Advance, batched, grouped, no_progress
from results.models import (
    AuditEntry,
    Correction,
    Dispute,
    EnginePin,
    FigureVersion,
    Forecast,
    Hardware,
    LanguageModel,
    Receipt,
    Run,
    SetupRow,
    Source,
    triggers,
)
from results.publishing import setups
from results.publishing.audit import entry_record, snapshot
from results.publishing.catalog import catalog_state
from results.publishing.draft import change_state, correction_state
from results.publishing.forecasts import forecast_state
from results.publishing.gate import all_sources_and_models, outdated_findings
from results.verifying import notes
from results.verifying.differences import describe_differences
from results.verifying.receipts import Drift, rederive
from results.verifying.replay import Replay, digest
from results.verifying.runs import check_runs

Key = TypeVar("Key", int, str)


def verify_site(replay: Replay, advance: Advance = no_progress) -> list[Drift]:
    """Note the site's problems in the replay, and return the parsers' drift."""
    with snapshot():
        for name in triggers.missing():
            replay.problem(f"The trigger {name} is missing.")
        _check_log(replay, advance)
        _check_catalog(replay)
        _check_corrections(replay)
        _check_notes(replay)
        _check_answers(replay)
        _check_pins(replay)
        _check_forecasts(replay)
        check_runs(replay, advance)
        if not replay.problems:  # a forged figure may not even be readable
            _check_results_table(replay)
            _check_findings(replay)
        return _check_receipts(replay)


def _check_log(replay: Replay, advance: Advance) -> None:
    for audit_entry in AuditEntry.everything.order_by("number").iterator(
        chunk_size=500
    ):
        replay.add(entry_record(audit_entry))
        advance(1)
    replay.finish()


def _check_catalog(replay: Replay) -> None:
    stored = {}
    for table in (Source, LanguageModel, Hardware):
        for item in table._default_manager.all():
            stored[str(table._meta.model_name), item.slug] = catalog_state(item)
    for key in sorted({*stored, *replay.catalog}):
        _, slug = key
        logged: Mapping[str, object] = replay.catalog.get(key, {})
        differences = describe_differences(stored.get(key, {}), logged)
        if differences:
            replay.problem(f"The catalog entry {slug}: {differences}.")


def _check_corrections(replay: Replay) -> None:
    stored = {}
    corrections = Correction.objects.prefetch_related("changes")
    for correction in corrections.iterator(chunk_size=200):
        changes = [change_state(change) for change in correction.changes.all()]
        stored[correction.pk] = digest([correction_state(correction), changes])
    _compare(replay, "The correction in entry", stored, replay.corrections)


def _check_notes(replay: Replay) -> None:
    _compare(replay, "The note", notes.stored_notes(), replay.notes)
    histories = notes.stored_histories()
    _compare(replay, "The history of the note", histories, replay.note_histories)
    notes.check_images(replay)


def _check_answers(replay: Replay) -> None:
    answered = Dispute.objects.exclude(answered_at=None)
    rows = answered.values_list("pk", "figure__run", "answer")
    stored = {pk: digest([run_id, answer]) for pk, run_id, answer in rows}
    _compare(replay, "The answer to dispute", stored, replay.answers)


def _check_pins(replay: Replay) -> None:
    stored = dict(EnginePin.objects.values_list("engine", "build"))
    _compare(replay, "The pinned build of", stored, replay.pins)


def _check_forecasts(replay: Replay) -> None:
    by_entry = grouped(Forecast.objects.iterator(), lambda forecast: forecast.entry_id)
    stored = {
        number: digest([forecast_state(forecast) for forecast in forecasts])
        for number, forecasts in by_entry.items()
    }
    _compare(replay, "The forecast in entry", stored, replay.forecasts)


def _compare(
    replay: Replay,
    what: str,
    stored: Mapping[Key, object],
    logged: Mapping[Key, object],
) -> None:
    for key in sorted(stored.keys() | logged.keys()):
        if stored.get(key) != logged.get(key):
            replay.problem(f"{what} {key} is not what the log says.")


def _check_results_table(replay: Replay) -> None:
    of_figures = FigureVersion.everything.values_list("setup")
    of_rows = SetupRow.everything.filter(until=None).values_list("setup")
    keys = (key for (key,) in of_figures.union(of_rows).iterator())
    for batch in batched(keys):
        outdated, missing = setups.differences(batch)
        wrong_rows = outdated + missing
        if wrong_rows:
            row = wrong_rows[0]
            replay.problem(
                f"The results table's row for {row.model} on {row.hardware} "
                "does not follow from the figures."
            )


def _check_findings(replay: Replay) -> None:
    # Findings follow from the figures only if this release's checks raised them.
    if replay.checks_versions != {CHECKS_VERSION}:
        return
    for outdated, missing in outdated_findings(all_sources_and_models()):
        for finding in outdated + missing:
            if finding.run.status == Run.Status.PUBLISHED:
                replay.problem(
                    f"Run {finding.run_id}: "
                    f"its {finding.check_name} findings were altered."
                )


def _check_receipts(replay: Replay) -> list[Drift]:
    def load(sha256: str) -> bytes | None:
        receipts = Receipt.objects.filter(sha256=sha256)
        content = receipts.values_list("content", flat=True).first()
        if content is None:
            replay.problem(f"The receipt {sha256[:12]} is missing.")
            return None
        # Raw SQL can put text into SQLite's column of bytes.
        return content.encode() if isinstance(content, str) else bytes(content)

    drifts, _ = rederive(replay, load)
    return drifts
