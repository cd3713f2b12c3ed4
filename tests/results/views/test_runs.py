"""A run's page: its own history whatever else is held, and its size."""

import pytest

from results.models import Dispute, Run
from results.review.disputes import answer_dispute
from tests.results.conftest import apply
from tests.support.builders import figure, load, sheet, table
from tests.support.pages import html_of, words

pytestmark = pytest.mark.django_db


def test_a_reason_shows_though_its_correction_touched_a_held_model(admin_api, client):
    load(sheet({}, {"run": "r2", "model": "Zyxwv 9B"}))
    apply(admin_api, "withdraw", engine_build="abc", reason="The fan had stopped.")
    apply(admin_api, "hold", model="Zyxwv 9B")
    page = html_of(client.get(Run.objects.get(key="r1").get_absolute_url()))
    assert "The fan had stopped." in words(page)
    assert "Zyxwv" not in words(page)
    assert page.select(".card a[href^='/audit/']") == []


def test_a_run_that_left_a_held_model_does_not_name_it(admin_api, client):
    load(table([{"name": "Tiny 8B", "params_b": 8}]), sheet({"model": "Zyxwv 9B"}))
    run = Run.objects.get()
    apply(admin_api, "value", figure=figure().figure_id, new_value="51")
    apply(admin_api, "facts", runs=[run.pk], field="model", to="Tiny 8B")
    apply(admin_api, "value", figure=figure().figure_id, new_value="52", reason="Own.")
    apply(admin_api, "hold", model="Zyxwv 9B")
    page = client.get(run.get_absolute_url()).text
    assert "Zyxwv" not in page
    assert "Own." in page


@pytest.mark.parametrize("note", ["", "x" * 4000], ids=["bare", "wordy"])
def test_a_large_run_is_paged_and_loses_no_figure(admin_api, client, note):
    load(sheet(*[{"depth": depth, "note": note} for depth in range(400)]))
    run = Run.objects.get()
    apply(admin_api, "withdraw", runs=[run.pk], reason="y" * 4000)
    for _ in range(40):
        dispute = Dispute.objects.create(figure=run.figures.first(), text="z" * 4000)
        answer_dispute(dispute.pk, "a" * 4000, quote=True, actor="admin")

    rows = []
    link = {"href": ""}
    while link:
        response = client.get(run.get_absolute_url() + link["href"])
        assert len(response.content) < 300_000
        page = html_of(response)
        rows += [row["id"] for row in page.select("tbody tr")]
        link = page.select_one(".listing a[rel=next]")
    assert len(set(rows)) == 400


def test_a_withheld_receipt_gives_its_reason_in_place_of_the_download(
    admin_api, admin_client, client, figure_id
):
    url = figure().get_absolute_url()
    receipt = html_of(admin_client.get(url)).find(id="receipt")
    offer = receipt.find("a", string="Withhold the receipt")
    assert admin_client.get(offer["href"]).status_code == 200

    apply(admin_api, "withhold", runs=[figure().run_id], reason="It holds a key.")
    receipt = html_of(client.get(url)).find(id="receipt")
    assert "It holds a key." in words(receipt)
    assert receipt.select("a") == []
    receipt = html_of(admin_client.get(url)).find(id="receipt")
    assert receipt.find("a", string="Publish the receipt again")

    apply(admin_api, "unwithhold", runs=[figure().run_id])
    receipt = html_of(client.get(url)).find(id="receipt")
    assert [words(link) for link in receipt.select("a")] == ["Download the receipt"]
