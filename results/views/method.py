"""The page that explains the lab's method, from the declarations that it runs on."""

from typing import NamedTuple

from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render

from results.checks import CHECKS
from results.core.comparing import TIE_WITHOUT_SPREAD
from results.core.vocabulary.flags import FLAGS
from results.core.vocabulary.metrics import METRICS, WORDS_PER_TOKEN
from results.core.vocabulary.protocols import EVIDENCE, PROTOCOLS, Protocol
from results.core.vocabulary.quants import OVERHEAD_BITS
from results.pages.answers.machine import USABLE_TPS
from results.pages.answers.parts import counted
from results.pages.answers.scope import ENOUGH_SETUPS
from results.pages.listing import Listing, Row, TableQuery, of_rows
from results.pages.tables import Cell, Column
from results.views.common import table_download
from workers.contract import PROTOCOL_OPTIONS

METRIC_COLUMNS = [*map(Column, ["Metric", "Name", "Unit", "Better", "Meaning"])]
FLAG_COLUMNS = [*map(Column, ["Name", "Mark", "Unsettles", "Meaning"])]
CHECK_COLUMNS = [
    Column("Name"),
    Column("Version", "", quiet=True),
    Column("Against"),
    Column("It speaks up when"),
]


class DescribedProtocol(NamedTuple):
    protocol: Protocol
    defaults: dict[str, object] | None  # None where no worker measures it


def _describe(protocol: Protocol) -> DescribedProtocol:
    options = PROTOCOL_OPTIONS.get(protocol.name)
    if options is None:
        return DescribedProtocol(protocol, None)
    return DescribedProtocol(protocol, options.model_construct().model_dump())


def _listings() -> list[Listing[Row]]:
    metrics = [
        [
            *map(
                Cell,
                [metric.label, metric.name, metric.unit, metric.better, metric.meaning],
            )
        ]
        for metric in METRICS.values()
    ]
    flags = [
        [
            *map(
                Cell,
                [
                    flag.name,
                    flag.mark,
                    "yes" if flag.unsettling else "no",
                    flag.meaning,
                ],
            )
        ]
        for flag in FLAGS.values()
    ]
    checks = [
        [
            Cell(check.name),
            counted(check.version),
            Cell(check.family),
            Cell(check.explanation),
        ]
        for check in CHECKS.values()
    ]
    return [
        of_rows("metrics", "Metrics", METRIC_COLUMNS, metrics),
        of_rows("flags", "Flags", FLAG_COLUMNS, flags),
        of_rows("checks", "Checks", CHECK_COLUMNS, checks),
    ]


def method(request: HttpRequest) -> HttpResponseBase:
    query = TableQuery(request)
    if query.is_csv:
        return table_download(query, _listings())
    context = {
        "headline": "Method",
        "description": "How each figure is measured, checked, chosen and compared.",
        "protocols": [_describe(protocol) for protocol in PROTOCOLS.values()],
        "tables": {table.name: table for table in query.tables(_listings())},
        "evidence": EVIDENCE,
        "usable_tps": USABLE_TPS,
        "enough_setups": ENOUGH_SETUPS,
        "tie_percent": round(100 * TIE_WITHOUT_SPREAD),
        "words_per_token": WORDS_PER_TOKEN,
        "overhead_bits": OVERHEAD_BITS,
    }
    return render(request, "results/method.html", context)
