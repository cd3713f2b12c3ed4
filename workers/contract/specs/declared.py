"""What each declared option or setting takes, for forms and for hosts' reports."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

from workers.contract.specs.settings import Settings

LONGEST_LINE = 1000


class Declared(NamedTuple):
    """One option or setting, as its class declares it."""

    name: str
    title: str  # blank unless it was given one
    description: str
    default: object  # None if it has none
    is_required: bool
    words: tuple[str, ...]  # the values that are declared by name
    takes_only_words: bool
    is_switch: bool  # true or false
    is_list: bool
    is_long_text: bool


@cache
def declared_in(settings: type[Settings]) -> Mapping[str, Declared]:
    schema = settings.model_json_schema()
    declared = {}
    for name, field in settings.model_fields.items():
        parts = list(_parts(schema["properties"][name]))
        values = [
            part for part in parts if part.get("type") not in (None, "null", "array")
        ]
        words = [str(word) for part in values for word in _words(part)]
        declared[name] = Declared(
            name=name,
            title=field.title or "",
            description=field.description or "",
            default=None if field.is_required() else field.default,
            is_required=field.is_required(),
            words=tuple(words),
            takes_only_words=all(_words(part) for part in values),
            is_switch=all(part["type"] == "boolean" for part in values),
            is_list=any(part.get("type") == "array" for part in parts),
            is_long_text=any(
                part.get("maxLength", 0) > LONGEST_LINE for part in values
            ),
        )
    return declared


def _parts(schema: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield a JSON schema, and those of its alternatives and its items."""
    yield schema
    for alternative in schema.get("anyOf", []):
        yield from _parts(alternative)
    if "items" in schema:
        yield from _parts(schema["items"])


def _words(schema: dict[str, Any]) -> list[object]:
    return [schema["const"]] if "const" in schema else schema.get("enum", [])
