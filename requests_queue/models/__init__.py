"""The queue's tables."""

from requests_queue.models import mentions, merging  # noqa: F401 (their receivers)
from requests_queue.models.hosts import ROLL_CALL, Ability, Host, Sweep
from requests_queue.models.jobs import WITH_JOBS, Attempt, Job
from requests_queue.models.prompt_sets import PromptSet, validate_prompts
from requests_queue.models.readers import RoadmapVote, Subscriber, Vote, new_token
from requests_queue.models.requests import (
    NAMING_SETTINGS,
    READERS_WORDS,
    Candidate,
    Companion,
    NamedWeights,
    Request,
    RequestQuerySet,
    embargoed_names,
)
from requests_queue.models.roadmap import RoadmapItem
from requests_queue.models.waves import Repeat, Skip, Wave, WaveQuerySet

__all__ = [
    "NAMING_SETTINGS",
    "READERS_WORDS",
    "ROLL_CALL",
    "WITH_JOBS",
    "Ability",
    "Attempt",
    "Candidate",
    "Companion",
    "Host",
    "Job",
    "NamedWeights",
    "PromptSet",
    "Repeat",
    "Request",
    "RequestQuerySet",
    "RoadmapItem",
    "RoadmapVote",
    "Skip",
    "Subscriber",
    "Sweep",
    "Vote",
    "Wave",
    "WaveQuerySet",
    "embargoed_names",
    "new_token",
    "validate_prompts",
]
