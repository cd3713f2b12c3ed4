"""The lab's name, words, logo and licence, set on the desk."""

import json
from io import BytesIO

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image

from results.models import AuditEntry, LabProfile, Run, Source
from tests.support.builders import load, problems, sheet
from tests.support.pages import html_of, result_rows, words

pytestmark = pytest.mark.django_db


def save(admin_client, **fields):
    return admin_client.post("/desk/site/", {"name": "North Lab"} | fields)


def picture(width, height):
    content = BytesIO()
    Image.new("RGB", (width, height), "navy").save(content, "PNG")
    return SimpleUploadedFile("logo.png", content.getvalue())


def test_a_change_shows_at_once_in_the_title_and_on_the_labs_rows(admin_client, client):
    load(sheet({"source": ""}))
    assert html_of(client.get("/")).title.text.endswith("· This lab")  # now cached

    save(admin_client, headline="Three <cards>", introduction="We time things.")
    page = html_of(client.get("/"))
    assert page.title.text == "Three <cards> · North Lab"
    assert words(page.select_one("p.lead")) == "We time things."
    assert "North Lab" in words(page.find(id="results"))
    assert client.get("/api/v1/figures/").json()["results"][0]["source"] == "North Lab"
    assert problems() == []


def test_the_environment_gives_what_is_left_blank(admin_client, client, settings):
    settings.LAB_NAME, settings.LAB_CONTACT = "Env Lab", "env@example.org"
    save(admin_client)
    footer = words(html_of(client.get("/about/")).find("footer"))
    assert footer.startswith("North Lab · env@example.org")
    save(admin_client, name="")
    assert html_of(client.get("/about/")).h1.text == "About Env Lab"


def test_a_sheet_under_the_labs_former_name_is_still_the_labs(admin_client):
    save(admin_client)
    load(sheet({"source": "North Lab"}))
    save(admin_client, name="South Lab")
    assert load(sheet({"source": "North Lab"})).new_runs == []
    assert [source.name for source in Source.objects.all()] == ["South Lab"]
    assert Run.objects.count() == 1


@pytest.mark.parametrize("name", ["acme", "Readers of this site"])
def test_the_lab_cannot_take_another_sources_name(admin_client, client, name):
    load(sheet())
    page = html_of(save(admin_client, name=name, headline="Kept"))
    assert "already a source" in words(page.select_one(".errorlist"))
    assert page.find(id="id_headline")["value"] == "Kept"
    assert not LabProfile.objects.exists()
    assert len(result_rows(client)) == 1


def test_the_about_page_has_the_labs_markdown_and_licence(admin_client, client):
    about = "We have **two** cards. <script>alert(1)</script>"
    save(admin_client, about=about, licence="CC-BY-4.0", contact="lab@example.org")
    page = html_of(client.get("/about/"))
    assert page.article.strong.text == "two"
    assert page.article.script is None
    assert page.main.select_one("a[rel=license]").text == "CC BY 4.0"
    assert page.main.select_one('a[href="mailto:lab@example.org"]')
    markup = html_of(client.get("/")).find("script", type="application/ld+json")
    assert json.loads(markup.text)["license"].endswith("/licenses/by/4.0/")


def test_the_log_says_what_changed_but_keeps_no_contact(admin_client):
    save(admin_client, contact="lab@example.org", licence="CC0-1.0")
    save(admin_client, contact="lab@example.org", licence="CC0-1.0")
    [entry] = AuditEntry.objects.all()
    assert entry.content["summary"] == (
        "The lab changed its name, contact and data licence. "
        "It is now North Lab. Its data is under CC0 1.0."
    )
    assert "example.org" not in entry.body


def test_a_logo_is_shrunk_kept_replaced_and_removed(admin_client, client):
    def logo_url():
        image = html_of(client.get("/")).select_one(".brand img")
        return image and image["src"]

    save(admin_client, new_logo=picture(2048, 1024))
    first = logo_url()
    assert Image.open(BytesIO(client.get(first).content)).size == (512, 256)
    save(admin_client, headline="Other words")
    assert client.get(logo_url())["Content-Type"] == "image/png"
    assert Image.open(BytesIO(client.get(first).content)).size == (512, 256)
    save(admin_client, new_logo=picture(10, 10))
    assert logo_url() != first
    save(admin_client, remove_logo="on")
    assert logo_url() is None
    assert client.get(first).status_code == 404


def test_an_svg_logo_is_refused_by_name(admin_client):
    svg = SimpleUploadedFile("logo.png", b"<svg xmlns='http://www.w3.org/2000/svg'/>")
    assert "An SVG can hold scripts" in save(admin_client, new_logo=svg).text
    assert not LabProfile.objects.exists()


def test_a_table_on_the_about_page_needs_no_inline_style(admin_client, client):
    save(admin_client, about="|Watts|\n|-:|\n|300|")
    assert html_of(client.get("/about/")).article.td.attrs == {"class": ["number"]}
