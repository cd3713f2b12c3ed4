"""Takes out of a name what is no part of it: a count of GPUs, a remark, a quant."""

import re

QUANT = re.compile(
    r"(?<![a-z\d])"
    r"((ud-)?i?q\d(_[a-z\d]{1,3}){0,3}|(b|nv|mx)?fp?(4|8|16|32)|awq|gptq|int[48]"
    r"|[2-8][- ]?bit)"
    r"(?![a-z\d])",
    re.IGNORECASE,
)
COUNT_FIRST = re.compile(r"(?P<count>[1-9]\d?) ?(?:[×*] ?|x ?|X )(?P<name>\w.+)")
# A capital X2 is part of a chip's name, and x16 is a slot's width.
COUNT_LAST = re.compile(
    r"(?P<name>.+?)(?: ?\(?[×*] ?| \(?x ?)(?P<count>[1-9]\d?)(?<!x16)\)?"
)
NOT_ONE_KIND_OF_CARD = re.compile(r" \+ |[,&]|pci|gen ?\d|oculink", re.IGNORECASE)
REMARK = re.compile(r" \(([^()]+)\)$")
BETWEEN_NAMES = re.compile(r" (?:[·•|/@—–]|on) ")
COUNT = re.compile(r"\d+(?:,\d{3})*[kK]?")
LONGEST_NAME = 200


def without_gpu_count(hardware: str) -> tuple[str, str]:
    """Return the card and any count, as in "2x Card A" or "Card A * 2"."""
    if len(hardware) > LONGEST_NAME:
        return hardware, ""
    if found := COUNT_FIRST.fullmatch(hardware):
        if not re.search(r" \+ |[,&]", hardware):
            return found["name"], found["count"]
    elif found := COUNT_LAST.fullmatch(hardware):
        if "×" in hardware or not NOT_ONE_KIND_OF_CARD.search(hardware):
            return found["name"].strip(), found["count"]
    return hardware, ""


def without_remark(name: str) -> tuple[str, str]:
    """Return the name, and the remark in brackets that ended it."""
    if len(name) <= LONGEST_NAME and (remark := REMARK.search(name)):
        return name[: remark.start()], remark[1]
    return name, ""


def without_quant(model: str) -> tuple[str, str]:
    """Return the model, and the quant that was its last word."""
    name, _, last = model.rpartition(" ")
    if name and QUANT.fullmatch(last):
        return name, last
    return model, ""


def quant_in_title(title: str) -> str:
    """Return the quant, if that is all of a title such as "Table 1: Q8_0"."""
    name = title.rpartition(": ")[2]
    return name if QUANT.fullmatch(name) else ""


def two_names(cell: str) -> list[str]:
    """Return the halves of "Tiny 8B · Card A" or "Tiny 8B (Card A)"."""
    halves = BETWEEN_NAMES.split(cell, maxsplit=1)
    return halves if len(halves) == 2 else list(without_remark(cell))
