"""Each page's answer on the sample, worked out again from the table below it."""

import re
import statistics

import pytest

from results.core.vocabulary.flags import is_settled
from results.models import FigureVersion, Hardware, LanguageModel, Run
from tests.results.pages.reading import csv_rows, row_of, said, tables, tables_in, texts
from tests.support.pages import html_of, words
from tests.support.reader_pages import SAMPLED_QUESTIONS

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("sample")]

RTX, STRIX, R9700 = "RTX PRO 6000 96GB", "Strix Halo 128GB", "R9700 32GB"
PAGES = [
    "/matrix/",
    *SAMPLED_QUESTIONS,
    *(f"/compare/?by={name}" for name in ("model", "engine", "quant")),
    *(f"/choose/?use={name}" for name in ("code", "documents", "users")),
    "/serving/?max_ttft_s=0.5",
    "/efficiency/?per=dollar",
    "/models/gpt-oss-120b/",
    "/hardware/r9700-32gb/",
    "/hardware/h200/",
    "/runs/{run}/",
    "/runs/{run}/history/",
]


def with_a_run(path):
    """Fill in the sample's tenth run, whose id on PostgreSQL follows earlier tests."""
    return path.format(run=Run.objects.order_by("pk")[9].pk)


def settled(rows, column, unit="tok/s"):
    """Return the settled values of a CSV's column, with their rows, highest first."""
    found = []
    for row in rows:
        value = row[f"{column} ({unit})" if unit else column]
        flags = set(row.get(f"{column} flags", "").split()) - {"finding"}
        if re.fullmatch(r"[\d.]+", value) and is_settled(flags):
            found.append((float(value), row))
    return sorted(found, key=lambda pair: -pair[0])


@pytest.mark.parametrize("path", ["/", *PAGES])
def test_the_answer_is_the_pages_description_and_each_number_is_a_link(client, path):
    page = html_of(client.get(with_a_run(path)))
    answer = page.find(id="verdict")
    for extra in answer.select(".mark, del"):
        extra.decompose()
    description = page.find("meta", property="og:description")["content"]
    assert description.startswith(words(answer))
    if path != "/":
        title = page.find("meta", property="og:title")["content"]
        assert words(answer).startswith(title)
        assert words(page.title).startswith(title)

    for link in answer.select("a"):
        assert not link["href"].startswith("#") or page.find(id=link["href"][1:])
        link.replace_with("…")
    if path != "/runs/{run}/":  # it names its setup in plain words
        assert re.findall(r"(?<![\w$,.-])\d[\d,.]*(?![\w-])", words(answer)) == []


@pytest.mark.parametrize("path", PAGES)
def test_each_figure_in_an_answer_stands_in_a_table(client, path):
    path = with_a_run(path)
    page = html_of(client.get(path))
    in_tables = set()
    route, _, query = path.partition("?")
    parameters = dict(pair.split("=") for pair in query.split("&") if pair)
    for name in tables(client, route, **parameters):
        for row in csv_rows(client, route, table=name, **parameters):
            in_tables |= {row[key] for key in row if key.endswith("run_id")}
    claimed = {link["href"].split("/")[2] for link in page.select("#verdict a[title]")}
    assert claimed <= in_tables


def test_the_front_page(client):
    rows = csv_rows(client, "/")
    best = next(row for row in rows if is_settled(row["Flags"].split()))
    answer, caveats = said(client, "/")
    assert answer == (
        f"Of {len(rows)} setups, the fastest settled one is {best['Model']} on "
        f"{best['Hardware']}, at {best['Decode (tok/s)']} tok/s."
    )
    assert f"{rows.index(best)} better figures are not settled" in caveats
    assert "also differ in source, engine" in caveats


def test_the_matrix(client):
    best = {}
    for name in ("under-50b", "50b-and-up"):
        rows = csv_rows(client, "/matrix/", table=name)
        leaders = [
            (*settled(rows, one)[0], one)
            for one in (RTX, STRIX) + (R9700,) * (name == "under-50b")
        ]
        value, row, machine = max(leaders, key=lambda leader: leader[0])
        quant = row[f"{machine} detail"]
        best[name] = f"{value} tok/s, from {row['Model']} {quant} on {machine}."
    assert said(client, "/matrix/")[0] == (
        f"The best settled decode figure is {best['under-50b']} "
        f"Among models of 50B and up, it is {best['50b-and-up']}"
    )


def test_a_model(client):
    found = tables(client, "/models/gpt-oss-120b/")
    on_strix = [row for row in found["speeds"] if row["Hardware"].text == STRIX]
    [same_quant] = [
        row for row in on_strix if row["Hardware"].below.startswith("MXFP4")
    ]
    fast, slow = found["speeds"][0]["Decode"].text, same_quant["Decode"].text
    [quant] = [row for row in found["quants"] if row["Quant"].text == "MXFP4"]
    assert said(client, "/models/gpt-oss-120b/")[0] == (
        f"gpt-oss-120b runs fastest on {RTX}, at {fast} tok/s in MXFP4. "
        f"That is {float(fast) / float(slow):.2f}x its {slow} tok/s on {STRIX}. "
        f"In MXFP4 it needs an estimated {quant['With 8,192 tokens'].text[1:]} GiB "
        "with 8,192 tokens of context."
    )


def test_a_machine(client):
    rows = csv_rows(client, "/hardware/r9700-32gb/", table="speeds")
    speeds, watts = settled(rows, "Decode"), settled(rows, "Power", "W")
    sizes = dict(LanguageModel.objects.values_list("name", "params_b"))
    usable = [pair for pair in speeds if pair[0] >= 10]
    speed, largest = max(usable, key=lambda pair: sizes[pair[1]["Model"]] or 0)
    assert said(client, "/hardware/r9700-32gb/")[0] == (
        f"On {R9700}, the fastest model is {speeds[0][1]['Model']} Q4_K_M, at "
        f"{speeds[0][0]} tok/s. The largest that keeps 10 tok/s is {largest['Model']} "
        f"Q4_K_M, of {sizes[largest['Model']]:g}B, at {speed} tok/s. "
        f"It draws {watts[-1][0]:.0f} to {watts[0][0]:.0f} W while generating. "
        "Also measured: experiments."
    )


def test_a_machine_that_was_measured_only_under_load(client):
    totals = FigureVersion.objects.public().filter(
        hardware__slug="h200", metric="total_output_tps"
    )
    highest = max(totals.values_list("value", flat=True))
    assert said(client, "/hardware/h200/")[0].startswith(
        f"Its highest total is {highest:,.0f} tok/s"
    )


@pytest.mark.parametrize(
    ("path", "column"), [("/models/", "Machines"), ("/hardware/", "Models")]
)
def test_the_lists(client, path, column):
    rows = csv_rows(client, path)
    most = max(rows, key=lambda row: int(row[column]))
    name = next(iter(most.values()))
    answer = said(client, path)[0]
    assert answer.startswith(f"This list has {len(rows)} ")
    assert f"{name} has figures for the most: {most[column]} " in answer


def test_depth(client):
    speed, row = settled(csv_rows(client, "/depth/", table="grid"), "At 100,000")[0]
    points = tables(client, "/depth/")["depth"]
    point = row_of(
        [one for one in points if one["Filled context"].text == "100,000"], row["Model"]
    )
    assert said(client, "/depth/")[0] == (
        f"With 100,000 tokens in its context, {row['Model']} on {row['Hardware']} is "
        f"the fastest, among settled figures, at {speed} tok/s. That is "
        f"{speed / float(row['Empty (tok/s)']):.0%} of its speed on an empty context, "
        f"after a wait of {point['Wait'].text}."
    )


def test_memory(client):
    rows = [
        row
        for row in csv_rows(client, "/memory/")
        if row["Context (tokens)"] == "131072"
    ]
    (_, most), *_, (_, least) = settled(rows, "Per token", "KiB")
    answer = said(client, "/memory/")[0]
    assert (
        f"from {float(least['KV cache (GiB)']):.2f} GiB for {least['Model']} " in answer
    )
    assert f"to {float(most['KV cache (GiB)']):.2f} GiB for " in answer


def test_serving(client):
    query = {"shape": "20000/2000", "max_ttft_s": 3}
    within = csv_rows(client, "/serving/", table="within", **query)
    over = csv_rows(client, "/serving/", table="over", **query)
    total, row = settled(within, "Total output")[0]
    assert said(client, "/serving/", **query)[0] == (
        f"With 100 users, {row['Model']} {row['Precision']} on {row['Hardware']} "
        f"serves the most in time: {total:,.0f} tok/s in all. "
        f"Each gets {total / 100:.1f} tok/s, "
        f"and a first token after {float(row['First token (ms)']) / 1000:.2g}s. "
        f"{len(within)} of {len(within + over)} configs answered within 3 s."
    )


def test_efficiency(client):
    rows = csv_rows(client, "/efficiency/", table="grid")
    leaders = [
        (*settled(rows, one, "tok/s per W")[0], one) for one in (RTX, STRIX, R9700)
    ]
    score, row, machine = max(leaders, key=lambda leader: leader[0])
    answer = said(client, "/efficiency/")[0]
    assert answer.startswith(f"{row['Model']} Q4_K_M on {machine} gives the most speed")
    assert f": {score:.2f} tok/s per W." in answer
    assert answer.endswith(f"take {1 / score / 3.6:.3f} kWh.")


def test_quality(client):
    rows = csv_rows(client, "/quality/")
    score, best = settled(rows, "Quality", "of 5")[0]
    products = {
        row["Model"]: float(row["Live (tok/s)"]) * float(row["Quality (of 5)"])
        for row in rows
    }
    even = max(products, key=products.get)
    assert said(client, "/quality/")[0] == (
        f"{best['Model']} AWQ has the highest score, {score}, "
        f"at {best['Live (tok/s)']} tok/s. "
        f"By speed × quality, {even} AWQ leads with {products[even]:.0f}."
    )


def test_experiments(client):
    gains = {}
    for row in tables(client, "/experiments/")["experiments"]:
        if row["Verdict"].text.startswith(("Better", "Worse")):
            sign = -1 if row["Metric"].text.startswith("KV") else 1
            gains[sign * int(row["Change"].text[:-1])] = row
    answer = said(client, "/experiments/")[0]
    assert f"best change is {gains[max(gains)]['Change'].text}" in answer
    assert f"worst change is {gains[min(gains)]['Change'].text}" in answer


def test_compare(client):
    query = {"hardware": [RTX, STRIX]}
    ratios = [
        ratio
        for ratio, _ in settled(csv_rows(client, "/compare/", **query), "Ratio", "")
    ]
    median = f"{statistics.median(ratios):.2f}x"
    assert said(client, "/compare/", **query)[0].replace("!", "") == (
        f"{RTX} has a median {median} the decode of {STRIX}, "
        f"from {min(ratios):.2f}x to {max(ratios):.2f}x "
        f"over {len(ratios)} settled, like-for-like pairs."
    )
    rivals = tables(client, "/hardware/rtx-pro-6000-96gb/")["rivals"]
    [row] = [row for row in rivals if row["Against"].text == STRIX]
    assert (row["Median"].text, row["Pairs"].text) == (median, str(len(ratios)))


def test_compare_it_opens_on_something_for_every_machine_that_shares_a_model(client):
    alone = "apple-m5-pro-48gb"
    assert "shares no measured model" in said(client, "/compare/", hardware=alone)[0]
    for hardware in Hardware.objects.exclude(slug=alone):
        page = html_of(client.get("/compare/", {"hardware": hardware.slug}))
        assert tables_in(page)["machines"], hardware
        assert hardware.name in words(page.find(id="verdict"))


def test_choose(client):
    query = {"hardware": STRIX, "context": 100_000}
    first = tables(client, "/choose/", **query)["short"][0]
    assert texts([first], "Wait") == ["9m 18s"]
    assert said(client, "/choose/", **query)[0] == (
        f"For chat, look first at gpt-oss-120b UD-Q4_K_XL on {STRIX}: "
        f"{first['Decode'].text} tok/s. An answer starts after 9m 18s "
        f"and is done after {first['Whole answer'].text}."
    )


def test_choose_offers_every_machine_with_a_decode_whatever_its_source(client):
    decodes = FigureVersion.objects.public().filter(metric="decode_tps", rankable=True)
    offered = {row["Hardware"] for row in csv_rows(client, "/choose/")}
    assert offered == set(decodes.values_list("hardware__name", flat=True))
    assert "RTX 4090" in offered
