"""Each file in fixtures/inputs gives what cases.json says of it."""

import json
import re

import pytest

from results.core.points import point_of
from results.core.records import RunData
from results.formats.base import FormatError
from results.publishing.importing import read_file, rows_of
from tests.results.formats.test_published_files import matches
from tests.support.files import FIXTURES

INPUTS = FIXTURES / "inputs"
CASES = json.loads((INPUTS / "cases.json").read_text())
DOUBTS = {"cached_prompt", "remeasure_queued"}


def mentions(words, text):
    return re.search(words, text, re.IGNORECASE)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_a_file_gives_what_its_case_says(case):
    content = (INPUTS / case["file"]).read_bytes()
    if refusal := case.get("refused") or case.get("may_refuse"):
        try:
            read_file("file", content)
        except FormatError as error:
            message = str(error)
        else:
            message = ""
        if message or "refused" in case:
            assert mentions("." if refusal is True else refusal, message)
            return

    file = read_file("file", content)
    figures = list(rows_of([file]))
    for wanted in case["expect"]:
        assert any(matches(figure, wanted) for figure in figures)
    for unwanted in case.get("must_not", []):
        for figure in figures:
            assert not matches(figure, unwanted) or DOUBTS & set(figure["flags"])
    if "should_flag" in case:
        said = [*file.warnings, *(figure["config"] for figure in figures)]
        assert mentions(case["should_flag"], " ".join(said))
    assert file.run_count == case.get("runs", file.run_count)
    for run in file.of(RunData):
        assert len({point_of(figure) for figure in run.figures}) == len(run.figures)
