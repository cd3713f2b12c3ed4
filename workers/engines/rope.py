"""Stretches a model's context, unless it has a RoPE scaling that this would replace."""

import json

from workers.contract.shapes.gguf_header import GgufHeader, read_gguf_header
from workers.contract.specs.variants import rope_scale_of
from workers.core.errors import JobError
from workers.engines.base import Launch

# A GGUF file holds these scalings as a factor for each frequency, and names none.
SCALING_TENSORS = {
    "rope_freqs.weight": "by frequency",
    "rope_factors_long.weight": "longrope",
}


def rope_overrides(launch: Launch) -> str:
    """Return the JSON that vLLM and SGLang lay over the model's config."""
    config = json.loads((launch.path / "config.json").read_bytes())
    of_text = config.get("text_config") or config
    own = of_text.get("rope_parameters") or of_text.get("rope_scaling") or {}
    kind = own.get("rope_type") or own.get("type") or "default"
    if kind != "default":
        raise _already_scaled(kind)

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


def rope_arguments(launch: Launch) -> list[str]:
    """Return llama-server's arguments."""
    assert launch.weights
    native, scale = launch.native_context(), rope_scale_of(launch.variant)
    try:
        with launch.path.open("rb") as file:
            header = read_gguf_header(file)
    except ValueError as error:
        raise JobError(f"Cannot read the model's own RoPE scaling: {error}.") from error
    architecture = launch.weights.used.architecture
    if kind := _scaling_of_gguf(header, architecture):
        raise _already_scaled(kind)

    arguments = ["--rope-scaling", launch.variant["rope_scaling"]]
    arguments += ["--rope-scale", str(scale), "--yarn-orig-ctx", str(native)]
    # The server caps each slot at the context in the header, whatever the scaling.
    key = f"{architecture}.context_length"
    return [*arguments, "--override-kv", f"{key}=int:{native * scale}"]


def _scaling_of_gguf(header: GgufHeader, architecture: str) -> str:
    """Return the kind of the model's own scaling, or "" if it has none."""
    for tensor in header.tensors:
        if tensor.name in SCALING_TENSORS:
            return SCALING_TENSORS[tensor.name]
    rope = f"{architecture}.rope"
    kind = str(header.values.get(f"{rope}.scaling.type", "linear"))
    old_factor = header.values.get(f"{rope}.scale_linear", 1)
    factor = header.values.get(f"{rope}.scaling.factor", old_factor)
    if kind == "none" or (kind == "linear" and factor in (0, 1)):
        return ""
    return kind


def _already_scaled(kind: str) -> JobError:
    return JobError(f"This model has RoPE scaling of its own ({kind}).")
