"""The desk's page of accounts, and the page that an invitation leads to."""

from http import HTTPStatus
from typing import cast

from django import forms
from django.contrib import messages
from django.contrib.auth.forms import UserCreationForm, UsernameField
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from benchsite import people
from benchsite.models import Invitation
from requests_queue.waves.repeating import SCHEDULER
from results.access import shown_once
from results.access.permissions import admins_only
from results.views.common import refusals_as_messages, refusals_on, site_address


class InvitationForm(forms.Form):
    invitee = forms.CharField(
        label="For whom", max_length=80, help_text="Only admins see this."
    )
    role = forms.ChoiceField(
        choices=people.ROLES.items(),
        help_text=(
            "A reviewer decides requests, reports and disputes. "
            "An admin also imports, corrects, and runs the lab and its accounts."
        ),
    )


class AccountForm(UserCreationForm[User]):
    class Meta:
        model = User
        fields = ["username"]
        field_classes = {"username": UsernameField}
        help_texts = {"username": "Readers see it beside your public decisions."}

    def clean_username(self) -> str:
        if self.cleaned_data["username"].lower() == SCHEDULER:
            raise forms.ValidationError("The audit log has that name for the site.")
        return super().clean_username()


@never_cache
@admins_only
def accounts(request: HttpRequest) -> HttpResponse:
    form = InvitationForm(request.POST or None)
    if form.is_valid():
        token = people.invite(**form.cleaned_data, by=cast("User", request.user))
        link = site_address(request) + reverse("join", args=[token])
        shown_once.keep(request, "invitation", link)
        return redirect("desk-people")
    users = User.objects.prefetch_related("groups").order_by("-is_active", "username")
    context = {
        "form": form,
        "link": shown_once.take(request, "invitation"),
        "days": people.INVITATION_DAYS,
        "accounts": [(user, people.role_of(user)) for user in users],
        "roles": {**people.ROLES, people.NO_ROLE: "No access"},
        "invitations": [
            (one, people.ROLES[one.role]) for one in people.open_invitations()
        ],
    }
    return render(request, "benchsite/people.html", context)


@require_POST
@admins_only
def change_role(request: HttpRequest, user_id: int) -> HttpResponse:
    account = get_object_or_404(User, pk=user_id)
    role = request.POST.get("role", "unstated")
    with refusals_as_messages(request, f"The role of {account} is saved."):
        people.set_role(account, role, by=cast("User", request.user))
    return redirect("desk-people")


@require_POST
@admins_only
def withdraw_invitation(request: HttpRequest, invitation_id: int) -> HttpResponse:
    deleted, _ = Invitation.objects.filter(pk=invitation_id).delete()
    if deleted:
        messages.success(request, "The link no longer works.")
    else:
        messages.warning(request, "That link was already used or withdrawn.")
    return redirect("desk-people")


@never_cache
def join(request: HttpRequest, token: str) -> HttpResponse:
    invitation = people.invitation_with(token)
    if invitation is None:
        context = {"days": people.INVITATION_DAYS}
        return render(
            request, "benchsite/link_used.html", context, status=HTTPStatus.GONE
        )
    form = AccountForm(request.POST or None)
    if form.is_valid():
        with refusals_on(form):
            account = form.save(commit=False)
            people.accept(invitation, account)
            # Signing in here would be lost with the first answer of a double click.
            messages.success(request, f"Your account, {account}, is ready.")
            return redirect("login")
    role = people.ROLES[invitation.role].lower()
    page = {
        "form": form,
        "title": "Join the lab",
        "lead": f"{invitation.invited_by} has invited you, with the role of {role}.",
        "action": "Make my account",
    }
    return render(request, "form.html", page)
