"""Writes made-up receipts of the protocols whose pages a sheet does not fill."""

import random

from tests.support.shared_receipts import as_bytes, shared_card, swap
from tests.support.trials import solving, trial_set, tried

MACHINE = "Card 1"
TASKS = 20
DEPTHS = (1024, 4096, 16384)
OF_AGENTS = ["accuracy_pct", "task_tokens", "task_turns", "task_s"]


def _receipts(model, neighbour, chance):
    def scored(**fields):
        return trial_set(solving(chance.randint(10, TASKS), TASKS), **fields)

    job = {"model": model, "hardware": MACHINE}
    yield as_bytes(shared_card((model, neighbour), hardware=MACHINE))
    yield as_bytes(swap(model, cold_s=chance.uniform(4, 40)))
    yield tried(scored(), variants=[({"kv_dtype": "q4_0"}, [scored()])], **job)
    at_depths = [
        scored(depth=depth, part="retrieval", metrics=["accuracy_pct"])
        for depth in DEPTHS
    ]
    yield tried(*at_depths, protocol="recall", **job)
    bare = scored(part="bare", metrics=OF_AGENTS)
    harnessed = scored(part="smolagents", same_tasks_as="bare", metrics=OF_AGENTS)
    yield tried(bare, harnessed, protocol="agent", **job)


def write_receipts(folder, models):
    chance = random.Random(1)
    paths = []
    for model, neighbour in zip(models, [*models[1:], models[0]], strict=True):
        for content in _receipts(model, neighbour, chance):
            paths.append(folder / f"receipt-{len(paths)}.json")
            paths[-1].write_bytes(content)
    return paths
