"""Has a model try tasks, by itself or in a harness, and records each as a trial."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, NamedTuple

from workers.client.chat import Reply, timed_turn
from workers.contract import variants_of
from workers.contract.deriving.answers import MARK
from workers.contract.receipt import LONGEST_ANSWER, Exchange, Trial, TrialSet
from workers.core.errors import CrashError, HangError, JobError, OutOfTimeError
from workers.core.progress import Deadline
from workers.engines.model_names import require_model
from workers.protocols.conversation import Conversation
from workers.protocols.session import Session
from workers.tasks import environment, transcripts
from workers.tasks.relay import MODEL_NAME, REHEARSAL, Relay
from workers.tasks.task_sets import Task, choose_tasks, version_of

LONGEST_CRASH = 300
ASK_AN_AGENT = "Your final answer must be the answer alone."


class Harness(NamedTuple):
    module: str  # of the runner
    package: str


INSPECT = Harness("in_inspect", "inspect-ai")
SMOLAGENTS = Harness("in_smolagents", "smolagents")


def tasks_for(session: Session, name: str, count: int, seed: int) -> list[Task]:
    """Return the tasks, with the harnesses installed before any engine is started."""
    config, tracker = session.config, session.tracker
    tasks = choose_tasks(name, count, seed, config, session.scratch, tracker)
    environment.obtain(config, tracker)
    return tasks


@dataclass
class Budget:
    """The seconds for a config's tasks."""

    seconds: float
    spent_s: float = 0

    @contextmanager
    def spending(self) -> Iterator[Deadline]:
        """Run its clock, and give the moment at which nothing will be left."""
        end = Deadline.after(self.seconds - self.spent_s, f"budget_s={self.seconds:g}")
        try:
            yield end
        finally:
            self.spent_s = self.seconds - end.seconds_left


def longest_prompt(tasks: Sequence[Task]) -> int:
    return max(len(task.prompt.encode()) for task in tasks)  # a token is a byte or more


def add_set(session: Session, tasks: Sequence[Task], **fields: Any) -> TrialSet:
    """Add a set with no trials yet to the pass."""
    fields.setdefault("version", version_of(tasks))
    trials = TrialSet(count=len(tasks), **fields)
    session.record.trial_sets.append(trials)
    return trials


@dataclass
class Trying:
    """Fills one set of trials."""

    talk: Conversation
    trials: TrialSet
    tasks: Sequence[Task]
    budget: Budget | None = None
    share: float = 1  # of the time that is left, of the budget and of the job
    sets_in_a_pass: int = 1  # they share the receipt's room for transcripts
    _limit: Deadline = field(default_factory=Deadline)  # its share of the job's time
    _clocks: ExitStack = field(default_factory=ExitStack)
    _transcript: transcripts.Transcript = field(default_factory=transcripts.Transcript)

    def directly(self, full_prompt: Callable[[int], str] | None = None) -> None:
        """Ask each task with no harness. A full prompt is sent, but not kept."""
        with self._keeping_what_is_done():
            for index, task in enumerate(self.tasks):
                prompt = full_prompt(index) if full_prompt else task.prompt
                self.begin(index)
                self._transcript.add("user", task.prompt)
                message = {"role": "user", "content": prompt}
                _, reply = self._send({"messages": [message]})
                self.end(reply.content)

    def within(self, harness: Harness) -> None:
        """Have a harness try each task: as an agent, if the set offers tools.

        One that hangs or dies loses that task, and is started again for the rest.
        """
        self.trials.harness = environment.release_of(harness.package)
        with self._keeping_what_is_done():
            while len(self.trials.trials) < len(self.tasks):
                begun_before = len(self.trials.trials)
                ending = self._run(harness)
                if not self.trials.trials:
                    raise type(ending)(f"{self.trials.harness} did not start. {ending}")
                if len(self.trials.trials) == begun_before:
                    self.begin(begun_before)  # or it could be started forever
                if self._is_in_a_trial:
                    self.end(None, crash=str(ending))

    @contextmanager
    def _keeping_what_is_done(self) -> Iterator[None]:
        """End the set at the deadline, or when the engine fails after any trial."""
        session = self.talk.session
        self._limit = session.deadline.share(self.share)
        try:
            with session.tracker.until(self._limit), self._clocks:
                yield
        except OutOfTimeError as error:
            self._drop_the_task_in_hand()
            if len(self.trials.trials) < len(self.tasks):
                self.trials.out_of_time = str(error)
        except (CrashError, HangError) as error:
            self._drop_the_task_in_hand()
            if not any(trials.trials for trials in session.record.trial_sets):
                raise
            self.trials.failure = str(error)

    def _drop_the_task_in_hand(self) -> None:
        if self._is_in_a_trial:
            self.trials.trials.pop()

    @property
    def _is_in_a_trial(self) -> bool:
        return bool(self.trials.trials) and not self.trials.trials[-1].ended_s

    def _run(self, harness: Harness) -> JobError:
        """Run a harness on the tasks that are left, and return how it ended."""
        session = self.talk.session
        session.tracker.report(f"Starting {self.trials.harness}")
        python = environment.obtain(session.config, session.tracker)
        with Relay(self) as relay:
            order = self._order() | {"url": relay.url, "key": relay.key}
            starting = environment.running(
                python, session.scratch, harness.module, order
            )
            with starting as process:
                return relay.serve_while(process, session.tracker)

    def _order(self) -> dict[str, object]:
        is_an_agent = self.trials.offers_tools
        prompts = [(REHEARSAL, "What is 1 + 1?")]
        for index in range(len(self.trials.trials), len(self.tasks)):
            task = self.tasks[index]
            for_an_agent = f"{task.question}\n\n{ASK_AN_AGENT}"
            prompts.append((index, for_an_agent if is_an_agent else task.prompt))
        turns = self.trials.turns if is_an_agent else None
        return {"model": MODEL_NAME, "prompts": prompts, "turns": turns}

    def _start_spending(self, budget: Budget) -> None:
        end = self._clocks.enter_context(budget.spending())
        deadline = min(end.share(self.share), self._limit)
        self._clocks.enter_context(self.talk.session.tracker.until(deadline))

    def begin(self, index: int) -> None:
        if index == 0 and self.budget:  # a harness's start-up costs none of it
            self._start_spending(self.budget)
        trials, task = self.trials, self.tasks[index]
        facts = [trials.part, f"{trials.depth:,} tokens" if trials.depth else ""]
        stage = [f"Task {index + 1} of {len(self.tasks)}", *filter(None, facts)]
        self.talk.session.tracker.report(", ".join(stage))
        self._transcript = transcripts.Transcript()
        trial = Trial(task=task.name, expected=task.answer, started_s=perf_counter())
        trials.trials.append(trial)

    def turn(self, chat: Mapping[str, Any]) -> tuple[Exchange, Reply]:
        self._transcript.add_request(chat)
        return self._send(chat)

    def _send(self, chat: Mapping[str, Any]) -> tuple[Exchange, Reply]:
        if self.talk.failure:  # or each later set would wait for a hung engine again
            raise self.talk.failure
        endpoint, tracker = self.talk.server.endpoint, self.talk.session.tracker
        exchange, reply = timed_turn(endpoint, chat, self.trials.output_tokens, tracker)
        if exchange.model:
            require_model(self.talk.server.boot.served_model, exchange.model)
        self.talk.require_a_live_engine([exchange])
        trial = self.trials.trials[-1]
        trial.exchanges.append(exchange)
        trial.tool_calls += len(reply.calls)
        self._transcript.add_reply(reply)
        return exchange, reply

    def end(self, answer: str | None, crash: str = "", tool_calls: int = 0) -> None:
        trial = self.trials.trials[-1]
        trial.ended_s = perf_counter()
        trial.tool_calls = max(trial.tool_calls, tool_calls)
        if answer is not None:
            trial.answer = transcripts.storable(_ending_of(answer))
        trial.crash = transcripts.storable(crash[:LONGEST_CRASH])
        passes = 1 + len(variants_of(self.talk.session.job.variant))
        room = transcripts.room_for_each(passes * self.sets_in_a_pass * len(self.tasks))
        trial.transcript = transcripts.abridged(self._transcript.lines, room)


def _ending_of(answer: str) -> str:
    """Return the part of a reply that holds its answer: from its last mark on."""
    answer = answer.rpartition("</think>")[2].strip()
    marks = list(MARK.finditer(answer))
    if marks:
        return answer[marks[-1].start() :][:LONGEST_ANSWER]
    return answer[-LONGEST_ANSWER:]
