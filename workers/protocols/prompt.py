"""The prompt protocol times a cold load, a warm load and the answer to one prompt."""

from workers.contract.deriving.starts import why_not_cold
from workers.contract.receipt import Batch, Pass, Workload
from workers.contract.specs.options import PromptOptions
from workers.protocols.repeating import repeating
from workers.protocols.session import Session
from workers.system import page_cache
from workers.system.storage import storage_of

MAX_REPLAYS = 8


def run(session: Session) -> None:
    options = PromptOptions.model_validate(session.job.options)
    # A token is at least a byte.
    tokens = len(options.prompt.encode()) + max(options.output_tokens)
    if session.weights:
        _time_a_cold_load(session, tokens)

    with session.serve(tokens) as talk:
        talk.server.boot.cache = "warm"
        for output_tokens in options.output_tokens:
            batch = talk.batch(Workload(output_tokens=output_tokens))
            session.tracker.report("Answering the prompt")
            for count in repeating(session, options.repetitions):
                prompts = [talk.given(options.prompt) for _ in range(count)]
                talk.send(batch, [prompts], keep_words=True, keep_chunks=True)
                _drop_later_replays(session.record)
                batch.metrics = _metrics_of(batch)


def _drop_later_replays(record: Pass) -> None:
    replayed = []
    for batch in record.batches:
        replayed += [exchange for exchange in batch.exchanges if exchange.stream]
    for exchange in replayed[MAX_REPLAYS:]:
        exchange.stream = []


def _metrics_of(batch: Batch) -> list[str]:
    """Return the batch's metrics, timed by the engine's clock if it gave timings."""
    if any(exchange.engine_prefill_s for exchange in batch.exchanges):
        return ["engine_decode_tps", "engine_prefill_tps", "live_tps", "ttft_ms"]
    return ["decode_tps", "prefill_tps", "live_tps", "ttft_ms"]


def _time_a_cold_load(session: Session, tokens: int) -> None:
    if session.engine.copies_weights:
        with session.serve(tokens):
            pass  # this start makes the copy that the later ones load
    share = page_cache.evict(session.files_loaded())
    is_cold = not why_not_cold(share, storage_of(session.files_loaded()[0]).file_system)
    with session.serve(tokens) as talk:
        talk.server.boot.resident_share = share
        talk.server.boot.cache = "cold" if is_cold else ""
