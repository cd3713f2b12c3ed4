"""What a correction leaves of a figure's note."""

from results.core.restated import without_the_value
from workers.contract.deriving.figures import Point, summarised
from workers.contract.deriving.precision import note_precision


def test_the_interval_of_the_old_repetitions_goes():
    point = summarised(Point("decode_tps", note="Sampled."), [10, 20, 30])
    note_precision([point], "bench")
    assert without_the_value(point.note) == (
        "Sampled. Its budget ended before its 95% interval was within 2%."
    )


def test_other_words_stay_as_they_are():
    note = "The server counted 600 of the 2,000 prompt tokens asked for.\n  Of 2: both."
    assert without_the_value(note) == note
