"""The API that workers call, each with its host's token."""

from typing import TypeVar

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.shortcuts import get_object_or_404
from django.utils import timezone
from pydantic import BaseModel, ValidationError
from rest_framework import status
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed, NotAuthenticated
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from requests_queue import leases
from requests_queue.hosts import host_with_token, store_report
from requests_queue.models import Host, Job
from results.core.errors import RefusalError
from results.formats.base import MAX_BYTES
from workers.contract import (
    POLL_S,
    ClaimRequest,
    Failure,
    HostReport,
    Progress,
    Welcome,
    explain,
)

UNCONFIRMED = "hardware that an admin has yet to confirm"

Message = TypeVar("Message", bound=BaseModel)


class HostAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[AnonymousUser, Host]:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme != "Bearer":
            raise NotAuthenticated
        host = host_with_token(token)
        if host is None:
            raise AuthenticationFailed("This host token is unknown or revoked.")
        if request.method == "POST":  # a worker's call, not a look at who it is
            Host.objects.filter(pk=host.pk).update(seen_at=timezone.now())
        return AnonymousUser(), host

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class HostView(APIView):
    authentication_classes = [HostAuthentication]
    schema = None  # workers.contract declares these messages

    @property
    def host(self) -> Host:
        host = self.request.auth
        assert isinstance(host, Host)
        return host

    def message(self, kind: type[Message]) -> Message:
        """Parse the request's body as one of the contract's messages."""
        # PostgreSQL cannot store a NUL, and an engine's last words may contain one.
        body = self.request.body.replace(rb"\u0000", rb"\ufffd")
        try:
            return kind.model_validate_json(body)
        except ValidationError as error:
            raise RefusalError(explain(error)) from error

    def attempted_job(self, job_id: int) -> Job:
        """Return a job that this host has leased at some time, or answer 404."""
        jobs = Job.everything.filter(attempts__host=self.host).distinct()
        return get_object_or_404(jobs, pk=job_id)


def _welcome(host: Host) -> Response:
    welcome = Welcome(
        host=host.name,
        hardware=host.hardware.name if host.hardware else UNCONFIRMED,
        cpu_only=host.hardware.cpu_only if host.hardware else None,
        queue=host.queue,
        poll_s=min(POLL_S, settings.LEASE_SECONDS / 6),
    )
    return Response(welcome.model_dump())


class Identity(HostView):
    def get(self, request: Request) -> Response:
        return _welcome(self.host)


class ReportView(HostView):
    def post(self, request: Request) -> Response:
        store_report(self.host, self.message(HostReport))
        return _welcome(self.host)


class Claim(HostView):
    def post(self, request: Request) -> Response:
        claim = self.message(ClaimRequest) if request.body else ClaimRequest()
        job = leases.claim(self.host, repeated=claim.repeated)
        if job is None:
            return Response(status=status.HTTP_204_NO_CONTENT)
        return Response(job.model_dump(mode="json"))


class Heartbeat(HostView):
    def post(self, request: Request, job_id: int) -> Response:
        job = self.attempted_job(job_id)
        leases.heartbeat(self.host, job.pk, self.message(Progress))
        return Response(status=status.HTTP_204_NO_CONTENT)


class Fail(HostView):
    def post(self, request: Request, job_id: int) -> Response:
        job = self.attempted_job(job_id)
        leases.fail(self.host, job.pk, self.message(Failure))
        return Response(status=status.HTTP_204_NO_CONTENT)


class ReceiptView(HostView):
    def post(self, request: Request, job_id: int) -> Response:
        job = self.attempted_job(job_id)
        # A receipt may be larger than `request.body` allows.
        content = request.read(MAX_BYTES + 1)  # enough to tell that it is too large
        while request.read(2**20):
            pass  # a host that is cut off while it sends may never read the refusal
        leases.complete(self.host, job, content)
        return Response(status=status.HTTP_204_NO_CONTENT)
