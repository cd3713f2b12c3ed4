"""`/depth/` says when the figures of one point come from different runs."""

import pytest

from tests.results.pages.reading import said, tables
from tests.support.builders import correct, figure, load, sheet

pytestmark = pytest.mark.django_db


def depth_run(day, warm):
    run = {"run": f"r{day}", "date": f"2026-08-0{day}", "protocol": "depth"}
    deep = run | {"depth": 1024}
    return [
        run | {"depth": 0},
        deep | {"value": 40},
        deep | {"metric": "ttft_ms", "value": 2000},
        deep | {"metric": "warm_ttft_ms", "value": warm},
    ]


def test_a_warm_wait_from_an_older_run_says_so(client):
    load(sheet(*depth_run(1, warm=170), *depth_run(2, warm=100)))
    assert said(client, "/depth/")[0].endswith("the wait is 0.1s.")

    correct("withdraw", figure=figure(value=100).figure_id)

    older = f"in run {figure(value=170).run_id}"
    assert said(client, "/depth/")[0].endswith("the wait is 0.17s in another run.")
    found = tables(client, "/depth/", curve="wait")
    assert found["grid"][0]["At 1,024"].below == f"0.17s warm {older}"
    assert found["depth"][-1]["Warm wait"].below == older
