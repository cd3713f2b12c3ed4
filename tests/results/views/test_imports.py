"""The page on which an admin uploads files, confirms their plan, and imports them."""

import errno
import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from results.core.full_disk import FULL_DISK
from results.models import Change, Run, SavedPlan, Source, bulk
from results.views.import_forms import with_hint
from tests.results.formats.tools.samples import TWO_MACHINES
from tests.support.builders import correct, figure, load, problems
from tests.support.import_page import ImportPage
from tests.support.pages import html_of, words

pytestmark = pytest.mark.django_db

SPEEDS = "Model,GPU,Prefill,Speed\nTiny,A,900,54.6\nLarge,A,200,9.5"
MATRIX = (
    "Model\tRTX 4090\tRTX 3090\tQuant\n"
    "Tiny 8B\t120.5⚑\t101.2\tQ4_K_M\n"
    "Large 70B\t20.1\t—\tQ4_K_M\n"
)
HOLDS = "What “Speed” holds"


@pytest.fixture
def form(admin_client):
    return ImportPage(admin_client)


def test_the_released_forms_fields_still_map_and_import(admin_client):
    def value_of(page, name):
        return page.select_one(f"[name={name}]")["value"]

    file = SimpleUploadedFile("a.csv", b"Model,GPU,Prefill,Speed\nTiny,A,900,54.6")
    page = html_of(admin_client.post("/import/", {"files": file}))

    # The mapping was not previewed, so it first gets a preview of its own.
    fields = {"upload": value_of(page, "upload"), "map:Speed": "live_tps"}
    fields["import"] = value_of(page, "import")
    page = html_of(admin_client.post("/import/", fields))
    assert not Run.objects.exists()

    fields["import"] = value_of(page, "import")
    assert admin_client.post("/import/", fields).status_code == 302
    assert figure(metric="live_tps").value == 54.6
    assert "Choose one or more files." in admin_client.post("/import/", fields).text
    assert problems() == []


def test_a_pasted_matrix_shows_its_guesses_and_is_read_as_confirmed(form, client):
    form.paste(MATRIX)
    assert "guess" in words(form.page.select(".proposal td")[1])
    assert "120.5⚑" in words(form.page.select_one(".table-plan tbody"))
    assert len(form.page.select("#resulting-runs tbody tr")) == 3
    form.fill("The mark ⚑ is", "transient_build")
    form.fill("Protocol", "bench")

    form.press("Import")
    assert "nothing is stored yet" in form.errors
    assert not Run.objects.exists()
    form.press("Import")
    stored = figure(printed="120.5")
    assert (stored.hardware.name, stored.protocol) == ("RTX 4090", "bench")
    assert stored.flags == "transient_build"
    assert problems() == []

    shown = words(html_of(client.get(stored.run.get_absolute_url())).find(id="plan"))
    assert "Hardware: RTX 3090" in shown
    assert "The mark ⚑: The flag transient_build" in shown
    address = f"/runs/{stored.run_id}/plan.json"
    assert client.get(address).json()["tables"][0]["marks"] == {"⚑": "transient_build"}
    correct("withhold", runs=(stored.run_id,))
    assert client.get(address).status_code == 404


def test_a_refusal_loses_no_file_text_or_choice(form):
    form.fill("Quant", "Q8_0")
    form.upload("Model,Prefill,Speed\nTiny,900,54.6")
    assert "Fill in the hardware on this page" in form.errors
    assert "54.6" in words(form.page.select_one(".table-plan"))
    assert form.page.select("[name=import]") == []
    form.fill(HOLDS, "live_tps")
    for mistake in ("no equals sign", "map:Prefill=nothing", "colour=red"):
        form.fill("Other settings", mistake)
        form.press("Preview")
        assert form.errors
    form.fill("Other settings", "")
    form.fill("Hardware", "A")
    form.press("Preview")
    form.press("Import")
    assert (figure(metric="live_tps").value, Run.objects.get().quant) == (54.6, "Q8_0")


def test_the_hint_for_a_missing_machine_moves_no_other_run(form):
    form.fill("Model", "Tiny")
    form.upload(TWO_MACHINES)
    assert "Under Other settings, write “default:hardware=NAME”" in form.errors
    form.fill("Other settings", "default:hardware=Laptop")
    form.press("Preview")
    form.press("Import")
    machines = Run.objects.order_by("id").values_list("hardware__name", flat=True)
    assert list(machines) == ["Card A", "Laptop"]


@pytest.mark.parametrize(
    ("advice", "lines"),
    [
        ("Add --set decimal=. or --set decimal=, now.", "“decimal=.” or “decimal=,”"),
        ("Add --set 'map:t/s (after)=t/s'.", "“map:t/s (after)=t/s”"),
        ("If so, add --set blanks=above.", "“blanks=above”"),
    ],
)
def test_a_commands_advice_becomes_a_hint_for_the_form(advice, lines):
    assert with_hint("Why.", advice) == f"Why. Under Other settings, write {lines}."


def test_text_that_cannot_be_read_stays_in_its_box(form):
    form.paste("\tjust <b>words</b>")
    assert form.errors
    assert form.fields["pasted"] == "\tjust <b>words</b>"


def test_enter_only_previews_and_an_upload_can_be_left_out(form):
    form.upload(SPEEDS)
    assert not form.page.select_one("form.import button").get("name")
    form.fill("Leave out the uploaded file", "on")
    form.paste(MATRIX)
    assert len(form.page.select(".table-plan")) == 1


def test_a_table_is_turned_and_turned_back(form):
    form.paste("Model,Tiny,Large\nDecode,54.6,9.5\nPrefill,900,200")
    for switch, first_row in [("", "Decode"), ("on", "Tiny")]:
        form.fill("Its rows are the metrics", switch)
        form.fill("Hardware", "A")
        form.press("Preview")
        assert words(form.page.select_one(".table-plan tbody td")) == first_row
    form.press("Import")
    assert figure(printed="200", metric="prefill_tps").model.name == "Large"


def test_a_column_gets_another_fact(form):
    form.upload(SPEEDS)
    form.fill(HOLDS, "decode_tps")
    form.fill("Its value", "32K", nth=3)
    form.press("Preview")
    assert "has a mistake" in form.errors
    form.fill("Another fact", "depth", nth=3)
    form.press("Preview")
    form.press("Import")
    assert figure(printed="54.6").depth == 32768


def test_a_saved_plan_is_offered_for_the_next_file_of_its_shape(form, admin_client):
    form.upload(SPEEDS)
    form.fill(HOLDS, "live_tps")
    form.fill("A name for this plan", "Monthly")
    form.press("Save the plan")
    downloaded = form.press("Download the plan").json()
    assert downloaded["tables"][0]["columns"][3]["holds"] == "live_tps"
    assert not Run.objects.exists()

    later = ImportPage(admin_client)
    later.upload(SPEEDS.replace("Tiny", "Next"))
    assert "This is the saved plan “Monthly”" in words(later.page)
    assert later.value(HOLDS) == "live_tps"
    later.press("Propose afresh")
    later.press("Preview")
    assert later.value(HOLDS) != "live_tps"
    later.press("Use the saved plan “Monthly”")
    later.press("Import")
    assert figure(printed="54.6").metric == "live_tps"

    saved = f"/import/plans/{SavedPlan.objects.get().pk}/"
    assert admin_client.get(saved).json() == downloaded
    admin_client.post(f"{saved}delete/")
    assert not SavedPlan.objects.exists()


def test_a_plan_from_a_file_is_used_if_it_fits(form, admin_client):
    form.upload(SPEEDS)
    plan = form.press("Download the plan").json()
    plan["tables"][0]["columns"][3]["holds"] = "live_tps"
    for content, cause in [(b"{", "not a plan"), (json.dumps(plan).encode(), "")]:
        form.press("Preview", plan_file=SimpleUploadedFile("p.json", content))
        assert cause in form.errors
    assert (form.errors, form.value(HOLDS)) == ("", "live_tps")

    other = ImportPage(admin_client)
    other.paste(MATRIX)
    other.press("Preview", plan_file=SimpleUploadedFile("p.json", content))
    assert "for tables with other headings" in other.errors


def test_a_changed_cell_is_corrected_with_one_reason(form):
    table = "Model,GPU,Prefill,Decode\nTiny,RTX 4090,900,54.6"
    load(table.encode())
    form.paste(table.replace("54.6", "56.4").replace("RTX", "NVIDIA GeForce RTX"))
    assert "corrected from 54.6 to 56.4" in words(form.page.find(id="changes"))
    form.press("Publish the correction")
    assert "Give the reason" in form.errors
    form.fill("The reason for the correction", "A typo.")
    form.press("Publish the correction")
    assert Change.objects.get().correction.reason == "A typo."
    assert (Run.objects.count(), figure(metric="decode_tps").value) == (1, 56.4)


def test_an_edited_file_is_read_by_the_plan_that_it_was_last_given(form, admin_client):
    form.paste(MATRIX)
    form.fill("Protocol", "bench")
    form.press("Preview")
    form.press("Import")
    later = ImportPage(admin_client)
    later.paste(MATRIX.replace("20.1", "21.0"))
    assert "Last used for Model, RTX 4090" in words(later.page.find(id="offers"))
    assert "0 runs and 1 correction" in words(later.page.find(id="preview"))


def test_a_changed_cell_may_be_a_new_measurement(form):
    load(b"Model,GPU,Decode\nTiny,A,54.6")
    form.paste("Model,GPU,Decode\nTiny,A,56.4")
    form.fill("These are new measurements", "on")
    form.press("Preview")
    form.press("Import")
    assert (Run.objects.count(), Change.objects.count()) == (2, 0)


def test_a_new_publisher_is_shown_before_it_is_stored(form):
    form.paste("Model,GPU,Decode,Source\nTiny,A,50,a forum")
    assert "a forum" in words(form.page.find(id="new-sources"))
    assert "a forum" in words(form.page.select_one("[data-label=Source]"))
    assert not Source.objects.exists()


def test_a_large_file_gives_a_small_page_that_can_be_sent(form):
    header = ",".join(f"Extra {number}" for number in range(200))
    rows = [f"Tiny,A,{depth},50,{'x,' * 199}x" for depth in range(20)]
    form.upload("\n".join([f"Model,GPU,Depth,Decode,{header}", *rows]))
    assert len(form.page.select(".table-plan tbody tr")) == 8
    assert len(form.fields) < 1000
    assert form.press("Import").status_code == 302


def test_a_full_disk_keeps_the_page(form, monkeypatch):
    def fail(*args):
        raise OSError(errno.ENOSPC, "No space left on device")

    form.paste(MATRIX)
    with monkeypatch.context() as patched:
        patched.setattr(bulk, "insert", fail)
        form.press("Import")
    assert form.errors == FULL_DISK
    form.press("Preview")
    assert form.press("Import").status_code == 302


def test_a_table_of_sums_is_named_and_the_rest_is_imported(form, client):
    form.upload("Model,GPU,Decode\nTiny,A,12.5\n\nModel,Decode,Prefill\nAverage,7,9\n")
    assert "a remark or a sum" in words(form.page)
    form.press("Import")
    assert "12.5" in client.get(f"/runs/{Run.objects.get().id}/").text


def save_plan_for(form, text, **fields):
    form.paste(text)
    for label, value in fields.items():
        form.fill(label, value)
    form.fill("A name for this plan", "Monthly")
    form.press("Save the plan")


@pytest.mark.parametrize("start", ["", "## ", "## Our lab\n\n"])
def test_a_saved_plan_is_only_offered_under_another_title(form, admin_client, start):
    table = "|Model|RTX 4090|RTX 3090|\n|-|-|-|\n|Tiny|900.5|700.5|"
    decode = f"{start}Decode tok/s\n\n{table}"
    columns = {f"What “RTX {card}” holds": "decode_tps" for card in (4090, 3090)}
    save_plan_for(form, decode, **columns)
    same, other = ImportPage(admin_client), ImportPage(admin_client)
    same.paste(decode.replace("Tiny", "Next"))
    assert "This is the saved plan" in words(same.page)

    other.paste(decode.replace("Decode", "Prefill"))
    assert "is under 'Prefill tok/s'" in words(other.page.find(id="offers"))
    assert "Prefill" in words(other.page.find(id="resulting-runs"))
    other.press("Use the saved plan “Monthly”")
    assert "Check what it holds" in words(other.page)
    other.press("Import")
    assert figure(printed="900.5").metric == "decode_tps"


@pytest.mark.parametrize(
    "later",
    [
        "Speed,Model,GPU,Prefill\n54.6,Tiny,A,900",
        "Model,GPU,Quant,Prefill,Speed\nTiny,A,Q8_0,900,54.6",
    ],
)
def test_a_saved_plan_is_offered_for_moved_or_added_columns(form, admin_client, later):
    save_plan_for(form, SPEEDS, **{HOLDS: "live_tps"})
    page = ImportPage(admin_client)
    page.paste(later)
    assert "saved for other columns" in words(page.page.find(id="offers"))
    page.press("Use the saved plan “Monthly”")
    page.press("Import")
    assert figure(printed="54.6").metric == "live_tps"


def test_a_saved_plan_holds_no_credential(form):
    secret = "hf_" + "a1B2" * 9
    save_plan_for(form, SPEEDS, **{"Another fact": "note", "Its value": secret})
    content = str(SavedPlan.objects.get().content)
    assert "[secret]" in content
    assert secret not in content
