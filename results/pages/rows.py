"""The HTML of a table's headings and rows, for the front page and for every answer."""

from html import escape

from django.utils.safestring import SafeString

from results.pages import markup
from results.pages.tables import Cell, Column, Table


def render_headings(table: Table, query: str) -> SafeString:
    """Return the headings as links that sort. `query` is open for one more pair."""
    html = []
    for column, style in table.styled_columns:
        label, state = escape(column.label), ""
        if column.actions:
            label = f'<span class="unseen">{label}</span>'
            style += " actions"
        else:
            state, order = _sort_state(column, table.order)
            url = escape(f"{query}ordering={order}#{table.name}")
            name = escape(f"sort-{table.name}-{column.key}")
            label = f'<a id="{name}" href="{url}" rel="nofollow">{label}</a>'
        unit = markup.small(escape(column.unit or ""))
        html.append(f'<th scope="col" class="{style}"{state}>{label}{unit}</th>')
    return SafeString("".join(html))


def _sort_state(column: Column, order: str) -> tuple[str, str]:
    """Return a heading's attribute, and the order that a click on it asks for."""
    if order == column.key:
        return ' aria-sort="ascending"', f"-{column.key}"
    if order == f"-{column.key}":
        return ' aria-sort="descending"', column.key
    return "", column.first_order


def render_rows(table: Table, marks_used: set[str]) -> SafeString:
    """Return a table's rows, and add their marks to `marks_used` for the legend."""
    columns = table.styled_columns
    labels = [_card_label(column, table) for column in table.columns]
    html = []
    for row in table.rows:
        html.append(f'<tr id="{row[0].anchor}">' if row[0].anchor else "<tr>")
        index = 0
        for cell in row:
            column, style = columns[index]
            content = _content(cell, column, marks_used)
            attributes = labels[index]
            if cell.best:
                style += " best"
            if cell.span > 1:
                style, attributes = "spanning", f' colspan="{cell.span}"'
            if index == 0:
                html.append(f'<th scope="row" class="{style}">{content}</th>')
            else:
                html.append(f'<td class="{style}"{attributes}>{content}</td>')
            index += cell.span
        html.append("</tr>\n")
    return SafeString("".join(html))


def _card_label(column: Column, table: Table) -> str:
    """Return the attribute that names a cell where a phone shows its row as a card."""
    if table.on_phone != "cards" or column.actions:
        return ""
    label = f"{column.label}, {column.unit}" if column.unit else column.label
    return f' data-label="{escape(label)}"'


def _content(cell: Cell, column: Column, marks_used: set[str]) -> str:
    html = "" if column.bare else _value(cell, column, marks_used)
    if cell.marks:
        html += markup.marks(cell.marks, marks_used)
    if column.unit is not None:
        html = markup.value(html)
        if cell.best:
            html += '<span class="unseen"> (best)</span>'
    if cell.tick:
        html += markup.tick(cell.figure)
    if cell.below_url:
        html += markup.small(markup.link(cell.below, cell.below_url, style=""))
    elif cell.below:
        html += markup.small(escape(cell.below))
    if cell.on_phone:
        html += markup.small(_content(cell.on_phone, column, marks_used), "cramped")
    return html


def _value(cell: Cell, column: Column, marks_used: set[str]) -> str:
    if cell.figure:
        return markup.figure(cell.figure, marks_used, with_flags=column.with_flags)
    if cell.links:
        style = "quiet" if column.quiet else ""
        between = " · " if column.actions else ", "
        return between.join([markup.link(*link, style) for link in cell.links])
    if not (cell.text or cell.below):
        return "" if column.actions else markup.BLANK
    style = _text_style(cell, column)
    if cell.url:
        old_value = markup.struck(cell.old_text, marks_used)
        return old_value + markup.link(cell.text, cell.url, style)
    return f'<span class="{style}">{escape(cell.text)}</span>'


def _text_style(cell: Cell, column: Column) -> str:
    if cell.gap:
        return "gap"
    if column.unit is None or column.quiet:
        return "quiet"
    return "figure"
