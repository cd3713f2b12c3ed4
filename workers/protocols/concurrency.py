"""The concurrency protocol sends many streams at once, in several shapes."""

from workers.client.open_files import allow_connections
from workers.contract.deriving.boot_logs import read_boot
from workers.contract.receipt import Workload
from workers.contract.specs.options import ConcurrencyOptions
from workers.contract.specs.settings import Repetitions
from workers.core.errors import JobError, RefusedError
from workers.protocols.conversation import Conversation
from workers.protocols.repeating import repeating
from workers.protocols.session import Session, tokens_needed

METRICS = ("total_output_tps", "ttft_ms", "tpot_ms", "decode_tps")
REQUESTS_A_STREAM = 3  # in each burst of repetitions=auto, as in the usual workload


def run(session: Session) -> None:
    options = ConcurrencyOptions.model_validate(session.job.options)
    workloads = _workloads_that_fit(session, options)
    if not workloads:
        return
    allow_connections(max(options.concurrency))  # before the engine inherits the limit
    if session.engine.allocates_per_stream:
        for workload in workloads:
            _measure_on_a_new_server(session, workload, options.repetitions)
        return
    longest = max(tokens_needed(workload) for workload in workloads)
    with session.serve(longest, streams=max(options.concurrency)) as talk:
        for workload in workloads:
            _measure(talk, workload, options.repetitions)


def _workloads_that_fit(
    session: Session, options: ConcurrencyOptions
) -> list[Workload]:
    workloads = []
    for prompt, output in options.shapes():
        for streams in sorted(options.concurrency):
            workload = Workload(
                prompt_tokens=prompt, output_tokens=output, concurrency=streams
            )
            if session.fits(workload, METRICS, session.native_context):
                workloads.append(workload)
    return workloads


def _measure_on_a_new_server(
    session: Session, workload: Workload, repetitions: Repetitions
) -> None:
    """Start a server of just the workload's size, and skip a size that is too large.

    This is for engines that set every stream's KV cache aside when they start.
    """
    earlier_boots = len(session.record.boots)
    try:
        with session.serve(tokens_needed(workload), workload.concurrency or 1) as talk:
            if _has_begun_to_spill(session):
                reason = (
                    "The KV cache of this many streams pushes the model out of the "
                    "card."
                )
                session.skip(workload, METRICS, reason)
            else:
                _measure(talk, workload, repetitions)
    except JobError as error:
        session.tracker.check()
        did_start = len(session.record.boots) > earlier_boots
        # The size is to blame only if the engine started before, and did not this time.
        if isinstance(error, RefusedError) or did_start or not earlier_boots:
            raise
        reason = f"The engine did not start with this many streams. {error}"
        session.skip(workload, METRICS, reason)


def _has_begun_to_spill(session: Session) -> bool:
    """Return whether the latest start spilled although the first did not."""
    first = read_boot(session.engine.name, session.record.boots[0])
    latest = read_boot(session.engine.name, session.record.boots[-1])
    return bool(latest.spilled_gib) and not first.spilled_gib


def _measure(talk: Conversation, workload: Workload, repetitions: Repetitions) -> None:
    if not talk.fits(workload, METRICS):
        return
    for count in repeating(talk.session, repetitions, step=REQUESTS_A_STREAM):
        _send_streams(talk, workload, count)


def _send_streams(talk: Conversation, workload: Workload, repetitions: int) -> None:
    streams = []
    for _ in range(workload.concurrency or 1):
        prompts = [talk.prompt(workload.prompt_tokens) for _ in range(repetitions)]
        streams.append(prompts)
    shape = f"{workload.prompt_tokens} in, {workload.output_tokens} out"
    talk.session.tracker.report(f"{len(streams)} streams, {shape}")
    talk.send(talk.batch(workload, METRICS), streams)
