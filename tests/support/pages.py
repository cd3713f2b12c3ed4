"""Reads a page as a reader does: from its HTML."""

from bs4 import BeautifulSoup


def html_of(response):
    assert response.status_code == 200
    return BeautifulSoup(response.content, "html.parser")


def words(element):
    """Return an element's text, with each run of white space as one space."""
    return " ".join(element.get_text().split())


def table_rows(table):
    """Return each row of a table's body as a dictionary of its cells, by heading."""
    headings = [next(cell.stripped_strings, "") for cell in table.select("thead th")]
    rows = []
    for row in table.select("tbody > tr"):
        cells = []
        for cell in row.find_all(["th", "td"], recursive=False):
            cells += [cell] * int(cell.get("colspan", 1))
        rows.append(dict(zip(headings, cells, strict=True)))
    return rows


def result_rows(client, query=None):
    """Return the rows of the results table on the front page."""
    table = html_of(client.get("/", query)).find(id="results")
    return table_rows(table) if table else []


def as_filled_in(response):
    """Return what a browser would send for a page's form as it stands."""
    form = html_of(response).select_one("form.stack")
    values = {field["name"]: field.text.strip() for field in form.select("textarea")}
    for select in form.select("select"):
        option = select.select_one("[selected]") or select.option
        values[select["name"]] = option["value"]
    for field in form.select("input:not([type=file], [name=csrfmiddlewaretoken])"):
        if field["type"] != "checkbox":
            values.setdefault(field["name"], []).append(field.get("value", ""))
        elif field.has_attr("checked"):
            values.setdefault(field["name"], []).append(field.get("value", "on"))
    return values
