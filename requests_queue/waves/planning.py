"""Crossing lists of models, quants, protocols and machines into a wave's lines."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product

from requests_queue import intake
from requests_queue.decisions import served_hardware
from requests_queue.waves.lines import Line
from results.core.errors import RefusalError
from results.core.records import canonical_json, sha256
from workers.contract import PROTOCOL_OPTIONS, VARIANTS, default_quant


def cross(ask: intake.RequestInput, protocols: list[str]) -> list[Line]:
    """Return a line for every combination."""
    options = _options_by_protocol(ask, protocols)
    quants = ask.quants or [default_quant(ask.engine)]
    asks = []
    # One model's jobs stay together, so that each host fetches its file once.
    for model, quant, protocol in product(ask.models, quants, protocols):
        is_ladder = protocol == "ladder"
        if is_ladder and quant != quants[0]:
            continue  # one ladder steps through all the quants
        combination = replace(
            ask,
            models=[model],
            quants=ask.quants if is_ladder else [quant],
            protocol=protocol,
            options=options[protocol],
        )
        asks.append(combination)
    return lines_of(asks)


def lines_of(asks: list[intake.RequestInput]) -> list[Line]:
    """Check requests for one model each, and return a line for each machine."""
    served = served_hardware()
    lines = []
    for ask in asks:
        validated = intake.check(ask)
        [candidate] = validated.candidates
        if not (validated.hardware or served):
            raise RefusalError(
                "The wave names no hardware, and no host is registered to run it."
            )
        for hardware in validated.hardware or served:
            lines.append(Line(validated.request, candidate, hardware))
    return lines


def digest_of(lines: list[Line]) -> str:
    """Return a text that changes when the lines would run or skip anything else."""
    outline = []
    for line in lines:
        is_skipped = line.why_skipped is not None
        outline.append([line.request.fingerprint, line.hardware.pk, is_skipped])
    return sha256(canonical_json(outline))


def _options_by_protocol(
    ask: intake.RequestInput, protocols: list[str]
) -> dict[str, Mapping[str, object]]:
    """Give each protocol the options that it takes, and refuse any that none takes."""
    by_protocol = {}
    unused = set(ask.options)
    for protocol in protocols:
        by_protocol[protocol] = _options_taken_by(protocol, ask)
        unused -= by_protocol[protocol].keys()
    if unused:
        raise RefusalError(f"None of these protocols takes {min(unused)}.")
    return by_protocol


def _options_taken_by(protocol: str, ask: intake.RequestInput) -> Mapping[str, object]:
    taken = {
        *PROTOCOL_OPTIONS[protocol].model_fields,
        *VARIANTS[ask.engine].model_fields,
    }
    if protocol == intake.TAKES_A_PROMPT_SET:
        taken.add("prompt_set")
    return {name: value for name, value in ask.options.items() if name in taken}
