"""The tags that draw tables and charts."""

from collections.abc import Iterable

from django import template
from django.utils.safestring import SafeString

from results.pages.answers.charts import map_style_id
from results.pages.query_string import TableAddress
from results.pages.rows import render_headings, render_rows
from results.pages.tables import Table

register = template.Library()
register.simple_tag(map_style_id)
register.simple_tag(render_headings, name="table_headings")


@register.simple_tag(takes_context=True)
def table_rows(context: template.Context, table: Table) -> SafeString:
    return render_rows(table, context["marks_used"])


@register.simple_tag(takes_context=True)
def table_address(context: template.Context, table: Table) -> TableAddress:
    return TableAddress(context["request"], table.name)


@register.filter
def have_ticks(tables: Iterable[Table]) -> bool:
    return any(table.has_ticks for table in tables)
