"""`--set` replaces a column, and `--set default:` fills only its blanks."""

import pytest

from results.formats.base import FormatError
from tests.results.formats.reading import columns, markdown, read
from tests.results.formats.tools.samples import TWO_MACHINES


def test_a_default_spares_the_runs_that_name_their_own():
    settings = {"model": "Tiny", "default:hardware": "Mac"}
    assert columns(TWO_MACHINES, "hardware", **settings) == [("Card A",), ("Mac",)]
    assert read(TWO_MACHINES, **settings).warnings == []


def test_a_replacement_names_the_old_value_and_the_way_to_keep_it():
    figures, [warning] = read(TWO_MACHINES, hardware="Mac")
    assert [figure["hardware"] for figure in figures] == ["Mac", "Mac"]
    assert "gives, 'Card A', is replaced by 'Mac'" in warning
    assert "--set default:hardware=NAME" in warning


def test_a_default_fills_a_tables_blank_cells():
    table = markdown("Model | GPU | Decode t/s", "Tiny | A | 50", " | | 40")
    settings = {"default:model": "Big", "default:hardware": "B"}
    found = columns(table, "model", "hardware", **settings)
    assert found == [("Tiny", "A"), ("Big", "B")]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"hardware": "A", "default:hardware": "B"}, "given twice"),
        ({"default:colour": "red"}, "cannot be set"),
    ],
)
def test_a_default_that_could_do_nothing_is_refused(settings, cause):
    with pytest.raises(FormatError, match=cause):
        read(TWO_MACHINES, **settings)
