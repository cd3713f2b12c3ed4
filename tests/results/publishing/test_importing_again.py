"""A file that the site has seen before: respelled, edited, or measured again."""

from dataclasses import replace

import pytest
from django.core.management import call_command

from results import formats
from results.core.errors import ConflictError, RefusalError
from results.core.records import FigureData, RunData
from results.formats.base import ImportOptions, Upload
from results.models import AuditEntry, Change, Correction, Run, Source
from results.publishing.edits import EditedError, Edits
from results.publishing.importing import (
    ReadFile,
    import_files,
    read_file,
)
from results.publishing.read_files import dry_run_warnings
from results.publishing.runs import Provenance
from tests.support.builders import correct, figure, load, problems, sheet
from tests.support.files import FIXTURES
from workers.contract.specs.options import BenchOptions

pytestmark = pytest.mark.django_db

TABLE = (
    b"Model,GPU,Quant,Prefill,Decode\n"
    b"Tiny 8B,RTX 4090,Q4_K_M,900,54.6 \xc2\xb1 0.4\n"
    b"Large 70B,RTX 4090,Q4_K_M,200,9.5\n"
)
BENCH = (FIXTURES / "llama-bench_Q8_0.md").read_bytes()


def load_with(content, edits=None, **settings):
    file = read_file("a.csv", content, ImportOptions(set=settings))
    return import_files([file], actor="test", edits=edits)


def changes():
    return list(Change.objects.values_list("field", "old", "new"))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"RTX 4090", b"rtx-4090"),
        (b"RTX 4090", b"NVIDIA GeForce RTX 4090"),
        (b"Tiny 8B", b"acme/Tiny-8B-GGUF"),
        (b"9.5", b"9.50"),
    ],
)
@pytest.mark.parametrize(
    "content", [TABLE, sheet({"hardware": "RTX 4090", "value": "9.5"})]
)
def test_another_spelling_adds_nothing(content, old, new):
    first = load(content)
    entries = AuditEntry.objects.count()
    assert load(content.replace(old, new)).known_runs == first.new_runs
    assert AuditEntry.objects.count() == entries


def test_a_tools_output_is_known_under_another_spelling_but_not_another_machine():
    [run] = load_with(BENCH, model="Smol", hardware="RTX 4090").new_runs
    again = load_with(BENCH, model="smol", hardware="NVIDIA GeForce RTX 4090")
    assert again.known_runs == [run]
    other = load_with(BENCH, model="Smol", hardware="RTX 3090")
    assert len(other.new_runs) == 1
    assert f"already in run {run}" in " ".join(other.warnings)


@pytest.mark.parametrize(
    ("content", "old", "new", "change"),
    [
        (TABLE, b"54.6", b"56.4", ("value", "54.6", "56.4")),
        (TABLE, b"0.4", b"0.7", ("stddev", "0.4", "0.7")),
        (TABLE, b"Q4_K_M,200", b"Q8_0,200", ("quant", "Q4_K_M", "Q8_0")),
        (TABLE, b"Large 70B", b"Large 72B", ("model", "Large 70B", "Large 72B")),
        (b"Model,GPU,Decode\nTiny,A,50", b"50", b"51", ("value", "50", "51")),
        (sheet(), b"50.0", b"51.0", ("value", "50.0", "51.0")),
        (sheet(), b"08-11", b"08-12", ("date", "2026-08-11", "2026-08-12")),
        (sheet({"depth": 4069}), b"4069", b"4096", ("depth", "4069", "4096")),
    ],
)
def test_one_changed_cell_is_offered_as_a_correction(content, old, new, change):
    load(content)
    identities = list(Run.objects.values_list("key", "digest").order_by("pk"))
    edited = content.replace(old, new)
    with pytest.raises(EditedError, match="{} from {} to {}".format(*change)):
        load_with(edited, Edits(can_ask=True))
    assert changes() == []

    assert load_with(edited, Edits(reason="A typo.")).corrections == 1
    assert changes() == [change]
    for either in (content, edited):
        assert len(load(either).known_runs) == len(identities)
    assert list(Run.objects.values_list("key", "digest").order_by("pk")) == identities
    assert problems() == []


@pytest.mark.parametrize(
    ("content", "old", "new", "change"),
    [
        (b"Model,GPU,Decode\nTiny,A,122.1", b"122.1", b"123.7", "decode_tps 123.7"),
        (b"Model,GPU,Decode,Peak memory GB\nTiny,A,80,9.8", b"80", b"81", "of 80"),
        (TABLE, b"Large 70B", b"Large 72B", "model Large 72B in place of Large 70B"),
    ],
)
def test_with_nobody_to_ask_a_likely_edit_is_a_new_run(content, old, new, change):
    last = load(content).new_runs[-1]
    file = read_file("a.csv", content.replace(old, new))
    for preview in (True, False):
        report = import_files([file], actor="test", preview=preview)
        assert (len(report.new_runs), changes()) == (1, [])
    [warning] = [each for each in report.warnings if f"edit of run {last}:" in each]
    assert change in warning
    assert "--correct REASON" in warning


def test_an_old_edition_does_not_undo_a_correction_and_says_so():
    load(TABLE)
    correct("value", figure=figure(printed="9.5").figure_id, new_value=9)
    assert "has been corrected to 9," in load(TABLE).warnings[0]
    load_with(TABLE.replace(b"54.6", b"56.4"), Edits(reason="A typo."))
    assert changes() == [("value", "9.5", "9"), ("value", "54.6", "56.4")]
    assert figure(printed="56.4").stddev == 0.4


def test_new_rows_and_a_correction_are_stored_together():
    load(TABLE)
    edited = TABLE.replace(b"900", b"910").replace(b"200", b"210")
    report = load_with(edited + b"Mid 30B,RTX 4090,Q4_K_M,400,20\n", Edits("Typos."))
    assert (len(report.new_runs), len(report.changes)) == (1, 2)
    assert Correction.objects.get().reason == "Typos."


def test_a_setup_that_is_measured_again_is_a_new_run():
    load(b"Model,GPU,Prefill,Decode\nTiny,A,900,50")
    assert len(load(b"Model,GPU,Prefill,Decode\nTiny,A,910,51").new_runs) == 1
    one_cell = b"Model,GPU,Prefill,Decode\nTiny,A,910,52"
    assert len(load_with(one_cell, Edits(as_new=True)).new_runs) == 1
    assert changes() == []


def test_the_same_table_under_other_settings_warns_of_its_first_runs():
    first, second = load(TABLE).new_runs
    report = load_with(TABLE, protocol="bench")
    assert f"already in runs {first}, {second}" in " ".join(report.warnings)


def test_a_withdrawn_run_is_not_corrected_but_succeeded():
    first, _ = load(TABLE).new_runs
    correct("withdraw", runs=(first,))
    assert len(load(TABLE.replace(b"54.6", b"56.4")).new_runs) == 1


def test_what_no_correction_can_do_is_refused_by_name():
    load(sheet())
    with pytest.raises(RefusalError, match="it has no such prefill_tps"):
        load_with(sheet({}, {"metric": "prefill_tps"}), Edits(reason="More."))


def test_only_the_previewed_changes_are_published():
    load(TABLE)
    with pytest.raises(ConflictError):
        load_with(TABLE.replace(b"900", b"910"), Edits("A typo.", fingerprint="other"))


def test_a_file_that_an_earlier_reader_read_otherwise_adds_nothing():
    first = load(TABLE)
    file = read_file("a.csv", TABLE, ImportOptions(set={"config": "threads=8"}))
    now = file.provenance.format
    file.provenance.format = replace(now, version=now.version + 1)
    report = import_files([file], actor="test")
    assert report.known_runs == first.new_runs
    assert "An earlier release read this very file otherwise" in report.warnings[0]


def load_as_released(content, **settings):
    file = read_file("a.csv", content, ImportOptions(set=settings))
    upload = Upload(content, ImportOptions(set=settings))
    released = file.provenance.format.as_of_version(1)
    file = ReadFile("a.csv", Provenance(content, released, upload.options, "reported"))
    for item in formats.read(upload, released):
        file.add(item)
    return import_files([file], actor="test").new_runs


def test_a_file_that_the_release_stored_adds_nothing_until_it_is_withdrawn():
    content = b"Model,GPU,Decode\nTiny,A,50\nLlama 3 8B,2x RTX 3090,101.5"
    same, other = load_as_released(content)
    for edits in (None, Edits(can_ask=True), Edits(as_new=True)):
        report = load_with(content, edits)
        assert (report.new_runs, report.known_runs) == ([], [same, other])
        assert f"as run {other}, so it is not added" in " ".join(report.warnings)
    correct("withdraw", runs=(other,))
    [new] = load(content).new_runs
    assert Run.objects.get(pk=new).gpu_count == 2


def test_a_row_that_the_release_had_from_another_file_is_not_added_again():
    first = b"Model,GPU,Decode\nLlama 3 8B,2x RTX 3090,101.5"
    grown = first + b"\nTiny,A,50"
    load_as_released(first)
    load_as_released(grown)
    report = load(grown)
    assert report.new_runs == []
    assert "so nothing is added" in " ".join(report.warnings)
    assert len(load_with(grown, Edits(as_new=True)).new_runs) == 1


def test_the_command_publishes_a_correction(tmp_path):
    load(TABLE)
    path = tmp_path / "a.csv"
    path.write_bytes(TABLE.replace(b"900", b"910"))
    call_command("import_results", str(path), "--correct", "A typo.")
    assert changes() == [("value", "900", "910")]


def test_a_source_column_names_the_publisher_that_it_creates():
    content = b"Model,GPU,Decode,Source\nTiny,A,50,a forum"
    assert "'a forum'" in " ".join(dry_run_warnings([read_file("a.csv", content)]))
    assert "'a forum' as the source" in " ".join(load(content).warnings)
    assert Source.objects.filter(name="a forum").exists()
    assert "forum" not in " ".join(load(content.replace(b"Tiny", b"Big")).warnings)


@pytest.mark.parametrize(
    "names", [("Acme Inc", "Acme Inc."), ("Acme Inc.", "ACME INC")]
)
def test_a_sources_last_period_makes_no_second_publisher(names):
    rows = [f"Tiny {size}B,A,50,{name}" for size, name in enumerate(names, 1)]
    content = "\n".join(["Model,GPU,Decode,Source", *rows])
    assert load(content.encode()).new_sources == [names[0]]
    assert load(content.replace(*names).encode()).new_runs == []
    assert list(Source.objects.values_list("name", flat=True)) == [names[0]]
    assert problems() == []


def test_a_name_that_is_taken_for_a_credential_is_not_stored():
    with pytest.raises(RefusalError, match="hardware of a run is taken for a cred"):
        load(b"Model,GPU,Decode\nTiny,password: RTX4090,50")


def test_a_new_run_never_has_two_values_for_one_point():
    # Each reader keeps its points apart, so this is what a faulty one would give.
    file = read_file("a.csv", sheet())
    point = {"metric": "decode_tps", "depth": 64}
    figures = [FigureData(value=value, **point) for value in (50, 60)]
    file.add(RunData(run="r2", model="Tiny", hardware="A", figures=figures))
    cause = "Run r2 has two values for decode_tps at depth 64: 50 and 60"
    assert cause in dry_run_warnings([file])[0]
    with pytest.raises(RefusalError, match=cause):
        import_files([file], actor="test")
    assert not Run.objects.exists()


def test_a_job_measures_a_point_once_however_often_it_is_asked_for():
    options = BenchOptions(prompt_tokens=[512, 64, 512], depth=[0, 0])
    assert (options.prompt_tokens, options.depth) == ([512, 64], [0])
