"""The filters that show the lab's Markdown."""

from django import template

from results.pages import prose

register = template.Library()
register.filter(prose.as_html)
register.filter(prose.opening_as_html)
