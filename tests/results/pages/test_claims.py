"""What a page may say of a small lab, and when it must say less."""

import pytest

from results.models import FigureVersion
from results.pages.answers import charts
from tests.results.pages.reading import row_of, said, tables, texts
from tests.support.builders import correct, depth_run, figure, load, sheet, table
from tests.support.pages import html_of, result_rows, words

pytestmark = pytest.mark.django_db

ON_B = {"run": "b", "hardware": "Card B", "value": 25}
SERVED = {"protocol": "concurrency", "metric": "total_output_tps", "output_tokens": 200}


@pytest.mark.parametrize(
    "path", ["/", "/matrix/", "/models/tiny-8b/", "/hardware/card-a/"]
)
@pytest.mark.parametrize("doubt", [{"flags": "busy_host"}, {"failed_requests": 2}])
def test_nothing_is_ranked_while_nothing_is_settled(client, path, doubt):
    load(sheet(doubt, ON_B | doubt))
    answer = said(client, path)[0]
    assert "fastest" not in answer
    assert "best" not in answer
    assert "settled" in answer or "No speed can be ranked" in answer


@pytest.mark.parametrize(
    ("other", "has_ratio", "caveat"),
    [
        ({}, True, ""),
        ({"quant": "Q8_0"}, False, "also differ in quant"),
        ({"engine_build": "def"}, False, "also differ in engine build"),
        ({"value": 49.5}, False, "a tie within noise with Tiny 8B Q4_K_M on Card B"),
        ({"source": "Other"}, False, ""),
    ],
)
def test_a_models_ratio_needs_like_for_like(client, other, has_ratio, caveat):
    load(sheet({}, ON_B | other))
    answer, caveats = said(client, "/models/tiny-8b/")
    assert ("That is 2.00x its 25 tok/s on Card B." in answer) == has_ratio
    assert ("That is" in answer) == has_ratio
    assert caveat in caveats


def test_an_answer_says_whose_runs_it_is_about_where_another_source_is_ahead(client):
    load(sheet({"source": ""}, ON_B | {"value": 90}))
    assert said(client, "/models/tiny-8b/")[0].startswith(
        "Going by the runs of this lab: Tiny 8B runs on Card A at 50.0"
    )


def test_a_filter_does_not_make_a_page_deny_what_was_measured(client):
    sustained = {"run": "s", "protocol": "sustained"}
    load(sheet({}, sustained, sustained | {"metric": "power_w"}))
    assert "never" not in said(client, "/hardware/card-a/", protocol="bench")[0]
    assert "No run is" not in client.get("/hardware/card-a/", {"quant": "Q2_K"}).text


def test_what_two_cards_did_is_never_credited_to_one(client):
    load(sheet({"gpu_count": 2}, ON_B))
    assert said(client, "/hardware/card-a/")[0].startswith("2 × Card A runs Tiny 8B")
    assert tables(client, "/matrix/")["unknown"][0]["Card A"].below == "2 GPUs · Q4_K_M"
    assert "one side used more GPUs" in said(client, "/compare/")[1]
    load(sheet(*[{"run": name, "model": name, "value": 30} for name in "XY"]))
    assert said(client, "/hardware/card-a/")[0].startswith(
        "On a single Card A, the fastest model is X"
    )
    row = row_of(tables(client, "/hardware/card-a/")["speeds"], "Tiny 8B")
    assert row["Model"].below.startswith("2 GPUs")


@pytest.mark.parametrize("path", ["/", "/matrix/", "/models/tiny-8b/"])
def test_a_range_ranks_by_its_low_end(client, path):
    ranged = {"value": "", "min": 50, "max": 60, "qualifier": "range"}
    load(sheet(ranged, ON_B | {"qualifier": "at_least"}))
    assert "50–60" in said(client, path)[0]


def test_serving_names_a_higher_total_at_another_number_of_users(client):
    loads = [{"concurrency": 4, "value": 300}, {"concurrency": 64, "value": 1200}]
    loads.append({"run": "b", "model": "Other", "concurrency": 4, "value": 350})
    load(sheet(*[SERVED | one for one in loads]))
    answer = said(client, "/serving/")[0]
    assert answer.startswith(
        "With 4 users, Other Q4_K_M on Card A serves the most: 350"
    )
    assert answer.endswith("With 64 users, Tiny 8B Q4_K_M on Card A reaches 1,200.")


def test_an_answer_follows_a_correction(client):
    load(sheet({}, ON_B))
    correct("withdraw", figure=figure(value=50).figure_id)
    assert said(client, "/models/tiny-8b/")[0].startswith(
        "Tiny 8B runs on Card B at 25"
    )


def test_a_name_stays_text_in_an_answer(client):
    load(sheet({"model": "<i>{0}</i>", "quant": "{}", "hardware": '"><b>'}))
    for path in ("/matrix/", "/choose/", "/?q=0", f"/runs/{figure().run_id}/"):
        page = html_of(client.get(path))
        assert "<i>{0}</i>" in words(page.find(id="verdict")), path
        assert page.select("#verdict i, #verdict b, head b") == []


def test_a_models_page_lists_what_is_missing_and_where_it_spilled(client):
    others = [{"run": name, "model": "Other", "hardware": name} for name in "BC"]
    spill = {"run": "s", "hardware": "C", "protocol": "spill"}
    load(sheet({}, spill, *others, *depth_run("deep", {0: 50, 4096: 45})))
    on_a, on_c, on_b = tables(client, "/models/tiny-8b/")["missing"]
    assert [cell.text for cell in on_a.values()] == [
        "Card A",
        "measured",
        "measured",
        "request it",
    ]
    assert on_b["Speed"].url == "/requests/new/?model=Tiny+8B&hardware=B&protocol=bench"
    assert [cell.text for cell in on_c.values()] == ["C", "spilled", "", ""]


def test_a_models_bars_carry_their_spread(client):
    load(sheet({"stddev": 2}, ON_B | {"min": 24, "max": 28}))
    [chart] = client.get("/models/tiny-8b/").context["charts"]
    whiskers = chart.figure["data"][0]["error_x"]
    assert (whiskers["array"], whiskers["arrayminus"]) == ([2, 3], [2, 1])


def test_a_machines_chart_draws_its_bandwidth_limit(client):
    sizes = [
        {"name": f"M{size}", "params_b": size, "active_params_b": size}
        for size in (4, 8)
    ]
    runs = [
        {"run": one["name"], "model": one["name"], "quant": "BF16"} for one in sizes
    ]
    load(table([{"name": "Card A", "bandwidth_gbs": 900}]), table(sizes), sheet(*runs))
    [chart] = client.get("/hardware/card-a/").context["charts"]
    points, limit = chart.figure["data"]
    assert sorted(points["x"]) == [8, 16]
    assert [
        x * y for x, y in zip(limit["x"], limit["y"], strict=True)
    ] == pytest.approx([900, 900])


@pytest.mark.parametrize(
    ("by", "other"),
    [
        ("hardware", {"hardware": "Card B"}),
        ("model", {"model": "Other"}),
        ("engine", {"engine": "vLLM", "engine_build": "0.9"}),
        ("quant", {"quant": "Q8_0"}),
        ("backend", {"config": "backend=Vulkan"}),
        ("engine_build", {"engine_build": "def"}),
    ],
)
def test_any_two_things_are_compared_over_what_they_share(client, by, other):
    usual = {"config": "backend=CUDA"}
    repeat = usual | {"run": "again", "date": "2026-09-01", "value": 60}
    load(sheet(usual, repeat, usual | {"run": "b", "value": 30} | other))
    [row] = tables(client, "/compare/", by=by)["machines"]
    assert row["Ratio"].text == "2.00x"
    # Asked for nothing, the page finds the one thing that this lab can compare.
    assert tables(client, "/compare/")["machines"] == [row]


def test_two_machines_are_paired_by_backend_where_they_share_one(client):
    rows = []
    for backend, speed in {"CUDA": 100, "Vulkan": 60}.items():
        run = {"run": backend, "config": f"backend={backend}", "value": speed}
        rows += [
            run,
            run | {"run": f"b{backend}", "hardware": "Card B", "value": speed / 2},
        ]
    load(sheet(*rows))
    assert texts(tables(client, "/compare/")["machines"], "Ratio") == ["2.00x"] * 2


def test_what_two_machines_ran_differently_gets_no_ratio(client):
    load(sheet({}, ON_B | {"quant": "Q8_0"}))
    assert said(client, "/compare/", hardware="card-a")[0].startswith(
        "No ratio can be claimed"
    )
    [row] = tables(client, "/compare/", hardware="card-a")["machines"]
    assert (
        row["Verdict"].text
        == "Not comparable: they differ in quant (Q4_K_M against Q8_0)."
    )


def test_identical_weights_are_called_so(client):
    twins = [
        {"name": "Tiny 8B", "params_b": 8},
        {"name": "Twin", "same_weights_as": "Tiny 8B"},
    ]
    load(table(twins), sheet({}, {"run": "r2", "model": "Twin"}))
    ticks = [figure(run__key=key).figure_id for key in ("r1", "r2")]
    for query in ({"by": "model"}, {"figure": ticks}):
        assert "are the same weights" in said(client, "/compare/", **query)[0]
    assert texts(tables(client, "/models/twin/")["twins"], "Model") == ["Tiny 8B"]


def test_a_runs_points_stay_together_though_a_prompt_came_out_longer(client):
    lengths = {1: 1001, 8: 1000, 64: 1002}
    load(
        sheet(
            *[
                SERVED
                | {"concurrency": n, "prompt_tokens": lengths[n], "value": 40 * n}
                for n in lengths
            ]
        )
    )
    for query in ({}, {"shape": "1002/200"}):
        page = html_of(client.get("/serving/", query))
        assert len(page.select("[name=shape] option")) == 1
        [row] = tables(client, "/serving/", **query)["users"]
        assert [row[f"{users} at once"].text for users in lengths] == [
            "40",
            "320",
            "2,560",
        ]


def test_lengths_that_one_run_tried_side_by_side_stay_apart(client):
    load(
        sheet(*[SERVED | {"concurrency": 8, "prompt_tokens": n} for n in (1000, 1024)])
    )
    options = html_of(client.get("/serving/")).select("[name=shape] option")
    assert [words(option) for option in options] == ["1000/200", "1024/200"]


def test_efficiency_says_what_was_never_sampled(client):
    sustained = {"run": "s", "protocol": "sustained"}
    watts = [
        sustained | {"metric": name, "value": value}
        for name, value in {"power_w": 100, "idle_power_w": 12}.items()
    ]
    load(sheet({}, ON_B, sustained, *watts, {"run": "o", "model": "Other"}))
    found = tables(client, "/efficiency/")
    assert texts(found["machines"], "Idle") == ["12", "never sampled"]
    assert texts(found["grid"], "Card A") == ["0.50", "never sampled"]
    assert texts(found["grid"], "Card B") == ["never sampled", ""]


def test_a_ladder_sets_speed_against_divergence(client):
    rows = []
    for quant, (gib, speed, kld) in {
        "BF16": (16, 50, ""),
        "Q4_K_M": (5, 120, 0.02),
    }.items():
        rung = {"run": quant, "quant": quant, "protocol": "ladder"}
        rows += [
            rung | {"value": speed},
            rung | {"metric": "weights_gib", "value": gib},
        ]
        rows += [rung | {"metric": "kld", "value": kld}] * bool(kld)
    load(sheet(*rows))
    [chart] = client.get("/quality/").context["charts"]
    assert (chart.figure["data"][0]["x"], chart.figure["data"][0]["y"]) == (
        [0, 0.02],
        [50, 120],
    )
    assert said(client, "/quality/")[0] == (
        "For Tiny 8B on Card A, Q4_K_M is 2.40x as fast as BF16, "
        "at a KL divergence of 0.02."
    )


def test_the_matrix_leaves_out_a_machine_with_next_to_nothing(client):
    load(sheet(ON_B, *[{"run": f"r{n}", "model": f"M{n}"} for n in range(11)]))
    assert "Card B" not in tables(client, "/matrix/")["unknown"][0]
    assert said(client, "/matrix/")[1].endswith("next to nothing measured: Card B.")
    for query in ({"sparse": "shown"}, {"hardware": ["Card A", "Card B"]}):
        assert (
            row_of(tables(client, "/matrix/", **query)["unknown"], "Tiny 8B")[
                "Card B"
            ].text
            == "25"
        )


@pytest.mark.parametrize("path", ["/depth/", "/efficiency/"])
def test_a_menu_keeps_its_other_choices_once_one_is_picked(client, path):
    rows = depth_run("a", {0: 50, 4096: 45}) + depth_run(
        "b", {0: 30, 4096: 25}, hardware="Card B"
    )
    watts = {"protocol": "sustained", "run": "s"}
    load(sheet(*rows, watts, watts | {"metric": "power_w"}))
    menu = html_of(client.get(path, {"hardware": "card-a"})).select_one(
        "select[name=hardware]"
    )
    assert [words(option) for option in menu.select("option")] == [
        "any",
        "Card A",
        "Card B",
    ]
    assert words(menu.select_one("[selected]")) == "Card A"


def test_a_row_with_no_speed_shows_what_it_has(client):
    load(sheet(SERVED | {"concurrency": 8, "value": 900}))
    [row] = result_rows(client)
    assert words(row["Decode"]) == "900tok/s total output, 200 out, 8 streams"


def test_optional_columns_show_and_sort(client):
    kv = {
        "run": "kv",
        "protocol": "footprint",
        "metric": "kv_kib_per_token",
        "value": 96,
    }
    sizes = [
        {"name": "Tiny 8B", "params_b": 8, "origin": "FR"},
        {"name": "Big", "params_b": 70},
    ]
    load(table(sizes), sheet({}, kv, {"run": "big", "model": "Big", "value": 9}))
    assert "Origin" not in result_rows(client)[0]
    columns = {"columns": ["params", "origin", "kv"]}
    row = result_rows(client, columns | {"ordering": "kv"})[0]
    assert [words(row[name]) for name in ("Parameters", "Origin", "KV size")] == [
        "8",
        "FR",
        "96",
    ]
    assert (
        words(result_rows(client, columns | {"ordering": "-params"})[0]["Parameters"])
        == "70"
    )


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("acme corp", "Card A"),
        ("the old one", "Card A"),
        ("NVIDIA GeForce RTX 4090", "RTX 4090"),
        ("https://huggingface.co/maker/Tiny-8B-GGUF", "Tiny 8B"),
    ],
)
def test_the_search_finds_an_entry_by_any_name_or_vendor(client, typed, found):
    card = {"name": "Card A", "vendor": "Acme Corp", "aliases": "The old one"}
    load(
        table([card]),
        sheet(
            {"source": "S"},
            {"source": "S", "run": "r2", "hardware": "RTX 4090", "model": "Other"},
        ),
    )
    page = html_of(client.get("/", {"q": typed}))
    assert [words(link) for link in page.select("#found a")] == [found]
    assert len(page.select("#results tbody tr")) == 1


def test_the_search_offers_an_estimate_for_a_machine_that_is_not_here(client):
    load(sheet())
    [link] = html_of(client.get("/", {"q": "RTX 5090"})).select("#found a")
    assert link["href"] == "/estimate/?hardware=RTX+5090"


def test_the_front_page_opens_with_the_labs_own_words(client, settings):
    settings.LAB_HEADLINE, settings.LAB_INTRODUCTION = "Three cards", "We <3 logs."
    page = html_of(client.get("/"))
    assert (words(page.h1), words(page.select_one(".lead"))) == (
        "Three cards",
        "We <3 logs.",
    )


def test_a_wide_spread_does_not_reach_below_zero():
    assert charts.spread_of(FigureVersion(value=10, stddev=25)) == (0, 35)
