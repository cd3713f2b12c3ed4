"""/choose/: its short list, and what it knows of a setup at a reader's context."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from tests.results.pages.reading import csv_rows, rankings, row_of, said, tables, texts
from tests.support.builders import correct, depth_run, figure, load, sheet, table
from tests.support.pages import html_of

pytestmark = pytest.mark.django_db

LATER = {"run": "r2", "date": "2026-09-01"}
CARD = {"name": "Card A", "memory_gb": 24, "bandwidth_gbs": 500, "price_usd": 900}
TINY = {"name": "Tiny 8B", "params_b": 8, "active_params_b": 8}
WAIT = {"metric": "ttft_ms", "protocol": "depth", "run": "deep"}


def short(client, **query):
    return tables(client, "/choose/", **query).get("short", [])


def left_out(client, **query):
    rows = tables(client, "/choose/", **query)["left-out"]
    return {row["Why"].text: row["How many"].text for row in rows}


def models_of_sizes(speeds_by_size):
    sizes = [{"name": f"M{size}", "params_b": size} for size in speeds_by_size]
    runs = [
        {"run": f"r{size}", "model": f"M{size}", "value": speed}
        for size, speed in speeds_by_size.items()
    ]
    load(table(sizes), sheet(*runs))


def test_the_list_has_five_models_at_most_each_with_its_reason(client):
    models_of_sizes({1: 400, 3: 200, 8: 90, 14: 50, 24: 35, 32: 21, 70: 9})
    rows = short(client)
    assert texts(rows, "Model") == ["M32", "M1", "M3", "M8", "M14"]
    assert texts(rows, "Why")[:3] == [
        "The largest model that keeps 20 tok/s.",
        "The fastest writer.",
        "The next by speed.",
    ]
    assert texts(short(client, use="code", prompt=100), "Model")[0] == "M24"
    assert texts(short(client, min_tps=60), "Model") == ["M8", "M1", "M3"]
    assert len(rankings(client)["fits"]) == 7


def test_a_model_that_is_made_for_code_is_listed_for_code(client):
    models_of_sizes({1: 400, 3: 200, 4: 150, 8: 90, 14: 50, 24: 35, 70: 9})
    for name in ("M3", "M14", "M70"):
        correct("catalog", model=name, field="uses", to="code")
    second = short(client, use="code", prompt=100)[1]
    assert second["Model"].text == "M14"
    assert second["Why"].text == "The largest usable one that is made for code."
    assert "M14" not in texts(short(client), "Model")


def test_the_time_and_the_cost_follow_from_the_figures(client):
    sustained = {"run": "s", "protocol": "sustained"}
    watts = sustained | {"metric": "power_w", "value": 360, "n": 20}
    prefill = {"metric": "prefill_tps", "value": 250, "prompt_tokens": 512}
    load(sheet({}, prefill, sustained, watts))
    [row] = short(client, answer="1,000", electricity=0.3)
    assert row["Wait"].text == "~2s"  # 500 tokens at 250 a second
    assert row["Whole answer"].text == "~22s"  # and 1,000 at 50
    assert row["Electricity"].text == "~0.6"  # 20,000 s at 360 W are 2 kWh


def test_what_was_measured_at_the_context_comes_before_a_faster_estimate(client):
    fast = depth_run("fast", {0: 200, 16384: 160}, model="Fast")
    load(sheet(*fast, *depth_run("deep", {0: 50, 32768: 30})))
    measured, estimated = short(client, context=32768)
    assert (measured["Decode"].text, measured["Decode"].marks) == ("30", [])
    # A token takes 5 ms, then 6.25 ms, and so 7.5 ms at twice that depth.
    assert (estimated["Decode"].text, estimated["Decode"].marks) == (
        "~133",
        ["estimate"],
    )
    assert estimated["Decode"].below == "from 160 at depth 16,384"


def test_an_empty_contexts_figure_is_never_given_for_a_long_one(client):
    load(sheet())
    assert short(client, context=32768) == []
    assert texts(rankings(client, context=32768)["fits"], "Decode") == ["no basis"]
    assert said(client, "/choose/", context=32768)[0].startswith(
        "No speed can be given"
    )

    correct("catalog", model="Tiny 8B", field="params_b", to="8")
    correct("catalog", hardware="Card A", field="bandwidth_gbs", to="500")
    [row] = short(client, context=32768)
    assert row["Decode"].marks == ["estimate"]
    assert 15 < float(row["Decode"].text.lstrip("~")) < 40


def test_the_wait_is_for_the_whole_context_unless_most_of_it_is_cached(client):
    prefill = {"metric": "prefill_tps", "value": 500, "prompt_tokens": 512}
    deep = depth_run("deep", {0: 50, 100_000: 25})
    cold = WAIT | {"depth": 100_000, "value": 558_000}
    load(table([CARD]), table([TINY]), sheet({}, prefill, *deep, cold))
    [row] = short(client, context=100_000)
    assert (row["Wait"].text, row["Wait"].marks) == ("9m 18s", [])
    assert row["Whole answer"].text == "9m 30s"

    [row] = short(client, context=100_000, prompt=2000)
    assert row["Wait"].marks == ["estimate"]
    assert row["Wait"].below == "9m 18s with nothing cached"
    # Those 2,000 tokens are the slowest to read: the mean one takes 5.58 ms.
    assert 11.2 < float(row["Wait"].text.strip("~s")) < 22.4


def test_a_cold_wait_rests_on_the_prefill_at_the_prompts_middle(client):
    rates = {0: 4000, 32768: 1600, 65536: 800}
    prefill = {"metric": "prefill_tps", "prompt_tokens": 512}
    load(sheet(*depth_run("deep", {65536: 30}), *depth_run("deep", rates, **prefill)))
    assert texts(short(client, context=65536), "Wait") == ["~41s"]


def test_a_download_keeps_estimates_out_of_the_measured_column(client):
    load(sheet(*depth_run("fast", {0: 200, 16384: 160})))
    [row] = csv_rows(client, "/choose/", context=32768)
    assert row["Decode (tok/s)"] == ""
    assert float(row["Decode estimate"]) == pytest.approx(133.33, abs=0.01)


def test_a_slightly_shallower_run_does_not_vouch_for_the_fit(client):
    load(sheet(*depth_run("deep", {0: 50, 100_000: 25})))
    [row] = rankings(client, context=110_000)["fits"]
    assert (row["Decode"].text, row["Fit"].text) == ("25", "The weights fit")


@pytest.mark.parametrize("prompt", ["", 2000])
def test_a_row_is_played_with_the_wait_that_it_shows(client, prompt):
    cold = WAIT | {"depth": 100_000, "value": 558_000}
    load(table([CARD]), table([TINY]), sheet(*depth_run("deep", {100_000: 25}), cold))
    query = {"context": 100_000, "prompt": prompt}
    [row] = csv_rows(client, "/choose/", table="short", **query)
    link = html_of(client.get("/choose/", query)).find("a", string="Feel it")
    track = html_of(client.get(link["href"])).select_one(".track")
    assert float(track["data-wait"]) == pytest.approx(float(row["Wait"]))


def test_each_config_is_offered_with_its_own_newest_depth_run(client):
    vulkan, rocm = {"config": "backend=Vulkan"}, {"config": "backend=ROCm"}
    newer = {"date": "2026-10-01", "config": "backend=Vulkan ctx=65536"}
    deep = depth_run("old", {32768: 30}, **vulkan) + depth_run(
        "new", {32768: 40}, **newer
    )
    load(sheet(vulkan | {"value": 60}, rocm | LATER | {"value": 25}, *deep))
    assert texts(rankings(client, context=32768)["fits"], "Decode") == [
        "40",
        "no basis",
    ]


def test_a_settled_depth_comes_before_a_nearer_one(client):
    nearer = depth_run("nearer", {32768: 90}, flags="remeasure_queued")
    load(sheet({}, *depth_run("further", {40000: 30}), *nearer))
    assert texts(short(client, context=32768), "Decode") == ["30"]


def test_one_card_is_lent_nothing_that_four_did(client):
    load(sheet({"gpu_count": 1}, *depth_run("four", {100_000: 90}, gpu_count=4)))
    four, one = rankings(client, context=100_000)["fits"]
    assert (four["Hardware"].below, four["Decode"].text) == ("4 GPUs", "90")
    assert (one["Decode"].text, one["Fit"].text) == ("no basis", "The weights fit")


def test_what_would_not_fit_is_kept_off_the_list(client):
    footprint = {"run": "kv", "protocol": "footprint", "metric": "kv_kib_per_token"}
    load(table([CARD]), table([TINY]), sheet({}, footprint | {"value": 256}))
    assert list(rankings(client, context=32768)) == ["fits"]
    assert list(rankings(client, context=100_000)) == ["tight"]


def test_it_says_what_it_left_out_and_why(client):
    models = [
        TINY | {"origin": "FR"},
        {"name": "Abroad", "params_b": 9, "origin": "CN"},
    ]
    models.append(
        {"name": "Derived", "params_b": 9, "origin": "US", "built_on": "X (CN)"}
    )
    runs = [{"run": name, "model": name} for name in ("Abroad", "Derived", "Unsized")]
    runs += [{"run": name, "hardware": name} for name in ("Dear", "Unpriced")]
    load(
        table([CARD, {"name": "Dear", "price_usd": 9000}]),
        table(models),
        sheet({}, *runs),
    )
    wishes = {"budget": 1000, "min_params_b": 1, "without_origin": "cn"}
    assert texts(short(client, **wishes), "Model") == ["Tiny 8B"]
    assert sorted(left_out(client, **wishes).items()) == [
        ("It has no known price", "1"),
        ("It is over your budget", "1"),
        ("Its origin, or that of what it was built on, is one that you left out", "2"),
        ("Its size is not known", "1"),
    ]


def test_a_budget_counts_every_card(client):
    load(table([CARD]), sheet({"gpu_count": 2}))
    assert short(client, budget=1000) == []
    assert len(short(client, budget=1800)) == 1


def test_many_users_get_the_load_test_nearest_to_theirs(client):
    served = {"protocol": "concurrency", "metric": "total_output_tps"}
    served |= {"prompt_tokens": 1000, "output_tokens": 1000}
    rows = [served | {"concurrency": 10, "value": 400}]
    rows.append(served | {"concurrency": 100, "value": 2000})
    rows.append(
        served | {"run": "b", "hardware": "B", "concurrency": 500, "value": 9000}
    )
    load(sheet(*rows))
    near, far = short(client, use="users")
    assert (near["Total output"].text, near["Whole answer"].text) == ("2,000", "50s")
    assert far["Why"].text.endswith("at another workload.")
    assert short(client, use="users", users=8)[0]["Total output"].text == "400"


def test_the_past_has_its_names_and_no_estimators_guess(client):
    load(table([CARD]), table([TINY]), sheet())
    then = timezone.now().isoformat()
    correct("catalog", model="Tiny 8B", field="name", to="Later")
    assert texts(short(client, as_of=then), "Model") == ["Tiny 8B"]
    assert short(client, as_of=then, context=32768) == []


def test_a_model_that_never_ran_on_the_machine_is_offered_as_an_estimate(client):
    huge = {"name": "Huge", "params_b": 400, "active_params_b": 400}
    elsewhere = [{"hardware": "B"}, {"run": "r2", "model": "Huge", "hardware": "B"}]
    load(table([CARD]), table([TINY, huge]), sheet(*elsewhere))
    row = row_of(rankings(client, hardware="Card A")["never-run"], "Tiny 8B")
    assert row["Decode"].marks == ["estimate"]
    assert len(rankings(client, hardware="Card A")["never-run"]) == 1


def test_a_lowest_speed_does_not_bring_back_an_older_faster_run(client):
    load(sheet({}, LATER | {"value": "20.0"}))
    assert "fits" not in rankings(client, min_tps=40)


def out_of_memory(depth, **facts):
    gap = {"outcome": "failed", "note": "Out of memory."}
    return depth_run("oom", {depth: ""}, **gap | facts)


def test_a_setup_that_failed_within_the_context_is_listed_apart_with_why(client):
    load(sheet({}, *depth_run("shallow", {4096: 45}), *out_of_memory(32768)))
    for context in (32768, 100_000):
        found = rankings(client, context=context)
        assert list(found) == ["failed"]
        assert texts(found["failed"], "Failed at") == ["32,768"]
        assert texts(found["failed"], "Reason") == ["Out of memory."]
    assert list(rankings(client, context=32767)) == ["fits"]
    correct("withdraw", figure=figure(outcome="failed").figure_id)
    assert list(rankings(client, context=32768)) == ["fits"]


@pytest.mark.parametrize(
    "rows",
    [
        out_of_memory(32768) + depth_run("there", {32768: 30}),
        out_of_memory(8192) + depth_run("deeper", {16384: 30}),
        out_of_memory(32768, outcome="skipped"),
        out_of_memory(32768, quant="Q8_0"),
        out_of_memory(32768, config="backend=ROCm"),
        out_of_memory(32768, concurrency=100),
    ],
)
def test_a_failure_that_is_overruled_or_of_another_kind_does_not_count(client, rows):
    load(sheet({}, *rows))
    assert list(rankings(client, context=32768)) == ["fits"]


def test_choose_estimates_the_wait_from_a_settled_prefill(client):
    settled = {"metric": "prefill_tps", "prompt_tokens": 512, "value": 100}
    doubted = settled | {"prompt_tokens": 2000, "value": 900, "flags": "cached_prompt"}
    load(sheet({}, settled, doubted))
    assert texts(rankings(client, prompt=2000)["fits"], "Wait") == ["~20s"]


def test_the_queries_of_choose_do_not_grow_with_the_configs(client):
    def longest_query():
        with CaptureQueriesContext(connection) as made:
            client.get("/choose/", {"model": "Tiny 8B", "min_tps": 40})
        return max(len(each["sql"]) for each in made)

    load(sheet({}))
    before = longest_query()
    slow = [{"run": f"c{n}", "config": f"ctx={n}", "value": 9} for n in range(100)]
    load(sheet(*slow))
    assert longest_query() == before
