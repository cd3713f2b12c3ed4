"""The addresses of the queue's pages."""

from django.urls import include, path

from requests_queue.views import hosts, questions, readers, staff, status

urlpatterns = [
    path("requests/", readers.queue, name="queue"),
    path("requests/new/", readers.new_request, name="new-request"),
    path("requests/<int:request_id>/", readers.request_page, name="request"),
    path("requests/<int:request_id>/vote/", readers.vote, name="vote"),
    path("requests/confirm/<slug:token>/", readers.confirm_email, name="confirm-email"),
    path("requests/<int:request_id>/decide/", staff.decide, name="decide-request"),
    path("requests/<int:request_id>/edit/", staff.edit_request, name="edit-request"),
    path(
        "requests/<int:request_id>/jobs/",
        questions.turn_into_jobs,
        name="turn-into-jobs",
    ),
    path("requests/approve/", staff.approve_many, name="approve-many"),
    path("requests/plan/", staff.plan_work, name="plan-work"),
    path("jobs/<int:job_id>/retry/", staff.retry_job, name="retry-job"),
    path("", include("requests_queue.waves.urls")),
    path("", include("requests_queue.roadmap.urls")),
    path("status/", status.status, name="status"),
    path("hosts/<int:host_id>/", hosts.change_host, name="change-host"),
    path("desk/hosts/new/", hosts.new_host, name="new-host"),
    path("desk/hosts/<int:host_id>/", hosts.host_page, name="desk-host"),
    path("desk/hosts/<int:host_id>/revoke/", hosts.revoke, name="revoke-host"),
    path("desk/hosts/<int:host_id>/token/", hosts.new_token, name="host-token"),
]
