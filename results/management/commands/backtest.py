"""The `benchsite backtest` command."""

import json
from argparse import ArgumentParser
from typing import Any

from results.estimates.facts import Facts
from results.estimates.refitting import fit_to, observe
from results.management.base import SiteCommand, require_database
from results.pages.answers.record import backtest_table


class Command(SiteCommand):
    help = "Measure the estimator's errors on figures that are left out of its fit."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--json", action="store_true", help="Print only JSON.")

    def handle(self, *args: Any, **options: Any) -> None:
        require_database()
        estimator = fit_to(observe(Facts()))
        if options["json"]:
            scores = {
                speed: fitted.model_dump(include={"scores"})["scores"]
                for speed, fitted in estimator.fitted.items()
            }
            self.stdout.write(json.dumps(scores, indent=2))
            return
        table = backtest_table(estimator)
        self._line("", *(column.label for column in table.columns))
        for name, *cells in table.all_rows():
            self._line(name.below, name.text, *(cell.text or "-" for cell in cells))

    def _line(self, speed: str, left_out: str, *numbers: str) -> None:
        columns = "".join(f"{number:>14}" for number in numbers)
        self.stdout.write(f"{speed:9}{left_out:22}{columns}")
