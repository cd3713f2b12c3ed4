"""The tables of the public record."""

from results.models.audit import AuditEntry, AuditSubject, Change, Correction
from results.models.catalog import (
    EnginePin,
    Hardware,
    HardwareAlias,
    LanguageModel,
    ModelAlias,
    Source,
    Weights,
)
from results.models.estimates import Forecast, Repository, StoredFit
from results.models.figures import Figure, FigureVersion
from results.models.lab import LabProfile
from results.models.notes import Note, NoteImage, NoteSubject, NoteVersion
from results.models.plans import SavedPlan
from results.models.review import (
    Dispute,
    Finding,
    Report,
    SecondReading,
    Submission,
)
from results.models.runs import Receipt, Run
from results.models.setups import SetupRow

__all__ = [
    "AuditEntry",
    "AuditSubject",
    "Change",
    "Correction",
    "Dispute",
    "EnginePin",
    "Figure",
    "FigureVersion",
    "Finding",
    "Forecast",
    "Hardware",
    "HardwareAlias",
    "LabProfile",
    "LanguageModel",
    "ModelAlias",
    "Note",
    "NoteImage",
    "NoteSubject",
    "NoteVersion",
    "Receipt",
    "Report",
    "Repository",
    "Run",
    "SavedPlan",
    "SecondReading",
    "SetupRow",
    "Source",
    "StoredFit",
    "Submission",
    "Weights",
]
