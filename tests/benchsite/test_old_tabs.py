"""A page that has been open for a while neither undoes nor repeats what happened."""

import pytest

from requests_queue.models import Request, RoadmapItem, Wave
from requests_queue.roadmap.changes import add_item
from results.models import Dispute, LabProfile, Note, Report
from tests.requests_queue.conftest import USUAL_FORM, HostClient, received
from tests.support.builders import figure, load, sheet
from tests.support.pages import as_filled_in, html_of

pytestmark = pytest.mark.django_db


def edit_in_two_tabs(client, path, first, second):
    opened = as_filled_in(client.get(path))
    for changes in (first, second):
        assert client.post(path, opened | changes).status_code == 302


def test_the_labs_site(admin_client):
    first = {"name": "North Lab", "about": "One.\r\nTwo.", "licence": "CC0-1.0"}
    edit_in_two_tabs(admin_client, "/desk/site/", first, {"headline": "Fast"})
    assert LabProfile.objects.values(*first, "headline").get() == first | {
        "headline": "Fast"
    }


def test_a_roadmap_item(admin_client):
    path = f"/roadmap/{add_item('Old', 'Old text.').pk}/edit/"
    edit_in_two_tabs(admin_client, path, {"text": "New text."}, {"title": "New"})
    assert RoadmapItem.objects.values_list("title", "text").get() == (
        "New",
        "New text.",
    )


def test_a_request(admin_client):
    HostClient("one")
    path = f"/requests/{received().pk}/edit/"
    first = {"quant": "Q4_0", "hardware": ["Card A"], "prompt_tokens": "64, 128"}
    edit_in_two_tabs(admin_client, path, first, {"reason": "A laptop."})
    asked = Request.objects.get()
    assert (str(asked), asked.reason) == ("Tiny Q4_0", "A laptop.")
    assert asked.options["prompt_tokens"] == [64, 128]
    assert [one.name for one in asked.hardware.all()] == ["Card A"]


def test_a_wave(admin_client):
    HostClient("one")
    form = USUAL_FORM | {"name": "Night", "protocols": "bench"}
    path = admin_client.post("/waves/new/", form).url + "edit/"
    first = {"every_days": "7", "on_new_build": "on"}
    edit_in_two_tabs(admin_client, path, first, {"name": "Day"})
    wave = Wave.objects.get()
    assert (wave.name, wave.repeat.every_days, wave.repeat.on_new_build) == (
        "Day",
        7,
        True,
    )


@pytest.mark.parametrize("in_bulk", [False, True])
def test_a_request_that_was_edited_meanwhile_is_not_approved(admin_client, in_bulk):
    HostClient("one")
    asked = received()
    path = "/requests/approve/" if in_bulk else f"/requests/{asked.pk}/decide/"

    def approval():
        seen = html_of(admin_client.get("/desk/")).select_one("[name^=seen]")
        return {seen["name"]: seen["value"], "decision": "approve", "request": asked.pk}

    old = approval()
    edit = USUAL_FORM | {"protocol": "prompt", "prompt": "Other words."}
    admin_client.post(f"/requests/{asked.pk}/edit/", edit)
    page = admin_client.post(path, old, follow=True).text
    assert "was edited after you opened it" in page
    assert "Other words." in page
    assert Request.objects.get().status == "received"
    admin_client.post(path, approval())
    assert Request.objects.get().status == "queued"


REPORT = {"value": "9", "model": "M", "hardware": "H", "link": "https://a.example"}


@pytest.mark.parametrize(
    ("path", "form", "table"),
    [
        ("/notes/new/", {"title": "T", "body": "One.\r\nTwo."}, Note),
        ("/roadmap/new/", {"title": "T"}, RoadmapItem),
        ("/reports/", REPORT | {"send": ""}, Report),
        ("/figures/{}/dispute/", {"text": "Too fast."}, Dispute),
    ],
)
def test_the_same_words_after_back_make_nothing_new(admin_client, path, form, table):
    load(sheet())
    for _ in range(2):
        sent = admin_client.post(path.format(figure().figure_id), form)
        assert sent.status_code == 302
    assert table.objects.count() == 1
