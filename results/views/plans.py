"""Downloading a plan, and deleting a saved one."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.text import slugify
from django.views.decorators.http import require_POST

from results.access.permissions import admins_only
from results.formats.plan import Plan
from results.models import SavedPlan
from results.publishing.saved_plans import plan_text


def plan_download(name: str, plan: Plan) -> HttpResponse:
    filename = f"{slugify(name) or 'table'}.plan.json"
    return HttpResponse(
        plan_text(plan),
        content_type="application/json",
        headers={"Content-Disposition": f'attachment; filename="{filename}"'},
    )


@admins_only
def saved_plan(request: HttpRequest, plan_id: int) -> HttpResponse:
    saved = get_object_or_404(SavedPlan, pk=plan_id)
    return plan_download(saved.name, saved.plan)


@require_POST
@admins_only
def delete_plan(request: HttpRequest, plan_id: int) -> HttpResponse:
    saved = get_object_or_404(SavedPlan, pk=plan_id)
    saved.delete()
    messages.success(request, f"“{saved}” is deleted. Runs keep their own plans.")
    return redirect("import")
