"""Reads the names of GGUF files, so that the site and a worker choose the same one."""

import re
from collections.abc import Iterable

SPLIT_SUFFIX = re.compile(r"-(\d{5})-of-(\d{5})\.gguf$")
QUANT = r"(?:UD-)?(?:[IT]?Q\d\w*|BF16|FP?16|FP?32|(?:MX|NV)FP4\w*)"
MODEL_AND_QUANT = re.compile(rf"(?P<name>.+?)[-._](?P<quant>{QUANT})", re.IGNORECASE)
# Version 1 of the file formats reads names with this one, so it never changes.
NAME_AND_QUANT = re.compile(
    r"(?P<name>.+?)[-._](?P<quant>(?:UD-)?(?:I?Q\d\w*|B?F16|F32|MXFP4\w*))",
    re.IGNORECASE,
)
USUAL_SPELLINGS = {"FP16": "F16", "FP32": "F32"}
SAME_QUANTS = (("F16", "FP16"), ("F32", "FP32"), ("MXFP4", "MXFP4_MOE"))
# What llama-quantize can make without an importance matrix.
CONVERTIBLE_QUANTS = (
    "Q2_K",
    "Q3_K_S",
    "Q3_K_M",
    "Q3_K_L",
    "IQ4_NL",
    "IQ4_XS",
    "Q4_0",
    "Q4_1",
    "Q4_K_S",
    "Q4_K_M",
    "Q5_0",
    "Q5_1",
    "Q5_K_S",
    "Q5_K_M",
    "Q6_K",
    "Q8_0",
    "F16",
    "BF16",
    "F32",
)

# Draft heads and importance matrices lie beside a model, and are named after it.
_BESIDE_A_MODEL = "mtp|eagle3|dflash|dspark|imatrix"
# Inside a name only lower case marks one: Qwen3.6-27B-MTP-Q4_K_M is a whole model.
COMPANION_FILE = re.compile(
    rf"(?i:mmproj|^(?:{_BESIDE_A_MODEL})[-._])|[-._](?:{_BESIDE_A_MODEL})[-._]"
)
COMPANION_FOLDER = re.compile(rf"(?:^|/)(?:{_BESIDE_A_MODEL})/", re.IGNORECASE)


def part_names(name: str) -> list[str]:
    """Return the name of every file of the model that one file belongs to."""
    suffix = SPLIT_SUFFIX.search(name)
    if not suffix:
        return [name]
    stem = name[: suffix.start()]
    count = suffix[2]
    return [f"{stem}-{part:05}-of-{count}.gguf" for part in range(1, int(count) + 1)]


def model_files(names: Iterable[str]) -> list[str]:
    """Return one file name for each model, in order."""
    return sorted(name for name in names if _stands_for_a_model(name))


def _stands_for_a_model(name: str) -> bool:
    file_name = name.rpartition("/")[2]
    if COMPANION_FILE.search(file_name) or not name.endswith(".gguf"):
        return False
    # The first part of a split file stands for all of them.
    return part_names(name)[:1] == [name]


def files_of_quant(names: Iterable[str], quant: str) -> list[str]:
    """Return every part of the model in that quant that has the shortest name."""
    models = [name for name in model_files(names) if not COMPANION_FOLDER.search(name)]
    for spelling in _spellings(quant):
        matches = [name for name in models if _ends_with_quant(name, spelling)]
        if matches:
            return part_names(min(matches, key=len))
    return []


def _spellings(quant: str) -> list[str]:
    """Return the ways to write a quant, the given one first."""
    for spellings in SAME_QUANTS:
        if quant.upper() in spellings:
            return [quant, *spellings]
    return [quant]


def is_same_quant(one: str, other: str) -> bool:
    return one.upper() in _spellings(other.upper())


def _ends_with_quant(name: str, quant: str) -> bool:
    # Q4_K_M is neither UD-Q4_K_M nor Q4_K, and F16 is not BF16.
    ending = rf"(^|[./_-])(?<!UD-){re.escape(quant)}\.gguf$"
    unsplit_name = SPLIT_SUFFIX.sub(".gguf", name)
    return re.search(ending, unsplit_name, re.IGNORECASE) is not None


def model_and_quant(file_name: str) -> tuple[str, str]:
    """Split a name such as Qwen3-8B-Q4_K_M.gguf into Qwen3-8B and Q4_K_M.

    The quant is blank where the name has none.
    """
    model, quant = _split(file_name, MODEL_AND_QUANT)
    return model, USUAL_SPELLINGS.get(quant, quant)


def name_and_quant(file_name: str) -> tuple[str, str]:
    """Split a name as version 1 of the file formats does, which knows fewer quants."""
    return _split(file_name, NAME_AND_QUANT)


def _split(file_name: str, pattern: re.Pattern[str]) -> tuple[str, str]:
    stem = SPLIT_SUFFIX.sub("", file_name).removesuffix(".gguf")
    found = pattern.fullmatch(stem)
    if not found:
        return stem, ""
    return found["name"], found["quant"].upper()


def model_of_repository(repository: str) -> str:
    """Return a repository's name without its owner, and without a final "-GGUF"."""
    return re.sub(r"(?i)[-_.]gguf$", "", repository.partition("/")[2])
