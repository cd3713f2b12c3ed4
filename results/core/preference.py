"""The one rule for which of a setup's figures answers a question.

Each figure stores its preference, so that SQL can apply the rule. Among figures of
equal preference, the newest run's answers.
"""

from results.core.figures import ComparableFigure
from results.core.vocabulary.flags import is_settled
from results.core.vocabulary.protocols import PROTOCOLS

EXPERIMENT = "experiment"
SPILL = "spill"


def preference(figure: ComparableFigure) -> int:
    """Return a number that is higher for the figure that should be shown."""
    protocol = PROTOCOLS.get(figure.protocol, PROTOCOLS["reported"])
    if figure.metric == "prefill_tps":
        is_usual = figure.prompt_tokens in (None, protocol.usual_prompt_tokens)
    else:
        is_usual = figure.output_tokens in (None, protocol.usual_output_tokens)
    other_flags = set(figure.flag_names) - {EXPERIMENT}
    merits_weightiest_first = [
        not figure.withdrawn,
        figure.outcome == "ok",
        figure.settled,
        is_settled(other_flags) and not figure.failed_requests,  # no variant is settled
        "unfinished" not in figure.flag_names,
        not protocol.stands_in,
        is_usual and not protocol.stands_in,
    ]
    number = 0
    for merit in merits_weightiest_first:
        number = 2 * number + merit
    return number


def is_rankable(figure: ComparableFigure, *, from_readers: bool) -> bool:
    """Return whether a figure may be ranked with others.

    A spill, an experiment and a reader's report are each shown apart, and so are the
    protocols that say so.
    """
    if figure.protocol in PROTOCOLS and PROTOCOLS[figure.protocol].shown_apart:
        return False
    if from_readers or figure.protocol == SPILL:
        return False
    return EXPERIMENT not in figure.flag_names
