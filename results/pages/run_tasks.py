"""What a run's page says of its accuracies."""

from results.models import FigureVersion
from results.pages.answers import tasks
from results.pages.answers.recall_curves import Curves
from results.pages.sentences import Sentence, listed
from workers.contract import BARE, part_and_tasks

MOST_PARTS = 4


def _shares(figures: list[FigureVersion]) -> list[FigureVersion]:
    accuracies = [figure for figure in figures if figure.metric == "accuracy_pct"]
    return [one for one in accuracies if one.value is not None and not one.withdrawn]


def about_its_tasks(name: str, figures: list[FigureVersion]) -> Sentence | None:
    shares = _shares(figures)
    if not shares:
        return None
    if shares[0].depth:
        curves = Curves(shares)
        reaches = curves.in_words(list(curves.by_kind)[:MOST_PARTS])
        words = "{}: its usable context is {}."
        return Sentence(words, name, reaches) if reaches.parts else None
    parts = []
    for share in shares[:MOST_PARTS]:
        part = part_and_tasks(share.scenario)[0]
        where = {"": "of the tasks", BARE: BARE}.get(part, f"in {part}")
        if tasks.is_unfinished(share):
            verb = "was" if share.n == 1 else "were"
            where += f" (only {share.n} {verb} scored before it ended early)"
        parts.append(Sentence("{} {}", tasks.a_share(share), where))
    return Sentence("{} solves {}.", name, listed(parts))
