"""Tells the worker's relay when each trial begins, and how it ended."""

import json
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any

PATIENCE_S = 7 * 86_400  # the worker decides when a request has taken too long
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass
class Outcome:
    answer: str | None = None
    tool_calls: int = 0  # a harness may find some in text where the server saw none


@contextmanager
def trial(order: dict[str, Any], index: int) -> Iterator[Outcome]:
    """Report one trial. A harness that raises loses that trial alone."""
    _tell(order, "/begin", index=index)
    outcome = Outcome()
    crash = ""
    try:
        yield outcome
    except Exception as error:  # the harnesses' errors share no base class
        crash = f"{type(error).__name__}: {error}"
    _tell(order, "/end", crash=crash, **asdict(outcome))


def _tell(order: dict[str, Any], path: str, **values: object) -> None:
    headers = {"Authorization": f"Bearer {order['key']}"}
    content = json.dumps(values).encode()
    request = urllib.request.Request(order["url"] + path, content, headers)
    DIRECT.open(request, timeout=PATIENCE_S).close()
