"""The ways in which a job can end without a figure."""

from workers.contract.receipt import Command


class JobError(Exception):
    """A job cannot be done, and another attempt would fail the same way."""

    permanent = True


class TransientError(JobError):
    """A job failed for a reason that may pass, such as a broken download."""

    permanent = False


class CrashError(TransientError):
    """A program died by itself, which its settings may well have caused."""


class HangError(TransientError):
    """A program stopped answering, which its settings may well have caused."""


class OutOfTimeError(Exception):
    """A part of a job has used up its time. The job goes on."""


class RefusedError(JobError):
    """The engine does not know the model's architecture, a result that is published."""

    def __init__(self, words: str, log: Command) -> None:
        super().__init__(words)
        self.log = log
