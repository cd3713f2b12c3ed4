"""The pages about accuracy, recall and agents, and a run's trials."""

from itertools import product

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from results.core.errors import RefusalError
from results.core.shares import are_paired, interval_of_gap, newcombes_interval
from results.estimates.observations import plain_speeds
from results.models import FigureVersion, Finding, LanguageModel, Run, SetupRow
from results.pages import recordings
from tests.results.pages.reading import csv_rows, said, tables, texts
from tests.support.builders import correct, figure, load, problems, sheet
from tests.support.pages import html_of, words
from tests.support.trials import solving, trial, trial_set, tried
from workers.contract.receipt import Line

pytestmark = pytest.mark.django_db

YARN = {"rope_scaling": "yarn", "rope_scale": 4}
OF_AGENTS = ["accuracy_pct", "task_tokens", "task_turns", "task_s", "cached_pct"]


def scoring(solved, of=100, tps=50, **fields):
    return trial_set(solving(solved, of, tps=tps), **fields)


def recalling(retrieved, multi_step=None):
    """Return the sets of a recall run, given how many of 20 it solves at each depth."""
    sets = []
    for part, by_depth in [("retrieval", retrieved), ("multi-step", multi_step or {})]:
        for depth, solved in by_depth.items():
            trials = solving(solved or 0, 20, prompt_tokens=depth)
            fields = {"part": part, "depth": depth, "metrics": ["accuracy_pct"]}
            if solved is None:
                trials, fields["skipped"] = [], "It is past the model's context."
            sets.append(trial_set(trials, count=20, **fields))
    return sets


def contest(bare, smolagents, react, **fields):
    def harnessed(part, solved):
        trials = solving(solved, 40, **{"turns": 3, "tool_calls": 2} | fields)
        metrics = [*OF_AGENTS, "differs_pct"]
        return trial_set(
            trials, part=part, same_tasks_as="bare", offers_tools=True, metrics=metrics
        )

    return [
        trial_set(solving(bare, 40), part="bare", metrics=OF_AGENTS),
        harnessed("smolagents", smolagents),
        harnessed("Inspect ReAct", react),
    ]


def answer(client, path, **query):
    return said(client, path, **query)[0]


@pytest.mark.parametrize("path", ["/accuracy/", "/recall/", "/agents/"])
def test_an_empty_page_says_what_it_needs(client, path):
    assert "This page needs" in words(html_of(client.get(path)).select_one(".empty"))


def test_one_run_gives_its_share_its_interval_and_its_speed(client):
    load(tried(scoring(80)))
    assert answer(client, "/accuracy/") == (
        "Tiny Q8_0 solves 80% (71–87%) of the tasks, at 50.0 tok/s on Card A."
    )
    assert problems() == []
    assert not Finding.objects.exists()


def test_a_small_gap_is_a_tie_that_speed_decides(client):
    load(
        tried(scoring(80)),
        tried(scoring(78, tps=100), quant="Q4_K_M"),
        tried(scoring(30, tps=200), quant="Q2_K"),
    )
    assert answer(client, "/accuracy/") == (
        "No setup is clearly best: Tiny Q8_0 solves 80% (71–87%), but that is a tie "
        "with Tiny Q4_K_M, which solves 78% (69–85%). Of those on Card A, Tiny Q4_K_M "
        "is the fastest, at 100.0 tok/s."
    )
    rows = tables(client, "/accuracy/")["accuracy"]
    assert texts(rows, "Decode") == ["50.0", "100.0", "200.0"]
    against = [row["Against the best"] for row in csv_rows(client, "/accuracy/")]
    assert against == ["the highest", "a tie", "lower"]


def test_the_chart_names_its_points_in_a_legend(client):
    def points_by_name():
        [chart] = client.get("/accuracy/").context["answer"].charts
        assert {trace["mode"] for trace in chart.figure["data"]} == {"markers"}
        return {trace["name"]: len(trace["x"]) for trace in chart.figure["data"]}

    load(tried(scoring(50), variants=[({"thinking": "on"}, [scoring(50)])]))
    assert points_by_name() == {"Tiny Q8_0": 1, "Tiny Q8_0 thinking=on": 1}

    load(*[tried(scoring(number), model=f"M{number}") for number in range(8)])
    assert points_by_name()["Others"] == 3


def test_a_variant_can_lead_but_a_run_that_lost_requests_cannot(client):
    thinking = ({"thinking": "on"}, [scoring(90)])
    lossy = trial_set([*solving(99, 99), trial(error="HTTP 503")])
    load(tried(scoring(50), variants=[thinking]), tried(lossy, model="Lossy"))
    says, caveats = said(client, "/accuracy/")
    assert says.startswith("Tiny Q8_0 with thinking=on solves the most tasks, 90%")
    assert "1 run with a higher share cannot lead" in caveats


def test_a_run_that_ran_out_of_time_is_never_ranked_with_whole_ones(client, api):
    hasty = scoring(30, of=30, count=100, out_of_time="The time ran out.")
    load(tried(scoring(50), variants=[({"thinking": "on"}, [hasty])]))

    says, caveats = said(client, "/accuracy/")
    assert says.startswith("Tiny Q8_0 solves 50%")
    assert "1 run ended early, and a share of only some" in caveats
    _, last = csv_rows(client, "/accuracy/")
    assert last["Against the best"] == "not settled"
    assert "Only 30 of the 100 tasks were tried." in last["Outcomes"]

    part, whole = [figure(metric="accuracy_pct", n=count) for count in (30, 100)]
    pair = {"a": part.figure_id, "b": whole.figure_id}
    assert not api.get("/api/v1/compare/", pair).json()["comparable"]
    rows = tables(client, "/experiments/", metric="accuracy_pct")["experiments"]
    assert texts(rows, "Verdict")[0].startswith("Not comparable")
    assert "only 30 were scored" in answer(client, part.run.get_absolute_url())
    assert problems() == []


@pytest.mark.parametrize(
    "repeat",
    [
        scoring(3, of=3, count=100, out_of_time="The time ran out."),
        trial_set([*solving(99, 99), trial(task="sum 99", error="HTTP 500")]),
    ],
)
def test_a_variants_doubtful_repeat_leaves_its_whole_run_in_place(client, repeat):
    load(tried(scoring(50), variants=[({"thinking": "on"}, [scoring(90)])]))
    load(tried(scoring(50), variants=[({"thinking": "on"}, [repeat])], day=26))

    says = said(client, "/accuracy/")[0]
    assert says.startswith("Tiny Q8_0 with thinking=on solves the most tasks, 90%")


def test_a_recall_run_is_not_known_by_a_length_that_it_did_not_finish(client):
    [whole, cut] = recalling({1024: 8, 65536: 20})
    cut.trials[1:], cut.out_of_time = [], "The time ran out."
    load(tried(whole, cut, protocol="recall"))

    share = figure(metric="accuracy_pct", depth=1024)
    badge = html_of(client.get(share.run.get_absolute_url())).select_one("img.badge")
    assert badge["src"] == f"/figures/{share.figure_id}/badge.svg"


def test_a_harness_that_ran_out_of_time_is_not_held_against_bare(client):
    bare, smolagents, react = contest(10, 40, 20)
    smolagents.trials[15:], smolagents.out_of_time = [], "The time ran out."
    load(tried(bare, smolagents, react, protocol="agent"))

    assert "run is Tiny Q8_0 in Inspect ReAct" in answer(client, "/agents/")
    against = [row["Against bare"] for row in csv_rows(client, "/agents/")]
    assert against == ["", "not settled", "higher"]


def test_other_tasks_are_never_ranked_together(client, api):
    load(
        tried(scoring(50)),
        tried(scoring(52), model="Small"),
        tried(scoring(99, seed=2), model="Lucky"),
        tried(scoring(99, output_tokens=9000), model="Wordy"),
    )
    assert texts(tables(client, "/accuracy/")["accuracy"], "Solved") == ["52.0", "50.0"]
    assert "the menu has 2 other sets" in said(client, "/accuracy/")[1]
    other = "reasoning abc123, 100 tasks, seed 2, up to 4096 tokens"
    assert answer(client, "/accuracy/", tasks=other).startswith("Lucky")

    tiny, small, lucky = [
        figure(metric="accuracy_pct", model__name=name).figure_id
        for name in ("Tiny", "Small", "Lucky")
    ]
    assert api.get("/api/v1/compare/", {"a": tiny, "b": small}).json()["tie"]
    assert not api.get("/api/v1/compare/", {"a": tiny, "b": lucky}).json()["comparable"]


def test_a_repeat_replaces_the_older_run_and_a_fall_is_a_finding(client):
    load(tried(scoring(80), day=20), tried(scoring(78), day=21))
    assert not Finding.objects.exists()
    load(tried(scoring(20), day=22))
    assert texts(tables(client, "/accuracy/")["accuracy"], "Solved") == ["20.0"]
    assert [one.check_name for one in Finding.objects.all()] == ["accuracy_moved"]


def test_a_correction_moves_the_interval(client):
    load(tried(scoring(80)))
    correct("value", figure=figure(metric="accuracy_pct").figure_id, new_value="50")
    [row] = tables(client, "/accuracy/")["accuracy"]
    assert row["Solved"].below == "40–60%"
    assert row["Outcomes"].text == "As first published: Of 100: 80 solved, 20 wrong."


def test_no_correction_puts_a_share_over_100():
    load(tried(scoring(80, tps=130)))
    share, speed = figure(metric="accuracy_pct"), figure(metric="decode_tps")
    with pytest.raises(RefusalError, match="from 0 to 100, so not 130"):
        correct("value", figure=share.figure_id, new_value="130")
    with pytest.raises(RefusalError, match="from 0 to 100, so not 130"):
        correct("workload", figure=speed.figure_id, field="metric", to="cached_pct")


def test_an_imported_share_over_100_leads_nothing(client):
    shapes = [("sums", ""), ("bare: sums", ""), ("loop: sums", ""), ("a: sums", 512)]
    rows = []
    for (model, value), (scenario, depth) in product(
        [("Wild", 130), ("Tame", 90)], shapes
    ):
        share = {"metric": "accuracy_pct", "value": value, "n": 10, "model": model}
        place = {"run": f"{model} {depth}", "scenario": scenario, "depth": depth}
        rows.append(share | place)
    load(sheet(*rows))

    for path in ("/accuracy/", "/recall/", "/agents/"):
        assert "Tame" in answer(client, path)
        assert "Wild" not in answer(client, path)
    both = FigureVersion.objects.filter(scenario="sums").values_list("figure")
    assert (
        client.get("/compare/", {"figure": [pk for (pk,) in both]}).status_code == 200
    )


def test_the_speed_of_tasks_is_no_plain_speed(client):
    deep = recalling({4096: 20})
    load(tried(scoring(80)), tried(*deep, protocol="recall"))
    assert not plain_speeds("decode_tps").exists()
    assert not SetupRow.objects.exclude(decode=None, live=None).exists()
    for path in ("/matrix/", "/depth/", "/efficiency/"):
        assert html_of(client.get(path)).select(".empty")


def test_an_embargoed_model_is_on_none_of_the_pages(client):
    load(
        tried(scoring(80)),
        tried(*recalling({4096: 20}), protocol="recall"),
        tried(*contest(10, 30, 20), protocol="agent"),
    )
    LanguageModel.objects.update(held=True)
    for path in ("/accuracy/", "/recall/", "/agents/"):
        assert b"Tiny" not in client.get(path).content


@pytest.mark.parametrize(
    ("rows", "check"),
    [
        ([{"value": "87", "n": "4"}], "share_against_count"),
        ([{"value": "66.7", "n": "3"}], None),
        ([{"value": "870"}], "beyond_any_machine"),
        ([{"metric": "task_turns", "value": "0.2"}], "beyond_any_machine"),
        (
            [
                {"value": "10", "n": "10", "scenario": "bare: sums"},
                {"value": "90", "n": "10", "scenario": "loop: sums"},
                {
                    "value": "20",
                    "n": "10",
                    "scenario": "loop: sums",
                    "metric": "differs_pct",
                },
            ],
            "share_against_count",
        ),
    ],
)
def test_the_gate_finds_impossible_shares(rows, check):
    load(sheet(*[{"metric": "accuracy_pct", **row} for row in rows]))
    assert [one.check_name for one in Finding.objects.all()] == [check] * bool(check)


def test_the_usable_context_ends_before_the_first_length_that_fails(client):
    retrieved = {1024: 20, 4096: 16, 16384: 15, 32768: 20}
    load(tried(*recalling(retrieved, {1024: 20, 4096: 2}), protocol="recall"))
    says, caveats = said(client, "/recall/")
    assert says == (
        "The usable context of Tiny Q8_0 is 4,096 tokens for retrieval tasks and "
        "1,024 tokens for multi-step tasks."
    )
    assert "At 16,384 tokens it solves 75% (53–89%) of the retrieval tasks" in caveats
    found = tables(client, "/recall/", kind="multi-step")
    assert found["usable"][0]["Retrieval"].below == "75% at 16,384"
    assert found["lengths"][0]["4,096"].text == "10.0"


def test_a_model_that_fails_at_the_shortest_length_has_none(client):
    load(tried(*recalling({1024: 5, 4096: 20}), protocol="recall"))
    assert answer(client, "/recall/") == (
        "No context is usable: Tiny Q8_0 fails even at the shortest length, 1,024 "
        "tokens, where it solves 25% (11–47%)."
    )


def test_yarn_is_held_against_the_same_setup_without_it(client):
    load(b"name,origin,params_b,native_context\nTiny,US,1,8192\n")
    plain = recalling({1024: 20, 4096: 20, 16384: None})
    stretched = recalling({1024: 20, 4096: 19, 16384: 18})
    load(tried(*plain, protocol="recall", variants=[(YARN, stretched)]))
    assert answer(client, "/recall/").endswith(
        "longest usable context shown: at least 16,384 tokens for retrieval tasks. "
        "Without YaRN, it has at least 4,096 tokens for retrieval tasks. At each "
        "length that both reach, they are tied."
    )
    assert LanguageModel.objects.get().native_context == 8192
    assert not Finding.objects.exists()

    load(tried(*recalling({16384: 20}), protocol="recall", quant="F16"))
    assert Finding.objects.get().check_name == "past_the_context"


@pytest.mark.parametrize(
    ("plain", "stretched", "is_tested"),
    [
        ({1024: 20}, {1024: 20}, False),
        ({1024: 20}, {1024: 20, 4096: 20}, False),  # the catalog says that it fits
        ({1024: 20, 16384: None}, {1024: 20, 16384: 2}, True),
    ],
)
def test_yarn_is_judged_only_by_prompts_that_need_it(
    client, plain, stretched, is_tested
):
    load(b"name,origin,params_b,native_context\nTiny,US,1,8192\n")
    variants = [(YARN, recalling(stretched))]
    load(tried(*recalling(plain), protocol="recall", variants=variants))

    says = answer(client, "/recall/")

    assert ("YaRN does not change" in says) == is_tested
    assert ("does not show whether it adds any context" in says) != is_tested


def test_the_line_of_enough_has_a_length_at_one_depth(client):
    load(tried(*recalling({1024: 20}), protocol="recall"))
    [chart] = client.get("/recall/").context["answer"].charts
    start, end = chart.figure["data"][-1]["x"]
    assert start < 1024 < end


def test_a_variants_run_leads_to_its_ranking(client):
    load(tried(scoring(50), variants=[({"thinking": "on"}, [scoring(90)])]))
    url = Run.objects.exclude(baseline=None).get().get_absolute_url()
    for name in ("What this run shows", "other runs of these tasks"):
        [link] = html_of(client.get(url)).find_all("a", string=name)
        url = link["href"]
        assert answer(client, url).startswith("Tiny Q8_0 with thinking=on solves")


def test_a_harness_is_held_against_the_bare_endpoint(client):
    load(tried(*contest(10, 30, 14, cached_tokens=60), protocol="agent"))
    assert answer(client, "/agents/") == (
        "The best harness run is Tiny Q8_0 in smolagents, which solves 75% (60–86%), "
        "against 25% (14–40%) bare. The gap is clear, so the harness helps. In "
        "smolagents, a task takes 3.0x the tokens and 3.0x the time of a bare one."
    )
    rows = csv_rows(client, "/agents/")
    assert [row["Against bare"] for row in rows] == ["", "higher", "a tie"]
    assert [row["Changed (% of answers)"] for row in rows] == ["", "50.000", "10.000"]
    assert [row["Cached (%)"] for row in rows] == ["skipped", "60.000", "60.000"]
    assert not Finding.objects.exists()


def test_equal_scores_have_no_gap(client):
    load(tried(*contest(0, 0, 0), protocol="agent"))
    assert "against 0% (0–9%) bare. That is a tie." in answer(client, "/agents/")


def test_a_settled_bare_score_is_given_where_no_harnesss_is(client):
    bare, *harnessed = contest(10, 40, 20)
    for trials in harnessed:
        trials.trials[1:], trials.out_of_time = [], "The time ran out."
    load(tried(bare, *harnessed, protocol="agent"))

    assert answer(client, "/agents/") == (
        "No harness run of Tiny Q8_0 is settled, so none is ranked. Bare, it solves "
        "25% (14–40%) of the tasks."
    )
    assert "only 1 was scored" in answer(client, Run.objects.get().get_absolute_url())


def test_a_server_that_refuses_tools_is_a_result(client):
    load(tried(*contest(10, 0, 0, error="x does not support tools"), protocol="agent"))
    assert Run.objects.get().outcome == "ok"
    assert "cannot work as an agent: its server refuses" in answer(client, "/agents/")
    assert "Bare, it solves 25%" in answer(client, "/agents/")

    load(tried(*contest(5, 6, 4), protocol="agent", model="Able"))
    says, caveats = said(client, "/agents/")
    assert says.startswith("The best harness run is Able Q8_0")
    assert "so that is a tie" in says
    assert "1 other setup cannot work as an agent" in caveats


def test_a_model_that_needs_no_tool_is_ranked_by_its_score(client):
    load(
        tried(*contest(39, 39, 39, tool_calls=0), protocol="agent"),
        tried(*contest(4, 4, 4), protocol="agent", model="Weak"),
        tried(*contest(2, 2, 2, tool_calls=0), protocol="agent", model="Idle"),
    )
    says, caveats = said(client, "/agents/")
    assert says.startswith("The best harness run is Tiny Q8_0 in smolagents")
    assert "It called no tool in smolagents and Inspect ReAct." in says
    assert "1 other setup called no tool." in caveats
    assert "cannot" not in says + caveats


def test_a_runs_page_shows_each_transcript_as_text(client):
    lines = [Line(role="model", text="<script>alert(1)</script> 8")]
    second = [trial("8", transcript=lines), trial(task="sum 2", error="HTTP <b>503")]
    sets = [trial_set([trial()], part="bare"), trial_set(second, part="loop")]
    load(tried(*sets, protocol="agent"))
    url = Run.objects.get().get_absolute_url()

    page = html_of(client.get(url, {"set": 2}))
    wrong, failed = page.select(".trial")
    assert words(wrong.summary) == "sum 1: wrong, expected 7, gave 8"
    assert wrong.pre.text == "<script>alert(1)</script> 8"
    assert words(failed.select_one(".warning")) == "HTTP <b>503"
    assert "solved" in words(
        html_of(client.get(url, {"set": "x"})).select_one(".trial")
    )

    correct("withhold", runs=[Run.objects.get().pk])
    withheld = html_of(client.get(url))
    assert not withheld.select(".trial")
    assert "transcripts are in the receipt, which is withheld" in words(withheld)


def test_many_trials_are_paged_and_each_run_shows_its_own(client):
    load(
        tried(scoring(0, of=500), variants=[({"thinking": "on"}, [scoring(500, 500)])])
    )
    for run, verdict in zip(
        Run.objects.order_by("pk"), ["wrong", "solved"], strict=True
    ):
        page = html_of(client.get(run.get_absolute_url(), {"trials": 2}))
        shown = page.select(".trial strong")
        assert 50 < len(shown) < 250
        assert {one.text for one in shown} == {verdict}


def test_yarn_that_costs_accuracy_is_said_to(client):
    worse = recalling({1024: 20, 4096: 3})
    plain = recalling({1024: 20, 4096: 20})
    load(tried(*plain, protocol="recall", variants=[(YARN, worse)]))
    assert answer(client, "/recall/").endswith(
        "With YaRN, Tiny Q8_0 has 1,024 tokens for retrieval tasks; without it, at "
        "least 4,096 tokens for retrieval tasks. At 4,096 tokens it solves 15%X "
        "(5–36%) of the retrieval tasks with it, and 100% (84–100%) without."
    )


@pytest.mark.parametrize(
    ("protocol", "sets", "words"),
    [
        ("accuracy", [scoring(80, seed=5)], "solves 80% (71–87%) of the tasks."),
        ("recall", recalling({1024: 20, 4096: 3}), "is 1,024 tokens for retrieval"),
        ("agent", contest(10, 30, 0), "bare, 75% (60–86%) in smolagents and 0%"),
    ],
)
def test_a_run_gives_its_answer_and_leads_to_its_rivals(client, protocol, sets, words):
    load(tried(*sets, protocol=protocol, model="Odd"))
    url = Run.objects.get().get_absolute_url()
    load(tried(scoring(1)), tried(scoring(2), model="Small"))
    assert words in answer(client, url)
    for name in ("What this run shows", "other runs of these tasks"):
        [link] = html_of(client.get(url)).find_all("a", string=name)
        url = link["href"]
    assert "run_id" not in url
    assert html_of(client.get(url)).select_one("#verdict a").text == "Odd"


def test_a_large_lab_costs_no_more_queries(client):
    def load_models(numbers):
        shapes = [
            ("sums", ""),
            ("bare: sums", ""),
            ("loop: sums", ""),
            ("a: sums", 512),
        ]
        rows = []
        for number, (scenario, depth) in product(numbers, shapes):
            share = {"metric": "accuracy_pct", "value": number % 100, "n": 100}
            place = {"model": f"M{number}", "run": f"{number} {bool(depth)}"}
            rows.append(share | place | {"scenario": scenario, "depth": depth})
        load(sheet(*rows))

    def queries():
        with CaptureQueriesContext(connection) as made:
            for path in ("/accuracy/", "/recall/", "/agents/"):
                assert answer(client, path)
        return len(made)

    load_models(range(55))
    few = queries()
    load_models(range(55, 130))
    assert queries() <= few


@pytest.mark.parametrize(
    ("before", "after", "change", "interval", "is_clear"),
    [
        # Newcombe (1998), table II: 56/70 less 48/80 is 5.24 to 33.39 points.
        ((48, 80), (56, 70), "+20", ("+5.2", "+33"), True),
        ((120, 200), (144, 200), "+12", ("+2.7", "+21"), True),
        ((120, 200), (136, 200), "+8.0", ("-1.4", "+17"), False),
        ((0, 20), (10, 20), "+50", ("+24", "+70"), True),
    ],
)
def test_every_page_judges_two_shares_alike_and_in_points(
    client, api, before, after, change, interval, is_clear
):
    baseline, variant = [
        {"metric": "accuracy_pct", "value": 100 * solved / count, "n": count}
        for solved, count in (before, after)
    ]
    load(sheet(baseline, variant | {"run": "r2", "baseline": "r1", "config": "a=b"}))

    [row] = tables(client, "/experiments/")["experiments"]
    a, b = [figure(config=config).figure_id for config in ("a=b", "")]

    assert row["Change"].text.split() == [change, "points"]
    assert tuple(row["95% interval"].text.split()[::3]) == interval
    assert (row["Verdict"].text == "Better.") == is_clear
    assert ("a clear lead" in answer(client, "/accuracy/")) == is_clear
    assert api.get("/api/v1/compare/", {"a": a, "b": b}).json()["tie"] != is_clear


def paired(both, only_variant, only_baseline, neither):
    """Return an experiment's receipt, from how many tasks each of its runs solves."""
    ends = [("7", "7")] * both + [("7", "8")] * only_variant
    ends += [("8", "7")] * only_baseline + [("8", "8")] * neither
    variant, baseline = [
        trial_set([trial(end, task=f"sum {at}") for at, end in enumerate(answers)])
        for answers in zip(*ends, strict=True)
    ]
    return tried(baseline, variants=[({"kv_dtype": "q4_0"}, [variant])])


def the_two_accuracies():
    return FigureVersion.objects.filter(metric="accuracy_pct", until=None).order_by(
        "-run"
    )


@pytest.mark.parametrize(
    ("counts", "interval"),
    [
        # The examples of Newcombe_square_and_add_CI_paired_2x2, in R's
        # contingencytables: Bentur et al. (2009), and Cavo et al. (2012).
        ((1, 1, 7, 12), (-50.69, -2.56)),
        ((59, 6, 16, 80), (-11.86, -0.46)),
    ],
)
def test_the_paired_interval_is_newcombes(counts, interval):
    load(paired(*counts))
    found = newcombes_interval(*the_two_accuracies())
    assert found == pytest.approx(interval, abs=0.006)


@pytest.mark.parametrize(
    ("count", "is_paired", "is_clear"),
    [
        *[(count, True, count >= 6) for count in (2, 3, 5, 6)],  # p is 2 / 2^count
        *[(count, False, count >= 4) for count in (2, 3, 4)],  # 1/3, 1/10 and 1/35
    ],
)
def test_a_few_tasks_give_no_clear_gap(client, count, is_paired, is_clear):
    load(paired(0, 0, count, 0) if is_paired else paired(count, 0, 0, 0))
    if not is_paired:
        correct("value", figure=the_two_accuracies()[0].figure_id, new_value="0")

    [row] = tables(client, "/experiments/", metric="accuracy_pct")["experiments"]
    assert (row["Verdict"].text == "Worse.") == is_clear
    assert ("a clear lead" in answer(client, "/accuracy/")) == is_clear
    assert (interval_of_gap(*the_two_accuracies()).high < 0) == is_clear


def test_every_page_sees_a_paired_loss_until_a_correction(client, api):
    load(paired(150, 0, 10, 40))
    a, b = [one.figure_id for one in the_two_accuracies()]

    def verdicts():
        rows = tables(client, "/experiments/", metric="accuracy_pct")["experiments"]
        return [
            rows[0]["95% interval"].text.split()[::3],
            rows[0]["95% interval"].below,
            rows[0]["Verdict"].text,
            csv_rows(client, "/accuracy/")[1]["Against the best"],
            "a clear lead" in answer(client, "/accuracy/"),
            api.get("/api/v1/compare/", {"a": a, "b": b}).json()["tie"],
            "A tie within" in client.get("/compare/", {"figure": [a, b]}).text,
        ]

    assert verdicts() == [
        *(["-8.4", "-1.8"], "paired tasks", "Worse."),
        *("lower", True, False, False),
    ]
    correct("value", figure=a, new_value="74.5")
    assert verdicts() == [
        *(["-14", "+2.7"], "unpaired tasks", "No clear difference."),
        *("a tie", False, True, True),
    ]
    assert problems() == []


@pytest.mark.parametrize("samples", ["70 90 70 90", "100 100 100", "0 0 0 100"])
def test_imported_samples_that_are_no_outcomes_pair_nothing(samples):
    share = {"metric": "accuracy_pct", "scenario": "sums", "value": 75, "n": 4}
    whole = share | {"run": "r2", "samples": "100 100 100 0"}
    load(sheet(share | {"samples": samples}, whole))
    assert not are_paired(*the_two_accuracies())


def test_a_correction_marks_a_note_as_being_of_the_old_value(client):
    bare, smolagents, _ = contest(10, 30, 0, cached_tokens=60)
    smolagents.trials[-1].crash = "It broke."
    load(tried(bare, smolagents, protocol="agent"))
    harnessed = FigureVersion.objects.filter(scenario__startswith="smol", until=None)
    for one in list(harnessed.exclude(note="")):
        correct("value", figure=one.figure_id, new_value="100")

    page = client.get(Run.objects.get().get_absolute_url()).text
    assert "As first published: Of 39: 30 solved, 9 wrong. Left out: 1 harness" in page
    assert "As first published: 7,020 of 11,700 prompt tokens." in page
    assert "91.033 to 100" in page
    assert problems() == []


def solving_at(model, solved, tps, **fields):
    run = {"run": model, "model": model, "scenario": "sums", **fields}
    return [
        run | {"metric": "accuracy_pct", "value": solved, "n": 100},
        run | {"metric": "decode_tps", "value": tps, "n": 100, "stddev": 1},
    ]


def test_speed_decides_a_tie_only_beyond_noise_and_on_one_machine(client):
    elsewhere = solving_at("Far", 78, 90, hardware="Card B")
    load(sheet(*solving_at("First", 80, 50), *elsewhere))
    assert answer(client, "/accuracy/").endswith("so their speeds are not ranked.")

    load(sheet(*solving_at("Second", 79, 50.2)))
    says = answer(client, "/accuracy/")
    assert "Of those on Card A, none is clearly the fastest: Second" in says
    assert says.endswith("That leaves out 1 setup on other hardware.")


def test_the_fastest_of_a_tie_may_be_far_down_the_ranking(client, monkeypatch):
    monkeypatch.setattr("results.pages.answers.accuracy.RIVALS", 2)
    rows = [*solving_at("First", 80, 50), *solving_at("Second", 79, 60)]
    load(sheet(*rows, *solving_at("Third", 78, 90), *solving_at("Poor", 9, 99)))
    assert "Third Q4_K_M is the fastest, at 90" in answer(client, "/accuracy/")


def test_a_setup_that_was_never_tried_so_far_is_named(client):
    runs = {
        "Long": {1024: 20, 16384: 19, 32768: 2},
        "Untried": {1024: 20, 4096: 20},
        "Failing": {1024: 20, 4096: 2},
        "Short": {1024: 20, 4096: None},
    }
    load(*[tried(*recalling(runs[one]), protocol="recall", model=one) for one in runs])
    assert answer(client, "/recall/") == (
        "Long Q8_0 has the longest usable context shown: 16,384 tokens for retrieval "
        "tasks. Untried Q8_0 may have as much or more: never scored at 16,384 tokens, "
        "and no shorter length fails the retrieval tasks."
    )


def test_a_receipt_is_parsed_once_and_never_derived_for_its_pages(client, monkeypatch):
    load(tried(*contest(1, 2, 3), protocol="agent"))
    url = Run.objects.get().get_absolute_url()
    monkeypatch.delattr("workers.contract.deriving.runs._derive_run")
    recordings._evidence_in.cache_clear()

    for query in ({}, {"set": 2}, {"set": 99}, {"trials": 99}):
        assert html_of(client.get(url, query)).select(".trial")

    assert recordings._evidence_in.cache_info().misses == 1


def test_replies_that_were_cut_off_are_named_as_the_cause(client):
    cut = solving(0, 4, finish_reason="length", prompt_tokens=256)
    load(tried(trial_set(cut)))
    load(tried(trial_set(cut, depth=256, part="retrieval"), protocol="recall"))
    load(tried(trial_set(cut, part="bare"), protocol="agent"))
    for path in ("/accuracy/", "/recall/", "/agents/"):
        assert "may measure the limit on their length" in client.get(path).text, path
    assert "No context is usable" not in client.get("/recall/").text
