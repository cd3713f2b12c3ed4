"""Input files that need no Django."""

from pathlib import Path

import gguf
import numpy

FIXTURES = Path(__file__).parent.parent / "fixtures"


def write_gguf(
    path,
    architecture="llama",
    name="Tiny",
    fill=1.0,
    context=2048,
    rope=None,
    tensor_name="token_embd.weight",
):
    writer = gguf.GGUFWriter(path, architecture)
    writer.add_name(name)
    writer.add_context_length(context)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    for key, value in (rope or {}).items():
        kind = gguf.GGUFValueType.get_type(value)
        writer.add_key_value(f"{architecture}.rope.{key}", value, kind)
    tensor = numpy.full((8, 32), fill, dtype=numpy.float32)
    writer.add_tensor(tensor_name, tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path
