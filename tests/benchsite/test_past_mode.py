"""With `as_of`, a reader stays in the past until they leave by the banner's link."""

from urllib.parse import parse_qs, urljoin, urlsplit

import pytest
from django.urls import resolve, reverse
from django.utils import timezone

from benchsite.reader_pages import TABS
from results.models import AuditEntry, Dispute
from results.pages.query_string import as_of_text
from results.review.disputes import answer_dispute
from results.review.notes import publish_note
from tests.results.conftest import apply
from tests.support.builders import figure, load, sheet
from tests.support.pages import html_of, result_rows, words

pytestmark = pytest.mark.django_db

# Every other route that a page links to must keep the time.
WITHOUT_A_PAST = {
    "queue",
    "estimate",
    "estimate-record",
    "new-request",
    "reproduce",
    "roadmap",
    "about",
    "status",
    "login",
    "api-docs",
    "api-run-receipt",
    "run-plan",
    "archive",
    "badge",
}
QUOTED = '<a href="/runs/1/">'
REPORTED = {"source": "Forum", "protocol": "reported"}


def this_moment():
    return {"as_of": as_of_text(timezone.now())}


def dispute_and_answer(figure_id, answer):
    dispute = Dispute.objects.create(figure_id=figure_id, text="Too fast.")
    answer_dispute(dispute.pk, answer, quote=True, actor="admin")


@pytest.fixture
def then(admin_api):
    """A time with something of every kind before it, and again after it."""
    load(sheet({}, REPORTED | {"run": "old", "value": "41.0"}))
    figure_id = figure(value=50).figure_id
    apply(admin_api, "value", figure=figure_id, new_value="51.0", reason="Early.")
    dispute_and_answer(figure_id, f"Early answer: {QUOTED}")
    body = f"{{{{figure:{figure_id}}}}}, [out](https://example.org/runs/1/)"
    publish_note("Early note", body, actor="admin")
    moment = this_moment()
    apply(admin_api, "value", figure=figure_id, new_value="52.0", reason="Newer.")
    report_id = figure(value=41).figure_id
    apply(admin_api, "value", figure=report_id, new_value="42.0", reason="Newer.")
    dispute_and_answer(figure_id, "Newer answer.")
    publish_note("Newer note", "Words.", actor="admin")
    load(sheet(REPORTED | {"run": "new", "model": "Newer 9B"}))
    return moment


def run_url():
    return reverse("run", args=[figure(value=52).run_id])


def crawl(client, moment):
    """Yield the address and HTML of each page that links lead to, once for a path."""
    waiting = [f"/?as_of={moment['as_of']}"]
    seen = {"/"}
    while waiting:
        url = waiting.pop()
        response = client.get(url)
        assert response.status_code == 200, url
        if not response["Content-Type"].startswith("text/html"):
            continue
        page = html_of(response)
        yield url, page
        for link in page.select("a[href]:not([data-present])"):
            target = urlsplit(urljoin(url, link["href"]))
            if target.path not in seen and times_in(target) == [moment["as_of"]]:
                seen.add(target.path)
                waiting.append(target.geturl())


def times_in(target):
    return parse_qs(target.query).get("as_of", [])


def times_expected(target):
    return int(
        not target.netloc and resolve(target.path).url_name not in WITHOUT_A_PAST
    )


def test_the_crawl_reaches_every_kind_of_page(client, then):
    reached = {resolve(urlsplit(url).path).url_name for url, _ in crawl(client, then)}
    listed = {page.name for page in TABS} - WITHOUT_A_PAST
    assert reached >= listed | {
        "run",
        "history",
        "play",
        "model",
        "hardware",
        "note",
        "audit-entry",
    }


def test_just_the_links_to_pages_with_a_past_carry_one_time(client, then):
    for url, page in crawl(client, then):
        for link in page.select("a[href]:not([data-present])"):
            target = urlsplit(urljoin(url, link["href"]))
            assert len(times_in(target)) == times_expected(target), (url, link)


def test_every_form_that_asks_for_a_page_carries_one_time(client, then):
    for url, page in crawl(client, then):
        for form in page.select("form:not([method=post])"):
            assert len(form.select("[name=as_of]")) == 1, (url, form)


def test_every_page_has_the_date_control_and_one_way_out(client, then):
    for url, page in crawl(client, then):
        assert page.select_one("input[type=datetime-local]")["value"], url
        [way_out] = page.select("a[data-present]")
        assert "as_of" not in way_out["href"], url


@pytest.mark.parametrize("path", ["/reports/", "/notes/", "/audit/", "/audit/feed/"])
def test_a_list_holds_nothing_later(client, then, path):
    assert "Newer" in client.get(path).text
    assert "Newer" not in client.get(path, then).text


def test_a_run_has_the_corrections_and_disputes_of_the_time(client, then):
    page = words(html_of(client.get(run_url(), then)))
    assert "Early." in page
    assert "Early answer" in page
    assert "Newer" not in page


def test_a_report_has_its_value_of_the_time(client, then):
    assert (
        words(html_of(client.get("/reports/", then)).select_one(".card a.figure"))
        == "41.0"
    )


def test_a_later_note_or_entry_is_not_found(client, then):
    head = AuditEntry.objects.first()
    assert client.get("/notes/newer-note/", then).status_code == 404
    assert client.get(head.get_absolute_url(), then).status_code == 404


def test_a_note_cites_the_values_of_the_time(client, admin_api):
    load(sheet())
    figure_id = figure().figure_id
    body = f"{{{{figure:{figure_id}}}}}, {{{{record:source=acme&metric=decode_tps}}}}"
    note = publish_note("Speeds", body, actor="admin")
    apply(admin_api, "value", figure=figure_id, new_value="51.0")
    moment = this_moment()
    apply(admin_api, "value", figure=figure_id, new_value="52.0")
    apply(admin_api, "catalog", model="Tiny 8B", field="name", to="Huge 70B")
    article = html_of(client.get(note.get_absolute_url(), moment)).article
    cited = [words(link) for link in article.select("a")]
    assert cited == ["51.0 tok/s", "51.0 tok/s (Tiny 8B)"]


def test_text_that_looks_like_a_link_is_left_alone(client, then):
    assert QUOTED in words(html_of(client.get(run_url(), then)))


def test_the_length_of_a_page_is_that_of_what_is_sent(client, then):
    response = client.get("/", then)
    assert int(response["Content-Length"]) == len(response.content)


def test_the_queue_has_no_past(client, then):
    assert "In the queue" not in client.get("/", then).text
    assert html_of(client.get("/requests/", then)).select("#past, .past") == []


def test_a_dispute_says_what_changed_and_leads_back_to_the_past(client, then):
    url = f"/figures/{figure(value=52).figure_id}/dispute/?as_of={then['as_of']}"
    assert "51.0 then" in words(html_of(client.get(url)).select_one(".lead"))
    response = client.post(url, {"text": "Too slow."})
    assert response["Location"] == f"{run_url()}?as_of={then['as_of']}"


def test_the_date_control_keeps_the_filters(client, then):
    form = html_of(client.get("/", {"source": "acme"})).select_one(".past form")
    fields = {field["name"]: field["value"] for field in form.select("input")}
    assert fields == {"source": "acme", "as_of": ""}
    assert result_rows(client, fields | {"as_of": "2020-01-01T12:00"}) == []


def test_a_bad_time_is_refused_with_a_way_out(client):
    response = client.get("/notes/", {"as_of": "soon"})
    assert response.status_code == 400
    assert '<a href="/notes/">Open the page' in response.text


@pytest.mark.parametrize("where", ["run", "log", "entry"])
def test_a_correction_links_to_the_site_just_before_it(client, admin_api, where):
    load(sheet())
    apply(admin_api, "value", figure=figure().figure_id, new_value="52.0")
    entry_url = AuditEntry.objects.filter(kind="correction").get().get_absolute_url()
    url = {"run": run_url(), "log": "/audit/", "entry": entry_url}[where]
    link = html_of(client.get(url)).select_one("a.before")
    before = html_of(client.get(link["href"]))
    assert words(before.select_one("#results a.figure")) == "50.0"


def test_a_notes_full_address_of_this_site_keeps_the_time(client, settings):
    note = publish_note("Note", f"[Matrix]({settings.SITE_URL}/matrix/)", actor="admin")
    page = html_of(client.get(note.get_absolute_url(), this_moment()))
    assert "as_of=" in page.select_one(f'a[href^="{settings.SITE_URL}"]')["href"]


@pytest.mark.parametrize(
    "correction", [{"action": "catalog", "field": "name"}, {"action": "merge"}]
)
def test_a_model_has_only_the_names_of_the_time(admin_api, client, correction):
    load(sheet({}, {"run": "r2", "model": "Twin"}))
    moment = this_moment()
    is_merge = correction["action"] == "merge"
    old, new = ("Twin", "Tiny 8B") if is_merge else ("Tiny 8B", "Later")
    apply(admin_api, model=old, to=new, **correction)
    assert "Also called" in client.get("/models/tiny-8b/").text
    assert "Also called" not in client.get("/models/tiny-8b/", moment).text
