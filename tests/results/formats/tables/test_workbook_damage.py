import io
import zipfile

import openpyxl
import pytest

from results.formats.base import FormatError
from tests.results.formats.reading import read


def test_a_bug_in_showing_a_cell_is_raised_as_it_is(monkeypatch):
    def planted(cell):
        raise AttributeError("planted")

    book = openpyxl.Workbook()
    book.active.append(["Model", "A heading that no other test has"])
    content = io.BytesIO()
    book.save(content)
    monkeypatch.setattr("results.formats.tables.workbook._text", planted)
    with pytest.raises(AttributeError, match="planted"):
        read(content.getvalue())


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('<row r="2"', f'<row r="{"9" * 30}"', "more than 8,388,608 rows"),
        ("<v>50</v>", "<v>1e999</v>", "Row 2: Decode"),
        ("<v>50</v>", f"<v>{'9' * 400}</v>", "Row 2: value"),
    ],
    ids=["row", "infinity", "digits"],
)
def test_a_number_beyond_any_spreadsheets_is_refused(old, new, cause):
    book = openpyxl.Workbook()
    book.active.append(["Model", "GPU", "Decode"])
    book.active.append(["Tiny", "A", 50])
    saved, damaged = io.BytesIO(), io.BytesIO()
    book.save(saved)
    with zipfile.ZipFile(saved) as parts, zipfile.ZipFile(damaged, "w") as copy:
        for name in parts.namelist():
            copy.writestr(name, parts.read(name).decode().replace(old, new))
    with pytest.raises(FormatError, match=cause):
        read(damaged.getvalue())
