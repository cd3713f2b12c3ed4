"""What a file can hold, checked once for every format. No Django."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Collection
from datetime import date
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    StringConstraints,
    model_validator,
)

from results.core.vocabulary import frozen
from results.core.vocabulary.flags import FLAGS
from results.core.vocabulary.metrics import METRICS
from results.core.vocabulary.protocols import PROTOCOLS

LARGEST_COUNT = 2**31 - 1
LARGEST_VALUE = 10**12
# The detail that gives the parameters as the receipt counts them, such as "7.6B".
# The gate compares it with the catalog.
PARAMETERS_DETAIL = "Parameters"
BESIDE_DETAIL = "Beside"  # the job's other models, a MODEL:QUANT on each line
USUAL_QUANT = re.compile(
    r"(ud-)?i?q\d\w*|(b|nv|mx)?fp?\d+|awq|gptq|int\d", re.IGNORECASE
)
USES = ("chat", "code", "vision")  # what a model is made for
MAX_LINKS = 10
WEB_ADDRESS = re.compile(r"https?://\w[^\x00-\x20]*", re.IGNORECASE)
_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"), allow_nan=False)


def canonical_json(value: object) -> str:
    """Return JSON that is the same for equal values, so that it can be hashed."""
    return _CANONICAL.encode(value)


def sha256(content: str | bytes) -> str:
    if isinstance(content, str):
        content = content.encode()
    return hashlib.sha256(content).hexdigest()


def name_key(name: str) -> str:
    """Return a name without its case, spacing, hyphens and underscores."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return "".join(folded.replace("-", " ").replace("_", " ").split())


def _one_of(known: Collection[str], what: str) -> AfterValidator:
    def check(name: str) -> str:
        if name and name not in known:
            listed = ", ".join(known)
            raise ValueError(f"{name!r} is not a known {what}; those are {listed}")
        return name

    return AfterValidator(check)


def _printed(value: Decimal) -> Decimal:
    """Keep the printed precision, in plain digits."""
    if not -20 <= int(value.as_tuple().exponent) <= 12:
        raise ValueError("it has too many digits")
    return Decimal(format(value.copy_abs(), "f"))


def _not_endless(count: object) -> object:
    """Refuse 1e999999999 before it is made an int, which would spell it out."""
    if isinstance(count, Decimal) and abs(count.adjusted()) > 100:
        raise ValueError("it has too many digits")
    return count


def _day_or_month(text: str) -> str:
    if not text:
        return text
    day = text if len(text) == 10 else f"{text}-01"
    try:
        date.fromisoformat(day)
    except ValueError:
        message = f"{text!r} is neither a day (2026-08-11) nor a month (2026-08)"
        raise ValueError(message) from None
    return text


def _config(text: str) -> str:
    """Sort the key=value pairs, so that one config has one spelling."""
    pairs = text.split()
    for pair in pairs:
        if "=" not in pair or pair.startswith("="):
            raise ValueError(f"{pair!r} is not key=value")
    return " ".join(sorted(set(pairs)))


def config_settings(config: str) -> dict[str, str]:
    """Return the values of a run's config, by their keys."""
    return dict(pair.split("=", 1) for pair in config.split())


def _one_spelling(text: str) -> str:
    """Replace no-break spaces and decomposed accents, which look like plain ones."""
    if text.isascii():
        return text
    return " ".join(unicodedata.normalize("NFC", text).split())


def usual_engine(name: str) -> str:
    """Return a known engine's usual spelling, and any other name as it is."""
    key = name_key(name.replace(".", ""))
    for engine in frozen.ENGINES:
        if name_key(engine.replace(".", "")) == key:
            return engine
    return name


def usual_quant(name: str) -> str:
    """Return a known kind of quant in capitals, and any other name as it is."""
    return name.upper() if USUAL_QUANT.fullmatch(name) else name


def _links(text: str) -> str:
    links = list(dict.fromkeys(text.split()))
    if len(links) > MAX_LINKS:
        raise ValueError(f"there may be {MAX_LINKS} links at most")
    for link in links:
        if not WEB_ADDRESS.fullmatch(link):
            raise ValueError(f"{link!r} is not an address that starts with https://")
    return " ".join(links)


def _uses(text: str) -> str:
    """Give a list of uses one order and one spelling, whatever separates them."""
    given = set(re.findall(r"[^\s,;|]+", text.lower()))
    if unknown := sorted(given - {*USES}):
        listed = ", ".join(USES)
        raise ValueError(f"{unknown[0]!r} is not a known use; those are {listed}")
    return " ".join(use for use in USES if use in given)


_ONE_LINE = r"^[^\x00-\x1f]*$"
Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, max_length=200, pattern=_ONE_LINE),
    AfterValidator(_one_spelling),
]
Label = Annotated[
    str,
    StringConstraints(strip_whitespace=True, max_length=80, pattern=_ONE_LINE),
    AfterValidator(_one_spelling),
]
Prose = Annotated[
    str,
    StringConstraints(strip_whitespace=True, max_length=4000, pattern=r"^[^\x00]*$"),
]
Links = Annotated[Prose, AfterValidator(_links)]
Count = Annotated[int, Field(ge=0, le=LARGEST_COUNT), BeforeValidator(_not_endless)]
Amount = Annotated[float, Field(ge=0, le=LARGEST_VALUE)]
Value = Annotated[
    Decimal,
    Field(ge=0, le=LARGEST_VALUE),
    AfterValidator(_printed),
    PlainSerializer(lambda value: format(value, "f"), when_used="json"),
]
Day = Annotated[
    str, StringConstraints(pattern=r"^[0-9-]*$"), AfterValidator(_day_or_month)
]
Config = Annotated[
    str, StringConstraints(max_length=500, pattern=_ONE_LINE), AfterValidator(_config)
]
MetricName = Annotated[str, _one_of(METRICS, "metric")]
FlagNames = Annotated[
    list[Annotated[str, _one_of(FLAGS, "flag")]],
    AfterValidator(lambda names: sorted(set(names))),
]


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    def stated(self) -> dict[str, Any]:
        """Return just what is known, as JSON, so that a new field changes no digest."""
        return self.model_dump(mode="json", exclude_defaults=True)


class FigureData(Record):
    metric: MetricName = ""  # blank only in a gap that holds under every metric
    outcome: Literal["ok", "refused", "failed", "skipped"] = "ok"
    value: Value | None = None
    qualifier: Literal["", "about", "at_least", "range"] = ""
    n: Count | None = None
    min: Amount | None = None
    max: Amount | None = None
    stddev: Amount | None = None
    percentiles: dict[Label, Amount] = Field(default_factory=dict)
    samples: list[Amount] = Field(default_factory=list)
    # Of a run that took turns with others, by the round's number.
    round_means: dict[Label, Amount] = Field(default_factory=dict)
    prompt_tokens: Count | None = None
    output_tokens: Count | None = None
    depth: Count | None = None
    concurrency: Count | None = None
    scenario: Label = ""
    prompt_tokens_asked: Count | None = None
    output_tokens_asked: Count | None = None
    prompt_tokens_seen: Count | None = None
    output_tokens_seen: Count | None = None
    failed_requests: Count | None = None
    flags: FlagNames = Field(default_factory=list)
    note: Prose = ""

    @model_validator(mode="after")
    def _has_a_value_or_is_a_gap(self) -> Self:
        if self.outcome != "ok":
            if self.value is not None:
                raise ValueError(f"a figure that is {self.outcome} cannot have a value")
        elif not self.metric:
            raise ValueError("the metric is missing")
        elif self.qualifier == "range" and (self.min is None or self.max is None):
            raise ValueError("a range needs both min and max")
        elif self.qualifier != "range" and self.value is None:
            raise ValueError(
                "the value is missing; "
                "a gap needs an outcome: refused, failed or skipped"
            )
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min is above max")
        return self


class WeightsData(Record):
    sha256: Label
    size_bytes: Annotated[int, Field(ge=0, lt=2**63), BeforeValidator(_not_endless)]
    repository: Name = ""
    revision: Label = ""
    by_publisher: bool | None = None
    converted_with: Name = ""
    tensors_sha256: Label = ""
    read_share: Annotated[float, Field(gt=0, le=1)] | None = None


class ModelData(Record):
    name: Name = ""
    origin: Label = ""
    params_b: Amount | None = None
    active_params_b: Amount | None = None
    active_inferred: bool = False
    architecture: Label = ""
    attention: Label = ""
    built_on: Name = ""
    native_context: Count | None = None
    same_weights_as: Name = ""
    repository: Name = ""
    layers: Count | None = None
    kv_kib_per_token: Amount | None = None
    licence: Name = ""
    uses: Annotated[Label, AfterValidator(_uses)] = ""
    description: Prose = ""
    links: Links = ""
    aliases: list[Name] = []


class HardwareData(Record):
    name: Name = ""
    vendor: Label = ""
    memory_gb: Amount | None = None
    memory_kind: Label = ""
    bandwidth_gbs: Amount | None = None
    power_limit_w: Amount | None = None
    price_usd: Amount | None = None
    cpu_only: bool = False
    description: Prose = ""
    links: Links = ""
    aliases: list[Name] = []


class SourceData(Record):
    name: Name = ""
    publisher: Name = ""
    note: Prose = ""


class RunData(Record):
    source: Name = ""  # blank: this lab
    run: Name = ""  # the key within the source; blank: a digest of the content
    model: Name = ""
    hardware: Name = ""
    gpu_count: Count | None = None
    engine: Annotated[Label, AfterValidator(usual_engine)] = ""
    engine_build: Label = ""
    quant: Annotated[Label, AfterValidator(usual_quant)] = ""
    protocol: Annotated[str, _one_of(PROTOCOLS, "protocol")] = "reported"
    date: Day = ""
    config: Config = ""
    baseline: Name = ""
    figures: list[FigureData] = Field(default_factory=list)
    weights: WeightsData | None = None
    # What the weights themselves say, to fill the catalog's blanks.
    model_facts: ModelData | None = None
    # Shown on the run's page.
    details: dict[Label, Prose] = Field(default_factory=dict)

    def digest(self) -> str:
        return sha256(canonical_json(self.stated()))

    @property
    def key(self) -> str:
        return self.run or self.digest()[:16]


class CorrectionData(Record):
    source: Name = ""
    run: Name
    metric: MetricName
    date: Day = ""
    old_value: Value
    new_value: Value
    reason: Annotated[Prose, StringConstraints(min_length=1)]


class Notice(Record):
    """A warning for whoever imports the file."""

    text: str
    column: str = ""  # the heading that was not understood, if that is what it is about
    advice: str = ""  # the command-line option that settles it, which no page shows

    @property
    def with_advice(self) -> str:
        return f"{self.text} {self.advice}".strip()


Item = RunData | ModelData | HardwareData | SourceData | CorrectionData | Notice
