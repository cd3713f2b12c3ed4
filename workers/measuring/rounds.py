"""Shares a job's repetitions out between rounds, in which its configs take turns.

A host drifts as it warms up, and each start of an engine lands a little differently.
Rounds keep the first out of a comparison, and let its interval include the second.
"""

from workers.contract import AUTO, PROTOCOL_SPECS, JobSpec


def rounds_of(job: JobSpec) -> list[JobSpec]:
    """Return the job as each round runs it."""
    repetitions = job.options.get("repetitions", 1)
    if not job.variant:
        return [job]
    spec = PROTOCOL_SPECS[job.protocol]
    count = spec.experiment_rounds(repetitions)
    if count == 1 or repetitions == AUTO or spec.repetitions_shape_the_load:
        return [job] * count

    kept = repetitions - spec.discarded_repetitions
    rounds = []
    for index in range(count):
        share = len(range(index, kept, count)) + spec.discarded_repetitions
        options = job.options | {"repetitions": share}
        rounds.append(job.model_copy(update={"options": options}))
    return rounds
