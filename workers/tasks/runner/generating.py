"""Generates tasks with reasoning-gym. Its scorers are not used: some run an answer."""

import json
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

# Each has one right answer, which is a number or a word. Kinds that draw on a whole
# dictionary are left out, since it has slurs and the tasks are published.
KINDS = (
    "chain_sum",
    "leg_counting",
    "simple_equations",
    "products",
    "letter_counting",
    "lcm",
    "calendar_arithmetic",
    "count_bits",
)
# A task is made from the seed plus its index, so near seeds would share most tasks.
SEEDS_APART = 1000


def carry_out(order: dict[str, Any]) -> None:
    # It needs a C compiler to install, and only puzzles that are not used here call it.
    sys.modules["pycosat"] = ModuleType("pycosat")
    create = import_module("reasoning_gym").create_dataset
    seed = order["seed"] * SEEDS_APART
    datasets = [create(kind, seed=seed, size=order["count"]) for kind in KINDS]
    tasks = []
    for number in range(order["count"]):
        index, kind = divmod(number, len(KINDS))
        entry = datasets[kind][index]
        name = f"{KINDS[kind]} {index + 1}"
        question = entry["question"].strip()
        tasks.append({"name": name, "question": question, "answer": entry["answer"]})
    Path(order["file"]).write_text(json.dumps(tasks))
