"""The parts of a derived figure's note that restate its value or its spread."""

import re

_RESTATEMENTS = re.compile(
    r"Of \d+: \d+ [a-z][a-z\d, ]*\."  # accuracy_pct
    r"|\d+ of \d+ differ: \d+ gained, \d+ lost\."  # differs_pct
    r"|[\d,]+ read and [\d,]+ written\."  # task_tokens
    r"|[\d,]+ of [\d,]+ prompt tokens\."  # cached_pct
    r"|Nothing spilled: the model fits this card\."  # spilled_gib
    r"|(?<=interval was within 2%): ±[\d.]+% after \d+"  # repetitions=auto
)


def without_the_value(note: str) -> str:
    """Return what of a note still holds once the figure's value is corrected."""
    rest, found = _RESTATEMENTS.subn("", note)
    return " ".join(rest.split()) if found else note
