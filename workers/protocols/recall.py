"""The recall protocol hides facts in prompts of each length, and asks for them."""

from workers.client.prompts import Calibration
from workers.contract.receipt import TrialSet, Workload
from workers.contract.specs.task_options import RecallOptions
from workers.protocols.conversation import Conversation
from workers.protocols.session import Session
from workers.protocols.trying import Trying, add_set
from workers.tasks.haystacks import KINDS, Haystack, haystacks
from workers.tasks.task_sets import version_of

METRICS = ["accuracy_pct", "task_s"]
PROBE_WORDS = (0, 200)


def run(session: Session) -> None:
    options = RecallOptions.model_validate(session.job.options)
    [cap] = options.output_tokens
    depths = sorted(set(options.depth))
    limit = session.native_context
    within_limit = [depth for depth in depths if not limit or depth + cap <= limit]
    with session.serve(max(within_limit, default=0) + cap) as talk:
        talk.warm_up()
        kinds = [_Kind(talk, name, options, len(depths)) for name in KINDS]
        for depth in depths:
            for kind in kinds:
                kind.ask_at(depth)


def _version(options: RecallOptions) -> str:
    """Return one digest for both kinds, which are shown side by side."""
    tasks = []
    for kind in KINDS:
        tasks += [one.as_task() for one in haystacks(kind, options.tasks, options.seed)]
    return version_of(tasks)


class _Kind:
    """The tasks of one kind, which are asked again at each length."""

    def __init__(
        self, talk: Conversation, name: str, options: RecallOptions, lengths: int
    ) -> None:
        self.talk = talk
        self.name = name
        self.options = options
        self.sets_in_a_pass = lengths * len(KINDS)
        self.haystacks = haystacks(name, options.tasks, options.seed)
        self.calibration = Calibration()
        self.prefill_tps: float | None = None  # of the longest prompts so far

    def ask_at(self, depth: int) -> None:
        tasks = [haystack.as_task() for haystack in self.haystacks]
        trials = add_set(
            self.talk.session,
            tasks,
            task_set="lockers",
            version=_version(self.options),
            seed=self.options.seed,
            part=self.name,
            depth=depth,
            output_tokens=self.options.output_tokens[0],
            metrics=METRICS,
        )
        session = self.talk.session
        workload = Workload(depth=depth, output_tokens=trials.output_tokens)
        contexts = (session.native_context, self.talk.context)
        for context in contexts:  # the model's own limit is the more telling
            trials.skipped = trials.skipped or session.why_too_long(workload, context)
        if trials.skipped:
            return
        self._calibrate(self.haystacks[0])
        trials.out_of_time = self._past_the_budget(depth)
        if trials.out_of_time:
            return
        words = self.calibration.words_for(depth)
        trying = Trying(self.talk, trials, tasks, sets_in_a_pass=self.sets_in_a_pass)
        trying.directly(lambda index: self.haystacks[index].prompt(words))
        self._learn_from(trials, words)

    def _past_the_budget(self, depth: int) -> str:
        # Prefill only slows with depth, so the last rate gives the least that it takes.
        tokens = depth * self.options.tasks * len(KINDS)
        projected_s = tokens / self.prefill_tps if self.prefill_tps else 0
        if projected_s <= self.options.budget_s:
            return ""
        return (
            f"Its prompts would take {projected_s:,.0f} s or more; "
            f"the budget is {self.options.budget_s:g} s."
        )

    def _calibrate(self, haystack: Haystack) -> None:
        """Learn how the server counts the facts, and how it counts the filler."""
        if self.calibration.counts:
            return
        self.talk.session.tracker.report("Calibrating the prompts' length")
        for words in PROBE_WORDS:
            batch = self.talk.batch(Workload(output_tokens=1))
            self.talk.send(batch, [[haystack.prompt(words)]])
            if counted := batch.exchanges[-1].prompt_tokens:
                self.calibration.counts[words] = counted

    def _learn_from(self, trials: TrialSet, words: int) -> None:
        """Let one length's counts and waits prepare the next."""
        for trial in trials.trials:
            [exchange] = trial.exchanges
            if exchange.prompt_tokens and exchange.first_token_s:
                wait_s = exchange.first_token_s - exchange.sent_s
                self.prefill_tps = exchange.prompt_tokens / wait_s
                if exchange.prompt_tokens > words:  # or else the prompt was cut
                    self.calibration.counts[words] = exchange.prompt_tokens
