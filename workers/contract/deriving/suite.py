"""Computes the figures of a suite of prompts: its speed, lengths and scores."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest

from workers.contract.deriving.figures import (
    Point,
    failures_in_words,
    rounded,
    summarised,
)
from workers.contract.receipt import Batch, Exchange, Pass
from workers.shared.engine_output import EngineOutputError


def suite_points(record: Pass) -> Iterator[Point]:
    batches = [batch for batch in record.batches if batch.metrics]
    asked: list[Exchange] = []
    for batch in batches:
        asked += batch.exchanges
    failures = failures_in_words(asked)
    by_scenario = _answers_by_scenario(batches)
    answers = by_scenario[""]
    if not answers:
        yield Point("live_tps", "failed", note=failures or "No prompt was asked.")
        return
    failed = len(asked) - len(answers)
    overall = Point(n=len(answers), failed_requests=failed, note=failures)
    speed, *totals = _totals(overall, answers)
    if record.round or record.repeats_until_precise:
        speed = summarised(speed, _speeds_of_repetitions(batches))
    yield speed
    yield from totals
    for scenario, scenario_answers in by_scenario.items():
        yield _length(scenario, scenario_answers)
        yield from _score(scenario, scenario_answers, record.judge)


def _answers_by_scenario(batches: list[Batch]) -> dict[str, list[Exchange]]:
    """Return the answered requests of each scenario, and all of them under ""."""
    by_scenario: dict[str, list[Exchange]] = {"": []}
    for batch in batches:
        answers = [exchange for exchange in batch.exchanges if not exchange.error]
        by_scenario[""] += answers
        if answers and batch.workload.scenario:
            by_scenario.setdefault(batch.workload.scenario, []).extend(answers)
    return by_scenario


def _totals(overall: Point, answers: list[Exchange]) -> Iterator[Point]:
    tokens = sum(answer.output_tokens or 0 for answer in answers)
    seconds = sum(answer.ended_s - answer.sent_s for answer in answers)
    if not seconds:
        raise EngineOutputError("The suite's answers took no time.")
    yield replace(overall, metric="live_tps", value=rounded(tokens / seconds))
    yield replace(overall, metric="total_s", value=rounded(seconds))
    yield replace(overall, metric="total_tokens", value=rounded(tokens, 0))


def _speeds_of_repetitions(batches: list[Batch]) -> list[float]:
    """Return the speed of each time through the suite, which is one sample."""
    speeds = []
    for asked in zip_longest(*(batch.exchanges for batch in batches)):
        answers = [each for each in asked if each and not each.error]
        tokens = sum(answer.output_tokens or 0 for answer in answers)
        if seconds := sum(answer.ended_s - answer.sent_s for answer in answers):
            speeds.append(tokens / seconds)
    return speeds


def _length(scenario: str, answers: list[Exchange]) -> Point:
    point = Point("response_tokens", scenario=scenario)
    capped = sum(answer.finish_reason == "length" for answer in answers)
    if capped:
        point.note = f"{capped} reached the cap."
    return summarised(point, [answer.output_tokens or 0 for answer in answers])


def _score(scenario: str, answers: list[Exchange], judge: str) -> Iterator[Point]:
    scores = [answer.score for answer in answers if answer.score is not None]
    if scores:
        note = f"Scored by the judge model {judge}."
        yield summarised(Point("quality_score", scenario=scenario, note=note), scores)
    elif judge and not scenario:
        note = f"The judge model {judge} gave no score."
        yield Point("quality_score", "failed", note=note)
