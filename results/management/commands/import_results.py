"""The `benchsite import_results` command."""

import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any, NamedTuple

from results.core.display import counted
from results.core.errors import RefusalError
from results.formats.base import ImportOptions
from results.management.base import SiteCommand, progress_bar, require_database
from results.models.bulk import tuned_for_many_rows
from results.publishing.edits import Edits
from results.publishing.importing import (
    ReadFile,
    import_files,
    pairs,
    read_file,
    rows_of,
)
from results.publishing.proposals import Input, propose_for
from results.publishing.read_files import dry_run_warnings
from results.publishing.saved_plans import MAX_PLAN_BYTES, parse_plan, plan_text
from results.publishing.uploads import read_capped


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
        parser.add_argument(
            "--plan",
            type=Path,
            metavar="FILE",
            help="read the tables as this plan says",
        )
        parser.add_argument(
            "--write-plan",
            type=Path,
            metavar="FILE",
            help="write the proposed plan, with its guesses, and store nothing",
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
        if options["plan"]:
            given.plan = parse_plan(read_capped(options["plan"], MAX_PLAN_BYTES))
        if options["write_plan"]:
            self._write_plan(options["files"], given, options["write_plan"])
            return
        with progress_bar("Reading", None) as advance:
            files = [
                read_file(path.name, read_capped(path), given, advance)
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

    def _write_plan(self, paths: list[Path], given: ImportOptions, to: Path) -> None:
        if to.exists():
            raise RefusalError(f"{to} exists. Name another file, or remove that one.")
        inputs = [Input(path.name, read_capped(path)) for path in paths]
        proposed = propose_for(inputs, given)
        proposed.require_tables()
        to.write_text(plan_text(proposed.plan), encoding="utf-8")
        for doubt in proposed.doubts():
            self.stderr.write(doubt, self.style.WARNING)
        self.stdout.write(f"Wrote {to}. Check it, and import with --plan {to}.")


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
