"""The swap protocol times from asking for a model to its first token.

It does so cold, warm, and with another model to stop first.
"""

from time import perf_counter

from workers.contract.deriving.starts import why_unlike_its_name
from workers.contract.receipt import Batch, Start, Workload
from workers.contract.specs.beside import models_beside
from workers.contract.specs.options import SwapOptions
from workers.core.errors import JobError, RefusedError
from workers.protocols.conversation import Conversation
from workers.protocols.repeating import each_repetition
from workers.protocols.session import Session
from workers.system import page_cache
from workers.system.storage import storage_of

# A model that thinks shows nothing of its first few tokens.
FIRST_TOKENS = Workload(output_tokens=8)
SHORT_EXCHANGE_TOKENS = 8


def run(session: Session) -> None:
    options = SwapOptions.model_validate(session.job.options)
    others = [session.for_model(named) for named in models_beside(session.job)]
    session.record.beside = [other.label for other in others]
    # This reads the engine's own files, and makes the copy that some engines load.
    with session.serve(SHORT_EXCHANGE_TOKENS) as talk:
        talk.warm_up()
    files = session.files_loaded()
    session.record.storage = storage_of(files[0])

    for _ in each_repetition(session, options.repetitions):
        session.tracker.report("Timing a cold start")
        _time(session, Start(kind="cold", resident_share=page_cache.evict(files)))
        session.tracker.report("Timing a warm start")
        share = page_cache.fill(files, session.tracker)
        _time(session, Start(kind="warm", resident_share=share))
    for other in others:
        for _ in each_repetition(session, options.repetitions):
            _time_a_change(session, other)


def _time_a_change(session: Session, other: Session) -> None:
    """Start the other model, and time from asking it to stop to this one's token."""
    start = Start(kind="change", replaces=other.label)
    try:
        with other.serve(SHORT_EXCHANGE_TOKENS) as talk:
            talk.warm_up()
            session.tracker.report(f"Timing a change from {other.label}")
            start.resident_share = page_cache.resident_share(session.files_loaded())
            asked_s = perf_counter()
    except RefusedError as refusal:  # it must not be published as this model's refusal
        raise JobError(f"The engine refuses {other.label}: {refusal}") from refusal
    start.stop_s = perf_counter() - asked_s
    _time(session, start)


def _time(session: Session, start: Start) -> None:
    """Record the start, and carry it out if the page cache is as it should be."""
    session.record.starts.append(start)
    if why_unlike_its_name(start, session.record):
        return
    launch = session.launch(session.context_for(SHORT_EXCHANGE_TOKENS))
    # Not `session.serve`, whose look at the cards would count as the engine's time.
    with session.engine.serve(launch, session.tracker) as server:
        start.load_s = server.boot.load_s
        if request := server.loading_request:  # its users keep the daemon running
            start.launched_s = request.sent_s
            start.exchange = request.model_copy(update={"answer": ""})
            return
        assert server.process
        talk = Conversation(session, server)
        batch = Batch(workload=FIRST_TOKENS, metrics=[])
        talk.send(batch, [[talk.prompt(None)]])
        start.launched_s = server.process.launched_s
        start.exchange = batch.exchanges[0]
