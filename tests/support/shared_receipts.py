"""Receipts of shared cards and of swaps, with round numbers in them."""

from tests.support.machine import MACHINE
from workers.contract import EngineBuild, JobSpec, NamedModel, Pass, Receipt
from workers.contract.receipt import (
    Batch,
    Exchange,
    MemoryUse,
    Phase,
    PowerTrace,
    Start,
    Storage,
    Workload,
)

ENGINE = EngineBuild(name="llama.cpp", build="b1", backend="CUDA")
WORKLOAD = Workload(output_tokens=100)
METRICS = ["decode_tps", "ttft_ms"]
WAIT_S = 0.2


def answer(sent_s, seconds, **fields):
    """Return a request for 100 tokens that takes so long, with its wait."""
    return Exchange(
        sent_s=sent_s,
        first_token_s=sent_s + WAIT_S,
        last_token_s=sent_s + seconds,
        ended_s=sent_s + seconds,
        prompt_tokens=30,
        output_tokens=100,
        chunks=100,
        **fields,
    )


def phase(scenario, seconds, count, watts=None, gib=None):
    """Return requests, back to back, that each take so many seconds."""
    exchanges = [answer(number * seconds, seconds) for number in range(count)]
    batch = Batch(workload=WORKLOAD, metrics=METRICS, exchanges=exchanges)
    made = Phase(scenario=scenario, batch=batch)
    if watts:
        samples = [(tenth / 10, watts) for tenth in range(200)]
        made.power = PowerTrace(sensor="NVML", samples=samples)
    if gib:
        made.memory = MemoryUse(place="card", gib=gib)
    return made


def gap(scenario, reason):
    batch = Batch(workload=WORKLOAD, metrics=METRICS, skipped=reason)
    return Phase(scenario=scenario, batch=batch)


def receipt_of(protocol, passes, model, day, hardware):
    job = JobSpec(
        model=model,
        quant="Q8_0",
        engine="llama.cpp",
        protocol=protocol,
        hardware=hardware,
    )
    moment = f"2026-12-{day:02}T03:00:00Z"
    return Receipt(
        worker_version="2",
        job=job,
        machine=MACHINE,
        passes=passes,
        started_at=moment,
        finished_at=moment,
    )


def shared_card(
    names=("Big", "Small"), *, sensor=True, problem="", day=1, hardware="Card A"
):
    """Alone they make 50 and 100 tok/s at 200 and 100 W; together 25 and 50 at 250."""
    big = [
        phase("alone", 2, 4, sensor and 200, gib=10),
        phase("idle", 2, 4),
        phase("together", 4, 4, sensor and 250, gib=14),
    ]
    small = [
        phase("alone", 1, 4, sensor and 100, gib=4),
        phase("idle", 1, 4),
        phase("together", 2, 9),
    ]
    if problem:
        big[1:] = small[1:] = [gap("idle", problem), gap("together", problem)]
    passes = [
        Pass(engine=ENGINE, quant="Q8_0", phases=phases, beside=[f"{other}:Q8_0"])
        for phases, other in zip([big, small], reversed(names), strict=True)
    ]
    passes[1].model = NamedModel(model=names[1], quant="Q8_0")
    return receipt_of("coresidency", passes, names[0], day, hardware)


def start(kind, seconds, share, **fields):
    first = answer(100 + seconds - WAIT_S, 1)
    return Start(
        kind=kind,
        resident_share=share,
        launched_s=100,
        load_s=seconds - WAIT_S,
        exchange=first,
        **fields,
    )


def swap(model="Big", *, cold_s=8, warm_s=2, left_in_memory=0, day=1):
    starts = [
        start("cold", cold_s, left_in_memory),
        start("warm", warm_s, 1),
        start("change", warm_s, 1, replaces="Small:Q8_0", stop_s=0.5),
    ]
    record = Pass(
        engine=ENGINE,
        quant="Q8_0",
        beside=["Small:Q8_0"],
        storage=Storage(kind="nvme", file_system="ext4"),
        starts=starts * 2,
    )
    return receipt_of("swap", [record], model, day, "Card A")


def as_bytes(receipt):
    return receipt.model_dump_json().encode()
