"""Reads the tables of an answer page from its HTML, by heading."""

import csv
from dataclasses import dataclass

from results.pages.markup import MARKS
from tests.support.pages import html_of, table_rows, words

MARK_NAMES = {meaning: name for name, (_sign, meaning) in MARKS.items()}


@dataclass
class Cell:
    text: str
    url: str
    below: str
    below_url: str
    marks: list[str]
    best: bool


def read_cell(element):
    main = element.select_one(".figure, .gap, .quiet")
    below = element.find("small")
    link_below = element.select_one("small a")
    meanings = [mark["aria-label"] for mark in element.select(".mark")]
    return Cell(
        text=words(main) if main else "",
        url=main.get("href", "") if main else "",
        below=words(below) if below else "",
        below_url=link_below["href"] if link_below else "",
        marks=[MARK_NAMES.get(meaning, "finding") for meaning in meanings],
        best="best" in element.get("class", []),
    )


def read_row(row):
    return {heading: read_cell(element) for heading, element in row.items()}


def tables_in(page):
    found = {}
    for region in page.select("[role=region][aria-labelledby]"):
        rows = table_rows(region.table)
        found[region["aria-labelledby"]] = [read_row(row) for row in rows]
    return found


def tables(client, path, **query):
    """Return a page's tables, opening each one that is folded."""
    page = html_of(client.get(path, query))
    found = tables_in(page)
    for folded in page.select(".folded"):
        link = folded.a["href"].partition("#")[0]
        found[folded["id"]] = tables_in(html_of(client.get(path + link)))[folded["id"]]
    return found


def rankings(client, **query):
    """Return the tables of /choose/ that together hold every offer."""
    found = tables(client, "/choose/", **query)
    return {name: found[name] for name in found if name not in ("short", "left-out")}


def said(client, path, **query):
    """Return a page's answer, and its caveats."""
    page = html_of(client.get(path, query))
    return [
        words(page.find(id=name) or page.new_tag("p"))
        for name in ("verdict", "caveats")
    ]


def csv_rows(client, path, **query):
    content = client.get(path, {"format": "csv", **query}).getvalue()
    return list(csv.DictReader(content.decode().splitlines()))


def source_of(page):
    """Return the name of the source that a page says it shows, if it names one."""
    name = page.select_one("#source strong")
    return words(name) if name else None


def rows_of(rows, model):
    return [row for row in rows if row["Model"].text == model]


def row_of(rows, model):
    [row] = rows_of(rows, model)
    return row


def texts(rows, column):
    return [row[column].text for row in rows]
