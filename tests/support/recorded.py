"""Receipts with token times, and with readings of a card."""

from tests.support.builders import receipt
from workers.contract import JobSpec
from workers.contract.receipt import (
    Batch,
    CardReading,
    Chunk,
    Exchange,
    PowerTrace,
    Workload,
)

CHUNKS = [(2, "Blue <b>light</b>"), (3, " scatters."), (4, " Red"), (9, " does not")]


def _job(protocol, model="Tiny"):
    return JobSpec(
        model=model,
        quant="Q8_0",
        hardware="Card A",
        engine="llama.cpp",
        protocol=protocol,
    )


def _exchange(start_s, seconds, **fields):
    return Exchange(
        sent_s=start_s,
        first_token_s=start_s + 0.1,
        last_token_s=start_s + seconds,
        ended_s=start_s + seconds,
        prompt_tokens=20,
        output_tokens=512,
        chunks=512,
        **fields,
    )


def answered(*recordings, with_times=True):
    """Return a prompt run's receipt, with an answer for each list of chunks."""
    exchanges = []
    for chunks in recordings or [CHUNKS]:
        stream = [Chunk(after_s=after_s, text=text) for after_s, text in chunks]
        answer = "".join(chunk.text for chunk in stream)
        kept = stream if with_times else []
        exchanges.append(_exchange(1, 9, prompt="Why?", answer=answer, stream=kept))
    workload = Workload(output_tokens=512)
    batch = Batch(workload=workload, metrics=["decode_tps"], exchanges=exchanges)
    return receipt(_job("prompt"), commands=[], batches=[batch])


def sustained(model, watts, hot_from_s=99, slowed_by=("heat",)):
    """Return the receipt of 20 readings during generation, after 5 hot idle ones."""
    readings = []
    for second in range(25):
        is_hot = not 5 <= second < hot_from_s
        reading = CardReading(
            time_s=second + 0.5,
            busy_percent=96 if second >= 5 else 0,
            temperature_c=60 + second,
            slowed_by=slowed_by and (list(slowed_by) if is_hot else []),
        )
        readings.append(reading)
    batch = Batch(
        workload=Workload(output_tokens=512),
        metrics=["decode_tps"],
        exchanges=[_exchange(5, 10), _exchange(15, 10)],
    )
    samples = [(reading.time_s, watts) for reading in readings[5:]]
    return receipt(
        _job("sustained", model),
        backend="CUDA",
        commands=[],
        batches=[batch],
        gpus=[],
        power=PowerTrace(sensor="NVML", samples=samples),
        card_readings=readings,
    )
