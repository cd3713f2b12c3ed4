"""Keeps programs that use an earlier release's Python names working, with a warning.

It is here because `workers` is the one package that all the others may import.
"""

import importlib
import pkgutil
import sys
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

# A key is a module, `module:name` or `module:Class.attribute`, as it was released.
# Its value is where that is now. An attribute stays with its class.
OLD_NAMES = {
    "results.answers.matrix:Grid": "results.pages.answers.matrix:Matrix",
    "requests_queue.api.hosts:Report": "requests_queue.api.hosts:ReportView",
    "requests_queue.api.hosts:Upload": "requests_queue.api.hosts:ReceiptView",
    "requests_queue.api.requests:Names": "requests_queue.api.requests:NameList",
    "requests_queue.intake:Ask": "requests_queue.intake:RequestInput",
    "requests_queue.intake:Checked": "requests_queue.intake:ValidatedRequest",
    "requests_queue.leases:settle": "requests_queue.leases:update_request_status",
    "requests_queue.models:held_names": (
        "requests_queue.models.requests:embargoed_names"
    ),
    "results.answers": "results.pages.answers",
    "results.answers.charts": "results.pages.answers.charts",
    "results.answers.choose": "results.pages.answers.choose",
    "results.answers.choose:Line": "results.pages.answers.offer:Offer",
    "results.answers.choose:Wishes": "results.pages.answers.requirements:Requirements",
    "results.answers.compare": "results.pages.answers.compare",
    "results.answers.depth": "results.pages.answers.depth",
    "results.answers.efficiency": "results.pages.answers.efficiency",
    "results.answers.entry": "results.pages.answers.entry",
    "results.answers.experiments": "results.pages.answers.experiments",
    "results.answers.matrix": "results.pages.answers.matrix",
    "results.answers.memory": "results.pages.answers.memory",
    "results.answers.parts": "results.pages.answers.parts",
    "results.answers.quality": "results.pages.answers.quality",
    "results.answers.scope": "results.pages.answers.scope",
    "results.answers.serving": "results.pages.answers.serving",
    "results.answers.verdicts": "results.core.verdicts",
    "results.api.serializers:AuditEntrySerializer": (
        "results.api.audit:AuditEntrySerializer"
    ),
    "results.api.serializers:CatalogSerializer": (
        "results.api.catalog:CatalogSerializer"
    ),
    "results.api.serializers:ChangeSerializer": (
        "results.api.corrections:ChangeSerializer"
    ),
    "results.api.serializers:FigureCorrectionSerializer": (
        "results.api.figures:FigureCorrectionSerializer"
    ),
    "results.api.serializers:FigureSerializer": "results.api.figures:FigureSerializer",
    "results.api.serializers:FindingSerializer": (
        "results.api.figures:FindingSerializer"
    ),
    "results.api.serializers:HardwareSerializer": (
        "results.api.catalog:HardwareSerializer"
    ),
    "results.api.serializers:ModelSerializer": "results.api.catalog:ModelSerializer",
    "results.api.serializers:NamesMixin": "results.api.figures:NamesMixin",
    "results.api.serializers:OrderSerializer": (
        "results.api.corrections:CorrectionRequestSerializer"
    ),
    "results.api.serializers:OutcomeSerializer": (
        "results.api.corrections:OutcomeSerializer"
    ),
    "results.api.serializers:PairSerializer": "results.api.compare:PairSerializer",
    "results.api.serializers:RunSerializer": "results.api.runs:RunSerializer",
    "results.api.serializers:RunWithFiguresSerializer": (
        "results.api.runs:RunWithFiguresSerializer"
    ),
    "results.api.serializers:VerdictSerializer": (
        "results.api.compare:VerdictSerializer"
    ),
    "results.api.serializers:WeightsSerializer": "results.api.runs:WeightsSerializer",
    "results.api.views:AnyAccept": "results.api.base:AnyAccept",
    "results.api.views:Audit": "results.api.audit:Audit",
    "results.api.views:CatalogEntries": "results.api.catalog:CatalogEntries",
    "results.api.views:Compare": "results.api.compare:Compare",
    "results.api.views:Corrections": "results.api.corrections:Corrections",
    "results.api.views:Dated": "results.api.filtering:Dated",
    "results.api.views:Figures": "results.api.figures:Figures",
    "results.api.views:FiguresCsv": "results.api.figures:FiguresCsv",
    "results.api.views:Filtered": "results.api.filtering:Filtered",
    "results.api.views:HardwareClasses": "results.api.catalog:HardwareClasses",
    "results.api.views:Models": "results.api.catalog:Models",
    "results.api.views:Runs": "results.api.runs:Runs",
    "results.archive": "results.verifying.write_archive",
    "results.audit": "results.publishing.audit",
    "results.audit:entry_at": "results.queries.past:audit_number_at",
    "results.audit_filters": "results.queries.audit_filters",
    "results.batches": "results.core.batches",
    "results.catalog": "results.publishing.catalog",
    "results.catalog:Shelf": "results.publishing.catalog:CatalogTable",
    "results.chain": "results.core.chain",
    "results.checks:EDITION": "results.checks:CHECKS_VERSION",
    "results.checks:Reading": "results.checks.base:CheckInput",
    "results.checks.base:Reading": "results.checks.base:CheckInput",
    "results.checks.base:Remark": "results.checks.base:CheckResult",
    "results.citations": "results.review.citations",
    "results.comparing": "results.core.comparing",
    "results.corrections.actions:carry_out": (
        "results.corrections.actions:apply_correction"
    ),
    "results.corrections.draft": "results.publishing.draft",
    "results.corrections.of_catalog:facts": "results.corrections.of_catalog:fix_fact",
    "results.corrections.of_runs:facts": "results.corrections.of_runs:fix_fact",
    "results.corrections.of_runs:value": "results.corrections.of_runs:correct_value",
    "results.corrections.of_runs:workload": "results.corrections.of_runs:fix_workload",
    "results.corrections.orders": "results.corrections.request",
    "results.corrections.orders:Order": "results.corrections.request:CorrectionRequest",
    "results.corrections.orders:Work": "results.corrections.request:CorrectionContext",
    "results.corrections.orders:typed": "results.corrections.request:parse_fact",
    "results.display": "results.core.display",
    "results.disputes": "results.review.disputes",
    "results.errors": "results.core.errors",
    "results.export": "results.queries.export",
    "results.filters": "results.queries.filters",
    "results.filters:FigureFilter.entry": (
        "results.queries.filters:FigureFilter.audit_number"
    ),
    "results.filters:OrderingField": "results.queries.ordering:OrderingField",
    "results.filters:RepeatedField": "results.queries.filter_types:RepeatedField",
    "results.filters:by_text": "results.queries.ordering:by_text",
    "results.formats.aiperf": "results.formats.tools.aiperf",
    "results.formats.base:MOST_BYTES": "results.formats.base:MAX_BYTES",
    "results.formats.catalog": "results.formats.tables.catalog",
    "results.formats.cells": "results.formats.tables.cells",
    "results.formats.cells:is_unit": "results.formats.tables.units:is_unit",
    "results.formats.cells:unit_factor": "results.formats.tables.units:unit_factor",
    "results.formats.columns": "results.formats.tables.columns",
    "results.formats.guidellm": "results.formats.tools.guidellm",
    "results.formats.headings": "results.formats.tables.headings",
    "results.formats.llama_bench": "results.formats.tools.llama_bench",
    "results.formats.llama_bench_log": "results.formats.tools.llama_bench_log",
    "results.formats.llama_bench_setup": "results.formats.tools.llama_bench_setup",
    "results.formats.llama_benchy": "results.formats.tools.llama_benchy",
    "results.formats.load_test": "results.formats.tools.load_test",
    "results.formats.markdown": "results.formats.tables.markdown",
    "results.formats.mlx_lm": "results.formats.tools.mlx_lm",
    "results.formats.ollama": "results.formats.tools.ollama",
    "results.formats.secrets:scrub_text": "workers.shared.secrets:scrub_text",
    "results.formats.serving_bench": "results.formats.tools.serving_bench",
    "results.formats.sheet": "results.formats.tables.sheet",
    "results.formats.tables:Row": "results.formats.tables.grid:Row",
    "results.formats.tables:Table": "results.formats.tables.grid:Grid",
    "results.formats.tables:find_tables": "results.formats.tables.grid:find_tables",
    "results.formats.tables:heading_key": "results.formats.tables.grid:heading_key",
    "results.formats.tables:mapped_columns": (
        "results.formats.tables.grid:mapped_columns"
    ),
    "results.formats.tables:unknown_column": (
        "results.formats.tables.grid:unknown_column"
    ),
    "results.formats.wide_table": "results.formats.tables.wide_table",
    "results.formats.workbook": "results.formats.tables.workbook",
    "results.formats.worker_receipt": "results.formats.tools.worker_receipt",
    "results.gate": "results.publishing.gate",
    "results.gate:attach_findings": "results.queries.findings:attach_findings",
    "results.holds": "results.review.quarantine",
    "results.importing": "results.publishing.importing",
    "results.limits": "results.access.limits",
    "results.markup": "results.pages.markup",
    "results.markup:mark_names": "results.core.display:mark_names",
    "results.models.runs:Figure": "results.models.figures:Figure",
    "results.models.runs:FigureVersion": "results.models.figures:FigureVersion",
    "results.models.runs:VersionQuerySet": "results.models.figures:VersionQuerySet",
    "results.models.runs:Versioned": "results.models.figures:Versioned",
    "results.models.runs:held_at": "results.models.figures:valid_at",
    "results.models.runs:held_models": "results.models.runs:embargoed_models",
    "results.models.runs:visible_at": "results.models.figures:visible_at",
    "results.names": "results.queries.catalog_index",
    "results.names:Names": "results.queries.catalog_index:CatalogIndex",
    "results.names:current_names": "results.queries.catalog_index:catalog_index",
    "results.notes": "results.review.notes",
    "results.notes:render_note": "results.pages.notes:render_note",
    "results.past": "results.queries.past",
    "results.permissions": "results.access.permissions",
    "results.pins": "results.publishing.pins",
    "results.publishing:Landing": "results.publishing.runs:PublishedRuns",
    "results.publishing:Provenance": "results.publishing.runs:Provenance",
    "results.publishing:announce": "results.publishing.runs:log_publication",
    "results.publishing:land": "results.publishing.runs:publish_runs",
    "results.records": "results.core.records",
    "results.reports": "results.review.reports",
    "results.second_reader": "results.review.second_reader",
    "results.setups": "results.publishing.setups",
    "results.table": "results.queries.table",
    "results.table:Option": "results.queries.facets:Option",
    "results.triggers": "results.models.triggers",
    "results.versions": "results.publishing.versions",
    "results.views.common:checked": "results.queries.parameters:checked",
    "results.views.common:chips": "results.pages.query_string:chips",
    "results.views.common:problems": "results.queries.parameters:problems",
    "results.views.table:latest_lab_figures": (
        "results.queries.latest:latest_lab_figures"
    ),
    "results.vocabulary": "results.core.vocabulary",
    "results.vocabulary.flags": "results.core.vocabulary.flags",
    "results.vocabulary.metrics": "results.core.vocabulary.metrics",
    "results.vocabulary.protocols": "results.core.vocabulary.protocols",
    "results.vocabulary.quants": "results.core.vocabulary.quants",
    "workers.conda": "workers.system.conda",
    "workers.config": "workers.core.config",
    "workers.contract.boot_logs": "workers.contract.deriving.boot_logs",
    "workers.contract.figures": "workers.contract.deriving.figures",
    "workers.contract.options": "workers.contract.specs",
    "workers.contract.runs": "workers.contract.deriving.runs",
    "workers.doctor": "workers.commands.doctor",
    "workers.engines.base:Engine.telltale": "workers.engines.base:Engine.executable",
    "workers.engines.base:Weights": "workers.engines.base:LocalWeights",
    "workers.errors": "workers.core.errors",
    "workers.jobs": "workers.host.jobs",
    "workers.machine": "workers.system.machine",
    "workers.measure": "workers.measuring.measure",
    "workers.power": "workers.system.power",
    "workers.power.hwmon": "workers.system.power.hwmon",
    "workers.power.nvml": "workers.system.power.nvml",
    "workers.processes": "workers.system.processes",
    "workers.progress": "workers.core.progress",
    "workers.sampling": "workers.system.sampling",
    "workers.scrub": "workers.measuring.scrub",
    "workers.service": "workers.host.service",
    "workers.site": "workers.host.site",
    "workers.site:Site": "workers.host.site:SiteClient",
    "workers.spool": "workers.host.spool",
    "workers.standalone": "workers.commands.standalone",
}


def install() -> None:
    """Make the import system serve the old names. A second call does nothing."""
    if not any(isinstance(finder, _Finder) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Finder())


def _warn(old: str) -> None:
    message = f"{old} is now {OLD_NAMES[old]}.".replace(":", ".")
    warnings.warn(message, DeprecationWarning, stacklevel=3)


class _Finder(MetaPathFinder):
    def __init__(self) -> None:
        # By today's module: each old name that it answers to, and its key in the table.
        self._renamed: dict[str, dict[str, str]] = {}
        for old in OLD_NAMES:
            module, _, name = old.partition(":")
            if name:
                module = OLD_NAMES.get(module, module)
                self._renamed.setdefault(module, {})[name] = old

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in OLD_NAMES:
            return ModuleSpec(name, _MovedModuleLoader())
        if name not in self._renamed:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None or spec.origin is None:
            return ModuleSpec(name, _SplitModuleLoader(self._renamed[name]))
        spec.loader = _RenamingLoader(name, spec.origin, self._renamed[name])
        return spec


class _MovedModuleLoader(Loader):
    """Gives the very module that moved, so that its models are registered only once."""

    def exec_module(self, module: ModuleType) -> None:
        old = module.__name__
        _warn(old)
        sys.modules[old] = importlib.import_module(OLD_NAMES[old])


@dataclass
class _SplitModuleLoader(Loader):
    """Stands in for a module whose names went to several others."""

    renamed: dict[str, str]

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = partial(_look_up, module.__name__, self.renamed)


class _RenamingLoader(SourceFileLoader):
    """Loads a module as usual, and then teaches it and its classes their old names."""

    def __init__(self, name: str, path: str, renamed: dict[str, str]) -> None:
        super().__init__(name, path)
        self._renamed = renamed

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        vars(module)["__getattr__"] = partial(_look_up, module.__name__, self._renamed)
        for name, old in self._renamed.items():
            if "." in name:
                _keep_attribute(module, old)


def _look_up(module: str, renamed: dict[str, str], name: str) -> object:
    if name == "__all__":  # so that `import *` gives the old names too
        public = [key for key in vars(sys.modules[module]) if not key.startswith("_")]
        return public + [old for old in renamed if "." not in old]
    if name not in renamed:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    _warn(renamed[name])
    return pkgutil.resolve_name(OLD_NAMES[renamed[name]])


def _keep_attribute(module: ModuleType, old: str) -> None:
    class_name, new_attribute = OLD_NAMES[old].partition(":")[2].split(".")
    old_attribute = old.rpartition(".")[2]
    owner = getattr(module, class_name)
    setattr(owner, old_attribute, _OldAttribute(old, new_attribute))

    def adopt_override(subclass: type, /, **options: object) -> None:
        super(owner, subclass).__init_subclass__(**options)
        if old_attribute in vars(subclass):
            _warn(old)
            setattr(subclass, new_attribute, vars(subclass)[old_attribute])

    owner.__init_subclass__ = classmethod(adopt_override)


@dataclass(frozen=True)
class _OldAttribute:
    old: str
    new_attribute: str

    def __get__(self, instance: object, owner: type) -> object:
        _warn(self.old)
        return getattr(owner if instance is None else instance, self.new_attribute)
