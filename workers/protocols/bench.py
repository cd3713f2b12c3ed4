"""The bench protocol times prefill and decode, each on its own, on a warm engine."""

from workers.contract.receipt import Workload
from workers.contract.specs import ENGINE_SPECS, Capability
from workers.contract.specs.options import BenchOptions
from workers.contract.specs.settings import Repetitions
from workers.protocols.conversation import Conversation
from workers.protocols.llama_bench import run_llama_bench
from workers.protocols.session import Session


def run(session: Session) -> None:
    options = BenchOptions.model_validate(session.job.options)
    if ENGINE_SPECS[session.job.engine].can(Capability.LLAMA_BENCH):
        run_llama_bench(session, options)
    else:
        _run_on_a_server(session, options)


def _run_on_a_server(session: Session, options: BenchOptions) -> None:
    longest_prefill = max(options.prompt_tokens)
    longest_decode = max(options.depth) + max(options.output_tokens)
    with session.serve(max(longest_prefill, longest_decode)) as talk:
        talk.warm_up()
        # A server times a whole prompt, so only decode can be measured at a depth.
        for tokens in options.prompt_tokens:
            prefill = Workload(prompt_tokens=tokens, output_tokens=1, depth=0)
            _measure(talk, prefill, "prefill_tps", options.repetitions)
        for depth in options.depth:
            for tokens in options.output_tokens:
                decode = Workload(output_tokens=tokens, depth=depth)
                _measure(talk, decode, "decode_tps", options.repetitions)


def _measure(
    talk: Conversation, workload: Workload, metric: str, times: Repetitions
) -> None:
    if talk.fits(workload, [metric]):
        talk.repeat(talk.batch(workload, [metric]), times)
