"""The automatic checks: figures in, findings out, and no Django.

Each module is one family of checks.
"""

from collections.abc import Hashable, Iterator, Sequence

from results.checks import (
    arithmetic,
    cases,
    curves,
    forecasts,
    limits,
    neighbours,
    other_models,
    physics,
    receipt,
    tasks,
)
from results.checks.base import CHECKS, Check, CheckInput, CheckResult, groups
from results.core.records import canonical_json, sha256

__all__ = [
    "CHECKS",
    "CHECKS_VERSION",
    "CheckInput",
    "arithmetic",
    "cases",
    "curves",
    "forecasts",
    "limits",
    "neighbours",
    "other_models",
    "physics",
    "receipt",
    "run_checks",
    "tasks",
]

_VERSIONS = {name: check.version for name, check in CHECKS.items()}
# Audit entries name it, so that `verify` knows whether this release's checks raised
# the findings.
CHECKS_VERSION = sha256(canonical_json(_VERSIONS))[:8]


def _run_key(figure: CheckInput) -> Hashable:
    return figure.run_id


def _model_key(figure: CheckInput) -> Hashable:
    return figure.source_id, figure.model.id


def _source_key(figure: CheckInput) -> Hashable:
    return figure.source_id, figure.engine, figure.metric


# What the figures that a check sees at once have in common, by its scope.
_GROUP_KEYS = {"run": _run_key, "model": _model_key, "source": _source_key}


def run_checks(
    readings: Sequence[CheckInput], *scopes: str
) -> Iterator[tuple[Check, CheckResult]]:
    """Yield what the checks of those scopes find, each result with its check."""
    for scope in scopes:
        checks = [check for check in CHECKS.values() if check.scope == scope]
        for figures in groups(readings, _GROUP_KEYS[scope]):
            for check in checks:
                for result in check.find(figures):
                    yield check, result
