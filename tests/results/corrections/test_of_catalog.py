"""The actions that correct, merge and embargo the catalog's items."""

import pytest
from django.utils import timezone

from requests_queue import intake
from requests_queue.waves import start_wave
from results.models import LanguageModel, Run
from results.review.notes import publish_note
from tests.results.conftest import apply, correct, exported, listed, listed_runs
from tests.support.builders import figure, load, sheet, table
from tests.support.pages import html_of, table_rows, words

pytestmark = pytest.mark.django_db

PATHS_WITH_AS_OF = [
    "/",
    "/matrix/",
    "/efficiency/",
    "/models/tiny-8b/",
    "/api/v1/figures/",
    "/api/v1/runs/",
]
PATHS_THAT_LIST_MODELS = [
    "/",
    "/matrix/",
    "/choose/",
    "/audit/",
    "/audit/feed/",
    "/notes/",
    "/requests/",
    "/requests/new/",
    "/api/v1/figures/",
    "/api/v1/runs/",
    "/api/v1/models/",
    "/api/v1/audit/",
    "/api/v1/requests/",
]


def this_moment():
    return {"as_of": timezone.now().isoformat()}


def load_a_run_for(*models):
    """Publish one run of each model, with the model's name as its key."""
    rows = [{"run": model, "model": model} for model in models]
    load(sheet(*rows))


def test_a_catalog_fact_reaches_the_filters(admin_api, client, figure_id):
    apply(admin_api, "catalog", model="tiny 8b", field="params_b", to="70")
    links = html_of(client.get("/")).select("#facet-size a")
    assert [link["href"] for link in links] == ["?size=50b-and-up"]


@pytest.mark.parametrize(
    ("field", "to"),
    [("name", " - "), ("active_params_b", "9"), ("same_weights_as", "Tiny 8B")],
)
def test_a_fact_that_cannot_be_is_refused(admin_api, field, to):
    load(table([{"name": "Tiny 8B", "params_b": 8}]))
    response = correct(
        admin_api, 1, action="catalog", model="Tiny 8B", field=field, to=to
    )
    assert response.status_code == 400


def test_as_of_shows_the_catalog_as_it_stood(admin_api, client):
    load(
        table([{"name": "Card A", "price_usd": 1000}]),
        table([{"name": "Tiny 8B", "params_b": 8}]),
        sheet(),
    )
    then = this_moment()
    apply(admin_api, "catalog", model="Tiny 8B", field="params_b", to="70")
    apply(admin_api, "catalog", model="Tiny 8B", field="name", to="Huge 70B")
    apply(admin_api, "catalog", hardware="Card A", field="price_usd", to="2000")
    apply(admin_api, "catalog", hardware="Card A", field="name", to="Card Z")
    load(sheet({"run": "r2", "model": "Newcomer"}))

    for path in PATHS_WITH_AS_OF:
        past = client.get(path, then).text
        assert "Tiny 8B" in past, path
        assert "Card A" in past, path
        assert "Card Z" not in past, path
        assert "Newcomer" not in past, path
        assert "Huge 70B" in client.get(path).text, path
    assert b"Tiny 8B,Card A" in exported(client, **then)
    assert len(listed(client, size="under-50b", **then)) == 1
    assert listed(client, size="under-50b") == []
    [row] = table_rows(html_of(client.get("/efficiency/", then)).find("table"))
    assert words(row["Best per $1,000"].a) == "50"
    [model] = client.get("/api/v1/models/", then).json()["results"]
    assert model["name"] == "Tiny 8B"
    assert model["params_b"] == 8
    assert client.get("/api/v1/hardware/card-a/", then).json()["price_usd"] == 1000


def test_as_of_shows_runs_as_they_stood(admin_api, client):
    load(sheet({}, {"run": "r2", "model": "Tiny Eight"}))
    then = this_moment()
    moved = figure(run__key="r2")
    apply(admin_api, "merge", model="Tiny Eight", to="Tiny 8B")
    correct(admin_api, moved.figure_id)

    run = client.get(f"/api/v1/runs/{moved.run_id}/", then).json()
    assert run["model"] == "Tiny Eight"
    assert [row["value"] for row in run["figures"]] == [50]
    page = client.get(f"/runs/{moved.run_id}/", then).text
    assert "Tiny Eight" in page
    assert "48.5" not in page
    assert client.get("/api/v1/models/", then).json()["count"] == 2
    assert client.get("/api/v1/models/").json()["count"] == 1
    corrected = client.get("/api/v1/runs/", {"value": 48.5}).json()["results"]
    assert [row["run"] for row in corrected] == ["r2"]


def test_two_names_merge_and_the_old_slug_redirects(admin_api, client):
    load(sheet({}, {"run": "r2", "model": "Tiny Eight"}))
    apply(admin_api, "merge", model="Tiny Eight", to="Tiny 8B")
    rows = listed(client, model="tiny-eight")
    assert [row["model"] for row in rows] == ["Tiny 8B", "Tiny 8B"]
    assert client.get("/models/tiny-eight/").url == "/models/tiny-8b/"
    assert load(sheet({"run": "r2", "model": "Tiny Eight"})).new_runs == []


def test_two_classes_of_hardware_merge_and_part_again(admin_api, client):
    load(sheet({}, {"run": "r2", "hardware": "Card B"}))
    apply(admin_api, "merge", hardware="Card B", to="Card A")
    assert listed_runs(client, hardware="Card A") == ["r1", "r2"]
    apply(admin_api, "unmerge", hardware="Card B")
    assert listed_runs(client, hardware="Card B") == ["r2"]


def test_a_name_means_what_it_meant_before_a_merge_and_again_once_that_is_undone(
    admin_api, client
):
    load(
        table([{"name": "Tiny Eight", "params_b": 8, "aliases": "T8"}]),
        sheet({}, {"run": "r2", "model": "T8"}),
    )
    then = this_moment()
    apply(admin_api, "merge", model="Tiny Eight", to="Tiny 8B")
    assert listed_runs(client, model="Tiny 8B") == ["r1", "r2"]
    assert listed_runs(client, model="T8") == ["r1", "r2"]
    assert listed_runs(client, model="Tiny 8B", **then) == ["r1"]
    assert listed_runs(client, model="T8", **then) == ["r2"]

    apply(admin_api, "unmerge", model="Tiny Eight")
    assert listed_runs(client, model="Tiny 8B") == ["r1"]
    assert listed_runs(client, model="T8") == ["r2"]
    assert client.get("/models/tiny-eight/").status_code == 200
    again = correct(admin_api, 1, action="unmerge", model="Tiny Eight")
    assert again.status_code == 400


def test_a_chain_of_merges_is_undone_in_reverse(admin_api, client):
    load_a_run_for("Alpha", "Beta", "Gamma")
    apply(admin_api, "merge", model="Alpha", to="Beta")
    apply(admin_api, "merge", model="Beta", to="Gamma")
    apply(admin_api, "unmerge", model="Beta")
    assert client.get("/models/alpha/").url == "/models/beta/"
    apply(admin_api, "unmerge", model="Alpha")
    models = {row["run"]: row["model"] for row in listed(client)}
    assert models == {"Alpha": "Alpha", "Beta": "Beta", "Gamma": "Gamma"}


@pytest.mark.parametrize(
    "meanwhile",
    [{"action": "hold"}, {"action": "catalog", "field": "name", "to": "Alpha"}],
)
def test_undoing_a_merge_neither_lifts_an_embargo_nor_doubles_a_name(
    admin_api, meanwhile
):
    load_a_run_for("Alpha", "Beta")
    apply(admin_api, "merge", model="Alpha", to="Beta")
    apply(admin_api, model="Beta", **meanwhile)
    refusal = correct(admin_api, 1, action="unmerge", model="Alpha")
    assert " first: " in refusal.json()["detail"]


def test_an_embargoed_model_appears_nowhere_until_it_is_released(admin_api, client):
    load(sheet({}, {"run": "r2", "model": "Zyxwv 9B", "value": "77.7"}))
    secret = figure(printed="77.7")
    publish_note("A find", f"See {{{{figure:{secret.figure_id}}}}}.", actor="admin")
    request = intake.submit(intake.RequestInput(["Zyxwv 9B"]))
    its_pages = [
        secret.get_absolute_url(),
        "/models/zyxwv-9b/",
        "/notes/a-find/",
        request.get_absolute_url(),
    ]
    shared_receipt = f"/api/v1/runs/{Run.objects.get(key='r1').pk}/receipt/"

    apply(admin_api, "hold", model="Zyxwv 9B")
    for path in PATHS_THAT_LIST_MODELS:
        assert "zyxwv" not in client.get(path).text.lower(), path
    assert html_of(client.get("/")).find("strong", string="1 setup")
    assert b"Zyxwv" not in exported(client)
    for path in [*its_pages, shared_receipt]:
        assert client.get(path).status_code == 404, path

    apply(admin_api, "release", model="Zyxwv 9B")
    for path in its_pages:
        assert client.get(path).status_code == 200, path
    assert not LanguageModel.objects.filter(held=True).exists()


def test_an_embargo_covers_names_merged_into_the_model_its_waves_and_new_requests(
    admin_api, client
):
    load(sheet({"model": "Zyxwv 9B"}, {"run": "r2", "model": "Zyxwv Nine"}))
    then = this_moment()
    apply(admin_api, "merge", model="Zyxwv Nine", to="Zyxwv 9B")
    wanted = intake.RequestInput(["Zyxwv 9B"], hardware=["Card A"])
    wave = start_wave("Zyxwv night", wanted, ["live"], actor="admin")
    apply(admin_api, "hold", model="Zyxwv 9B")

    assert listed(client, **then) == []
    assert client.get(wave.get_absolute_url()).status_code == 404
    assert "Zyxwv" not in client.get("/status/").text
    assert "Zyxwv" not in client.get("/audit/").text
    new_request = client.post("/api/v1/requests/", {"model": "acme/Zyxwv-9B-GGUF"})
    assert new_request.status_code == 400


def test_an_embargo_hides_notes_that_have_since_come_to_name_or_cite_the_model(
    admin_api, client, figure_id
):
    publish_note("Rumour", "Zyxwv 9B is coming.", actor="admin")
    publish_note("Find", f"See {{{{figure:{figure_id}}}}}.", actor="admin")
    load(table([{"name": "Zyxwv 9B", "params_b": 9}]))
    apply(admin_api, "facts", runs=[figure().run_id], field="model", to="Zyxwv 9B")
    apply(admin_api, "hold", model="Zyxwv 9B")
    assert client.get("/notes/rumour/").status_code == 404
    assert client.get("/notes/find/").status_code == 404
    assert client.get("/api/v1/audit/", {"kind": "note"}).json()["count"] == 0


def test_a_model_and_a_machine_of_one_name_are_unmerged_apart(admin_api, client):
    load(sheet({}, {"run": "r2", "model": "Spark", "hardware": "Spark"}))
    apply(admin_api, "merge", model="Spark", to="Tiny 8B")
    apply(admin_api, "merge", hardware="Spark", to="Card A")
    apply(admin_api, "unmerge", model="Spark")
    assert listed_runs(client, model="Spark") == ["r2"]
    apply(admin_api, "unmerge", hardware="Spark")
    assert listed_runs(client, hardware="Spark") == ["r2"]
