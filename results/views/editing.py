"""Lets two people edit one thing without undoing each other."""

from django import forms
from django.http import QueryDict


def keep_others_edits(form: forms.BaseForm) -> None:
    """Give each field that its sender left alone the value that is stored now.

    Call it on a new form, whose `initial` is what is stored. Its page then carries the
    values that it was drawn with.
    """
    editable = [field for field in form if not field.field.widget.needs_multipart_form]
    for field in editable:
        field.field.show_hidden_initial = True
    if not isinstance(form.data, QueryDict) or not form.is_bound:
        return
    data = form.data.copy()
    if not any(field.html_initial_name in data for field in editable):
        return  # a program's POST, which states every value
    changed = set(form.changed_data)
    for field in editable:
        if field.name not in changed:
            data.setlist(field.html_name, _as_sent(field.initial))
    form.data = data


def _as_sent(value: object) -> list[str]:
    values = value if isinstance(value, list) else [value]
    return [str(one) for one in values if one is not None]
