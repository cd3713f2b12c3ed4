"""What each column means, by its heading and its cells."""

from results.formats.tables import headings
from results.formats.tables.columns import has_many_streams, machine_column, meaning_of
from results.formats.tables.grid import Row, mapped_columns


def meanings_of(rows: list[Row]) -> dict[str, str]:
    """Return the meaning of each understood heading key, for rows under one header."""
    upload = rows[0].table.upload
    written = rows[0].headings
    mapped = mapped_columns(upload)
    columns = {key: _filled_cells(rows, key) for key in written}

    meanings = {}
    for key, heading in written.items():
        if meaning := mapped.get(key) or meaning_of(key, heading, columns):
            meanings[key] = meaning

    if "hardware" not in meanings.values():
        if machine := machine_column(meanings, columns):
            meanings[machine] = "hardware"

    if has_many_streams(meanings, columns):
        for key, heading in written.items():
            is_decode = meanings.get(key) == "decode_tps"
            if is_decode and key not in mapped and headings.sums_streams(key):
                meanings[key] = "total_output_tps"
                upload.warn(
                    f"{heading!r} is taken as all streams together.",
                    f"For one's, add --set 'map:{heading}=decode_tps'.",
                )
    return meanings


def _filled_cells(rows: list[Row], key: str) -> list[str]:
    return [row.text(key) for row in rows if row.text(key)]
