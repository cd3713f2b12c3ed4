"""The fast way to build and store rows gives what Django's own would."""

import pytest
from django.db import connection
from django.forms import model_to_dict
from django.test.utils import CaptureQueriesContext

from results.models import AuditEntry, Figure, FigureVersion, Run, SetupRow, bulk
from tests.support.builders import figure, load, sheet

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("table", [AuditEntry, FigureVersion, Run, SetupRow])
def test_a_built_row_has_the_constructors_defaults(table):
    assert model_to_dict(bulk.build(table)) == model_to_dict(table())


def test_built_rows_share_no_list():
    bulk.build(FigureVersion).samples.append(1)
    assert bulk.build(FigureVersion).samples == []


def test_an_unknown_column_is_refused():
    with pytest.raises(TypeError, match="colour"):
        bulk.build(Run, colour="red")


def test_an_inserted_row_reads_back_as_it_was():
    load(sheet({"samples": "49.5 50.5", "percentiles": "p50=50", "note": "5% ½ '"}))
    copy = figure()
    copy.until = 1
    bulk.insert_with_ids([copy])
    assert model_to_dict(FigureVersion.everything.get(until=1)) == model_to_dict(copy)


def test_each_row_learns_its_own_id():
    load(sheet({}, {"run": "r2"}))
    rows = [bulk.build(Figure, run_id=run.pk) for run in Run.everything.order_by("-pk")]
    bulk.insert_with_ids(rows)
    stored = [Figure.objects.get(pk=row.pk).run_id for row in rows]
    assert stored == [row.run_id for row in rows]


def test_an_import_takes_as_many_queries_for_many_runs_as_for_few():
    def queries_to_import(numbers):
        rows = [{"run": f"r{number}", "config": f"n={number}"} for number in numbers]
        with CaptureQueriesContext(connection) as queries:
            load(sheet(*rows))
        return len(queries)

    queries_to_import([0])
    assert queries_to_import(range(10, 150)) == queries_to_import([1, 2])


def test_a_column_that_was_not_loaded_is_read_when_asked():
    load(sheet({"n": 7}))
    (loaded,) = bulk.only(FigureVersion.everything.all(), ["metric"])
    assert loaded.n == 7
