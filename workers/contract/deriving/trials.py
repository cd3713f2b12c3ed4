"""Computes accuracy, and what it cost, from the trials of any protocol."""

import math
import statistics
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from workers.contract.deriving.buffering import leave_out_untimed
from workers.contract.deriving.figures import Point, near, rounded, summarised
from workers.contract.deriving.request_metrics import generation_s, ratio, value_of
from workers.contract.deriving.scoring import Verdict, answer_given, verdict_of
from workers.contract.receipt import Exchange, Pass, Trial, TrialSet
from workers.shared.engine_output import EngineOutputError

Z_95 = statistics.NormalDist().inv_cdf(0.975)
PART_SEPARATOR = ": "
MANY_CUT_OFF = 0.1
SOLVED_PCT = 100  # an accuracy's sample for a task that was solved; any other is 0
UNFINISHED = "unfinished"
TRUE_OF_ANY_TASKS = ("live_tps", "decode_tps")  # however few of them were tried


def wilson_interval(hits: float, count: int) -> tuple[float, float]:
    """Return the 95% interval of a share, in percent. It is sound at 0 and 100 too."""
    middle = hits + Z_95**2 / 2
    reach = Z_95 * math.sqrt(hits * (count - hits) / count + Z_95**2 / 4)
    scale = 100 / (count + Z_95**2)
    return abs(round(scale * (middle - reach), 3)), round(scale * (middle + reach), 3)


def scenario_of(trials: TrialSet) -> str:
    """Name the tasks so fully that only figures of the very same ones compare."""
    count = f"{trials.count} task{'s' if trials.count > 1 else ''}"
    words = f"{trials.task_set} {trials.version}, {count}, seed {trials.seed}"
    if trials.turns:
        words += f", {trials.turns} turn{'s' if trials.turns > 1 else ''}"
    return f"{trials.part}{PART_SEPARATOR}{words}" if trials.part else words


def part_and_tasks(scenario: str) -> tuple[str, str]:
    """Split a scenario into its harness or kind, if it has one, and its tasks."""
    part, _, tasks = scenario.rpartition(PART_SEPARATOR)
    return part, tasks


def trial_points(record: Pass, rules: int) -> Iterator[Point]:
    for trials in record.trial_sets:
        tally = _Tally(trials, record, rules)
        for metric in trials.metrics:
            if metric not in _OF_TRIALS:
                raise EngineOutputError(f"{metric[:60]!r} is not a metric of trials.")
            if tally.counted:
                point = _OF_TRIALS[metric](tally, tally.filed(metric))
                yield (
                    point
                    if metric in TRUE_OF_ANY_TASKS
                    else _noting_an_early_end(point, trials)
                )
            else:
                yield tally.gap(metric)


def _noting_an_early_end(point: Point, trials: TrialSet) -> Point:
    """Flag a figure that rests on a set which was not finished."""
    cause = trials.failure or trials.out_of_time
    if not cause or UNFINISHED in point.flags:
        return point
    tried = f"Only {len(trials.trials)} of the {trials.count} tasks were tried."
    note = f"{point.note} {tried} {cause}".strip()
    return replace(point, flags=[*point.flags, UNFINISHED], note=note)


@dataclass
class _Tally:
    trials: TrialSet
    record: Pass
    rules: int

    @cached_property
    def counted(self) -> list[Trial]:
        """The trials that tell something of the model."""
        return [trial for trial in self.trials.trials if verdict_of(trial).counts]

    @cached_property
    def verdicts(self) -> Counter[Verdict]:
        return Counter(verdict_of(trial) for trial in self.trials.trials)

    @cached_property
    def answered(self) -> list[Exchange]:
        answered = []
        for trial in self.counted:
            answered += [one for one in trial.exchanges if not one.error]
        return answered

    @cached_property
    def first_cause(self) -> str:
        """The words of the first failure that left a trial out."""
        for trial in self.trials.trials:
            if not verdict_of(trial).counts:
                error = trial.exchanges[-1].error if trial.exchanges else ""
                return error or trial.crash or "The harness sent no request."
        return ""

    def _blank(self, metric: str) -> Point:
        return Point(
            metric,
            output_tokens=self.trials.output_tokens,
            depth=self.trials.depth,
            scenario=scenario_of(self.trials),
        )

    def gap(self, metric: str) -> Point:
        point = self._blank(metric)
        if self.trials.skipped:
            return replace(point, outcome="skipped", note=self.trials.skipped)
        cause = self.trials.failure or self.trials.out_of_time
        if cause and not self.trials.trials:
            point.outcome = "failed" if self.trials.failure else "skipped"
            return replace(point, note=cause, flags=[UNFINISHED])
        if self.verdicts[Verdict.TOOLS_REFUSED]:
            note = f"The server takes no tools with this model: {self.first_cause}"
            return replace(point, outcome="refused", note=note)
        note = f"No task could be scored. {self.first_cause}"
        failed = len(self.trials.trials) or None
        return replace(point, outcome="failed", note=note, failed_requests=failed)

    def filed(self, metric: str) -> Point:
        """Return a point with no value yet, filed under the depth really reached."""
        point = self._blank(metric)
        point.failed_requests = len(self.trials.trials) - len(self.counted)
        counts = [one.prompt_tokens for one in self.answered if one.prompt_tokens]
        if point.depth and counts:
            seen = round(statistics.fmean(counts))
            point.prompt_tokens_asked, point.prompt_tokens_seen = point.depth, seen
            if not near(seen, point.depth):
                point.flags += ["cut_prompt"] if seen < point.depth else []
                point.depth = seen
        return point


def _share(point: Point, hits: int, count: int) -> Point:
    low, high = wilson_interval(hits, count)
    return replace(point, value=rounded(100 * hits / count), n=count, min=low, max=high)


def _accuracy(tally: _Tally, point: Point) -> Point:
    verdicts = tally.verdicts
    point = _share(point, verdicts[Verdict.SOLVED], len(tally.counted))
    point.note = f"Of {point.n}: {_in_words(verdicts, counted=True)}."
    if point.n == tally.trials.count:  # or else a place in the list names no task
        solved = [verdict_of(trial) == Verdict.SOLVED for trial in tally.counted]
        point.samples = [SOLVED_PCT * is_solved for is_solved in solved]
    if point.failed_requests:
        left_out = _in_words(verdicts, counted=False)
        point.note += f" Left out: {left_out}. {tally.first_cause}"
    if verdicts[Verdict.CUT_OFF] > MANY_CUT_OFF * len(tally.counted):
        point.flags.append("replies_cut_off")
    has_called = any(trial.tool_calls for trial in tally.trials.trials)
    if tally.trials.offers_tools and not has_called:
        point.flags.append("no_tool_calls")
    return point


def _in_words(verdicts: Counter[Verdict], *, counted: bool) -> str:
    seen = [verdict for verdict in Verdict if verdicts[verdict]]
    return ", ".join(f"{verdicts[one]} {one}" for one in seen if one.counts == counted)


def _differs(tally: _Tally, point: Point) -> Point:
    sets = {trials.part: trials for trials in tally.record.trial_sets}
    bare = sets.get(tally.trials.same_tasks_as)
    tried = bare.trials if bare else []
    others = {one.task: one for one in tried if verdict_of(one).counts}
    pairs = [(one, others[one.task]) for one in tally.counted if one.task in others]
    if not pairs:
        return replace(point, outcome="failed", note="No task was scored both ways.")
    changed = gained = lost = 0
    for own, other in pairs:
        if answer_given(own) != answer_given(other):
            changed += 1
            gained += verdict_of(own) == Verdict.SOLVED
            lost += verdict_of(other) == Verdict.SOLVED
    point.note = f"{changed} of {len(pairs)} differ: {gained} gained, {lost} lost."
    if bare and len(bare.trials) < len(tally.trials.trials):
        point = _noting_an_early_end(point, bare)
    return _share(point, changed, len(pairs))


def _tokens(tally: _Tally, point: Point) -> Point:
    totals = []
    for trial in tally.counted:
        totals.append(_prompt_tokens(trial.exchanges) + _output_tokens(trial.exchanges))
    if not all(exchange.prompt_tokens for exchange in tally.answered) or not any(
        totals
    ):
        note = "The server gave no count of prompt tokens."
        return replace(point, outcome="skipped", note=note)
    read = _prompt_tokens(tally.answered) / len(totals)
    written = _output_tokens(tally.answered) / len(totals)
    point.note = f"{read:,.0f} read and {written:,.0f} written."
    return summarised(point, totals)


def _prompt_tokens(exchanges: Sequence[Exchange]) -> int:
    return sum(exchange.prompt_tokens or 0 for exchange in exchanges)


def _output_tokens(exchanges: Sequence[Exchange]) -> int:
    return sum(exchange.output_tokens or 0 for exchange in exchanges)


def _turns(tally: _Tally, point: Point) -> Point:
    return summarised(point, [len(trial.exchanges) for trial in tally.counted])


def _seconds(tally: _Tally, point: Point) -> Point:
    seconds = [max(0, trial.ended_s - trial.started_s) for trial in tally.counted]
    return summarised(point, seconds)


def _cached(tally: _Tally, point: Point) -> Point:
    said = [one for one in tally.answered if one.cached_tokens is not None]
    read = _prompt_tokens(tally.answered)
    if not (said and read):
        note = "The server does not say how much it took from its cache."
        return replace(point, outcome="skipped", note=note)
    cached = sum(exchange.cached_tokens or 0 for exchange in said)
    point.note = f"{cached:,} of {read:,} prompt tokens."
    return replace(point, value=rounded(100 * cached / read), n=len(tally.answered))


def _live(tally: _Tally, point: Point) -> Point:
    seconds = sum(exchange.ended_s - exchange.sent_s for exchange in tally.answered)
    tokens = _output_tokens(tally.answered)
    return _speed(point, ratio(tokens, seconds), len(tally.answered))


def _decode(tally: _Tally, point: Point) -> Point:
    # Weighted by time, so that a reply of a few tokens counts for as little.
    timed, point.note = leave_out_untimed(tally.answered, "decode_tps")
    tokens = seconds = 0.0
    count = 0
    for exchange in timed:
        if speed := value_of(exchange, "decode_tps", tally.rules):
            tokens += speed * generation_s(exchange)
            seconds += generation_s(exchange)
            count += 1
    return _speed(point, ratio(tokens, seconds), count)


def _speed(point: Point, tps: float | None, count: int) -> Point:
    point.output_tokens = None  # the cap is no length that a reply had to reach
    if tps is None:
        note = point.note or "The replies were too short to be timed."
        return replace(point, outcome="skipped", note=note)
    point.flags += ["one_shot"] if count == 1 else []
    return replace(point, value=rounded(tps), n=count)


_OF_TRIALS: dict[str, Callable[[_Tally, Point], Point]] = {
    "accuracy_pct": _accuracy,
    "differs_pct": _differs,
    "task_tokens": _tokens,
    "task_turns": _turns,
    "task_s": _seconds,
    "cached_pct": _cached,
    "live_tps": _live,
    "decode_tps": _decode,
}
