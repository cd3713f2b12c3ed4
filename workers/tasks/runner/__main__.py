"""Carries out an order: `python -m runner MODULE ORDER.json`."""

import json
import os
import sys
from importlib import import_module
from pathlib import Path


def main() -> None:
    step, file = sys.argv[1], Path(sys.argv[2])
    os.chdir(file.parent)
    # A host's own settings for these could change a run, or report it somewhere.
    for name in list(os.environ):
        if name.startswith(("INSPECT_", "OPENAI_", "OTEL_")):
            del os.environ[name]
    os.environ["PYTHON_DOTENV_DISABLED"] = "1"
    import_module(f"{__package__}.{step}").carry_out(json.loads(file.read_text()))


if __name__ == "__main__":
    main()
