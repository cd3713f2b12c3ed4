"""Starting waves as an admin does, and letting days pass."""

import io
import json
from datetime import timedelta

from django.core.management import call_command
from django.db.models import F

from requests_queue.models import Repeat, Wave
from tests.support.files import FIXTURES
from tests.support.machine import MACHINE
from tests.support.pages import html_of, table_rows, words
from workers.contract import EngineBuild, HostReport
from workers.contract.receipt import Command

FORM = {"name": "Night", "model": "acme/Tiny", "quant": "Q8_0", "protocols": "bench"}


def run_wave_command(*arguments):
    out = io.StringIO()
    call_command("wave", *arguments, stdout=out)
    return out.getvalue()


def started(*arguments, models=("acme/Tiny",)):
    run_wave_command("--models", *models, "--quants", "Q8_0", *arguments)
    return newest_wave()


def newest_wave():
    return Wave.everything.latest("pk")


def pass_days(days):
    Repeat.objects.update(due_at=F("due_at") - timedelta(days=days))


def report_builds(host, *names, engine="llama.cpp"):
    builds = [EngineBuild(name=engine, build=name) for name in names]
    engines = ["llama.cpp"]
    report = HostReport(
        machine=MACHINE, engines=engines, builds=builds, free_disk_gib=9
    )
    host.post("report/", report)


def measure(host, decode_tps=100, **fields):
    """Finish a host's next job, with a steady decode speed and the usual prefill."""
    prefill, decode = json.loads((FIXTURES / "llama-bench_Q8_0.json").read_text())
    took_ns = round(128e9 / decode_tps)
    decode.update(avg_ts=decode_tps, stddev_ts=0.1, samples_ts=[decode_tps] * 5)
    decode.update(avg_ns=took_ns, samples_ns=[took_ns] * 5)
    stdout = json.dumps([prefill, decode])
    command = Command(argv=["llama-bench"], exit_code=0, stdout=stdout, stderr="")
    return host.finish_next_job(commands=[command], **fields)


def page_of(client, wave, **query):
    return html_of(client.get(wave.get_absolute_url(), query))


def rows_under(page, heading_id):
    """Return the words of each row of a table, by column."""
    table = page.find(attrs={"aria-labelledby": heading_id})
    rows = table_rows(table) if table else []
    return [
        {name: cell.get_text(" ", strip=True) for name, cell in row.items()}
        for row in rows
    ]


def lead_of(page):
    return words(page.select_one(".lead"))
