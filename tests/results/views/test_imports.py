"""The page on which an admin uploads files."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from results.models import Run
from tests.support.builders import figure, problems
from tests.support.pages import html_of, words

pytestmark = pytest.mark.django_db


def upload(client, content):
    file = SimpleUploadedFile("a.csv", content)
    return html_of(client.post("/import/", {"files": file}))


def value_of(page, name):
    return page.select_one(f"[name={name}]")["value"]


def test_the_upload_page_previews_maps_and_then_imports(admin_client):
    page = upload(admin_client, b"Model,GPU,Prefill,Speed\nTiny,A,900,54.6")
    assert [select["name"] for select in page.select("select")] == ["map:Speed"]
    assert Run.objects.count() == 0

    # The mapping was not previewed, so it first gets a preview of its own.
    form = {"upload": value_of(page, "upload"), "map:Speed": "decode_tps"}
    form["import"] = value_of(page, "import")
    page = html_of(admin_client.post("/import/", form))
    assert not Run.objects.exists()

    form["import"] = value_of(page, "import")
    admin_client.post("/import/", form)
    assert figure(metric="decode_tps").value == 54.6
    assert problems() == []


def test_a_refused_import_still_shows_what_was_read(admin_client):
    page = upload(admin_client, b"model,metric,value\nTiny,decode_tps,54.6")
    assert "does not name the hardware" in words(page.select_one(".errorlist"))
    assert "a.csv is read as" in words(page)
    assert "54.6" in words(page.table)
    assert page.select("[name=import]") == []


def test_an_upload_is_gone_once_it_is_imported(admin_client):
    page = upload(admin_client, b"Model,GPU,Prefill\nTiny,A,900")
    form = {"upload": value_of(page, "upload"), "import": value_of(page, "import")}
    assert admin_client.post("/import/", form).status_code == 302
    assert "Choose one or more files." in admin_client.post("/import/", form).text
