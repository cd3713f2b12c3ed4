"""The desk's sections for admins."""

import pytest

from results.models import LanguageModel
from tests.requests_queue.conftest import HostClient, approved
from tests.support.builders import load, table
from tests.support.pages import html_of, words

pytestmark = pytest.mark.django_db


def first_item_under(client, heading):
    desk = html_of(client.get("/desk/"))
    return desk.find("h2", string=heading).find_next_sibling()


def test_a_quarantined_run_is_shown_with_its_errors(admin_client):
    host = HostClient("one")
    load(table([{"name": "Tiny", "params_b": 70}]))
    approved()
    host.finish_next_job()
    card = first_item_under(admin_client, "Runs in which a check found an error")
    assert words(card.find("h3")) == "Tiny Q8_0 on Card A held"
    assert "70" in words(card.find("p"))
    assert "Publish anyway" in words(card)


def test_an_embargoed_model_can_be_released(admin_client):
    load(table([{"name": "Tiny", "params_b": 1}]))
    LanguageModel.objects.update(held=True)
    line = first_item_under(admin_client, "Held for licence review")
    assert words(line) == "Tiny · Release it"


def test_the_checklist_ends_in_a_first_measurement(admin_client):
    def steps():
        return [
            words(step)
            for step in html_of(admin_client.get("/desk/")).select("#checklist li")
        ]

    assert [step.endswith("done") for step in steps()] == [False] * 4
    admin_client.post("/desk/site/", {"name": "North Lab"})
    host = HostClient("one")
    assert steps()[:2] == ["Name the lab done", "Connect a host done"]
    assert "start a wave" in steps()[-1]
    approved()
    assert steps()[-1] == "Make a first measurement a job is queued"
    host.finish_next_job()
    assert steps() == []
