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
from results.formats.base import FormatError, Upload
from results.formats.secrets import scrub
from tests.support.files import FIXTURES

LARGEST_FIXTURE = 100_000
FOLDERS = (".", "inputs", "golden/inputs", "version-1", "version-2")
SIZES = (8_000, 32_000, 128_000)
# Four times the size takes 4 times as long if linear, and 16 times if quadratic.
TOO_STEEP = 9
TOO_SHORT_TO_TELL_S = 0.02
LONGEST_S = 10
GROW_EVERY = 10


class TooSlow(BaseException):
    """It is no Exception, so that no parser takes it for damage."""


def give_up(signal_number, frame):
    raise TooSlow


def fixtures_by_parser():
    found = defaultdict(list)
    for folder in FOLDERS:
        for path in sorted((FIXTURES / folder).glob("*.*")):
            if path.stat().st_size > LARGEST_FIXTURE or path.name == "README.md":
                continue
            content = path.read_bytes()
            try:
                found[formats.recognise(Upload(content)).name].append(content)
            except FormatError:
                continue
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


def seconds_to_read(content):
    """Read a file as an import does. A refusal is an answer too."""
    signal.setitimer(signal.ITIMER_VIRTUAL, LONGEST_S)
    started = time.process_time()
    try:
        upload = Upload(content)
        scrub(content, upload.encoding)
        for item in formats.read(upload, formats.recognise(upload)):
            item.model_dump_json()
    except FormatError:
        pass
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return time.process_time() - started


def problem_of(versions):
    """Return what is wrong with a case, and the input that shows it, or None.

    `versions` is one input, or the same one at each of the sizes.
    """
    times = []
    for content in versions:
        try:
            times.append(seconds_to_read(content))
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
    frame = [frame for frame in frames if "/results/" in frame.filename][-1]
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
        if (found := problem_of(versions)) and found[0] not in problems:
            problems.add(found[0])
            path = options.out / slugify(seed)
            path.write_bytes(found[1])
            print(f"  {found[0]}: {path}", flush=True)
    print(f"{parser}: {number:,} cases, {len(problems)} problems", flush=True)
    return len(problems)


def main():
    by_parser = fixtures_by_parser()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600, help="of CPU, a parser")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--parser", action="append", choices=sorted(by_parser))
    parser.add_argument("--out", type=Path, help="the folder for the inputs it finds")
    options = parser.parse_args()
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
