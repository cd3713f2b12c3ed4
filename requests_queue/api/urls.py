"""The addresses of the queue's API."""

from django.urls import path
from rest_framework.routers import SimpleRouter

from requests_queue.api import hosts, requests, roadmap

router = SimpleRouter()
router.register("requests", requests.Requests, "api-request")
router.register("roadmap", roadmap.Roadmap, "api-roadmap")

urlpatterns = [
    path("host/identity/", hosts.Identity.as_view(), name="host-identity"),
    path("host/report/", hosts.ReportView.as_view(), name="host-report"),
    path("host/claim/", hosts.Claim.as_view(), name="host-claim"),
    path(
        "host/jobs/<int:job_id>/heartbeat/",
        hosts.Heartbeat.as_view(),
        name="host-heartbeat",
    ),
    path("host/jobs/<int:job_id>/failure/", hosts.Fail.as_view(), name="host-failure"),
    path(
        "host/jobs/<int:job_id>/receipt/",
        hosts.ReceiptView.as_view(),
        name="host-receipt",
    ),
    *router.urls,
]
