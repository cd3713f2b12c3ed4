"""A run is turned back into the request that measures the same."""

import pytest

from requests_queue import intake
from requests_queue.reproducing import request_to_reproduce
from results.models import Run
from tests.requests_queue.conftest import approved
from tests.requests_queue.test_matching import equipped_host

pytestmark = pytest.mark.django_db


def reproduced(run):
    return intake.check(request_to_reproduce(run)).request


def test_only_what_was_varied_is_asked_of_a_host():
    host = equipped_host()
    request = approved(options={"power_limit": 200, "n_gpu_layers": 0})
    host.finish_next_job(backend="CUDA")
    baseline, variant = Run.objects.order_by("pk")
    assert reproduced(baseline).variant == {}
    assert reproduced(variant).variant == request.variant


def test_the_options_are_those_that_the_worker_was_given(host):
    request = approved(protocol="accuracy", options={"seed": 0, "tasks": 7})
    host.finish_next_job()
    assert reproduced(Run.objects.get()).options == request.options
