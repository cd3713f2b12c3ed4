"""The form's controls for options and settings, drawn from their declarations."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from django import forms

from requests_queue import intake
from requests_queue.fleet import Fleet
from requests_queue.matching import Matcher, Needs, range_in_words
from requests_queue.models import PromptSet
from results.core.batches import grouped
from workers.contract import (
    ENGINE_SPECS,
    PROTOCOL_SPECS,
    Declared,
    Offer,
    declared_in,
    values_of,
)

LONGEST_LINE = 1000
PROMPT_SET = "prompt_set"
IN_THE_QUANT_FIELD = "quants"
SWITCH_CHOICES = {"True": "on", "False": "off"}

Choices = dict[str, str]  # each value's label


def every_name() -> set[str]:
    """Return the name of each control that any engine or protocol has."""
    names = {PROMPT_SET}
    for protocol in PROTOCOL_SPECS.values():
        names.update(protocol.options.model_fields)
    for engine in ENGINE_SPECS.values():
        names.update(engine.variant.model_fields)
    return names - {IN_THE_QUANT_FIELD}


class Boxes(forms.CheckboxSelectMultiple):
    """Its value is the text of a list, as one would type it."""

    def value_from_datadict(self, data: Any, files: Any, name: str) -> str:
        ticked = super().value_from_datadict(data, files, name) or []
        return ",".join(values_of(ticked))

    def format_value(self, value: Any) -> Any:
        return _items(value)


def _items(text: object) -> list[str]:
    return [item.strip() for item in str(text or "").split(",") if item.strip()]


def text_field(**arguments: Any) -> forms.CharField:
    """Return a field that takes any short text. The declarations check its value."""
    arguments.setdefault("max_length", LONGEST_LINE)
    return forms.CharField(required=False, **arguments)


class Controls:
    """What one engine, some protocols and the hosts of some machines support."""

    def __init__(
        self, engine: str, protocols: Sequence[str], machines: Sequence[str]
    ) -> None:
        self.engine = ENGINE_SPECS[engine]
        self.protocols = [PROTOCOL_SPECS[name] for name in protocols]
        self._machines = machines  # by name; none means all
        self.options: dict[str, dict[str, Declared]] = {}  # by name, then by protocol
        for protocol in self.protocols:
            for name, declared in declared_in(protocol.options).items():
                if name != IN_THE_QUANT_FIELD:
                    self.options.setdefault(name, {})[protocol.name] = declared
        self.settings = {
            name: declared
            for name, declared in sorted(declared_in(self.engine.variant).items())
            if all(protocol.may_vary(self.engine, name) for protocol in self.protocols)
        }
        self.names = [*self.options, *self.settings]
        if intake.TAKES_A_PROMPT_SET in protocols:
            self.names.insert(0, PROMPT_SET)

    @cached_property
    def _fleet(self) -> Fleet:
        return Fleet()

    @cached_property
    def _of_the_machines(self) -> list[Matcher]:
        chosen = []
        for matcher in self._fleet.matchers:
            hardware = matcher.host.hardware
            if hardware and (not self._machines or hardware.name in self._machines):
                chosen.append(matcher)
        return chosen

    @cached_property
    def _matchers(self) -> list[Matcher]:
        """The hosts that could get the job. With none, all that is declared shows."""
        return [
            one for one in self._of_the_machines if one.has_engine(self.engine.name)
        ]

    def _offers(self, name: str) -> list[Offer]:
        offers: list[Offer | None] = []
        for matcher in self._matchers:
            if name in self.settings:
                offers.append(matcher.offer_of_setting(self.engine.name, name))
            for protocol in self.options.get(name, {}):
                offers.append(matcher.takes.protocols.get(protocol, {}).get(name))
        return [offer for offer in offers if offer and offer.only != {}]

    def is_offered(self, name: str) -> bool:
        """Return whether a host takes it, or the job would wait for another anyway."""
        if name == PROMPT_SET:
            return PromptSet.objects.exists()
        if name in self.settings:
            return not self._matchers or bool(self._offers(name))
        knowing = [
            matcher
            for matcher in self._matchers
            if matcher.takes.protocols.keys() & self.options[name].keys()
        ]
        return not knowing or bool(self._offers(name))

    def is_required(self, name: str) -> bool:
        return any(one.is_required for one in self.options.get(name, {}).values())

    def warnings(self) -> Iterator[str]:
        """Say which protocols the engine, or some machines' hosts, cannot run."""
        machines = {one.host.hardware for one in self._of_the_machines}
        waiting = []
        for protocol in self.protocols:
            if self.engine.name not in protocol.engines:
                able = ", ".join(protocol.engines)
                yield f"{protocol.name} runs on {able}; not on {self.engine.name}."
                continue
            needs = Needs(self.engine.name, "", protocol.name, "{}", "{}")
            for hardware in filter(None, machines):
                if cause := self._fleet.why_none_can_run(hardware.pk, needs):
                    waiting.append((cause, hardware.name))
        for cause, pairs in grouped(sorted(set(waiting)), lambda pair: pair[0]).items():
            yield f"On {', '.join(name for _, name in pairs)}: {cause}"

    def field(self, name: str, typed: object) -> forms.CharField:
        """Return a control. One with choices also has whatever was typed among them."""
        if name == PROMPT_SET:
            names = PromptSet.objects.order_by("name").values_list("name", flat=True)
            choices = _with(
                typed, {"": "Benchsite's own"} | {one: one for one in names}
            )
            return text_field(widget=forms.Select(choices=list(choices.items())))
        if name in self.settings:
            return self._setting_field(self.settings[name], typed)
        return self._option_field(name, typed)

    def _setting_field(self, declared: Declared, typed: object) -> forms.CharField:
        offers = self._offers(declared.name)
        help_text = " ".join([declared.description, *_ranges(offers)])
        field = text_field(label=declared.name, help_text=help_text)
        if choices := _with(typed, _choices(declared, offers)):
            field.widget = Boxes({"class": "boxes"}, list(choices.items()))
        return field

    def _option_field(self, name: str, typed: object) -> forms.CharField:
        by_protocol = self.options[name]
        declared = next(iter(by_protocol.values()))
        offers = self._offers(name)
        descriptions = {one.description for one in by_protocol.values()}
        sentences = [declared.description]
        if len(descriptions) > 1:
            sentences = [
                f"{key}: {one.description}" for key, one in by_protocol.items()
            ]
        choices = _choices(declared, offers)
        if not choices and (words := _words(declared, offers)):
            sentences.append(f"It may also be {' or '.join(words)}.")
        sentences.append(_defaults(by_protocol))
        arguments: dict[str, Any] = {
            "label": declared.title or None,
            "help_text": " ".join(filter(None, sentences)),
        }
        if choices:
            choices = _with(typed, {"": "The default"} | choices)
            arguments["widget"] = forms.Select(choices=list(choices.items()))
        elif declared.is_long_text:
            arguments["widget"] = forms.Textarea({"rows": 2})
            arguments["max_length"] = intake.MAX_OPTION_CHARACTERS
        return text_field(**arguments)


def _words(declared: Declared, offers: list[Offer]) -> list[str]:
    """Return the declared values that some host knows."""
    return [
        word
        for word in declared.words
        if not offers or any(word in offer.words for offer in offers)
    ]


def _choices(declared: Declared, offers: list[Offer]) -> Choices:
    """Return the values to choose from, or none if the value is typed."""
    if declared.is_switch:
        return SWITCH_CHOICES
    choices = {}
    for offer in offers:
        for value, description in (offer.only or {}).items():
            choices[value] = f"{value} ({description})" if description else value
    if not choices and declared.takes_only_words:
        return {word: word for word in _words(declared, offers)}
    return choices


def _with(typed: object, choices: Choices) -> Choices:
    if not choices:
        return {}
    return choices | {item: item for item in _items(typed) if item not in choices}


def _ranges(offers: list[Offer]) -> list[str]:
    ranges = sorted({offer.between for offer in offers if offer.between})
    in_words = ", or ".join(range_in_words(*ends) for ends in ranges)
    return [f"The hosts take {in_words}."] if ranges else []


def _defaults(by_protocol: Mapping[str, Declared]) -> str:
    texts = {}
    for protocol, declared in by_protocol.items():
        if declared.default not in (None, []):
            text = ",".join(str(item) for item in values_of(declared.default))
            texts[protocol] = SWITCH_CHOICES.get(text, text).removesuffix(".")
        if more := PROTOCOL_SPECS[protocol].experiment_defaults.get(declared.name):
            texts[protocol] += f" ({more} for an experiment)"
    if not texts:
        return ""
    if len(texts) == len(by_protocol) and len(set(texts.values())) == 1:
        return f"Default: {next(iter(texts.values()))}."
    each = [f"{text} in {protocol}" for protocol, text in texts.items()]
    return f"Default: {'; '.join(each)}."
