import csv

import pytest

from requests_queue import decisions, intake
from results.core.vocabulary.flags import FLAGS
from results.core.vocabulary.metrics import METRICS
from results.core.vocabulary.protocols import PROTOCOLS
from results.models import FigureVersion
from tests.results.pages.reading import (
    row_of,
    said,
    source_of,
    tables,
    tables_in,
    texts,
)
from tests.support.builders import figure, load, sheet
from tests.support.pages import html_of, words
from tests.support.reader_pages import SAMPLED_QUESTIONS

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("sample")]

RTX, STRIX, R9700 = "RTX PRO 6000 96GB", "Strix Halo 128GB", "R9700 32GB"
PAGES = [
    "/matrix/",
    *SAMPLED_QUESTIONS,
    "/models/gpt-oss-120b/",
    "/hardware/r9700-32gb/",
]


def decode_id(run):
    return figure(run__key=run, metric="decode_tps").figure_id


def load_lab_runs(numbers):
    rows = [{"source": "", "run": f"r{n}", "model": f"M{n}"} for n in numbers]
    load(sheet(*rows))


def csv_lines(client, path, **query):
    response = client.get(path, {"format": "csv", **query})
    return b"".join(response.streaming_content).decode().splitlines()


def sources_on_offer(page):
    options = page.select("select[name=source] option")
    assert options
    return [words(option) for option in options]


def test_the_matrix_tells_figures_and_gaps_apart(client):
    found = tables(client, "/matrix/", engine="llama.cpp")
    granite = row_of(found["under-50b"], "IBM Granite 4.1 30B")
    speeds = [granite[machine].text for machine in (RTX, STRIX, R9700)]
    assert speeds == ["69.1", "11.6", "31.2"]
    cohere = row_of(found["under-50b"], "Cohere North Mini Code 1.0")
    assert cohere[STRIX].text == "refused"
    assert row_of(found["50b-and-up"], "gpt-oss-120b")[R9700].text == "spilled"


def test_a_gap_in_the_matrix_leads_to_its_request_or_to_the_form(client):
    asked = intake.submit(intake.RequestInput(["Magistral-Small"], hardware=[RTX]))
    decisions.approve(asked.pk, actor="test")
    rows = tables(client, "/matrix/", engine="llama.cpp")["under-50b"]
    magistral = row_of(rows, "Magistral-Small")
    assert magistral[RTX].text == "queued"
    assert magistral[RTX].url == asked.get_absolute_url()
    assert magistral[STRIX].text == "never run"
    form = client.get(magistral[STRIX].url).text
    assert 'value="Magistral-Small"' in form
    assert f'value="{STRIX}" id="id_hardware_0" checked' in form


def test_the_matrix_lists_spills_apart_and_ranks_none(client):
    spills = tables(client, "/matrix/", engine="llama.cpp")["spill"]
    assert len(spills) == 5
    for row in spills:
        assert not any(cell.best for cell in row.values())


def test_the_matrix_ranks_only_settled_figures_and_prefers_the_shared_quant(client):
    found = tables(client, "/matrix/")
    assert [row["Model"].text for row in found["under-50b"] if row[RTX].best] == [
        "LFM2-24B-A2B"
    ]
    cell = row_of(found["50b-and-up"], "gpt-oss-120b")[STRIX]
    assert cell.text == "54.2"
    assert cell.below == "MXFP4 · 1 more"
    assert "54.6" in client.get(cell.below_url).text


def test_lineage_is_not_origin(client):
    def models(**query):
        return [
            row["Model"].text
            for row in tables(client, "/matrix/", **query)["under-50b"]
        ]

    assert models(origin="FR", lineage="CN") == ["H Company Holo 3.1 35B-A3B"]
    assert models(lineage="undisclosed") == [
        "Agents-A1-4B",
        "Cohere North Mini Code 1.0",
        "KAT-Coder-V2.5-Dev",
    ]


def test_efficiency(client):
    found = tables(client, "/efficiency/")
    rtx = found["watt-rtx-pro-6000-96gb"]
    assert [row["Per watt"].best for row in rtx[:5]] == [
        False,
        False,
        False,
        True,
        False,
    ]
    assert rtx[3]["Model"].text == "LFM2-24B-A2B"
    assert rtx[3]["Per watt"].text == "1.58"
    assert rtx[3]["Energy"].text == "0.176"
    assert all("thin_power_sample" in row["Per watt"].marks for row in rtx[:3])
    assert "gpt-oss-120b" not in texts(rtx, "Model")
    assert row_of(found["dollar-r9700-32gb"], "Sarvam 30B")["Per $1,000"].text == "153"


def test_depth(client):
    every_depth = tables(client, "/depth/")["depth"]
    rows = [row for row in every_depth if row["Filled context"].text == "100,000"]
    gpt_oss = row_of(rows, "gpt-oss-120b")
    assert gpt_oss["Decode"].text == "26.8"
    assert gpt_oss["Retained"].text == "50%"
    assert gpt_oss["Wait"].text == "9m 18s"
    hunyuan = row_of(rows, "Hunyuan-A13B-80B")
    assert hunyuan["Decode"].text == "skipped"
    assert hunyuan["Note"].text == "Projected prefill of 35 to 40 minutes."


@pytest.mark.parametrize(
    "shape", [{"shape": "20000/2000"}, {"prompt_tokens": 20000, "output_tokens": 2000}]
)
def test_serving(client, shape):
    within = tables(client, "/serving/", concurrency=100, max_ttft_s=3, **shape)[
        "within"
    ]
    assert len(within) == 4
    assert within[0]["Hardware"].text == "B200"
    assert within[0]["Precision"].text == "FP8"
    assert within[0]["Total output"].best is True


def test_depth_takes_a_figure_with_no_hardware(client):
    load(
        sheet(
            {"protocol": "footprint", "hardware": "", "metric": "kv_gib", "depth": 4096}
        )
    )
    assert len(tables(client, "/depth/", source="Acme")["depth"]) == 1


def test_memory(client):
    rows = tables(client, "/memory/", context=131_072)["memory"]
    kat = row_of(rows, "KAT-Dev-72B")
    assert float(kat["KV cache"].text) == 40
    assert kat["Model's own limit"].text == "unknown"
    judge = row_of(rows, "Flow-Judge v0.1")
    assert judge["Context"].text == "8,192"
    assert float(judge["KV cache"].text) == 3


def test_quality(client):
    found = tables(client, "/quality/")
    assert [row["Model"].text for row in found["quality"] if row["Pareto"].best] == [
        "Llama-3.1-8B",
        "Qwen3-8B",
        "Qwen3-14B",
    ]
    assert row_of(found["quality"], "Gemma-3-12B")["Quality"].text == "3.72"
    assert row_of(found["lengths"], "Qwen3-8B")["legal"].text == "548"


def test_experiments(client):
    rows = tables(client, "/experiments/")["experiments"]
    assert row_of(rows, "Qwen3.5-122B-A10B")["Change"].text == "-76%"
    laguna = row_of(
        [row for row in rows if "Decode" in row["Metric"].text], "poolside Laguna S 2.1"
    )
    assert laguna["With it"].text == "100.7"
    assert laguna["Baseline"].text == "294.7"
    assert row_of(rows, "GLM-4.7-Flash")["Verdict"].text == "No baseline."


def test_compare_gives_a_ratio_only_like_for_like(api, client):
    rtx, strix, ollama = map(decode_id, ["bench-006", "bench-011", "prompt-002"])
    pairs = tables(client, "/compare/", figure=[rtx, strix, ollama])["pairs"]
    assert texts(pairs, "Ratio") == ["4.17x", "withheld", "withheld"]
    fair = api.get("/api/v1/compare/", {"a": rtx, "b": strix}).json()
    assert fair["comparable"] is True
    assert fair["differences"] == []
    assert round(fair["ratio"], 2) == 4.17
    assert fair["tie"] is False
    unfair = api.get("/api/v1/compare/", {"a": rtx, "b": ollama}).json()
    assert unfair["comparable"] is False
    assert unfair["ratio"] is None
    assert {"source", "engine", "protocol"} <= set(unfair["differences"])


def test_two_machines_over_the_models_that_both_ran(client):
    query = {"hardware": ["RTX PRO 6000", "Strix Halo"]}
    rows = tables(client, "/compare/", **query)["machines"]
    assert row_of(rows, "gpt-oss-120b")["Ratio"].text == "4.17x"
    assert "engine build" in row_of(rows, "LFM2.5-2.6B")["Verdict"].text
    assert "to 6.34x over" in said(client, "/compare/", **query)[0]


@pytest.mark.parametrize(
    ("path", "stale"),
    [
        ("/matrix/", {"source": "st4ts", "engine": "MLX"}),
        ("/serving/", {"shape": "1/1", "concurrency": 7, "quant": "Q2_K"}),
    ],
)
def test_a_choice_with_nothing_behind_it_gives_way_and_says_so(client, path, stale):
    page = html_of(client.get(path, stale))
    assert tables_in(page)
    assert len(page.select(".notice.warning")) == len(stale.keys() - {"source"})
    assert sources_on_offer(page) == sources_on_offer(html_of(client.get(path)))


def test_a_machine_with_no_single_stream_speed_shows_what_it_has(client):
    rows = tables(client, "/hardware/h200/")["nvidia-nim-performance-tables"]
    ids = [row["Also"].url.partition("#figure-")[2] for row in rows]
    assert {figure(figure=number).metric for number in ids} == {"total_output_tps"}


def test_a_csv_keeps_a_values_qualifier(client):
    load(sheet({"qualifier": "about"}))
    [row] = csv.DictReader(csv_lines(client, "/matrix/", source="Acme"))
    assert row["Card A (tok/s)"] == "50.0"
    assert row["Card A qualifier"] == "about"


def test_identical_weights_are_named_both_ways(client):
    assert "Agents-A1-35B-A3B" in client.get("/models/ornith-1-0-35b/").text
    assert "Ornith-1.0-35B" in client.get("/models/agents-a1-35b-a3b/").text


def test_the_method_page_holds_every_declaration(client):
    page = client.get("/method/").text
    assert [
        name for name in (*METRICS, *FLAGS, *PROTOCOLS) if f">{name}<" not in page
    ] == []


def test_this_lab_is_the_default_once_it_has_enough_setups(client, settings):
    load_lab_runs(range(4))
    assert source_of(html_of(client.get("/matrix/"))) == "ST4TS"
    load_lab_runs([4])
    assert source_of(html_of(client.get("/matrix/"))) == settings.LAB_NAME
    assert source_of(html_of(client.get("/matrix/", {"source": "st4ts"}))) == "ST4TS"


@pytest.mark.parametrize("path", PAGES)
def test_every_table_has_a_csv_twin_that_names_its_source(client, path):
    page = html_of(client.get(path))
    assert tables_in(page)
    for name, rows in tables_in(page).items():
        lines = csv_lines(client, path, table=name)
        is_paged = page.find(id=name).find_parent("section").find(rel="next")
        assert len(lines) > len(rows) + 1 if is_paged else len(lines) == len(rows) + 1
        assert lines[1].endswith(source_of(page) or "")


def test_a_legend_holds_just_the_marks_in_use(client):
    page = client.get("/memory/").text
    assert FLAGS["plus_fixed_pool"].meaning in page
    assert FLAGS["power_capped"].meaning not in page


@pytest.mark.parametrize("path", PAGES)
@pytest.mark.parametrize("value", ["nonsense", "0", "-1", "1e999", "\0", "unknown"])
def test_an_odd_control_is_never_a_server_error(client, path, value):
    controls = html_of(client.get(path)).select(".controls [name]")
    for name in {"source", "figure", *(control["name"] for control in controls)}:
        assert client.get(path, {name: value}).status_code in (200, 400)


def test_a_withdrawn_figure_leaves_a_named_gap(client):
    FigureVersion.objects.filter(run__key="bench-009").update(withdrawn=True)
    assert (
        row_of(tables(client, "/matrix/")["under-50b"], "IBM Granite 4.1 30B")[RTX].text
        == "withdrawn"
    )
