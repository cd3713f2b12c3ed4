"""Reads the receipt that a worker writes."""

import shlex
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial

from pydantic import ValidationError

from results.core.display import counted
from results.core.model_facts import facts_in
from results.core.records import (
    BESIDE_DETAIL,
    PARAMETERS_DETAIL,
    FigureData,
    Item,
    ModelData,
    Notice,
    RunData,
    WeightsData,
    canonical_json,
    sha256,
)
from results.core.vocabulary.flags import FLAGS
from results.formats.base import Format, FormatError, Upload
from workers.contract import (
    ENGINE_SPECS,
    RECEIPT_FORMAT,
    RULES,
    Derived,
    JobSpec,
    Machine,
    Pass,
    Point,
    Receipt,
    as_settings,
    derive,
    goes_by,
)
from workers.shared.engine_output import EngineOutputError

MAX_ANSWERS_SHOWN = 60
# A run with one of these details has more to show in its receipt.
TOKEN_TIMES = "Token times"
TRIALS = "Trials"
GPU_READINGS = "GPU readings"


def _recognises(upload: Upload) -> bool:
    if f'"{RECEIPT_FORMAT}"' not in upload.text[:200]:
        return False
    # This is checked here since a stored receipt is read again, but not recognised.
    _require_known_engines(upload)
    return True


def _require_known_engines(upload: Upload) -> None:
    """Refuse a log that would give other figures once its engine is declared."""
    try:
        receipt = Receipt.model_validate_json(upload.text)
    except ValidationError:
        return  # reading it names the problem
    for record in receipt.passes:
        has_log = any(boot.log for boot in record.boots)
        if has_log and record.engine.name not in ENGINE_SPECS:
            raise FormatError(
                f"This site cannot read the log of {record.engine.name[:80]!r}. "
                "Upgrade it to the release of the worker that wrote this receipt."
            )


def read(upload: Upload, rules: int = RULES) -> Iterator[Item]:
    receipt = Receipt.model_validate_json(upload.text)
    try:
        runs = derive(receipt, rules)
    except EngineOutputError as error:
        raise FormatError(f"The receipt is damaged: {error}") from error
    if not all(run.points for run in runs):
        raise FormatError("The receipt holds no measurement.")
    content_key = _content_key(receipt, upload.options.set)
    first_key = upload.options.run_key or content_key
    for number, run in enumerate(runs, 1):
        run_data = _run_data(receipt, run, upload.options.pinned_build, rules)
        run_data.run = first_key if number == 1 else f"{first_key}-{number}"
        run_data.baseline = first_key if run.record.variant else ""
        yield run_data
    yield from _notices(runs)


def pass_of_run(records: list[Pass], key: str, first_key: str) -> Pass | None:
    """Pick a stored run's evidence. `first_key` is its import's `run_key`."""
    _, _, number = key.removeprefix(first_key).partition("-")
    for position, record in enumerate(records, 1):
        if str(position) == (number or "1"):
            return record
    return None


def _content_key(receipt: Receipt, settings: dict[str, str]) -> str:
    stated = receipt.model_dump(mode="json", exclude_defaults=True, exclude={"version"})
    return sha256(canonical_json([stated, settings]))[:16]


def _notices(runs: list[Derived]) -> Iterator[Notice]:
    """Yield a notice for each kind of failure, and then for each flag."""
    failure_notes = []
    flags: set[str] = set()
    for run in runs:
        for point in run.points:
            flags.update(point.flags)
            if point.failed_requests or point.outcome != "ok":
                failure_notes.append(point.note)
    for note in dict.fromkeys(failure_notes):
        yield Notice(text=note or "Some requests failed.")
    for name in sorted(flags):
        if name in FLAGS:
            yield Notice(text=f"Flagged {name}: {FLAGS[name].meaning}")
        else:
            yield Notice(text=name)


def _run_data(receipt: Receipt, run: Derived, pinned_build: str, rules: int) -> RunData:
    record = run.record
    build_flags = []
    if rules >= 2:
        is_pinned = goes_by(record.engine, pinned_build)
    else:
        is_pinned = record.engine.build == pinned_build
    if pinned_build and not is_pinned:
        build_flags.append("transient_build")
    details = _details(receipt, record) | _experiment(receipt, run)
    model = (record.model or receipt.job).model
    return RunData(
        model=model,
        hardware=receipt.job.hardware,
        gpu_count=run.gpu_count,
        engine=record.engine.name,
        engine_build=record.engine.build,
        quant=record.quant,
        protocol=run.protocol,
        date=receipt.started_at.date().isoformat(),
        config=" ".join(f"{name}={value}" for name, value in run.config.items()),
        figures=[_figure(point, build_flags) for point in run.points],
        weights=_weights(record),
        model_facts=_model_facts(record, model),
        details={label: _prose(text) for label, text in details.items() if text},
    )


def _figure(point: Point, build_flags: list[str]) -> FigureData:
    fields = asdict(point)
    fields["flags"] = point.flags + build_flags
    fields["note"] = _prose(point.note)
    return FigureData(**fields)


def _prose(text: str) -> str:
    """Return as much of a text as a record can hold."""
    return text.replace("\0", "\ufffd")[:4000]


def _weights(record: Pass) -> WeightsData | None:
    if record.weights is None:
        return None
    fields = record.weights.model_dump(include=set(WeightsData.model_fields))
    if record.weights.shape:
        fields["read_share"] = record.weights.shape.read_share
    return WeightsData(size_bytes=record.weights.size_bytes, **fields)


def _model_facts(record: Pass, model_name: str) -> ModelData | None:
    if record.weights is None:
        return None
    if record.weights.shape:
        facts = facts_in(record.weights.shape, model_name).model_dump()
        return ModelData(**facts | {"repository": record.weights.repository})
    billions = _billions_of_parameters(record)
    return ModelData(
        params_b=billions,
        active_params_b=billions if record.weights.dense else None,
        native_context=record.weights.native_context,
        repository=record.weights.repository,
    )


def _billions_of_parameters(record: Pass) -> float | None:
    if record.weights is None or not record.weights.parameters:
        return None
    return round(record.weights.parameters / 1e9, 3)


def _details(receipt: Receipt, record: Pass) -> dict[str, str]:
    """Return what the run's page shows, by label. Some of the texts may be blank."""
    billions = _billions_of_parameters(record)
    machine_label = "Client machine" if record.remote else "Machine"
    return {
        "Command": _commands(record),
        "Reproduce": _reproducing_command(receipt.job),
        PARAMETERS_DETAIL: f"{billions}B" if billions else "",
        "Served model": record.boots[0].served_model if record.boots else "",
        BESIDE_DETAIL: "\n".join(record.beside),
        "File system": record.storage.file_system if record.storage else "",
        "Engine package": record.engine.package,
        "Backend": record.engine.backend,
        "GPUs used": ", ".join(gpu.name for gpu in record.gpus or []),
        "Built with": " ".join(record.engine.cpu_features or []),
        machine_label: _machine(receipt.machine),
        "Other load": _other_load(record),
        TOKEN_TIMES: _token_times(record),
        GPU_READINGS: f"{len(record.card_readings):,}" if record.card_readings else "",
        TRIALS: _trials(record),
        "Started": receipt.started_at.isoformat(" ", "seconds"),
        **_answers(record),
    }


def _experiment(receipt: Receipt, run: Derived) -> dict[str, str]:
    details = {}
    if run.record.round:
        details["Rounds"] = f"{run.rounds}, taking turns with the job's other configs"
    if receipt.rounds_left_out:
        cut = counted(receipt.rounds_left_out, "round")
        details["Cut short"] = f"The host's time limit cut {cut} from the job."
    if named := run.record.named_variant:
        words = [f"{name}={value}" for name, value in named.environment.items()]
        meaning = shlex.join([*words, *named.arguments])
        details["Named variant"] = f"{meaning}\n{named.description}"
    return details


def _trials(record: Pass) -> str:
    if not record.trial_sets:
        return ""
    count = sum(len(trials.trials) for trials in record.trial_sets)
    harnesses = sorted({trials.harness for trials in record.trial_sets} - {""})
    return f"{count:,}, with {' and '.join(harnesses)}" if harnesses else f"{count:,}"


def _commands(record: Pass) -> str:
    servers = [boot.log for boot in record.boots if boot.log]
    return "\n".join(shlex.join(command.argv) for command in record.commands + servers)


def _reproducing_command(job: JobSpec) -> str:
    arguments = ["--engine", job.engine, "--protocol", job.protocol]
    arguments += ["--model", job.repository or job.model]
    if job.engine == "openai":
        arguments += ["--url", "URL"]
    else:
        arguments += ["--quant", job.quant]
    settings = as_settings(job.options | job.variant)
    return (
        f"benchsite-worker measure {shlex.join(arguments)} {settings} "
        "--out receipt.json"
    )


def _machine(machine: Machine) -> str:
    gpus = [gpu.name for gpu in machine.gpus] or ["no GPU"]
    cpu = f"{machine.cpu} ({machine.cpu_threads} threads)"
    return ", ".join([*gpus, cpu, f"{machine.memory_gib:g} GiB"])


def _other_load(record: Pass) -> str:
    load = record.other_load
    if not load.cpu_cores:
        return ""
    text = f"at most {max(load.cpu_cores):g} CPU cores"
    if load.gpu_percent is not None:
        text += f", {load.gpu_percent:g}% of the GPU"
    return text


def _token_times(record: Pass) -> str:
    count = 0
    for batch in record.batches:
        count += sum(1 for exchange in batch.exchanges if exchange.stream)
    return f"kept for {counted(count, 'answer')}" if count else ""


def _answers(record: Pass) -> dict[str, str]:
    """Return the first prompts with their answers, under numbered labels."""
    answers: dict[str, str] = {}
    for batch in record.batches:
        for exchange in batch.exchanges:
            if exchange.answer and len(answers) < MAX_ANSWERS_SHOWN:
                label = f"Answer {len(answers) + 1:02} {batch.workload.scenario}"
                answers[label[:80]] = f"{exchange.prompt[:1000]}\n\n{exchange.answer}"
    return answers


NAME = "worker receipt"
VERSION_1 = Format(NAME, 1, "raw", _recognises, partial(read, rules=1))
FORMAT = Format(NAME, RULES, "raw", _recognises, read, earlier=(VERSION_1,))
