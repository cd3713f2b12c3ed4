"""A comparison's verdict as a sentence."""

from results.core.comparing import Verdict


def in_words(verdict: Verdict, *, same_weights: bool = False) -> str:
    """With `same_weights`, the two figures' models differ only in name."""
    if not verdict.comparable:
        return f"Not comparable: they differ in {_differences(verdict)}."
    words = "A tie within noise" if verdict.tie else "Like for like"
    if verdict.subject == "model" and same_weights:
        words += "; these are the same weights"
    elif verdict.subject:
        words += f"; only the {_spaced(verdict.subject)} differs"
    if verdict.unstated:
        unstated = ", ".join(_spaced(name) for name in verdict.unstated)
        words += f". Unstated in both: {unstated}"
    return f"{words}."


def _differences(verdict: Verdict) -> str:
    parts = []
    for name, (a, b) in verdict.differences.items():
        parts.append(f"{_spaced(name)} ({a or 'unstated'} against {b or 'unstated'})")
    return "; ".join(parts)


def _spaced(name: str) -> str:
    return name.replace("_", " ")
