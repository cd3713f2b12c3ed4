"""What a request's pages say after retries, merges, edits and failures."""

import pytest
from django.contrib.auth.models import Group, User

from requests_queue import decisions, intake, waves
from requests_queue.models import Host, Job, PromptSet, Request
from results.models import Hardware
from tests.requests_queue.conftest import (
    USUAL_FORM,
    HostClient,
    approved,
    filled_in_values,
    received,
)
from tests.support.pages import html_of, words

pytestmark = pytest.mark.django_db


def page_words(client, request):
    return words(html_of(client.get(request.get_absolute_url())).main)


def ended_titles(client, **query):
    table = html_of(client.get("/requests/", query)).find(
        attrs={"aria-label": "Ended requests"}
    )
    return [words(link) for link in table.select("tbody a")]


def test_a_retry_takes_back_the_reason_for_cancelling(api, client, host, asked):
    decisions.cancel(asked.pk, actor="test", reason="Not this week.")
    assert "The lab saysNot this week." in page_words(client, asked)

    decisions.retry(asked.jobs.get().pk, actor="test")
    host.finish_next_job()
    page = page_words(client, asked)
    assert "StatusDone" in page
    assert "Not this week." not in page
    assert "It was retried" in page
    assert api.get(f"/api/v1/requests/{asked.pk}/").json()["decision_reason"] == ""


def test_a_failed_job_makes_a_request_partly_done(api, client, host):
    other = HostClient("two", "Card B")
    asked = approved()
    host.finish_next_job()
    other.fail_next_job()

    assert "StatusPartly done Jobs1 done, 1 failed" in page_words(client, asked)
    assert "Partly done" in client.get("/requests/").text
    answer = api.get(f"/api/v1/requests/{asked.pk}/").json()
    assert (answer["status"], answer["status_words"]) == ("done", "Partly done")
    assert answer["job_counts"] == {"done": 1, "failed": 1}


def test_a_vote_for_a_merged_request_goes_to_where_it_is_now(client):
    first, second, last = (received(f"acme/M{number}") for number in range(3))
    decisions.merge(first.pk, second.pk, actor="test")
    decisions.merge(second.pk, last.pk, actor="test")
    assert "StatusMerged" in page_words(client, first)

    response = client.post(f"/requests/{first.pk}/vote/")
    assert response["Location"] == last.get_absolute_url()
    assert last.votes.count() == 1


def test_a_vote_for_an_ended_request_is_refused_in_words(client):
    request = decisions.decline(received().pk, actor="test", reason="No.")
    page = client.post(f"/requests/{request.pk}/vote/", follow=True)
    assert "takes no more votes" in page.text
    assert not request.votes.exists()


def test_a_vote_from_the_form_keeps_the_use_and_the_email(client, settings):
    settings.EMAIL_IS_SET_UP = True
    request = received(voter="another")
    form = USUAL_FORM | {"reason": "For code review.", "email": "reader@example.org"}
    button = html_of(client.post("/requests/new/", form)).find(
        attrs={"name": "vote_for"}
    )
    client.post("/requests/new/", form | {"vote_for": button["value"]})

    assert Request.objects.count() == 1
    assert request.votes.exclude(voter="another").get().reason == "For code review."
    assert request.subscribers.get().address == "reader@example.org"


@pytest.mark.parametrize(("erased", "left"), [("merged", "Kept."), ("target", "")])
def test_erasing_follows_words_through_a_merge(erased, left):
    requests = {
        "merged": intake.submit(intake.RequestInput(["acme/A"], reason="Rude."), "a"),
        "target": intake.submit(intake.RequestInput(["acme/B"], reason="Kept."), "b"),
    }
    target = decisions.merge(requests["merged"].pk, requests["target"].pk, actor="test")
    decisions.erase_words(requests[erased].pk, actor="test")

    assert [request.reason for request in Request.objects.order_by("pk")] == ["", left]
    assert not target.votes.exclude(reason="").exists()


def test_ended_requests_come_latest_first_in_pages_and_can_be_found(client):
    requests = [received(f"acme/M{number}x") for number in range(22)]
    for request in reversed(requests):
        decisions.decline(request.pk, actor="test", reason="No.")

    assert ended_titles(client)[:2] == ["M0x Q8_0", "M1x Q8_0"]
    assert ended_titles(client, ended=2) == ["M20x Q8_0", "M21x Q8_0"]
    assert ended_titles(client, q="m21") == ["M21x Q8_0"]


@pytest.mark.parametrize(
    ("quants", "rungs"),
    [
        ([], ["Q8_0", "Q6_K", "Q4_K_M"]),
        (["q5_k_m"], ["Q5_K_M"]),
        (["Q8_0", "Q2_K"], ["Q8_0", "Q2_K"]),
    ],
)
@pytest.mark.parametrize("way", ["form", "edit", "wave"])
def test_a_ladder_runs_the_quants_in_its_title(admin_client, host, way, quants, rungs):
    ask = intake.RequestInput(["acme/Tiny-GGUF"], protocol="ladder")
    if way == "form":
        form = USUAL_FORM | {"protocol": "ladder", "quant": " ".join(quants)}
        admin_client.post("/requests/new/", form)
    elif way == "edit":
        request = intake.submit(ask)
        path = f"/requests/{request.pk}/edit/"
        form = filled_in_values(admin_client.get(path)) | {"quant": " ".join(quants)}
        admin_client.post(path, form)
        decisions.approve(request.pk, actor="test")
    else:
        ask.quants = quants
        waves.start_wave("Ladders", ask, ["ladder"], actor="test")
        assert waves.start_wave("Again", ask, ["ladder"], actor="test").skipped == 1

    assert str(Request.objects.get()) == f"Tiny {', '.join(rungs)}"
    assert host.claim().options["quants"] == rungs


@pytest.mark.parametrize("protocol", ["footprint", "concurrency", "ladder", "depth"])
def test_an_edit_can_change_the_protocol_alone(admin_client, protocol):
    request = received()
    path = f"/requests/{request.pk}/edit/"
    form = filled_in_values(admin_client.get(path)) | {"protocol": protocol}
    assert admin_client.post(path, form).status_code == 302
    assert Request.objects.get().protocol == protocol


@pytest.mark.parametrize("quant", ["Q4-class", "4-bit"])
def test_a_kind_of_quant_is_neither_filled_in_nor_taken(client, quant):
    response = client.get("/requests/new/", {"quant": quant})
    assert "quant" not in filled_in_values(response)
    assert "only a kind of quant" in response.text

    refusal = client.post("/requests/new/", USUAL_FORM | {"quant": quant})
    assert "is a kind of quant" in refusal.text
    assert not Request.objects.exists()


def test_the_form_says_when_no_worker_runs_a_links_engine(client):
    warning = "cannot run the engine"
    assert warning in client.get("/requests/new/?engine=ExLlamaV2").text
    assert warning not in client.get("/requests/new/?engine=vLLM").text


def test_the_form_says_when_no_worker_follows_a_links_protocol(client):
    told = "cannot follow the protocol"
    assert told in client.get("/requests/new/?protocol=reported").text
    assert told not in client.get("/requests/new/?protocol=depth").text


def test_a_prompt_set_is_found_in_any_letter_case():
    prompts = [{"scenario": "code", "text": "Sort a list."}]
    prompt_set = PromptSet.objects.create(name="Coding", prompts=prompts)
    for name in ("Coding", "coding"):
        ask = intake.RequestInput(
            ["a/b"], protocol="suite", options={"prompt_set": name}
        )
        assert intake.submit(ask).prompt_set == prompt_set


def test_only_reviewers_see_a_prompt_before_approval(admin_client, client):
    options = {"prompt": "Count to ten."}
    ask = intake.RequestInput(["acme/Tiny-GGUF"], protocol="prompt", options=options)
    request = intake.submit(ask)
    assert "Count to ten." in page_words(admin_client, request)
    assert "Count to ten." not in page_words(client, request)


def test_approving_many_keeps_each_ones_spill_box_and_reason(admin_client, host):
    Hardware.objects.update(memory_gb=1)
    large, small = received("acme/Large"), received("acme/Small")
    large.candidates.update(size_gib=2)
    assert "as a spill test" in page_words(admin_client, large)

    desk = html_of(admin_client.get("/desk/"))
    form = desk.find(attrs={"name": "request"}).find_parent("form")
    values = {box["name"]: "on" for box in form.select("[checked]")}
    values |= {"request": [large.pk, small.pk], f"reason-{small.pk}": "Gladly."}
    admin_client.post(form["action"], values)

    assert large.jobs.get().protocol == "spill"
    assert small.jobs.get().protocol == "bench"
    reasons = Request.objects.order_by("pk").values_list("decision_reason", flat=True)
    assert list(reasons) == ["", "Gladly."]


def test_a_job_for_a_missing_build_says_so_and_delays_nobody(client, host, asked):
    decisions.retry(host.fail_next_job().id, actor="test", engine_build="b1")
    later = approved("acme/Later")
    page = page_words(client, asked)
    assert "No host of this machine has build b1 of llama.cpp" in page
    assert "for this machine." not in page
    assert "Number 1 for this machine. It starts next." in page_words(client, later)


@pytest.mark.parametrize(
    ("change", "told"),
    [({"draining": True}, "has paused the hosts"), ({"revoked": True}, "has no host")],
)
def test_a_waiting_job_says_what_became_of_its_host(client, asked, change, told):
    Host.objects.update(**change)
    assert told in page_words(client, asked)


def test_a_reviewers_own_request_is_queued_but_not_a_readers(admin_client, host):
    readers = received("acme/Asked", voter="another")
    for model in ("acme/Asked", "acme/Own"):
        admin_client.post("/requests/new/", USUAL_FORM | {"model": model, "anyway": ""})
    assert [job.candidate.model for job in Job.objects.all()] == ["Own"]
    assert readers.votes.count() == 2


def test_signing_in_again_leads_back_to_the_form(client, admin_user):
    request = received()
    page = f"http://testserver{request.get_absolute_url()}"
    response = client.post(
        f"/requests/{request.pk}/decide/",
        {"decision": "approve"},
        headers={"Referer": page},
        follow=True,
    )
    assert "nothing was changed" in response.text

    login_path, _ = response.redirect_chain[-1]
    account = {"username": admin_user.username, "password": "password"}
    assert client.post(login_path, account)["Location"] == page


def test_an_admin_signs_in_at_the_admins_own_address(client):
    user = User.objects.create_user("ada", password="a long password")
    user.groups.add(Group.objects.get(name="Admins"))
    account = {"username": "ada", "password": "a long password"}
    response = client.post("/admin/login/?next=/admin/", account, follow=True)
    assert "Prompt sets" in response.text


def test_the_queue_leaves_out_a_job_that_was_retried(client, host, asked):
    decisions.retry(host.fail_next_job().id, actor="test")
    assert "Failed" not in words(html_of(client.get("/requests/")).find(id="live"))


def test_planned_work_is_not_called_the_readers_request(client):
    planned = decisions.plan(intake.RequestInput(["acme/Tiny-GGUF"]), actor="test")
    page = client.get(planned.get_absolute_url()).text
    assert "The lab plans this" in page
    assert "your request" not in page


def test_a_request_that_came_to_nothing_leads_back_to_the_form(client, host):
    asked = approved(protocol="prompt", options={"prompt": "Mine."}, reason="Mine.")
    host.fail_next_job()
    page = html_of(client.get(asked.get_absolute_url()))
    link = page.find("a", string="change it and ask again")["href"]
    values = filled_in_values(client.get(link))
    assert (values["model"], values["protocol"]) == ("acme/Tiny-GGUF", "prompt")
    assert "Mine" not in link


def test_erasing_does_not_make_a_request_recently_ended(client):
    old, new = received("acme/Old"), received("acme/New")
    for asked in (old, new):
        decisions.decline(asked.pk, actor="test", reason="No.")
    decisions.erase_words(old.pk, actor="test")
    links = html_of(client.get("/requests/")).select("#live td a")
    assert [link["href"] for link in links] == [
        asked.get_absolute_url() for asked in (new, old)
    ]
    assert "ask again" not in client.get(old.get_absolute_url()).text


def test_a_reviewers_queue_has_what_readers_do_not_see(client, admin_client):
    received().candidates.update(not_found=True)
    assert "Tiny" not in client.get("/requests/").text
    assert "readers do not see it here" in admin_client.get("/requests/").text
    assert "has no public repository" in admin_client.get("/desk/").text


def test_a_finished_experiment_leads_to_its_verdict(client, host):
    request = approved(options={"threads": 2})
    host.finish_next_job()

    page = html_of(client.get(request.get_absolute_url()))

    [link] = page.find_all("a", string="What the variant changed")
    assert "threads=2" in client.get(link["href"]).text
