"""The page that previews and publishes a correction."""

import pytest

from results.corrections.actions import ACTIONS
from tests.support.builders import figure, load, problems, sheet
from tests.support.pages import html_of, words

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("action", ACTIONS)
def test_the_page_asks_for_the_fields_of_its_action(admin_client, action):
    page = html_of(admin_client.get(f"/corrections/{action}/"))
    names = {control["name"] for control in page.select("main form [id^=id_][name]")}
    assert names == {*ACTIONS[action].fields, "reason"}


def test_the_page_publishes_only_what_was_previewed(admin_client, figure_id):
    form = {"figure": figure_id, "new_value": "48.5", "reason": "Typo."}
    preview = html_of(admin_client.post("/corrections/value/", form))
    form["publish"] = preview.select_one("button[name=publish]")["value"]

    other = admin_client.post("/corrections/value/", form | {"new_value": "1"})
    assert "Preview it again" in other.text
    assert figure().printed == "50.0"

    admin_client.post("/corrections/value/", form)
    assert figure().printed == "48.5"


def test_a_large_correction_is_previewed_in_part_and_published_whole(admin_client):
    load(sheet(*[{"run": f"r{number}"} for number in range(350)]))
    form = {"engine_build": "abc", "reason": "A faulty build."}
    page = html_of(admin_client.post("/corrections/withdraw/", form))
    assert words(page.find(id="preview")).count("was withdrawn") == 200
    assert "And 150 more" in words(page.find(id="preview"))

    form["publish"] = page.select_one("button[name=publish]")["value"]
    admin_client.post("/corrections/withdraw/", form)
    assert admin_client.get("/api/v1/figures/").json()["count"] == 0
    assert problems() == []


@pytest.mark.parametrize(("count", "is_refused"), [(1000, False), (1001, True)])
def test_the_page_takes_as_many_ids_as_the_api(admin_client, count, is_refused):
    form = {"runs": ", ".join(["1"] * count), "reason": "A faulty build."}
    page = admin_client.post("/corrections/withdraw/", form).text
    assert ("Name at most 1,000" in page) == is_refused
