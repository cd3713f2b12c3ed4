"""The depth protocol fills the context to each depth, and times decode on top of it.

A second start of the engine, with its prefix cache on, then times the warm waits.
"""

import math

from workers.client import prompts
from workers.contract.receipt import Batch, Workload
from workers.contract.specs.options import DepthOptions
from workers.core.errors import JobError
from workers.protocols.conversation import Conversation
from workers.protocols.repeating import FEWEST_SAMPLES
from workers.protocols.session import Session

WARM = ["warm_ttft_ms"]
WARM_OUTPUT_TOKENS = 8  # a model that thinks shows nothing of its first few


def run(session: Session) -> None:
    options = DepthOptions.model_validate(session.job.options)
    tokens = _tokens_to_allow_for(options, session.native_context)
    with session.serve(tokens) as talk:
        talk.warm_up()
        for depth in sorted(options.depth):
            for output_tokens in options.output_tokens:
                workload = Workload(depth=depth, output_tokens=output_tokens)
                _measure(talk, workload, options)
    if depths := _depths_reached(session):
        repetitions = options.repetitions
        if not isinstance(repetitions, int):  # `auto` goes by the cold pass's decode
            repetitions = math.ceil(FEWEST_SAMPLES / session.rounds)
        _measure_warm_waits(talk, depths, tokens, repetitions)


def _tokens_to_allow_for(options: DepthOptions, limit: int | None) -> int:
    """Return the context of the deepest point that is within the model's limit."""
    longest_output = max(options.output_tokens)
    depths = options.depth
    if limit:
        depths = [depth for depth in depths if depth + longest_output <= limit]
    return max(depths, default=0) + longest_output


def _measure(talk: Conversation, workload: Workload, options: DepthOptions) -> None:
    session = talk.session
    depth = workload.depth or 0
    metrics = ["decode_tps", "prefill_tps", "ttft_ms"] if depth else ["decode_tps"]
    if not session.fits(workload, metrics, session.native_context):
        return
    if not talk.fits(workload, metrics):
        return

    if depth:
        talk.calibrate(depth)
    # Prefill only slows with depth, so the last rate gives the least that this takes.
    projected_s = depth / talk.prefill_tps if talk.prefill_tps else 0
    if projected_s > options.budget_s:
        reason = (
            f"Its prefill would take {projected_s:.0f} s or more; "
            f"the budget is {options.budget_s:g} s."
        )
        session.skip(workload, metrics, reason)
        return

    batch = talk.batch(workload, metrics)
    talk.repeat(batch, options.repetitions)
    last = batch.exchanges[-1]
    if depth and last.prompt_tokens and last.first_token_s:
        talk.prefill_tps = last.prompt_tokens / (last.first_token_s - last.sent_s)


def _depths_reached(session: Session) -> list[int]:
    depths = set()
    for batch in session.record.batches:
        if batch.workload.depth and any(not one.error for one in batch.exchanges):
            depths.add(batch.workload.depth)
    return sorted(depths)


def _measure_warm_waits(
    cold: Conversation, depths: list[int], tokens: int, repetitions: int
) -> None:
    """Time prompts of which all but the last few tokens have just been sent.

    Each depth's text extends the one before, so the deepest is read only once.
    """
    session = cold.session
    words = prompts.of_words(cold.calibration.words_for(depths[-1])).split(" ")
    left = [Workload(depth=depth, output_tokens=WARM_OUTPUT_TOKENS) for depth in depths]
    try:
        with session.serve(tokens, prefix_cache=True) as talk:
            while left:
                workload = left[0]
                session.tracker.report(f"Timing a cached prefix of {workload.depth:,}")
                count = cold.calibration.words_for(workload.depth or 0)
                prefix = " ".join(words[: max(count, 1)])
                first, *later = prompts.with_other_endings(prefix, repetitions + 1)
                talk.send(talk.batch(workload), [[first]])
                timed = Batch(workload=workload, metrics=WARM)
                talk.send(timed, [later])
                session.record.batches.append(timed)
                left.pop(0)
    except JobError as error:  # the cold figures may have taken hours
        reason = str(error)
        if not session.tracker.is_overdue:
            session.tracker.check()
            reason = f"The engine failed with its cache on. {error}"
        for workload in left:
            session.skip(workload, WARM, reason)
