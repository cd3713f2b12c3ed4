"""Mutates the fixtures of each parser, and reports crashes and slow inputs."""

import argparse
import csv
import gc
import io
import itertools
import signal
import sys
import tempfile
import time
import traceback
from collections import defaultdict
from pathlib import Path
from random import Random

import openpyxl
from django.utils.text import slugify

from benchmarks.mutations import grown, mutated
from results import formats
from results.core.records import Notice
from results.formats.base import FormatError, ImportOptions, Upload
from results.formats.secrets import scrub
from results.formats.tables import catalog
from tests.support.files import FIXTURES

LARGEST_FIXTURE = 110_000
FOLDERS = (
    ".",
    "inputs",
    "golden/inputs",
    "version-1",
    "version-2",
    "version-2-protocols",
)
SIZES = (8_000, 32_000, 128_000)
# Four times the size takes 4 times as long if linear, and 16 times if quadratic.
TOO_STEEP = 9
TOO_SHORT_TO_TELL_S = 0.02
LONGEST_S = 10
GROW_EVERY = 10
READ_BY_PLAN = ("wide table", "workbook")


class TooSlow(BaseException):
    """It is no Exception, so that no parser takes it for damage."""


class ReplayDiffersError(Exception):
    """A table's recorded plan does not give the runs that its import gave."""


def give_up(signal_number, frame):
    raise TooSlow


def fixtures_by_parser(more_folders):
    found = defaultdict(list)
    for folder in [*(FIXTURES / name for name in FOLDERS), *more_folders]:
        for path in sorted(folder.glob("*.*")):
            if path.stat().st_size > LARGEST_FIXTURE or path.name == "README.md":
                continue
            content = path.read_bytes()
            try:
                file_format = formats.recognise(Upload(content))
            except FormatError:
                continue
            is_catalog = file_format in catalog.FORMATS  # one reader serves all four
            found["catalog tables" if is_catalog else file_format.name].append(content)
            if path.suffix == ".csv":
                found["workbook"].append(as_workbook(content))
    return found


def as_workbook(content):
    book = openpyxl.Workbook()
    for cells in csv.reader(io.StringIO(content.decode())):
        book.active.append([float(cell) if cell.isdigit() else cell for cell in cells])
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()


def read_as_an_import_does(content, options):
    upload = Upload(content, options)
    scrub(content, upload.encoding)
    file_format = formats.recognise(upload)
    formats.settle_plan(upload, file_format)
    results = results_of(upload, file_format)
    if upload.options.plan:
        recorded = ImportOptions.model_validate_json(upload.options.model_dump_json())
        try:
            replayed = results_of(Upload(content, recorded), file_format)
        except FormatError as refusal:
            raise ReplayDiffersError from refusal
        if replayed != results:
            raise ReplayDiffersError


def results_of(upload, file_format):
    items = formats.read(upload, file_format)
    return [item.model_dump_json() for item in items if not isinstance(item, Notice)]


def seconds_to_read(content, options):
    """A refusal is an answer too."""
    signal.setitimer(signal.ITIMER_VIRTUAL, LONGEST_S)
    started = time.process_time()
    try:
        read_as_an_import_does(content, options)
    except FormatError:
        pass
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return time.process_time() - started


def problem_of(versions, options):
    """Return what is wrong with a case, and the input that shows it, or None.

    `versions` is one input, or the same one at each of the sizes.
    """
    times = []
    for content in versions:
        try:
            times.append(seconds_to_read(content, options))
        except TooSlow as error:
            return f"over {LONGEST_S} s {place_of(error)}", content
        except Exception as error:
            return f"{type(error).__name__} {place_of(error)}", content
        if len(times) > 1 and times[-1] < TOO_SHORT_TO_TELL_S:
            return None
        if len(times) > 1 and times[-1] < TOO_STEEP * times[-2]:
            return None
    if len(times) == 1:
        return None
    return f"steep: {', '.join(f'{each:.3f}' for each in times)} s", content


def place_of(error):
    frames = traceback.extract_tb(error.__traceback__)
    frame = ([each for each in frames if "/results/" in each.filename] or frames)[-1]
    return f"in {Path(frame.filename).name}:{frame.lineno}"


def fuzz(parser, fixtures, others, options):
    """Try cases until the time is up. Return how many problems they showed."""
    problems = set()
    end = time.process_time() + options.seconds
    for number in itertools.count():
        if time.process_time() > end:
            break
        seed = f"{options.seed} {parser} {number}"
        random = Random(seed)
        content = random.choice(fixtures)
        if number % GROW_EVERY or random.random() < 0.5:
            content = mutated(content, others, random)
        versions = [content]
        if number % GROW_EVERY == 0:
            versions = (grown(content, size, Random(f"{seed}+")) for size in SIZES)
        takes_guesses = parser in READ_BY_PLAN and random.random() < 0.5
        settings = {"guesses": "accept"} if takes_guesses else {}
        found = problem_of(versions, ImportOptions(set=settings))
        if found and found[0] not in problems:
            problems.add(found[0])
            path = options.out / slugify(seed)
            path.write_bytes(found[1])
            print(f"  {found[0]}: {path} {settings or ''}", flush=True)
    print(f"{parser}: {number:,} cases, {len(problems)} problems", flush=True)
    return len(problems)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600, help="of CPU, a parser")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--parser", action="append", help="a format's name")
    parser.add_argument(
        "--also", type=Path, action="append", default=[], help="a folder of files"
    )
    parser.add_argument("--out", type=Path, help="the folder for the inputs it finds")
    options = parser.parse_args()
    by_parser = fixtures_by_parser(options.also)
    if set(options.parser or ()) - set(by_parser):
        parser.error(f"The parsers are: {', '.join(sorted(by_parser))}.")
    options.out = options.out or Path(tempfile.mkdtemp(prefix="benchsite-fuzz-"))
    options.out.mkdir(parents=True, exist_ok=True)

    signal.signal(signal.SIGVTALRM, give_up)
    gc.freeze()  # or a collection's pause would pass for a slow parser
    others = [
        each for name in by_parser if name != "workbook" for each in by_parser[name]
    ]
    problems = 0
    for name in options.parser or sorted(by_parser):
        problems += fuzz(name, by_parser[name], others, options)
    sys.exit(1 if problems else 0)


if __name__ == "__main__":
    main()
