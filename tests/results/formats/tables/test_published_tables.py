"""A lab's tables, as it laid them out, give the figures that the sample has for them.

The tables are not part of the project, so this skips where they are absent.
"""

import csv
from functools import cache

import pytest

from results import formats
from results.core.records import name_key
from results.formats.base import ImportOptions, Upload
from results.publishing.importing import read_file, rows_of
from tests.results.formats.test_published_files import FILES
from tests.support.files import FIXTURES

TABLES = FILES.with_name("tables")
SAMPLE = FIXTURES.parents[1] / "results" / "sample"
pytestmark = pytest.mark.skipif(not TABLES.is_dir(), reason="the tables are absent")

MARKS = {
    "⚑": "transient_build",
    "⚠": "thin_power_sample",
    "ᶜ": "community_quant",
    "※": "remeasure_queued",
    "†": "one_shot",
    "◊": "malformed_template",
    "¶": "refused",
}
# For each table: its count of figures, and what a person adds beside the marks.
CASES = {
    "depth.tsv": (20, {}),
    "detail.tsv": (256, {}),
    "kv-cache.tsv": (14, {}),
    "long-context.tsv": (15, {}),
    "matrix.tsv": (101, {"protocol": "bench"}),
    "per-watt.tsv": (142, {}),
    "serving.md": (528, {"model": "Llama-3.1-Nemotron-Safety-Guard-8B"}),
    "spill.tsv": (15, {"hardware": "R9700 32GB"}),
    "suite.md": (24, {"hardware": "RTX PRO 6000 96GB"}),
}
# The sample files these by what their page says around the table.
NAMES = {
    "poolside Laguna S 2.1 + draft": "poolside Laguna S 2.1",
    "KAT-Dev / Athene 72B": "KAT-Dev-72B",
}
FILLED_DEPTHS = {32768: 27000, 100000: 85000, 200000: 170000}
AS_BENCH = {
    "long-context.tsv": {2039, 2095, 131.6},
    "per-watt.tsv": {134.0, 107.0, 131.9, 31.2},
}


def sample(name):
    with (SAMPLE / name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def figures_of(name):
    content = (TABLES / name).read_bytes()
    plan = formats.proposal_for(Upload(content)).plan
    [table] = plan.tables
    table.gives |= CASES[name][1]
    table.marks |= MARKS | ({"*": "plus_fixed_pool"} if name == "kv-cache.tsv" else {})
    file = read_file(name, content, ImportOptions(plan=plan))
    return list(rows_of([file]))


@cache
def usual_names():
    names = {name_key(name): usual for name, usual in NAMES.items()}
    for entry in sample("models.csv") + sample("hardware.csv"):
        for name in (entry["name"], *filter(None, entry["aliases"].split("|"))):
            names[name_key(name)] = entry["name"]
    return names


@cache
def corrected_sample():
    corrected = {
        (row["run"], row["metric"], row["old_value"]): row["new_value"]
        for row in sample("corrections.csv")
    }
    figures = sample("figures.csv")
    for row in figures:
        value = corrected.get((row["run"], row["metric"], row["value"]), row["value"])
        row["value"] = float(value) if value else None
    return figures


def is_same(figure, row):
    if figure["value"] != row["value"] or row["metric"] not in (figure["metric"], ""):
        return False
    # The size of the KV cache per token is the same on any machine.
    names = ["model"] if figure["protocol"] == "footprint" else ["model", "hardware"]
    if any(usual_names().get(name_key(figure[name])) != row[name] for name in names):
        return False
    stated = ["protocol", "qualifier", "depth", "concurrency", "prompt_tokens"]
    if row["source"] != "ST4TS":  # whose Quant cells are partly prose
        stated += ["quant", "output_tokens"]
    return (
        all(str(figure[name]) == row[name] for name in stated if figure[name])
        and figure["outcome"] == (row["outcome"] or "ok")
        and (
            figure["protocol"] == "footprint"
            or {*figure["flags"]} <= {*row["flags"].split()}
        )
    )


@pytest.mark.parametrize("name", CASES)
def test_a_table_gives_the_samples_figures(name):
    figures = figures_of(name)
    assert len(figures) == CASES[name][0]
    for figure in figures:
        if figure["metric"] != "power_w" and figure["value"] in AS_BENCH.get(name, ()):
            figure |= {"protocol": None, "depth": None}
        if name == "long-context.tsv":
            figure["depth"] = FILLED_DEPTHS.get(figure["depth"])
        assert any(is_same(figure, row) for row in corrected_sample()), figure


def test_marks_become_flags():
    watts = [each for each in figures_of("per-watt.tsv") if each["metric"] == "power_w"]
    assert watts[0]["flags"] == ["thin_power_sample", "transient_build"]
    assert sum("power_capped" in figure["flags"] for figure in watts) == 10
    pooled = [each["value"] for each in figures_of("kv-cache.tsv") if each["flags"]]
    assert pooled == [7.0, 36.0, 42.5, 91]
