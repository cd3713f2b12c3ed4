"""A site whose sample is hidden shows what an empty one would."""

import re

import pytest

from benchsite.reader_pages import TABS
from results.estimates.facts import Facts
from results.estimates.observations import observations
from results.models import LanguageModel, Run, Source
from tests.support.builders import load, sheet
from tests.support.pages import html_of, result_rows, words

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("sample")]

# The log keeps the sample, and forms offer every name that the catalog knows.
KNOW_THE_CATALOG = ("/audit/", "/estimate/", "/requests/new/")


@pytest.fixture
def own_model(admin_client):
    """Measure one of the sample's models, and hide the sample."""
    model = Run.objects.order_by("pk").first().model
    load(sheet({"source": "", "model": model.name}))
    admin_client.post("/desk/site/sample/", {"sample": "hide"})
    return model


def test_no_page_names_the_samples_sources_models_or_machines(client, own_model):
    sampled = Run.objects.filter(source__is_sample=True).exclude(model=own_model)
    names = {source.name for source in Source.objects.filter(is_sample=True)}
    for model, hardware in sampled.values_list("model__name", "hardware__name"):
        names |= {model, hardware or model}
    names = {name for name in names if name not in own_model.name}
    pattern = re.compile("|".join(map(re.escape, names)))
    paths = [page.url for page in TABS if page.url not in KNOW_THE_CATALOG]
    for path in [*paths, "/hardware/card-a/"]:
        main = html_of(client.get(path)).main
        assert pattern.findall(str(main)) == [], path
        assert "sample data" not in words(main), path


def test_the_api_the_sitemap_and_the_estimator_leave_it_out(client, own_model):
    for route in ("figures", "runs", "models", "hardware"):
        assert client.get(f"/api/v1/{route}/").json()["count"] == 1, route
    for section in ("runs", "models", "hardware"):
        assert client.get(f"/sitemap-{section}.xml").text.count("<loc>") == 1, section
    assert len(observations("decode_tps", Facts(), 1000)) <= 1


def test_links_still_work_and_it_can_be_shown_again(admin_client, client, own_model):
    run = Run.objects.filter(source__is_sample=True).order_by("pk").last()
    assert html_of(client.get(run.get_absolute_url())).select("a.figure")
    assert client.get(f"/api/v1/runs/{run.pk}/").json()["figures"]
    assert len(result_rows(client)) == 1

    admin_client.post("/desk/site/sample/", {"sample": "show"})
    assert client.get("/api/v1/figures/").json()["count"] == 1150
    listed = client.get("/api/v1/models/").json()["count"]
    assert listed == LanguageModel.objects.count()
