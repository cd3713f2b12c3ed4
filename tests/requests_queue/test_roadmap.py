"""The roadmap, as admins write it and as readers follow it and vote on it."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from requests_queue import decisions, intake
from requests_queue.models import Repeat, Request, RoadmapItem, Wave
from requests_queue.roadmap import changes, placing
from requests_queue.waves import start_wave
from results.corrections.actions import apply_correction
from results.corrections.request import CorrectionRequest
from tests.requests_queue.conftest import approved, filled_in_values, received
from tests.support.builders import load, sheet
from tests.support.pages import html_of, words

pytestmark = pytest.mark.django_db


@pytest.fixture
def item():
    return changes.add_item("Long prompts", "How far do they go?")


def listed(client):
    """Return the titles on the roadmap, by the heading that they stand under."""
    sections = html_of(client.get("/roadmap/")).select("#live section")
    return {
        words(section.h2): [words(link) for link in section.select("h3 a")]
        for section in sections
    }


def shown(client, item, *parts):
    page = html_of(client.get(item.get_absolute_url()))
    return [words(page.find(id=part)) for part in parts]


def post(client, item, action, **form):
    return client.post(f"{item.get_absolute_url()}{action}/", form, follow=True)


def wave_of(*models):
    ask = intake.RequestInput(list(models), ["Q8_0"])
    return start_wave("Night one", ask, ["bench"], actor="test")


def hold(model):
    apply_correction(CorrectionRequest("hold", "Its licence.", model=model), actor="a")


def test_an_admin_adds_and_edits_an_item_in_markdown(client, admin_client):
    assert "no plans yet" in client.get("/roadmap/").text
    text = "**Deep** <script>x</script> [a](javascript:x)\n\n## Method\n\nLater."
    admin_client.post("/roadmap/new/", {"title": "<i>Depth</i>", "text": text})
    item = RoadmapItem.objects.get()
    assert listed(client) == {"Planned": ["<i>Depth</i>"]}
    article = html_of(client.get(item.get_absolute_url())).article
    assert [tag.name for tag in article.find_all()] == ["p", "strong", "h2", "p"]
    assert "Later." not in client.get("/roadmap/").text

    form = filled_in_values(admin_client.get(f"{item.get_absolute_url()}edit/"))
    post(admin_client, item, "edit", **form | {"title": "Depth", "stage": "done"})
    assert listed(client) == {"Done": ["Depth"]}
    assert RoadmapItem.objects.get().text == text


def test_a_refused_item_keeps_its_text(admin_client):
    page = admin_client.post("/roadmap/new/", {"title": "x" * 201, "text": "Mine."})
    assert "at most 200 characters" in page.text
    assert filled_in_values(page)["text"] == "Mine."


def test_an_item_moves_among_those_in_its_state(client, admin_client):
    first = changes.add_item("A")
    changes.add_item("R", stage="running")
    changes.add_item("B")
    last = changes.add_item("C")
    steps = [(first, "down", "BAC"), (last, "top", "CBA"), (first, "up", "CAB")]
    for item, where, order in [*steps, (last, "up", "CAB")]:
        post(admin_client, item, "change", change=where)
        assert listed(client) == {"Running": ["R"], "Planned": list(order)}


def test_an_item_follows_its_wave(client, admin_client, host, item):
    page = html_of(admin_client.get(item.get_absolute_url()))
    assert page.select_one(f'a[href="/waves/new/?roadmap_item={item.pk}"]')
    wave = wave_of("acme/One", "acme/Two")
    post(admin_client, item, "change", change="add-wave", wave=wave.pk)
    parts = ("status", "progress")
    assert shown(client, item, *parts) == ["Running", "0 of 2 jobs done, 2 queued."]
    host.finish_next_job()
    failed = host.fail_next_job()
    assert shown(client, item, *parts) == ["Partly done", "1 of 2 jobs done, 1 failed."]
    decisions.retry(failed.id, actor="test")
    assert listed(client) == {"Running": ["Long prompts"]}
    host.finish_next_job()
    assert shown(client, item, *parts) == ["Done", "2 of 2 jobs done."]
    its_request = html_of(client.get(wave.requests.first().get_absolute_url()))
    assert words(its_request.find(id="roadmap")) == "Long prompts Done"

    post(admin_client, item, "change", change="remove-wave", wave=wave.pk)
    assert listed(client) == {"Planned": ["Long prompts"]}


def test_the_lab_can_keep_an_item_running_after_its_jobs(client, host):
    item = changes.add_item("Many nights", stage="running")
    placing.place(approved().pk, item, actor="test")
    host.finish_next_job()
    assert shown(client, item, "status") == ["Running"]


def test_an_item_runs_as_long_as_its_wave_repeats(client, admin_client, item):
    repeat = Repeat.objects.create(every_days=7)
    first, _ = (Wave.objects.create(name="W", repeat=repeat, round=n) for n in (1, 2))
    changes.add_wave(item.pk, first.pk)
    assert item.waves.count() == 2
    assert shown(client, item, "status") == ["Running"]
    assert "its waves repeats" in post(admin_client, item, "drop", reason="No.").text
    changes.remove_wave(item.pk, first.pk)
    assert not item.waves.exists()


def test_an_aligned_table_needs_no_inline_style(client):
    item = changes.add_item("Table", "| a | b |\n| :-: | --: |\n| 1 | 2 |")
    cells = html_of(client.get(item.get_absolute_url())).select("article td")
    assert [cell.attrs for cell in cells] == [{}, {"class": ["number"]}]


def test_an_item_with_open_work_cannot_end(admin_client, host, item):
    asked = received()
    admin_client.post(f"/requests/{asked.pk}/roadmap/", {"roadmap_item": item.pk})
    assert "awaits approval" in post(admin_client, item, "drop", reason="No.").text
    decisions.approve(asked.pk, actor="test")
    page = post(admin_client, item, "edit", title="Typed", stage="done")
    assert "cannot be done while its jobs are queued" in page.text
    assert filled_in_values(page)["title"] == "Typed"
    assert RoadmapItem.objects.get().stage == "planned"


def test_a_dropped_item_says_why_and_can_come_back(client, admin_client, item):
    post(admin_client, item, "drop", reason="The card is sold.")
    assert listed(client) == {"Dropped": ["Long prompts"]}
    post(admin_client, item, "edit", title="Long prompts", stage="dropped")
    assert "The card is sold." in client.get("/roadmap/").text
    assert "takes no more votes" in post(client, item, "vote").text
    post(admin_client, item, "change", change="restore")
    assert listed(client) == {"Planned": ["Long prompts"]}
    assert "The card is sold." not in client.get(item.get_absolute_url()).text


def test_only_an_empty_dropped_item_is_deleted(admin_client, item):
    assert "Only a dropped" in post(admin_client, item, "change", change="delete").text
    wave = Wave.objects.create(name="W", roadmap_item=item)
    changes.drop_item(item.pk, "A mistake.")
    assert "Only a dropped" in post(admin_client, item, "change", change="delete").text
    changes.remove_wave(item.pk, wave.pk)
    assert "Deleted" in post(admin_client, item, "change", change="delete").text
    assert not RoadmapItem.objects.exists()


def test_a_reader_has_one_vote_within_the_hourly_limit(client, settings, item):
    settings.SUBMISSIONS_PER_HOUR = 2
    assert "Your vote is counted" in post(client, item, "vote").text
    assert "already voted" in post(client, item, "vote").text
    assert "too many" in post(client, changes.add_item("Other"), "vote").text
    client.post(f"{item.get_absolute_url()}vote/", REMOTE_ADDR="10.0.0.9")
    assert shown(client, item, "votes") == ["2"]


def test_planned_work_starts_from_an_item(client, admin_client, item):
    form = filled_in_values(admin_client.get(f"/requests/plan/?roadmap_item={item.pk}"))
    admin_client.post("/requests/plan/", form | {"model": "acme/Tiny-GGUF"})
    assert Request.objects.get().roadmap_item == item
    assert shown(client, item, "progress") == ["1 request is not queued yet."]


def test_a_merge_keeps_the_work_on_its_item(item):
    asked, target = received("acme/One"), received("acme/Two")
    placing.place(asked.pk, item, actor="test")
    decisions.merge(asked.pk, target.pk, actor="test")
    assert Request.objects.get(pk=target.pk).roadmap_item == item


def test_a_waves_request_goes_only_with_its_wave(admin_client, host, item):
    asked = wave_of("acme/One").requests.get()
    page = admin_client.post(
        f"/requests/{asked.pk}/roadmap/", {"roadmap_item": item.pk}
    )
    assert "is part of a wave" in page.text


def test_the_api_and_the_sitemap_have_it(api, admin_api, host, item):
    wave, asked = wave_of("acme/One"), approved()
    changes.add_wave(item.pk, wave.pk)
    placing.place(asked.pk, item, actor="test")
    changes.vote(item.pk, "a")
    [answer] = api.get("/api/v1/roadmap/").json()["results"]
    assert answer == api.get(f"/api/v1/roadmap/{item.pk}/").json()
    expected = {
        "title": "Long prompts",
        "state": "running",
        "votes": 1,
        "job_counts": {"queued": 2},
        "waves": [{"id": wave.pk, "url": wave.get_absolute_url(), "name": wave.name}],
        "requests": [asked.pk],
    }
    assert {name: answer[name] for name in expected} == expected
    assert admin_api.post("/api/v1/roadmap/", {"title": "X"}).status_code == 405
    assert item.get_absolute_url() in api.get("/sitemap-roadmap.xml").text


def test_an_embargo_hides_an_item_that_is_older_than_the_model(client, admin_client):
    item = changes.add_item("Next week", "We measure tiny-8b.")
    changes.add_item("Another")
    load(sheet({}))
    hold("Tiny 8B")
    later = changes.add_item("Tiny 8B again")
    assert listed(client) == {"Planned": ["Another"]}
    assert client.get("/api/v1/roadmap/").json()["count"] == 1
    for hidden in (item, later):
        path = hidden.get_absolute_url()
        assert client.get(path).status_code == 404
        assert client.post(f"{path}vote/").status_code == 404
        assert path not in client.get("/sitemap-roadmap.xml").text
        assert "Readers do not see this item" in admin_client.get(path).text
    changes.edit_item(item.pk, "Next week", "We measure a model.", "planned")
    assert listed(client) == {"Planned": ["Next week", "Another"]}


def test_embargoed_work_is_counted_and_not_named(client, host, item):
    load(sheet({}))
    placing.place(approved("Tiny 8B").pk, item, actor="test")
    hold("Tiny 8B")
    page = client.get(item.get_absolute_url()).text
    assert "Tiny" not in page
    assert "Some of its work is not public" in page
    assert shown(client, item, "status") == ["Running"]
    assert client.get(f"/api/v1/roadmap/{item.pk}/").json()["requests"] == []


def test_a_long_roadmap_is_paged_and_costs_no_more_queries(
    client, django_assert_max_num_queries
):
    changes.add_item("First")
    with CaptureQueriesContext(connection) as for_one_item:
        listed(client)
    most = len(for_one_item)
    RoadmapItem.objects.bulk_create(RoadmapItem(title=f"I{n}") for n in range(45))
    with django_assert_max_num_queries(most):
        assert len(listed(client)["Planned"]) == 20
    assert "I44" in client.get("/roadmap/?planned=3").text


@pytest.mark.usefixtures("host")
def test_no_wave_starts_on_a_dropped_item_but_one_may_stay(admin_client, item):
    wave = Wave.objects.create(name="W", roadmap_item=item)
    changes.drop_item(item.pk, "Given up.")
    form = {"name": "N", "model": "acme/Tiny", "protocols": "bench"}
    refused = admin_client.post("/waves/new/", form | {"roadmap_item": item.pk})
    assert html_of(refused).select(".errorlist")
    admin_client.post(f"/waves/{wave.pk}/edit/", {"name": "V", "roadmap_item": item.pk})
    assert list(Wave.objects.values_list("name", "roadmap_item")) == [("V", item.pk)]
