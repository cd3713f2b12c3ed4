"""Replay decodes a receipt as its import did, without asking the library."""

import dataclasses
from decimal import Decimal

import pytest

from results import formats
from results.core.records import RunData
from results.formats import base
from results.models import Run
from results.verifying.archive import verify_archive
from results.verifying.replay import Replay
from tests.support.builders import load, problems, sheet
from tests.support.files import FIXTURES

# Release 1.0.0 wrote it. It has receipts in every encoding that it read, with and
# without a byte-order mark, and tables, logs and a workbook with a garbled ± or µ.
OLD_ARCHIVE = FIXTURES / "old-receipts" / "archive.zip"
SHEET = sheet({"model": "Tiny é"}).decode()


def remove_the_library(monkeypatch):
    monkeypatch.delattr(base, "UnicodeDammit")


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("content", "recorded"),
    [
        (SHEET.encode(), "utf-8"),
        (f"\ufeff{SHEET}".encode("utf-16-le"), "utf-16-le"),
        (SHEET.encode("cp1252"), "cp1252"),
        (f"HF_TOKEN=hunter2hunter2\n{SHEET}".encode("cp1252"), "utf-8"),
    ],
    ids=["UTF-8", "PowerShell", "Excel", "scrubbed"],
)
def test_a_receipt_verifies_with_its_recorded_encoding(monkeypatch, content, recorded):
    load(content)
    remove_the_library(monkeypatch)
    assert Run.objects.get().import_options == {"encoding": recorded}
    assert problems() == []


def test_receipts_with_no_recorded_encoding_verify(monkeypatch):
    remove_the_library(monkeypatch)
    replay = Replay()
    drifts = verify_archive(OLD_ARCHIVE, replay)
    assert replay.problems == []
    assert drifts == []
    assert len(replay.ledger.runs()) == 18


def misread_wide_tables(monkeypatch, version):
    wide_table = formats.FORMATS["wide table"].as_of_version(1)

    def read(upload):
        for item in wide_table.read(upload):
            if isinstance(item, RunData):
                item.figures[0].value = Decimal(1)
            yield item

    changed = dataclasses.replace(wide_table, read=read, version=version)
    monkeypatch.setitem(formats.FORMATS, wide_table.name, changed)


def test_no_encoding_excuses_other_figures(monkeypatch):
    misread_wide_tables(monkeypatch, version=1)
    replay = Replay()
    verify_archive(OLD_ARCHIVE, replay)
    assert replay.problems == [
        f"The figures of run {run} do not follow from its receipt."
        for run in range(1, 17)
    ]


def test_an_old_receipts_drift_is_read_in_its_true_encoding(monkeypatch):
    misread_wide_tables(monkeypatch, version=2)
    drifts = verify_archive(OLD_ARCHIVE, Replay())
    assert len(drifts) == 16
    # The five runs of one receipt have new keys, so they cannot be paired up.
    assert [drift.now.model for drift in drifts if drift.now] == ["Tiny é"] * 11
