"""The protocols that a run can have, and the kinds of evidence behind it.

Those that workers run are declared in `workers/contract/specs/protocols.py`.
"""

from workers.contract import PROTOCOL_SPECS, SPEEDS, Protocol

__all__ = ["EVIDENCE", "PROTOCOLS", "Protocol", "evidence_in_words"]

_REPORTED = Protocol(
    name="reported",
    method=(
        "Figures that someone stated, by a method of their own or none that is known."
    ),
    headline=SPEEDS,
)
PROTOCOLS: dict[str, Protocol] = {**PROTOCOL_SPECS, _REPORTED.name: _REPORTED}

EVIDENCE = {
    "measured": (
        "Measured by this lab's worker; the receipt is the worker's own record."
    ),
    "raw": "Derived from a tool's raw output, which someone uploaded.",
    "reported": (
        "Reported by its source as figures only; this lab has not checked them "
        "against raw data."
    ),
}

_OWN_REPORTED = "These are the lab's own figures, published without their raw data."


def evidence_in_words(evidence: str, *, is_own: bool) -> str:
    """Say how far a run can be checked. The lab's own run was not reported to it."""
    return _OWN_REPORTED if is_own and evidence == "reported" else EVIDENCE[evidence]
