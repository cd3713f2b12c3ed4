"""Invites people, and changes what their accounts may do."""

import secrets
from datetime import timedelta

from django.contrib.auth.models import Group, User
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from benchsite.models import Invitation
from results.access.permissions import RIGHTS_BY_GROUP
from results.core.errors import ConflictError, RefusalError
from results.core.records import sha256

INVITATION_DAYS = 7
ROLES = {"Reviewers": "Reviewer", "Admins": "Admin"}  # by the names of their groups
NO_ROLE = ""


def invite(invitee: str, role: str, *, by: User) -> str:
    """Store an invitation, and return its token. Only the token's hash is kept."""
    token = secrets.token_urlsafe(32)
    Invitation.objects.filter(expires_at__lt=timezone.now()).delete()
    Invitation.objects.create(
        token_hash=sha256(token),
        role=role,
        invitee=invitee,
        invited_by=by,
        expires_at=timezone.now() + timedelta(days=INVITATION_DAYS),
    )
    return token


def open_invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(expires_at__gt=timezone.now()).order_by("pk")


def invitation_with(token: str) -> Invitation | None:
    return open_invitations().filter(token_hash=sha256(token)).first()


@transaction.atomic
def accept(invitation: Invitation, account: User) -> None:
    """Use an invitation up, and save the new account with its role."""
    deleted, _ = open_invitations().filter(pk=invitation.pk).delete()
    if not deleted:
        raise ConflictError("This invitation has just been used or withdrawn.")
    account.save()
    account.groups.add(Group.objects.get(name=invitation.role))


def role_of(account: User) -> str:
    """Return the group that gives an account its rights, or NO_ROLE."""
    groups = {group.name for group in account.groups.all()}
    held = [role for role in ROLES if role in groups]
    return held[-1] if held and account.is_active else NO_ROLE


@transaction.atomic
def set_role(account: User, role: str, *, by: User) -> None:
    """Give an account a role. With NO_ROLE it cannot sign in or use its API token."""
    if account == by or account.is_superuser:
        raise RefusalError("Neither your own role nor a superuser's is changed here.")
    if role not in (*ROLES, NO_ROLE):
        raise RefusalError(f"A role is one of {', '.join(ROLES)}.")
    account.groups.remove(*Group.objects.filter(name__in=RIGHTS_BY_GROUP))
    account.groups.add(*Group.objects.filter(name=role))
    account.is_active = role != NO_ROLE
    account.save()
    if role != "Admins":  # or they could come back by a link of their own
        Invitation.objects.filter(invited_by=account).delete()
