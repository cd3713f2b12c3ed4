"""The live protocol times whole requests, one after another, as in a chat."""

from workers.contract.specs.options import LiveOptions
from workers.protocols.one_stream import serving
from workers.protocols.session import Session

METRICS = ("live_tps", "ttft_ms", "decode_tps")


def run(session: Session) -> None:
    options = LiveOptions.model_validate(session.job.options)
    kept_requests = options.repetitions
    if isinstance(kept_requests, int):
        kept_requests = max(1, kept_requests - 1)
    with serving(session, options, "live_tps") as (talk, workloads):
        for workload in workloads:
            discarded = talk.batch(workload)
            talk.send(discarded, [[talk.prompt(workload.prompt_tokens)]])
            talk.repeat(talk.batch(workload, METRICS), kept_requests, options.pause_s)
