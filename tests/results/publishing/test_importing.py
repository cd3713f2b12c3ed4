"""Importing files: all or nothing, names, and what the table then shows."""

import json

import pytest
from django.core.management import CommandError, call_command

from results.core.errors import RefusalError
from results.models import AuditEntry, LanguageModel, Receipt, Run, SetupRow
from tests.support.builders import figure, load, receipt, sheet, table
from workers.contract import JobSpec

pytestmark = pytest.mark.django_db


def test_other_content_under_a_known_key_points_to_corrections():
    load(sheet())
    with pytest.raises(
        RefusalError, match=r"already has a run r1 with other content.*correct"
    ):
        load(sheet({"value": "51.0"}))
    assert figure().printed == "50.0"


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"value": "-1"}, "Row 3: value '-1'"),
        ({"value": "nan"}, "Row 3: value 'nan'"),
        ({"value": "inf"}, "Row 3: value 'inf'"),
        ({"value": ""}, "Row 3: the value is missing"),
        ({"metric": "speed"}, "not a known metric"),
        ({"flags": "shiny"}, "not a known flag"),
        ({"date": "2026-13-40"}, "Row 3: date"),
        ({"config": "fast"}, "not key=value"),
        ({"run": "r1", "quant": "Q8_0"}, "another quant"),
        ({"hardware": ""}, "does not name the hardware"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_stored(row, cause):
    with pytest.raises(RefusalError, match=cause):
        load(sheet({}, {"run": "r2"} | row))
    assert Run.objects.count() == 0
    assert Receipt.objects.count() == 0
    assert LanguageModel.objects.count() == 0
    assert AuditEntry.objects.count() == 0


def test_names_resolve_whatever_their_case_and_spacing():
    load(table([{"name": "Tiny 8B", "params_b": 8, "aliases": "Small One"}]))
    load(sheet({"model": "tiny-8b"}, {"run": "r2", "model": "SMALLONE"}))
    assert LanguageModel.objects.get().run_set.count() == 2


def test_an_unknown_name_is_new_with_a_hint():
    load(sheet())
    report = load(sheet({"run": "r2", "model": "Tinny 8B"}))
    assert report.warnings == [
        "'Tinny 8B' is new to the model catalog. Did you mean 'Tiny 8B'?"
    ]


def test_the_table_shows_the_newest_run_at_the_usual_workload():
    prefill = {"metric": "prefill_tps", "run": "new", "date": "2026-09-01"}
    load(
        sheet(
            prefill | {"prompt_tokens": 8192, "value": 700},
            prefill | {"prompt_tokens": 512, "value": 900},
        )
    )
    load(sheet({"metric": "prefill_tps", "prompt_tokens": 512, "value": 800}, {}))
    row = SetupRow.objects.get(protocol="", until=None)
    assert row.prefill == 900
    assert row.decode == 50
    assert row.date == "2026-09-01"


def test_an_uploaded_receipt_never_earns_measured():
    job = JobSpec(
        model="Tiny",
        quant="Q8_0",
        hardware="Card A",
        engine="llama.cpp",
        protocol="bench",
    )
    load(receipt(job))
    assert Run.objects.get().evidence == "raw"


def test_a_dry_run_prints_json_and_asks_the_database_nothing(
    tmp_path, capsys, django_assert_num_queries
):
    path = tmp_path / "a.csv"
    path.write_bytes(sheet({"model": "", "hardware": ""}))
    options = ["--dry-run", "--json", "--set", "depth=64"]
    with django_assert_num_queries(0):
        call_command("import_results", str(path), *options)
    [printed] = json.loads(capsys.readouterr().out)["figures"]
    assert printed["value"] == 50.0
    assert printed["depth"] == 64
    assert printed["flags"] == []


def test_a_missing_file_is_one_line():
    with pytest.raises(CommandError, match=r"nowhere\.csv: No such file"):
        call_command("import_results", "nowhere.csv")


def test_text_stays_text_in_pages_and_spreadsheets(client):
    load(sheet({"model": "=cmd()<script>x</script>"}))
    assert "<script>x" not in client.get("/").text
    assert b",'=cmd()" in b"".join(client.get("/api/v1/figures.csv").streaming_content)


def test_a_newer_run_at_an_odd_workload_does_not_take_the_usual_ones_cell():
    prefill = {"metric": "prefill_tps", "prompt_tokens": 512}
    odd = {"run": "r2", "date": "2026-09-01", "prompt_tokens": 16, "value": "9.0"}
    load(sheet(prefill, prefill | odd))
    assert SetupRow.objects.get(protocol="", until=None).prefill == 50


def test_the_command_writes_a_plan_and_takes_it(tmp_path, capsys):
    path, plan = tmp_path / "a.csv", tmp_path / "plan.json"
    path.write_text("Model,RTX 4090,RTX 3090\nTiny,120.5,101.2")
    call_command("import_results", path, "--write-plan", plan)
    assert "'RTX 4090' is guessed: decode_tps" in capsys.readouterr().err
    assert not Run.objects.exists()
    with pytest.raises(CommandError, match="exists"):
        call_command("import_results", path, "--write-plan", plan)
    with pytest.raises(CommandError, match="not a plan"):
        call_command("import_results", path, "--plan", path)

    plan.write_text(plan.read_text().replace("decode_tps", "live_tps"))
    call_command("import_results", path, "--plan", plan)
    assert figure(printed="101.2", metric="live_tps").hardware.name == "RTX 3090"
