"""The pages on which an admin adds or edits a model or a class of hardware."""

from typing import cast

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from results.access.permissions import admins_only
from results.core.display import counted
from results.corrections.entries import Edited, add_entry, edit_entry
from results.corrections.of_catalog import CatalogItem
from results.models import Hardware, LanguageModel
from results.views.common import refusals_on
from results.views.entry_forms import HardwareForm, ModelForm

FORMS = {LanguageModel: ModelForm, Hardware: HardwareForm}
NEW_PAGES = {
    LanguageModel: {
        "title": "Add a model",
        "lead": "Only the name is needed. With a repository, hosts can measure it.",
    },
    Hardware: {
        "title": "Add a machine",
        "lead": (
            "A class of machine, which any number of hosts can be. Only the name is "
            "needed: a well-known GPU's blanks are filled from its specifications."
        ),
    },
}


@admins_only
def new_entry(request: HttpRequest, table: type[CatalogItem]) -> HttpResponse:
    initial = {"name": request.GET.get("name", "")}
    form = FORMS[table](request.POST or None, initial=initial, item=None)
    if form.is_valid():
        with refusals_on(form):
            item, similar = add_entry(form.record, actor=request.user.get_username())
            messages.success(request, f"{item} is in the catalog.")
            if similar:
                advice = "If they are the same, merge them from its edit page."
                messages.warning(request, f"So is {similar[0]}. {advice}")
            return redirect(item)
    context = {"form": form, "action": "Add it", **NEW_PAGES[table]}
    return render(request, "form.html", context)


@admins_only
def edit(request: HttpRequest, table: type[CatalogItem], slug: str) -> HttpResponse:
    item = cast("CatalogItem", get_object_or_404(table, slug=slug, merged_into=None))
    form = FORMS[table](request.POST or None, item=item)
    if form.is_valid():
        with refusals_on(form):
            edited = edit_entry(
                item,
                form.changed_facts(),
                more_names=form.record.aliases,
                reason=form.cleaned_data["reason"],
                actor=request.user.get_username(),
            )
            _tell(request, edited)
            return redirect("desk" if getattr(item, "held", False) else item)
    context = {
        "form": form,
        "title": f"Edit {item}",
        "action": "Publish the changes",
        "item": item,
        "kind": table._meta.verbose_name,
    }
    return render(request, "results/edit_entry.html", context)


def _tell(request: HttpRequest, edited: Edited) -> None:
    if not edited.changes:
        messages.info(request, "Nothing was changed.")
        return
    how = ", as a correction" if edited.is_correction else ""
    messages.success(request, f"Published {counted(edited.changes, 'change')}{how}.")
    if edited.findings:
        found = counted(len(edited.findings), "new finding")
        first = edited.findings[0]
        messages.warning(
            request, f"The checks have {found}, such as on run {first.run_id}: {first}"
        )
