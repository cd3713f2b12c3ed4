"""Adding and editing models and hardware on the desk."""

import pytest
from django.utils import timezone

from results.models import AuditEntry, Hardware, LanguageModel
from tests.support.builders import correct, load, problems, sheet, table
from tests.support.pages import as_filled_in, html_of, words

pytestmark = pytest.mark.django_db

EDIT = "/desk/models/tiny-8b/edit/"


@pytest.fixture
def tiny():
    load(table([{"name": "Tiny 8B", "params_b": 8, "active_params_b": 8}]), sheet())


def edit(client, **changes):
    return client.post(EDIT, as_filled_in(client.get(EDIT)) | changes, follow=True)


def corrections():
    return AuditEntry.objects.filter(kind="correction")


def test_a_new_model_has_its_description_links_and_uses(admin_client, client):
    form = {
        "name": "Coder 3B",
        "description": "Small <b>and</b> quick.",
        "links": "https://example.org/paper\r\n\r\nhttps://example.org/card",
        "uses": ["code", "chat"],
        "aliases": "coder:3b\r\n",
    }
    assert admin_client.post("/desk/models/new/", form).url == "/models/coder-3b/"
    page = html_of(client.get("/models/coder-3b/")).main
    assert "Small <b>and</b> quick." in words(page)
    assert "Made for chat, code" in words(page).replace("forchat", "for chat")
    assert page.select_one('a[href="https://example.org/card"]')
    entry = client.get("/api/v1/models/coder-3b/").json()
    assert entry["uses"] == ["chat", "code"]
    assert entry["links"] == ["https://example.org/paper", "https://example.org/card"]
    assert entry["aliases"] == ["coder:3b"]
    assert problems() == []


def test_a_known_gpus_blanks_are_filled_and_typed_facts_win(admin_client):
    admin_client.post("/desk/hardware/new/", {"name": "RTX 4090", "vendor": "Zotac"})
    facts = Hardware.objects.values_list("vendor", "memory_gb", "bandwidth_gbs").get()
    assert facts == ("Zotac", 24, pytest.approx(1008, rel=0.01))


@pytest.mark.usefixtures("tiny")
@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"name": "tiny-8B"}, "already in the catalog, as Tiny 8B"),
        ({"name": "--"}, "cannot be a name"),
        ({"aliases": "Tiny 8B"}, "it already means Tiny 8B"),
        ({"links": "javascript:alert(1)"}, "is not an address that starts with https"),
        ({"params_b": "-1"}, "greater than or equal to 0"),
        ({"params_b": "1", "active_params_b": "2"}, "2B active of 1B"),
        ({"layers": "9" * 12}, "less than or equal to"),
        ({"origin": "x" * 81}, "at most 80 characters"),
        ({"same_weights_as": "Nothing"}, "is not in the catalog"),
    ],
)
def test_a_bad_entry_is_refused_with_its_cause(admin_client, fields, cause):
    form = {"name": "Other", "description": "Kept."} | fields
    page = html_of(admin_client.post("/desk/models/new/", form))
    assert cause in words(page.select_one(".errorlist"))
    assert page.find(id="id_description").text.strip() == "Kept."
    assert LanguageModel.objects.count() == 1


@pytest.mark.usefixtures("tiny")
def test_many_facts_are_one_correction_with_one_reason(admin_client):
    changes = {"params_b": "3", "active_params_b": "3", "name": "Tiny 3B"}
    assert "needs a reason" in edit(admin_client, **changes).text
    assert LanguageModel.objects.get().params_b == 8

    page = edit(admin_client, **changes, reason="The card says 3B.")
    assert "Published 3 changes, as a correction." in page.text
    correction = corrections().get().correction
    assert (correction.reason, correction.changes.count()) == ("The card says 3B.", 3)
    assert problems() == []


@pytest.mark.usefixtures("tiny")
def test_filling_a_blank_is_logged_but_is_no_correction(admin_client, client):
    before = timezone.now().isoformat()
    edit(admin_client, origin="France", description="First words.", uses=["chat"])
    edit(admin_client, description="Better words.", aliases="tiny:8b")
    correct("catalog", model="Tiny 8B", field="layers", to="32")

    assert not corrections().exists()
    assert "Nothing has needed a correction" in client.get("/audit/").text
    log = words(html_of(client.get("/audit/?show=everything&model=tiny-8b")).main)
    assert "had its origin set to France" in log
    assert "Corrected" not in log
    path = "/api/v1/models/tiny-8b/"
    assert client.get(path).json()["origin"] == "France"
    assert client.get(path, {"as_of": before}).json()["origin"] == ""
    assert problems() == []


@pytest.mark.usefixtures("tiny")
def test_an_old_form_changes_only_what_was_typed_in_it(admin_client):
    old_form = as_filled_in(admin_client.get(EDIT))
    edit(
        admin_client, origin="France", uses=["chat", "code"], links="https://a.example"
    )
    admin_client.post(EDIT, old_form | {"layers": "32"})
    model = LanguageModel.objects.get()
    assert (model.origin, model.uses, model.layers) == ("France", "chat code", 32)
    assert "Nothing was changed." in edit(admin_client).text
