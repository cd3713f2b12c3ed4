"""Notices different models that llama.cpp describes alike, such as "llama 8B"."""

from dataclasses import dataclass, field

from results.core.records import RunData
from results.formats.base import NAMED_IN_FILE, Upload
from results.formats.tools.values import JsonObject


@dataclass
class Namesakes:
    """What a file says of the size of each model that it does not name."""

    # Both are by description. A file's size depends on the quant too.
    parameters: dict[str, set[str]] = field(default_factory=dict)
    sizes: dict[tuple[str, str], set[str]] = field(default_factory=dict)

    def add(self, run: RunData, setup: JsonObject) -> None:
        description = run.details.get(NAMED_IN_FILE)
        if run.model or not description:
            return
        if parameters := setup.get("params") or setup.get("model_n_params"):
            self.parameters.setdefault(description, set()).add(str(parameters))
        if size := setup.get("size") or setup.get("model_size"):
            self.sizes.setdefault((description, run.quant), set()).add(str(size))

    def warn(self, upload: Upload) -> None:
        differences = {}
        for (description, _), sizes in self.sizes.items():
            if len(sizes) > 1:
                differences[description] = f"size ({_two_of(sizes)})"
        for description, counts in self.parameters.items():
            if len(counts) > 1:
                differences[description] = f"parameters ({_two_of(counts)})"
        for description, difference in differences.items():
            upload.warn(
                f"The results for {description!r} differ in {difference}, so they may "
                "be of different models, yet all get one name. "
                "If they are, import each model's on its own."
            )


def _two_of(values: set[str]) -> str:
    return " and ".join(value[:40] for value in sorted(values)[:2])
