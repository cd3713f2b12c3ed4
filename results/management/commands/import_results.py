"""The `benchsite import_results` command."""

import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any, NamedTuple

from results.core.display import counted
from results.formats.base import MAX_BYTES, ImportOptions
from results.management.base import SiteCommand, progress_bar, require_database
from results.models.bulk import tuned_for_many_rows
from results.publishing.edits import Edits
from results.publishing.importing import (
    ReadFile,
    dry_run_warnings,
    import_files,
    pairs,
    read_file,
    rows_of,
)


class _Outcome(NamedTuple):
    summary: str
    warnings: list[str]


class Command(SiteCommand):
    help = (
        "Import result files, catalog tables and past corrections. "
        "All are stored, or none."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
        parser.add_argument(
            "--set",
            action="append",
            default=[],
            metavar="COLUMN=VALUE",
            help="what a file omits",
        )
        parser.add_argument(
            "--adopt",
            default="",
            metavar="SOURCE",
            help="take this source's runs as this lab's own",
        )
        edited = parser.add_mutually_exclusive_group()
        edited.add_argument(
            "--correct",
            default="",
            metavar="REASON",
            help="publish what the files change in stored runs as a correction",
        )
        edited.add_argument(
            "--as-new",
            action="store_true",
            help="take changed figures as new measurements",
        )
        parser.add_argument(
            "--dry-run", action="store_true", help="read the files and store nothing"
        )
        parser.add_argument(
            "--json", action="store_true", help="print the figures and warnings as JSON"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        given = ImportOptions(set=pairs(options["set"]), adopt=options["adopt"])
        with progress_bar("Reading", None) as advance:
            files = [
                read_file(path.name, _content(path), given, advance)
                for path in options["files"]
            ]
        edits = Edits(reason=options["correct"], as_new=options["as_new"])
        outcome = _describe(files) if options["dry_run"] else _store(files, edits)
        if options["json"]:
            answer = {"figures": list(rows_of(files)), "warnings": outcome.warnings}
            self.stdout.write(json.dumps(answer))
            return
        for warning in outcome.warnings:
            self.stderr.write(f"Warning: {warning}", self.style.WARNING)
        self.stdout.write(outcome.summary)


def _content(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_BYTES + 1)  # one byte too many is enough to refuse it


def _describe(files: list[ReadFile]) -> _Outcome:
    figures = counted(sum(file.figure_count for file in files), "figure")
    runs = counted(sum(file.run_count for file in files), "run")
    warnings = dry_run_warnings(files)
    return _Outcome(f"Read {figures} in {runs}. Nothing was stored.", warnings)


def _store(files: list[ReadFile], edits: Edits) -> _Outcome:
    require_database()
    run_count = sum(file.run_count for file in files)
    with (
        tuned_for_many_rows(),
        progress_bar("Storing and checking", run_count) as advance,
    ):
        report = import_files(files, actor="command line", advance=advance, edits=edits)
    return _Outcome(report.summary, report.warnings)
