"""Checks that figures which imply each other agree."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product

from results.checks.base import (
    CHECKS,
    Check,
    CheckInput,
    CheckResult,
    Interval,
    Level,
    check,
    groups,
    oldest_first,
    with_unit,
)
from results.checks.relations import RULES, Relation, Rule
from results.checks.terms import FACTS, Term, Workloads, term_of
from results.core.batches import grouped
from results.core.records import config_settings

FAMILY = "arithmetic"

ERROR_FACTOR = 2  # beyond what a relation that holds by definition allows
BETWEEN_RUNS = 1.15  # what two runs of a setup may differ by, on top of that
# An open end of an interval is computed as one of these, so that nothing divides by 0.
TINY, HUGE = 1e-9, 1e18

MEANS_OF_ANSWERS = ("response_tokens", "quality_score")
SUMS_OF_ANSWERS = ("total_tokens", "total_s")
PARTS_TOLERANCE = 0.02
RANGE_TOLERANCE = 0.01


def _terms(
    relation: Relation, figure: CheckInput, *places: Workloads
) -> dict[str, Term] | None:
    """Return a relation's terms, each from the first place that has it."""
    terms = {}
    for name in relation.terms:
        term = None
        if name in FACTS:
            term = FACTS[name](figure)
        elif other := _first_beside(figure, name, places):
            term = term_of(other, with_spread=relation.of_means)
        if term is None:
            return None
        terms[name] = term
    return terms


def _first_beside(
    figure: CheckInput, metric: str, places: Iterable[Workloads]
) -> CheckInput | None:
    for place in places:
        if other := place.beside(figure, metric):
            return None if _leaves_requests_out(other, figure) else other
    return None


def _leaves_requests_out(term: CheckInput, figure: CheckInput) -> bool:
    """Return whether a worker left out of a term what it counted in an overall speed.

    It does so with a request whose stream was buffered.
    """
    if not figure.from_worker or figure.metric not in ("live_tps", "total_output_tps"):
        return False
    return term.run_id == figure.run_id and term.n != figure.n


def _result(relation: Relation, values: Iterable[float]) -> float:
    return relation.implies(*(min(max(value, TINY), HUGE) for value in values))


def _allowed(relation: Relation, terms: dict[str, Term]) -> Interval:
    """Return the values that a figure may have, whatever its terms stand for."""
    corners = product(*(term.bounds for term in terms.values()))
    results = [max(_result(relation, corner), TINY) for corner in corners]
    return Interval(relation.least * min(results), relation.most * max(results))


def _breaks(
    relation: Relation, figure: CheckInput, terms: dict[str, Term], factor: float = 1
) -> bool:
    """Return whether a figure lies beyond what is allowed, by more than a factor."""
    stated = term_of(figure, with_spread=relation.of_means).bounds
    allowed = _allowed(relation, terms)
    too_high = stated.low > allowed.high * factor
    too_low = max(stated.high, TINY) < allowed.low / factor
    return too_high or too_low


def _message(relation: Relation, figure: CheckInput, terms: dict[str, Term]) -> str:
    texts = {}
    for name, term in terms.items():
        texts[name] = term.text
        if term.figure and term.figure.run_id != figure.run_id:
            texts[name] += f" (run {term.figure.run_id})"
    result = _result(relation, (term.value for term in terms.values()))
    arithmetic = f"{relation.words.format(**texts)} {with_unit(result, figure.metric)}"
    for name, term in terms.items():  # the words may leave a term to the result
        is_unnamed = f"{{{name}}}" not in relation.words
        if is_unnamed and term.figure and term.figure.run_id != figure.run_id:
            arithmetic += f" (run {term.figure.run_id})"
    return f"{arithmetic}, but this says {figure.with_unit}."


def _level(relation: Relation, figure: CheckInput, terms: dict[str, Term]) -> Level:
    # A worker's figures come from one set of timings, so none of them is misfiled.
    if not relation.by_definition or figure.from_worker:
        return "warning"
    return "error" if _breaks(relation, figure, terms, ERROR_FACTOR) else "warning"


def _declare(rule: Rule) -> None:
    """Make a check of the rule, for the figures of one run."""
    by_metric = grouped(rule.relations, lambda relation: relation.metric)

    def find(figures: Sequence[CheckInput]) -> Iterator[CheckResult]:
        subjects = [figure for figure in figures if figure.metric in by_metric]
        if not subjects:
            return
        run = Workloads(figures)
        for figure in subjects:
            for relation in by_metric[figure.metric]:
                terms = _terms(relation, figure, run)
                if not terms or not relation.applies(figure):
                    continue
                if _breaks(relation, figure, terms):
                    message = _message(relation, figure, terms)
                    yield CheckResult(figure, message, _level(relation, figure, terms))
                    break

    explanation = rule.explanation
    if any(relation.by_definition for relation in rule.relations):
        explanation += (
            " Twice what is allowed is an error, except in a worker's receipt."
        )
    CHECKS[rule.name] = Check(rule.name, rule.version, FAMILY, explanation, "run", find)


_ACROSS_RUNS: dict[str, list[Relation]] = {}
for _rule in RULES:
    _declare(_rule)
    for _relation in _rule.relations:
        if _relation.across_runs:
            _ACROSS_RUNS.setdefault(_relation.metric, []).append(_relation)


@check(
    FAMILY,
    "One of those relations fails by a further 15% between the newest figures of a "
    "setup's runs, on one build and workload. A KV size per token counts for every "
    "machine with its cache type.",
    scope="model",
    # It applies every rule, so it changes with each of them.
    version=sum(rule.version for rule in RULES) - len(RULES) + 1,
)
def runs_disagree(figures: Sequence[CheckInput]) -> Iterator[CheckResult]:
    per_token = [figure for figure in figures if figure.metric == "kv_kib_per_token"]
    for of_setup in groups(figures, lambda figure: figure.setup):
        sizes = [size for size in per_token if _holds_for(size, of_setup[0])]
        runs = grouped(of_setup, lambda figure: figure.run_id)
        if len(runs) > 1 or sizes:
            yield from _between_runs(runs, _newest(of_setup), _newest(sizes))


def _holds_for(size: CheckInput, figure: CheckInput) -> bool:
    """Return whether a KV size per token holds for a figure's setup, on any machine."""
    if size.engine not in ("", figure.engine) or size.speculates != figure.speculates:
        return False
    keys = {"kv_dtype", *config_settings(size.config)} - {"ctx"}
    return all(size.setting(key) == figure.setting(key) for key in keys)


def _newest(figures: Iterable[CheckInput]) -> list[CheckInput]:
    return list({figure.point: figure for figure in oldest_first(figures)}.values())


def _between_runs(
    runs: dict[int, list[CheckInput]], newest: list[CheckInput], sizes: list[CheckInput]
) -> Iterator[CheckResult]:
    elsewhere = Workloads(newest), Workloads(sizes)
    # A load test that does not give its streams may have had any number.
    subjects = [
        figure for figure in newest if figure.metric in _ACROSS_RUNS and figure.streams
    ]
    for run_id, of_run in grouped(subjects, lambda figure: figure.run_id).items():
        run = Workloads(runs[run_id])
        for figure in of_run:
            for relation in _ACROSS_RUNS[figure.metric]:
                terms = _terms(relation, figure, run, *elsewhere)
                if not terms or not relation.applies(figure):
                    continue
                if not _spans_runs_of_one_build(figure, terms):
                    continue
                if _breaks(relation, figure, terms, BETWEEN_RUNS):
                    yield CheckResult(figure, _message(relation, figure, terms))
                    break


def _spans_runs_of_one_build(figure: CheckInput, terms: dict[str, Term]) -> bool:
    figures = [figure, *(term.figure for term in terms.values() if term.figure)]
    known_builds = {each.engine_build for each in figures} - {""}
    return len({each.run_id for each in figures}) > 1 and len(known_builds) <= 1


@check(
    FAMILY,
    "A run's scenarios hold more answers, tokens or time than the whole run, or "
    "their means are over 2% away from its mean.",
)
def parts_against_whole(figures: Sequence[CheckInput]) -> Iterator[CheckResult]:
    of_answers = [
        figure
        for figure in figures
        if figure.metric in MEANS_OF_ANSWERS + SUMS_OF_ANSWERS and not figure.doubted
    ]
    for alike in groups(of_answers, lambda figure: figure.point[:-1]):
        parts = [figure for figure in alike if figure.scenario]
        whole = next((figure for figure in alike if not figure.scenario), None)
        if not whole or not parts:
            continue
        if whole.metric in SUMS_OF_ANSWERS:
            yield from _sum_of_parts(whole, parts)
        else:
            yield from _mean_of_parts(whole, parts)


def _sum_of_parts(whole: CheckInput, parts: list[CheckInput]) -> Iterator[CheckResult]:
    least = sum(part.interval.low for part in parts)
    if least > whole.interval.high * (1 + PARTS_TOLERANCE):
        total = with_unit(sum(part.value for part in parts), whole.metric)
        message = f"Its scenarios add up to {total}, but this says {whole.with_unit}."
        yield CheckResult(whole, message)


def _mean_of_parts(whole: CheckInput, parts: list[CheckInput]) -> Iterator[CheckResult]:
    if not whole.n or not all(part.n for part in parts):
        return
    answers = sum(part.n or 0 for part in parts)
    if answers < whole.n:  # some scenarios are not given
        return
    if answers > whole.n:
        message = (
            f"Its {len(parts)} scenarios hold {answers:,} answers between them, "
            f"but this is the mean of {whole.n:,}."
        )
        yield CheckResult(whole, message)
        return
    low = sum(part.interval.low * (part.n or 0) for part in parts) / answers
    high = sum(part.interval.high * (part.n or 0) for part in parts) / answers
    if _lies_outside(whole, Interval(low, high), PARTS_TOLERANCE):
        mean = sum(part.value * (part.n or 0) for part in parts) / answers
        message = (
            f"Its scenarios average {with_unit(mean, whole.metric)}, "
            f"but this says {whole.with_unit}."
        )
        yield CheckResult(whole, message)


def _lies_outside(figure: CheckInput, bounds: Interval, tolerance: float) -> bool:
    is_above = figure.interval.low > bounds.high * (1 + tolerance)
    return is_above or figure.interval.high < bounds.low * (1 - tolerance)


@check(FAMILY, "A mean lies outside its own least and greatest values.")
def outside_its_range(figures: Sequence[CheckInput]) -> Iterator[CheckResult]:
    for figure in figures:
        if figure.min is None or figure.max is None or figure.may_be_a_mistake:
            continue
        if _lies_outside(figure, figure.extremes, RANGE_TOLERANCE):
            message = (
                f"Its values run from {figure.min:,g} to {figure.max:,g}, "
                f"so their mean cannot be {figure.with_unit}."
            )
            yield CheckResult(figure, message)
