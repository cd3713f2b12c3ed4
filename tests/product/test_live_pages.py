"""Pages that refresh themselves while someone uses them, and forms sent at once."""

import httpx2
import pytest
from playwright.sync_api import expect

from tests.support.running_site import RunningSite

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    home = tmp_path_factory.mktemp("site") / "home"
    with RunningSite(home, "--empty", "--no-worker") as running:
        yield running


def ask(site, model):
    return httpx2.post(f"{site.url}/api/v1/requests/", json={"model": model}).json()


def test_the_queue_refreshes_after_a_click_in_its_table(site, page):
    ask(site, "acme/First")
    page.goto(f"{site.url}/requests/")
    table = page.get_by_role("region", name="Open requests")
    table.get_by_role("columnheader", name="Votes").click()

    ask(site, "acme/Second")
    expect(table).to_contain_text("Second", timeout=20_000)
    expect(table).to_be_focused()


def test_a_refresh_keeps_a_half_typed_reason(site, page):
    request = ask(site, "acme/Third")
    site.sign_in(page, request["url"])
    page.get_by_label("Reason").fill("Too lar")
    page.get_by_role("heading", level=1).click()

    token = page.locator("[name=csrfmiddlewaretoken]").first.input_value()
    edit = {"csrfmiddlewaretoken": token, "model": "acme/Fourth"}
    page.request.post(f"{site.url}{request['url']}edit/", form=edit)
    expect(page.get_by_role("heading", level=1)).to_contain_text(
        "Fourth", timeout=20_000
    )
    expect(page.get_by_label("Reason")).to_have_value("Too lar")

    page.get_by_role("button", name="Decline").click()
    expect(page.locator("#status")).to_have_text("Declined")
    expect(page.locator("dd.words")).to_have_text("Too lar")


def test_a_form_sent_six_times_at_once_makes_one_note(site, page):
    site.sign_in(page, "/notes/new/")
    page.get_by_label("Title").fill("Drivers")
    page.get_by_label("Body").fill("They are new.")
    addresses = page.evaluate("""() => {
        const body = new FormData(document.querySelector("main form"));
        const send = () => fetch("", {method: "POST", body}).then((it) => it.url);
        return Promise.all(Array.from({length: 6}, send));
    }""")
    assert set(addresses) == {f"{site.url}/notes/drivers/"}
    assert site.get("/notes/").text.count("/notes/drivers") == 1


def test_a_wave_is_previewed_followed_and_cancelled(site, page):
    site.command("add_host", "rack", "--hardware", "Card A")
    site.sign_in(page, "/waves/new/")
    page.get_by_label("Name").fill("Night")
    page.get_by_label("Models").fill("acme/Fifth\nacme/Sixth")
    page.get_by_label("Card A").check()
    page.get_by_role("button", name="Preview").click()
    page.get_by_role("button", name="Start the wave").click()
    page.get_by_label("Reason to cancel").fill("Too ho")
    page.get_by_role("heading", level=1).click()

    first = page.get_by_role("link", name="Fifth").get_attribute("href")
    token = page.locator("[name=csrfmiddlewaretoken]").first.input_value()
    cancel = {"csrfmiddlewaretoken": token, "decision": "cancel", "reason": "Old."}
    page.request.post(f"{site.url}{first}decide/", form=cancel)
    expect(page.locator(".lead")).to_contain_text("1 job still", timeout=20_000)

    page.get_by_role("button", name="Cancel the rest").click()
    expect(page.locator("#status")).to_have_text("Cancelled")
    expect(page.get_by_role("row", name="Sixth")).to_contain_text("Too ho")
