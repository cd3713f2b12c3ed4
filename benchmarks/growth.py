"""Times each reader page, uncached, at 10,000 and at 100,000 figures."""

import argparse
import csv
import random
import statistics
import tempfile
import time
from itertools import count
from pathlib import Path

import httpx2
from django.utils.text import slugify

from benchmarks.large_site import write_csv, write_lab
from benchmarks.protocol_receipts import write_receipts
from tests.support.running_site import RunningSite

SIZES = (10_000, 100_000)
TARGET = 2
PAGES = (
    "/",
    "/matrix/",
    "/efficiency/",
    "/depth/",
    "/serving/",
    "/memory/",
    "/quality/",
    "/experiments/",
    "/sharing/",
    "/swap/",
    "/accuracy/",
    "/recall/",
    "/agents/",
    "/compare/",
    "/choose/",
    "/choose/?context=60000",
    "/models/",
    "/hardware/",
    "/models/{first_model}/",
    "/hardware/card-1/",
    "/runs/1/",
    "/runs/1/history/",
    "/audit/",
)


def model_names(folder):
    rows = csv.DictReader((folder / "models.csv").read_text().splitlines())
    return [row["name"] for row in rows]


def write_other_runs(folder):
    """Give each model a footprint, a suite and an experiment, so no page is empty."""
    chance = random.Random(1)
    rows = []
    for name in model_names(folder):
        setup = {"model": name, "hardware": "Card 1", "engine": "SGLang"}
        footprint = setup | {"run": f"{name}-kv", "protocol": "footprint"}
        suite = setup | {"run": f"{name}-suite", "protocol": "suite"}
        trial = setup | {"run": f"{name}-trial", "config": "a=b", "flags": "experiment"}
        rows += [
            footprint | {"metric": "kv_kib_per_token", "value": chance.randint(9, 300)},
            suite | {"metric": "live_tps", "value": chance.randint(2, 9)},
            suite
            | {"metric": "quality_score", "value": chance.randint(100, 500) / 100},
            trial | {"metric": "decode_tps", "value": chance.randint(2, 9)},
        ]
    columns = [
        "run",
        "model",
        "hardware",
        "engine",
        "protocol",
        "config",
        "flags",
        "metric",
        "value",
    ]
    return write_csv(folder / "others.csv", rows, columns)


def site_of(folder, figures):
    site = RunningSite(folder / "home", "--empty", "--no-worker")
    if not (folder / "others.csv").exists():
        folder.mkdir(parents=True, exist_ok=True)
        files = [*write_lab(folder, figures), write_other_runs(folder)]
        files += write_receipts(folder, model_names(folder)[::5])
        site.command("migrate").check_returncode()
        site.command("import_results", *files).check_returncode()
    return site


def compare(small, large, rounds):
    fresh = count()

    def fetch(site, path):
        url = httpx2.URL(site.url + path).copy_add_param("fresh", next(fresh))
        began = time.perf_counter()
        response = client.get(url).raise_for_status()
        return 1000 * (time.perf_counter() - began), len(response.content)

    with httpx2.Client(timeout=60) as client:
        first_model = small.get("/api/v1/figures/?id=1").json()["results"][0]["model"]
        for page in PAGES:
            path = page.format(first_model=slugify(first_model))
            before, after = [], []
            for _ in range(rounds):
                before.append(fetch(small, path)[0])
                milliseconds, size = fetch(large, path)
                after.append(milliseconds)
            ratio = statistics.median(after) / statistics.median(before)
            print(
                f"{path:24}{statistics.median(before):5.0f} to "
                f"{statistics.median(after):4.0f} ms  {ratio:.1f}x  {size // 1000:3} KB"
                + ("  MISSED" if ratio > TARGET else "")
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the two sites")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        small, large = [site_of(folder / str(size), size) for size in SIZES]
        with small, large:
            compare(small, large, options.rounds)


if __name__ == "__main__":
    main()
