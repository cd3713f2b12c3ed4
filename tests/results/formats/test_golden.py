"""A version of a format reads the same bytes the same way for ever.

If this fails, `verify` would take every stored receipt of that kind for tampering.
Undo the change, or raise the format's version and record it with golden.py.
"""

import json

import pytest

from results.core.records import RunData
from results.formats import FORMATS, read, recognise
from results.formats.base import ImportOptions, Upload
from tests.results.formats.golden import (
    GOLDEN,
    recording_of,
    records_in,
    samples,
    upload_of,
)

VERSIONS = [kept for newest in FORMATS.values() for kept in (newest, *newest.earlier)]


@pytest.mark.parametrize(
    "file_format", VERSIONS, ids=lambda kept: f"{kept.name} {kept.version}"
)
def test_a_format_reads_what_its_version_recorded(file_format):
    recording = json.loads(recording_of(file_format).read_text())
    assert recording
    for name, records in recording.items():
        assert records_in(name, file_format) == records, name


def test_a_recorded_plan_gives_what_it_gave():
    recording = json.loads((GOLDEN / "planned" / "layouts-v2.json").read_text())
    content = (GOLDEN / "planned" / "layouts.md").read_bytes()
    upload = Upload(content, ImportOptions(plan=recording["plan"]))
    items = read(upload, FORMATS["wide table"].as_of_version(2))
    runs = [item.stated() for item in items if isinstance(item, RunData)]
    assert runs == recording["runs"]


@pytest.mark.parametrize("name", samples())
def test_a_sample_is_recorded_under_the_format_that_recognises_it(name):
    assert name in json.loads(recording_of(recognise(upload_of(name))).read_text())
