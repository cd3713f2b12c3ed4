"""A reader's own result: assessed, sent in, moderated and reproduced."""

import pytest

from requests_queue.models import Request
from results.models import AuditEntry, Report
from tests.support.builders import figure, load, problems, sheet, table
from tests.support.files import FIXTURES
from tests.support.pages import html_of, words

pytestmark = pytest.mark.django_db

TYPED = {
    "value": "48.2",
    "model": "tiny-8b",
    "hardware": "Card A",
    "quant": "Q8_0",
    "link": "https://example.org/post",
}


@pytest.fixture(autouse=True)
def published(db):
    load(
        table([{"name": "Tiny 8B", "params_b": 8, "active_params_b": 8}]),
        table([{"name": "Card A", "bandwidth_gbs": 400}]),
        sheet({"value": "61.5"}),
    )


def test_a_reader_first_learns_whether_their_number_is_normal(client):
    page = client.post("/reports/", TYPED).text
    assert "61.5" in page
    assert "quant: Q4_K_M, yours Q8_0" in page
    assert "at most about 50 tok/s" in page
    assert not Report.objects.exists()


def test_a_typed_figure_needs_a_link(client):
    response = client.post("/reports/", TYPED | {"send": "", "link": ""})
    assert "needs a link" in response.text


def test_pasted_output_needs_what_it_does_not_say(client):
    output = (FIXTURES / "llama-bench_Q8_0.md").read_text()
    response = client.post("/reports/", {"output": output})
    assert "does not name the model" in response.text


def test_a_moderated_report_is_a_card_that_never_ranks_and_can_be_reproduced(
    admin_client, client
):
    more = {"send": "", "output_tokens": 64, "config": "kv_dtype=q8_0 fans=loud"}
    client.post("/reports/", TYPED | more)
    assert "48.2" not in client.get("/reports/").text

    report = Report.objects.get()
    admin_client.post(f"/reports/{report.pk}/moderate/", {"decision": "accept"})
    for path in ("/reports/", "/models/tiny-8b/", "/hardware/card-a/"):
        page = client.get(path).text
        assert "48.2" in page, path
        assert "Not stated: engine, engine build" in page, path
        assert TYPED["link"] in page, path
    for path in ("/", "/matrix/?source=readers-of-this-site", "/choose/"):
        assert "48.2" not in client.get(path).text, path

    client.post(f"/runs/{figure(value=48.2).run_id}/reproduce/")
    request = Request.objects.get()
    assert str(request) == "Tiny 8B Q8_0"
    assert request.options["output_tokens"] == [64]
    assert request.variant == {"kv_dtype": "q8_0"}
    assert problems() == []


def test_the_labs_own_sheet_is_not_listed_as_other_peoples(client, settings):
    reported = {"protocol": "reported", "run": "r2"}
    load(
        sheet(reported | {"source": settings.LAB_NAME, "value": "11.1"}),
        sheet(reported | {"source": "Forum", "value": "22.2"}),
    )
    assert figure(value=11.1).source.kind == "lab"
    shown = html_of(client.get("/reports/")).select(".card a.figure")
    assert [words(link) for link in shown] == ["22.2"]


@pytest.mark.parametrize(
    "sent", [TYPED, {"output": "nonsense"}, {"prompt_tokens": "x"}, {"website": "x"}]
)
def test_every_check_counts_and_one_too_many_is_not_read(
    client, settings, monkeypatch, sent
):
    settings.SUBMISSIONS_PER_HOUR = 2
    assert client.post("/reports/", sent).status_code == 200
    assert client.post("/reports/", sent).status_code == 200
    monkeypatch.delattr("results.views.reports.read_report")
    assert client.post("/reports/", TYPED).status_code == 429


def nearest(client):
    card = html_of(client.post("/reports/", TYPED)).find(id="assessment-1")
    return [words(link) for link in card.select("a.figure")]


def test_the_nearest_figure_is_found_behind_many_newer_ones(client):
    load(sheet({"run": "same", "quant": "Q8_0", "value": "47.0"}))
    load(
        sheet(*[{"run": f"n{number}", "quant": f"X{number}"} for number in range(520)])
    )
    assert nearest(client)[0] == "47.0"


def test_only_the_figure_that_stands_for_a_setup_is_near(client):
    later = {"date": "2026-09-01"}
    load(
        sheet(
            later | {"run": "doubted", "value": "90.0", "flags": "remeasure_queued"},
            later | {"run": "tried", "config": "a=b", "flags": "experiment"},
        )
    )
    assert nearest(client) == ["61.5"]


def send_own_words(client):
    own_words = {"hardware": "my gaming pc", "engine": "the usual", "send": ""}
    client.post("/reports/", TYPED | own_words)
    return f"/reports/{Report.objects.get().pk}/moderate/"


def test_the_desk_asks_which_entry_a_readers_words_mean(admin_client, client):
    send_own_words(client)
    filings = html_of(admin_client.get("/desk/")).select(".filings label")
    assert {label.input["name"]: label.input["value"] for label in filings} == {
        "model": "Tiny 8B",
        "hardware": "",
        "quant": "Q8_0",
        "engine": "the usual",
    }
    assert "“my gaming pc”" in words(filings[1])


def test_a_readers_words_never_reach_the_catalog_or_the_log(admin_client, client):
    url = send_own_words(client)
    refused = admin_client.post(url, {"decision": "accept"}, follow=True)
    assert "is not in the catalog" in refused.text
    assert not Report.objects.get().accepted

    admin_client.post(url, {"decision": "accept", "hardware": "card a", "engine": ""})
    run = figure(value=48.2).run
    assert (run.hardware.name, run.engine) == ("Card A", "")
    assert run.hardware.other_names == []
    assert not AuditEntry.objects.filter(body__contains="gaming").exists()
    for path in ("/reports/", run.get_absolute_url(), "/hardware/", "/choose/"):
        assert "gaming" not in client.get(path).text, path
    assert problems() == []


def test_the_labs_own_figures_do_not_say_that_it_has_not_checked_them(client):
    load(sheet({"source": "", "value": "11.1"}))
    own, other = [
        words(html_of(client.get(figure(value=value).run.get_absolute_url())).main)
        for value in (11.1, 61.5)
    ]
    assert "the lab's own figures" in own
    assert "not checked" not in own
    assert "this lab has not checked them" in other
