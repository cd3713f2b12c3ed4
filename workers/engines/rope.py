"""Stretches a safetensors model's context, by overriding part of its config.json."""

import json

from workers.contract.specs.variants import rope_scale_of
from workers.core.errors import JobError
from workers.engines.base import Launch


def rope_overrides(launch: Launch) -> str:
    """Return the JSON that vLLM and SGLang lay over the model's config."""
    config = json.loads((launch.path / "config.json").read_bytes())
    of_text = config.get("text_config") or config
    own = of_text.get("rope_parameters") or of_text.get("rope_scaling") or {}
    kind = own.get("rope_type") or own.get("type") or "default"
    if kind != "default":
        raise JobError(f"This model has RoPE scaling of its own ({kind}).")

    # An override replaces the whole entry, and a base that is lost becomes 10,000.
    kept = ("rope_theta", "partial_rotary_factor")
    rope = {name: of_text[name] for name in kept if name in of_text} | own
    rope.pop("type", None)
    rope["rope_type"] = launch.variant["rope_scaling"]
    rope["factor"] = float(rope_scale_of(launch.variant))
    rope["original_max_position_embeddings"] = launch.native_context()
    # Transformers 4 reads the first name, and 5 the second.
    overrides = {"rope_scaling": rope, "rope_parameters": rope}
    return json.dumps(overrides if of_text is config else {"text_config": overrides})
