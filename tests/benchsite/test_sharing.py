"""What other sites are given: badges, the sitemap and Dataset markup."""

import json
from urllib.parse import urlsplit
from xml.etree import ElementTree

import pytest

from tests.support.builders import correct, figure, load, sheet
from tests.support.pages import html_of, words

pytestmark = pytest.mark.django_db


def badge(client, figure_id):
    response = client.get(f"/figures/{figure_id}/badge.svg")
    assert response["Content-Type"].startswith("image/svg+xml")
    assert response["Cache-Control"] == "no-cache"
    return ElementTree.fromstring(response.content).attrib["aria-label"]


def addresses(client, url="/sitemap.xml"):
    root = ElementTree.fromstring(client.get(url).content)
    paths = [urlsplit(loc.text).path for loc in root.findall(".//{*}loc")]
    if not root.tag.endswith("sitemapindex"):
        return paths
    return [path for part in paths for path in addresses(client, part)]


def test_a_badge_follows_its_figure(client):
    load(sheet({"model": "A<B & C"}))
    number = figure().figure_id
    assert badge(client, number) == "A<B & C Q4_K_M on Card A · Acme: 50.0 tok/s decode"
    correct("value", figure=number, new_value=48)
    assert badge(client, number).endswith(": 48 tok/s decode, corrected")
    correct("flag", figure=number, flag="busy_host")
    assert badge(client, number).endswith("not settled")
    correct("withdraw", figure=number)
    assert badge(client, number).endswith(": withdrawn")


def test_every_address_in_the_sitemap_opens(client):
    load(sheet())
    listed = addresses(client)
    assert {"/", "/models/tiny-8b/", "/hardware/card-a/"} <= set(listed)
    assert {client.get(path).status_code for path in listed} == {200}
    assert "/sitemap.xml" in client.get("/robots.txt").text


def test_a_held_model_is_passed_on_nowhere(client):
    load(sheet({}, {"run": "r2", "model": "Zyxwv 9B", "value": 90}))
    held = figure(run__key="r2")
    correct("hold", model="Zyxwv 9B")
    assert client.get(f"/figures/{held.figure_id}/badge.svg").status_code == 404
    assert client.get(f"/runs/{held.run_id}/history/").status_code == 404
    assert client.get("/play/", {"figure": held.figure_id}).status_code == 400
    listed = addresses(client)
    assert f"/runs/{held.run_id}/" not in listed
    searches = ["/?q=zyx", "/?q=zyxwv9c", "/compare/?by=model", "/audit/?q=zyx"]
    for path in [
        *listed,
        *searches,
        "/choose/?min_params_b=1",
        "/choose/?hardware=card-a",
    ]:
        assert "Zyxwv" not in path + client.get(path).text, path


@pytest.mark.parametrize("path", ["/", "/models/a-script/", "/hardware/card-a/"])
def test_a_dataset_names_downloads_that_hold_its_figures(client, path):
    load(sheet({"model": "A </script>"}))
    markup = html_of(client.get(path)).find("script", type="application/ld+json")
    dataset = json.loads(words(markup))
    assert dataset["@type"] == "Dataset"
    assert len(dataset["description"]) >= 50  # as search engines demand
    for download in dataset["distribution"]:
        url = urlsplit(download["contentUrl"])
        assert b"50.0" in client.get(f"{url.path}?{url.query}").getvalue()
