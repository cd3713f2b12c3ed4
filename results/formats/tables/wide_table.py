"""A hand-made table of any layout, which is read by a plan."""

from collections.abc import Iterator

from results.core.records import Item
from results.formats.base import Format, Upload
from results.formats.tables.plans.finding import has_table
from results.formats.tables.plans.reading import read_by_plan
from results.formats.tables.plans.settling import settle
from results.formats.tables.version_1 import wide_table as version_1


def read(upload: Upload) -> Iterator[Item]:
    return read_by_plan(upload, upload.options.plan or settle(upload))


FORMAT = Format("wide table", 2, "reported", has_table, read, (version_1.FORMAT,))
