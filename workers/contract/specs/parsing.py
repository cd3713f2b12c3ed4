"""Checks a request's settings against the declarations, and writes settings as text."""

import math
import shlex
from collections.abc import Mapping
from typing import Any, get_origin

from pydantic import ValidationError

from workers.contract.specs.engines import ENGINE_SPECS
from workers.contract.specs.protocols import PROTOCOL_SPECS
from workers.contract.specs.settings import Settings
from workers.contract.specs.variants import MAX_VARIANTS, variants_of

MAX_PROBLEMS_EXPLAINED = 5


def read_settings(
    engine: str, protocol: str, given: Mapping[str, object]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Split settings into the protocol's options and the engine's variant.

    The options have their defaults filled in. A varied setting is a list only where
    it has several values, which is a sweep. A ValueError says what is wrong.
    """
    _check_pairing(engine, protocol)
    engine_spec = ENGINE_SPECS[engine]
    protocol_spec = PROTOCOL_SPECS[protocol]

    given_options = {}
    given_variant = {}
    for name, value in given.items():
        if name in engine_spec.variant.model_fields:
            given_variant[name] = _split(value)
        else:
            given_options[name] = _split_if_list(protocol_spec.options, name, value)

    try:
        varied = _read_variant(engine_spec.variant, given_variant)
        defaults = protocol_spec.experiment_defaults if varied else {}
        options = protocol_spec.options.model_validate({**defaults, **given_options})
    except ValidationError as error:
        if all(problem["type"] != "extra_forbidden" for problem in error.errors()):
            raise ValueError(explain(error)) from error
        known = [*protocol_spec.options.model_fields]
        for name in engine_spec.variant.model_fields:
            if protocol_spec.may_vary(engine_spec, name):
                known.append(name)
        raise ValueError(
            f"{explain(error)} {protocol} on {engine} takes {', '.join(known)}."
        ) from error

    if protocol_spec.check_variant:
        protocol_spec.check_variant(engine_spec, set(varied))
    return options.model_dump(), varied


def _read_variant(
    declared: type[Settings], given: Mapping[str, list[object]]
) -> dict[str, Any]:
    """Check every combination of the values, and return each setting's own."""
    count = math.prod(len(values) for values in given.values())
    if count > MAX_VARIANTS:
        raise ValueError(
            f"That sweep has {count:,} variants, and a job may have {MAX_VARIANTS}."
        )
    checked = [
        declared.model_validate(combination).model_dump(exclude_none=True)
        for combination in variants_of(given)
    ]
    varied = {}
    for name in declared.model_fields:
        values = list(dict.fromkeys(each[name] for each in checked if name in each))
        if not values:
            continue
        if isinstance(values[0], int):
            values.sort()  # the same sweep in another order is the same request
        varied[name] = values if len(values) > 1 else values[0]
    return varied


def _split(value: object) -> list[object]:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",")]
    return value if isinstance(value, list) and value else [value]


def _check_pairing(engine: str, protocol: str) -> None:
    if engine not in ENGINE_SPECS:
        raise ValueError(f"The engines are {', '.join(ENGINE_SPECS)}; not {engine!r}.")
    if protocol not in PROTOCOL_SPECS:
        raise ValueError(f"Workers run {', '.join(PROTOCOL_SPECS)}; not {protocol!r}.")
    able = PROTOCOL_SPECS[protocol].engines
    if engine not in able:
        raise ValueError(f"{protocol} runs on {', '.join(able)}; not on {engine}.")


def _split_if_list(options: type[Settings], name: str, value: object) -> object:
    """Turn one value, or "1,2,3", into a list if the named option takes a list."""
    field = options.model_fields.get(name)
    takes_list = field is not None and get_origin(field.annotation) is list
    if takes_list and not isinstance(value, list):
        return [part.strip() for part in str(value).split(",")]
    return value


def explain(error: ValidationError) -> str:
    """Return a validation error's first few problems as one line."""
    sentences = []
    for problem in error.errors()[:MAX_PROBLEMS_EXPLAINED]:
        place = ""
        for part in problem["loc"]:
            place += f" (item {part + 1})" if isinstance(part, int) else f".{part}"
        place = place.lstrip(". ")
        message = problem["msg"].removeprefix("Value error, ").rstrip(".")
        if problem["type"] == "extra_forbidden":
            message = "there is no such name"
        sentences.append(f"{place}: {message}." if place else f"{message}.")
    return " ".join(sentences)


def option_values(options: Mapping[str, object]) -> list[str]:
    """Return each setting as `name=value`, with commas between a list's items."""
    pairs = []
    for name, value in sorted(options.items()):
        items = value if isinstance(value, list) else [value]
        if items:
            text = ",".join(str(item) for item in items)
            pairs.append(f"{name}={text}")
    return pairs


def as_settings(options: Mapping[str, object]) -> str:
    """Return settings as the `--set` arguments of `benchsite-worker measure`."""
    arguments = []
    for pair in option_values(options):
        arguments += ["--set", pair]
    return shlex.join(arguments)
