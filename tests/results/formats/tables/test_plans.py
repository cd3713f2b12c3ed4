"""A plan is proposed, confirmed, followed and recorded."""

import io
import json

import openpyxl
import pytest
from pydantic import ValidationError

from results import formats
from results.core.records import Notice, RunData
from results.formats.base import FormatError, ImportOptions, Upload
from results.formats.plan import ColumnPlan, Plan
from results.formats.tables.plans import proposing
from results.models import Run
from results.publishing.importing import import_files, read_file, rows_of
from tests.results.formats.reading import columns, markdown, read
from tests.support.builders import problems

MATRIX = markdown(
    "Model | Origin | RTX 3090 | RX 7900 | Quant",
    "Tiny ‡ | US | 105.2⚑ | —¶ | Q4_K_Mᶜ",
    "Huge (dense) | FR | OOM | 9.5 | Q8_0",
)
BY_MODEL = "Generation speed in tokens/s\n\n" + markdown(
    "GPU | Tiny 8B Q4_K_M | Huge 70B F16", "RTX 3090 | 105.2 | OOM"
)
SWEEP = "Concurrency | TTFT (ms) | Throughput"
TITLED = "".join(
    [
        "#### RTX 3090\n#### BF16\n#### 500_100\n" + markdown(SWEEP, "8 | 10 | 1"),
        "\n#### 900_200\n" + markdown(SWEEP, "8 | 20 | 2"),
        "\n#### FP8\n#### 500_100\n" + markdown(SWEEP, "8 | 30 | 3"),
        "\n#### RTX 4090\n#### BF16\n#### 500_100\n" + markdown(SWEEP, "8 | 40 | 4"),
    ]
)
TURNED = markdown(
    "Metric | RTX 3090 | RTX 4090",
    "Quant | Q4_0 | Q8_0",
    "Prefill (tok/s) | 900.5 | 1,252",
    "TTFT (s) | 0.5 | 0.25",
)


def proposal_of(text, plan=None):
    return formats.proposal_for(Upload(text.encode(), ImportOptions(plan=plan)))


def under(plan, text, *names):
    """Return these columns of each figure, under a plan that went through JSON."""
    options = ImportOptions(
        plan=Plan.model_validate(json.loads(json.dumps(plan.stated())))
    )
    figures = rows_of([read_file("file", text.encode(), options)])
    return [tuple(figure[name] for name in names) for figure in figures]


def as_proposed(text, *names):
    return under(proposal_of(text).plan, text, *names)


def refusal_of(content, **settings):
    with pytest.raises(FormatError) as caught:
        read(content, **settings)
    assert "--" not in str(caught.value)
    return caught.value


def runs_in(content, **settings):
    content = content.encode() if isinstance(content, str) else content
    return list(read_file("file", content, ImportOptions(set=settings)).of(RunData))


def test_the_proposal_tells_what_is_certain_from_what_is_a_guess():
    text = markdown("Model | Fan | Tokens/s | Prefill", "Tiny | loud | 5 | 90")
    [shape] = proposal_of(text).shapes
    assert [(each.certainty, each.column.holds) for each in shape.suggestions] == [
        ("certain", "model"),
        ("unknown", ""),
        ("guess", "decode_tps"),
        ("certain", "prefill_tps"),
    ]
    figures, warnings = read(text)
    assert [figure["metric"] for figure in figures] == ["prefill_tps"]
    assert "--set 'map:Tokens/s=decode_tps'" in warnings[1]


def test_a_tools_output_needs_no_plan():
    bench = markdown("model | backend | test | t/s", "llama 8B | CPU | tg128 | 9 ± 1")
    assert proposal_of(bench) is None
    options = ImportOptions(plan=proposal_of(MATRIX).plan)
    assert read_file("file", bench.encode(), options).provenance.options.plan is None


def test_machines_as_columns_and_marks_as_flags():
    plan = proposal_of(MATRIX).plan
    [table] = plan.tables
    assert set(table.marks) == set("‡⚑¶ᶜ")
    table.marks |= {"⚑": "transient_build", "ᶜ": "community_quant", "¶": "refused"}
    table.gives["protocol"] = "bench"
    names = ("model", "hardware", "quant", "outcome", "value", "flags")
    assert under(plan, MATRIX, *names) == [
        (
            "Tiny",
            "RTX 3090",
            "Q4_K_M",
            "ok",
            105.2,
            ["community_quant", "transient_build"],
        ),
        ("Tiny", "RX 7900", "Q4_K_M", "refused", None, ["community_quant"]),
        ("Huge", "RTX 3090", "Q8_0", "failed", None, []),
        ("Huge", "RX 7900", "Q8_0", "ok", 9.5, []),
    ]
    first, *_, last = under(plan, MATRIX, "protocol", "note")
    assert first == ("bench", "The source marks it ‡.")
    assert last == ("bench", "The source says of the model: dense.")


def test_models_and_quants_as_columns():
    assert as_proposed(BY_MODEL, "model", "quant", "metric", "outcome") == [
        ("Tiny 8B", "Q4_K_M", "decode_tps", "ok"),
        ("Huge 70B", "F16", "decode_tps", "failed"),
    ]


def test_depths_as_columns():
    text = (
        "Model · RTX 3090\tKV @ 131K\tdecode @ 0\t@ 32K\tretained @ 32K\n"
        "Tiny\t3.5 GiB\t59.0\t45.2\t76.6%\nHuge\t9 GiB\t20\tcut††\t—\n"
    )
    assert as_proposed(text, "metric", "depth", "value", "outcome")[:3] == [
        ("kv_gib", None, 3.5, "ok"),
        ("decode_tps", 0, 59, "ok"),
        ("decode_tps", 32768, 45.2, "ok"),
    ]
    assert "seems to give the model" in str(refusal_of(text))
    last = as_proposed(text, "hardware", "protocol", "config", "outcome")[-1]
    assert last == ("RTX 3090", "depth", "ctx=131072", "skipped")


def test_shapes_and_streams_as_columns():
    text = markdown("Model | 128/128 | 2048/256 c=8", "Tiny | 90 | 400")
    assert as_proposed(text, "prompt_tokens", "output_tokens", "concurrency") == [
        (128, 128, None),
        (2048, 256, 8),
    ]


def test_metrics_as_rows():
    assert "a row for each metric" in str(refusal_of(TURNED))
    assert as_proposed(TURNED, "hardware", "quant", "metric", "value") == [
        ("RTX 3090", "Q4_0", "prefill_tps", 900.5),
        ("RTX 3090", "Q4_0", "ttft_ms", 500),
        ("RTX 4090", "Q8_0", "prefill_tps", 1252),
        ("RTX 4090", "Q8_0", "ttft_ms", 250),
    ]


def test_metrics_as_rows_with_a_column_of_units_and_one_of_notes():
    text = "Metric,Unit,RTX 3090,Notes\nTTFT,s,0.5,warm\nDecode,tok/s,1.2E+02,"
    assert as_proposed(text, "hardware", "value") == [
        ("RTX 3090", 500),
        ("RTX 3090", 120),
    ]


def test_a_saved_plan_follows_rows_of_metrics_that_have_moved():
    moved = markdown(
        "Metric | RTX 3090 | RTX 4090",
        "TTFT (s) | 1 | 2",
        "Quant | F16 | F16",
        "Prefill (tok/s) | 3 | 4",
    )
    found = under(proposal_of(TURNED).plan, moved, "metric", "value")
    assert found[:2] == [("ttft_ms", 1000), ("prefill_tps", 3)]


def test_titles_give_the_machine_the_precision_and_the_shape():
    [shape] = proposal_of(TITLED).shapes
    assert len(shape.tables) == 4
    names = ("hardware", "quant", "prompt_tokens", "output_tokens", "metric", "value")
    assert as_proposed(TITLED, *names)[1::2] == [
        ("RTX 3090", "BF16", 500, 100, "total_output_tps", 1),
        ("RTX 3090", "BF16", 900, 200, "total_output_tps", 2),
        ("RTX 3090", "FP8", 500, 100, "total_output_tps", 3),
        ("RTX 4090", "BF16", 500, 100, "total_output_tps", 4),
    ]


def test_titles_that_are_a_guess_are_refused_until_settled():
    assert "--set title:3=hardware" in refusal_of(TITLED).advice
    settings = {"title:1": "shape", "title:3": "hardware"}
    assert columns(TITLED, "hardware", "quant", **settings)[-1] == ("RTX 4090", "BF16")


@pytest.mark.parametrize(
    "page",
    [
        "# Ours\n## Tiny 8B\nIt is quick.\n{0}\n## Huge 70B\n```\n# cmd\n```\n{1}",
        "**Tiny 8B**\n\n{0}\n**Model: Huge 70B**\n\n{1}",
        "Tiny 8B,\nGPU,Decode\nA,5\n,\nHuge 70B,\nGPU,Decode\nA,6\n",
    ],
)
def test_a_title_gives_the_model(page):
    tables = (markdown("GPU | Decode", f"A | {speed}") for speed in (5, 6))
    found = as_proposed(page.format(*tables), "model", "value")
    assert found == [("Tiny 8B", 5), ("Huge 70B", 6)]


def test_a_cell_with_speed_and_watts():
    text = (
        "Model\tRTX 3090: tok/s @ W\tper watt\n"
        "Tiny\t637.3 @ 300 cap⚑\t2.18⚠\nHuge\t9.5 @ —\t—\n"
    )
    plan = proposal_of(text).plan
    plan.tables[0].marks |= {"⚑": "transient_build", "⚠": "thin_power_sample"}
    assert under(plan, text, "hardware", "metric", "value", "flags") == [
        ("RTX 3090", "decode_tps", 637.3, ["transient_build"]),
        (
            "RTX 3090",
            "power_w",
            300,
            ["power_capped", "thin_power_sample", "transient_build"],
        ),
        ("RTX 3090", "decode_tps", 9.5, []),
    ]


def test_a_cell_with_two_names_and_one_with_two_speeds():
    text = (
        "Model · hardware\t@32K prefill / decode\n"
        "Tiny · Card A\t2,039 / 48.7\nHuge · Card B\t61 t/s / n/a (@16K)\n"
    )
    assert as_proposed(text, "model", "hardware", "metric", "value", "depth") == [
        ("Tiny", "Card A", "prefill_tps", 2039, 32768),
        ("Tiny", "Card A", "decode_tps", 48.7, 32768),
        ("Huge", "Card B", "prefill_tps", 61, 16384),
    ]


def test_a_column_says_which_speed_its_row_holds():
    text = "LLM,Phase,tok/s\nA,Prefill,900\nA,tg128 @ d4096,50\nA,Decode,52\nA,warm,1"
    assert columns(text, "metric", "value", "output_tokens", "depth") == [
        ("prefill_tps", 900, None, None),
        ("decode_tps", 50, 128, 4096),
        ("decode_tps", 52, None, None),
    ]
    assert "Row 5 has the unknown test 'warm'" in read(text).warnings[0]


def test_the_advice_for_a_guess_is_an_option_that_settles_it():
    option = "map:RTX 3090=decode_tps; hardware=RTX 3090"
    assert option in refusal_of(MATRIX).advice
    name, value = option.split("=", 1)
    assert columns(MATRIX, "hardware", "value", **{name: value})[0] == (
        "RTX 3090",
        105.2,
    )
    assert columns(MATRIX, "value", guesses="accept") == as_proposed(MATRIX, "value")


def test_a_word_after_a_figure_is_refused_until_it_is_a_mark():
    text = "Model,Power (W)\nTiny,300 cap"
    assert "mark:cap=" in refusal_of(text).advice
    assert columns(text, "flags", **{"mark:cap": "power_capped"}) == [
        (["power_capped"],)
    ]


@pytest.mark.parametrize(
    "setting",
    [{"mark:*": "hot"}, {"title:0": "model"}, {"title:1": "x"}, {"guesses": "yes"}]
    + [{"map:Decode": text} for text in ("x", "decode_tps; x=1", "decode_tps; unit=W")],
)
def test_a_bad_setting_is_refused(setting):
    refusal_of("Model,Decode\nTiny,5", **setting)


def test_a_plan_holds_only_known_words():
    with pytest.raises(ValidationError, match="none of decode_tps"):
        ColumnPlan(holds="speed")
    with pytest.raises(ValidationError):
        Plan(version=2)


def test_files_with_the_same_headers_share_a_plan():
    other = "MODEL;origin;RTX 3090;RX 7900;Quant\nNew;US;1,5;2;F16"
    plan = proposal_of(MATRIX).plan
    assert under(plan, other, "hardware", "value") == [
        ("RTX 3090", 1.5),
        ("RX 7900", 2),
    ]
    [shape] = proposal_of(other, plan).shapes
    assert {each.certainty for each in shape.suggestions} == {"confirmed"}


def test_a_plan_for_another_file_is_not_followed_in_silence():
    options = ImportOptions(plan=proposal_of(MATRIX).plan)
    [warning] = read_file("file", b"Model,Decode\nTiny,5", options).warnings
    assert "is not in the plan" in warning


@pytest.mark.django_db
def test_a_receipt_is_replayed_from_its_plan_and_not_from_the_proposer(monkeypatch):
    options = ImportOptions(plan=proposal_of(BY_MODEL).plan)
    import_files([read_file("file", BY_MODEL.encode(), options)], actor="ada")
    monkeypatch.delattr(proposing, "suggest")
    assert problems() == []
    recorded = Run.objects.first().import_options["plan"]
    assert recorded["tables"][0]["columns"][1]["holds"] == "figure"
    # Either model may be embargoed while the other's run is public.
    assert "Tiny" not in str(recorded)
    assert "Huge" not in str(recorded)


def test_every_table_is_read_or_named():
    page = "\n".join(
        [
            markdown("Model | Decode", "Tiny | 5"),
            "## Parts\n" + markdown("Part | Price", "Fan | 12"),
            "## More\n" + markdown("Model | RTX 3090 | RTX 4090", "Tiny | 1 | 2"),
            "<table><tr><td>5</td></tr></table>",
        ]
    )
    figures, (parts, more, html) = read(page)
    assert len(figures) == 1
    assert "row 6 ('Parts') is skipped" in parts
    assert "('More') is skipped" in more
    assert "guesses=accept" in more
    assert "HTML" in html


def test_a_second_table_in_a_csv_file_is_read():
    text = "Model,Decode\nTiny,5\n\nGPU,LLM,Prefill\nA,Tiny,90\n"
    assert columns(text, "metric", "value") == [("decode_tps", 5), ("prefill_tps", 90)]


def test_a_table_beside_a_results_sheet_is_named():
    page = markdown("model | metric | value", "Tiny | decode_tps | 5")
    [warning] = read(f"{page}\n{markdown('Model | Decode', 'Huge | 1')}").warnings
    assert "The table at row 5 is of another kind" in warning


def test_a_column_that_alone_tells_rows_apart_is_guessed_to_be_a_setting():
    text = "Model,Cooling,Trial,Latency,Decode\nTiny,on air,1,3,5\nTiny,water,2,4,6"
    assert as_proposed(text, "config") == [("cooling=on_air",), ("cooling=water",)]


def test_an_unknown_column_is_not_published_unasked():
    text = "Model,Tester,Decode\nTiny,ada@example.com,5\nTiny,bob@example.com,6"
    assert [run.config for run in runs_in(text)] == ["", ""]
    assert "--set 'map:Tester=setting'" in " ".join(read(text).warnings)


def test_a_ditto_is_the_name_above():
    text = markdown(
        "Model | GPU | Decode", "Tiny | A | 1", '" | B | 2', "Same | 〃 | 3"
    )
    found = columns(text, "model", "hardware")
    assert found == [("Tiny", "A"), ("Tiny", "B"), ("Tiny", "B")]
    assert "no row above" in str(refusal_of("Model,Decode\nditto,5"))


def test_flash_attention_in_a_heading_is_a_setting():
    text = "Model,Decode t/s (FA on),Decode t/s (FA off)\nTiny,130,120"
    assert columns(text, "config", "value") == [("fa=on", 130), ("fa=off", 120)]


@pytest.mark.parametrize(
    "groups", [",RTX 4090,,RTX 3090,", ",RTX 4090,RTX 4090,RTX 3090"]
)
def test_a_row_above_the_header_names_each_machines_columns(groups):
    text = f"{groups}\nModel,PP t/s,TG t/s,PP t/s,TG t/s\nTiny,9500,130,4500,110"
    assert "guesses=accept" in refusal_of(text).advice
    assert as_proposed(text, "hardware", "metric", "value") == [
        ("RTX 4090", "prefill_tps", 9500),
        ("RTX 4090", "decode_tps", 130),
        ("RTX 3090", "prefill_tps", 4500),
        ("RTX 3090", "decode_tps", 110),
    ]
    assert read(text, guesses="accept").warnings == []


def test_a_markdown_header_may_take_two_rows():
    text = markdown(" | RTX 4090 | RTX 3090", "Model | Decode | Decode", "Tiny | 2 | 1")
    assert as_proposed(text, "hardware", "value") == [("RTX 4090", 2), ("RTX 3090", 1)]


def test_two_machines_columns_can_both_be_kept():
    text = "Model,TG t/s,TG t/s\nTiny,130,110"
    assert "map:#3=decode_tps; hardware=NAME" in refusal_of(text).advice
    both = {"map:#2": "decode_tps; hardware=A", "map:#3": "decode_tps; hardware=B"}
    assert columns(text, "hardware", "value", **both) == [("A", 130), ("B", 110)]


@pytest.mark.parametrize(
    "text",
    [
        "Model,Decode\nTiny,5\nTiny,6\nTiny,6",
        "model,metric,value\nTiny,decode_tps,5\nTiny,decode_tps,6\nTiny,decode_tps,6",
    ],
)
def test_a_point_that_is_measured_again_is_another_run(text):
    assert [[each.value for each in run.figures] for run in runs_in(text)] == [[5], [6]]
    again, repeat = read(text).warnings
    assert "Row 3 measures an earlier point again" in again
    assert "Row 4 repeats" in repeat


def test_a_named_run_cannot_have_two_values_for_a_point():
    text = "run,metric,value\nr1,decode_tps,5\nr1,decode_tps,6"
    assert "Row 3: run r1 already has a value" in str(refusal_of(text))


@pytest.mark.parametrize(
    "text",
    [
        "Model,Decode,Decode\nTiny,100,180",
        markdown("model | test | t/s | t/s", "llama 8B | tg128 | 100 ± 1 | 180 ± 1"),
    ],
)
def test_one_of_two_columns_of_a_speed_must_be_chosen(text):
    refusal = refusal_of(text)
    assert "Choose one" in str(refusal)
    name = refusal.advice.split("'")[1].removesuffix("=ignore")
    assert columns(text, "value", "metric", **{name: "ignore"}) == [(180, "decode_tps")]
    assert "100" not in columns(text, "config", **{name: "ignore"})[0][0]


@pytest.mark.parametrize(
    ("header", "cells", "metric"),
    [
        ("Request rate | Output tok/s", "6 | 880", "total_output_tps"),
        ("QPS | Generation throughput", "6 | 880", "total_output_tps"),
        ("Output tok/s | TPOT (ms)", "880 | 80", "total_output_tps"),
        ("Output token throughput | TPOT (ms)", "49 | 20", "decode_tps"),
        ("Request rate | Output tok/s per user", "6 | 12", "decode_tps"),
    ],
)
def test_a_servers_total_is_not_one_streams_decode(header, cells, metric):
    assert columns(markdown(header, cells), "metric")[0] == (metric,)


def test_a_load_tests_heading_alone_is_only_a_guess():
    refusal = refusal_of("Model,Output token throughput (tok/s)\nTiny,880")
    assert "=total_output_tps" in refusal.advice


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("Model,Power (mW)\nTiny,210500", {}),
        ("Model,Power\n,mW\nTiny,210500", {}),
        ("Model,Power\nTiny,210500 mW", {}),
        ("Model,Power\nTiny,0.2105 kW", {}),
        ("Model,Power\nTiny,210500", {"map:Power": "power_w; unit=mW"}),
    ],
)
def test_milliwatts_are_converted(text, settings):
    assert columns(text, "value", **settings) == [(210.5,)]


@pytest.mark.parametrize("heading", ["Power", "Peak memory"])
def test_a_vast_figure_with_no_unit_is_refused(heading):
    refusal = refusal_of(f"Model,{heading}\nTiny,21050")
    assert f"{heading} '21050': it has no unit" in str(refusal)
    assert "unit=" in refusal.advice


@pytest.mark.parametrize(
    ("written", "hardware", "count"),
    [
        ("2x RTX 3090", "RTX 3090", 2),
        ("4 × A100", "A100", 4),
        ("2x3090", "3090", 2),
        ("RTX 3090 x2", "RTX 3090", 2),
        ("RTX 3090 (×8)", "RTX 3090", 8),
        ("Snapdragon X2", "Snapdragon X2", None),
        ("RTX 3090 PCIe 4.0 x4", "RTX 3090 PCIe 4.0 x4", None),
        ("2x RTX 3090 + P40", "2x RTX 3090 + P40", None),
    ],
)
def test_a_count_of_gpus_in_a_name(written, hardware, count):
    found = columns(f"GPU,Decode\n{written},5", "hardware", "gpu_count")
    assert found == [(hardware, count)]


@pytest.mark.parametrize(
    "text",
    [
        "Model,Date,Decode\nTiny,,5\nHuge,soon,TODO",
        "model,depth,metric,value\nTiny,,decode_tps,5\nHuge,pending,pending,pending",
    ],
)
def test_a_row_that_is_still_to_be_measured_is_left_out(text):
    figures, [warning] = read(text)
    assert len(figures) == 1
    assert "Row 3 gives no" in warning


def test_a_header_may_have_one_heading():
    assert columns(",Decode\nTiny,5", "value") == [(5,)]


def test_a_remark_among_the_rows_does_not_change_the_plan():
    text = "Type,Flags,Decode\ndense,one_shot,5\nMeasured at night"
    assert columns(text, "config", "flags") == [("", ["one_shot"])]


def test_words_after_a_header_are_no_column():
    text = "| Model | Decode | my laptop\n|---|---|\n| Tiny | 5 |\n"
    assert read(text).warnings == []


def test_a_number_in_any_column_settles_a_thousands_mark():
    assert columns("Prefill\tOther\n9,592\t195.9", "value") == [(9592,)]
    assert columns("Prefill\tOther\n9,592\t195,9", "value") == [(9.592,)]
    # A list is no reason to doubt a point.
    assert columns("Prefill\tSplit\n9.592\t1,1", "value") == [(9.592,)]
    assert "ambiguous" in str(refusal_of("Prefill\tModel\n9,592\t3.1"))


@pytest.mark.parametrize("far_cell", ["A1048576", "XFD1"])
def test_a_formatted_empty_cell_far_from_the_table_does_not_matter(far_cell):
    book, out = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Model", "Decode"])
    book.active.append(["Tiny", 54.6])
    book.active[far_cell].number_format = "0.00"
    book.save(out)
    assert columns(out.getvalue(), "value") == [(54.6,)]


def test_only_advice_names_an_option():
    text = "GPU,Model,Users,Output tok/s,Fan\nA,One,8,400,1\n,Two,8,300,1"
    notices = list(read_file("file", text.encode()).of(Notice))
    assert len(notices) == 3
    for notice in notices:
        assert "--set" in notice.advice
        assert "--set" not in notice.text
