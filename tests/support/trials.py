"""Receipts of tasks whose outcomes are known."""

from tests.support.machine import MACHINE
from workers import contract
from workers.contract.receipt import Exchange, Line, Trial, TrialSet


def exchange(tps=50, **fields):
    """Return a request of 100 tokens in, a wait of 1 s and 101 tokens out."""
    usual = {
        "sent_s": 1,
        "first_token_s": 2,
        "last_token_s": 2 + 100 / tps,
        "ended_s": 2 + 100 / tps,
        "prompt_tokens": 100,
        "output_tokens": 101,
        "chunks": 101,
        "finish_reason": "stop",
    }
    return Exchange(**usual | fields)


def trial(answer="ANSWER: 7", expected="7", task="sum 1", turns=1, **fields):
    """Return a trial. The fields that are not its own are those of its requests."""
    own = {name: fields.pop(name) for name in Trial.model_fields if name in fields}
    exchanges = [exchange(**fields) for _ in range(turns)]
    usual = {
        "ended_s": sum(one.ended_s - one.sent_s for one in exchanges),
        "exchanges": exchanges,
        "transcript": [
            Line(role="user", text="3 + 4?"),
            Line(role="model", text=answer or ""),
        ],
    }
    return Trial(task=task, expected=expected, answer=answer, **usual | own)


def solving(solved, of, **fields):
    """Return so many trials, of which the first ones are solved."""
    return [
        trial("7" if number < solved else "8", task=f"sum {number}", **fields)
        for number in range(of)
    ]


def trial_set(trials, **fields):
    usual = {
        "task_set": "reasoning",
        "version": "abc123",
        "seed": 1,
        "count": len(trials),
        "output_tokens": 4096,
        "metrics": ["accuracy_pct", "decode_tps", "live_tps", "task_tokens", "task_s"],
    }
    return TrialSet(trials=trials, **usual | fields)


def tried(*sets, protocol="accuracy", variants=(), day=25, **job):
    """Return a receipt's bytes. Each variant is its settings and its own sets."""
    usual = {"model": "Tiny", "quant": "Q8_0", "hardware": "Card A"}
    spec = contract.JobSpec(engine="llama.cpp", protocol=protocol, **usual | job)
    engine = contract.EngineBuild(name="llama.cpp", build="b1", backend="CPU")
    passes = [
        contract.Pass(engine=engine, quant=spec.quant, variant=variant, trial_sets=own)
        for variant, own in [({}, list(sets)), *variants]
    ]
    made = contract.Receipt(
        worker_version="1",
        job=spec,
        machine=MACHINE,
        passes=passes,
        started_at=f"2026-12-{day}T03:00:00Z",
        finished_at=f"2026-12-{day}T03:01:00Z",
    )
    return made.model_dump_json().encode()
