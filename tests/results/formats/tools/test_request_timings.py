"""Single requests' timings are read, and a cache never passes for a fast prefill."""

import json

import pytest

from tests.results.formats.reading import columns, read
from tests.results.formats.tools.samples import fixture

POINT = ("metric", "value", "prompt_tokens", "output_tokens", "depth")
WHOLE = [("prefill_tps", 1500, 600, None, None), ("decode_tps", 40, 600, 200, None)]
ANSWER = json.loads(fixture("inputs/llama-server-answer.json"))
LM_STUDIO = json.loads(fixture("inputs/lm-studio-stats.json"))
STARTUP = """build: 6000 (abc1234) with cc for x86_64-linux-gnu
  Device 0: Card A, compute capability 8.9, VMM: yes
  Device 1: Card B, compute capability 8.6, VMM: yes
srv    load_model: loading model 'models/Heron-8B-Q4_K_M.gguf'
llama_model_load_from_file_impl: using device CUDA1 (Card B) - 23000 MiB free
load_tensors: offloaded 20/33 layers to GPU
"""


def timings(prefix="", prompt=600, unit="tokens"):
    return (
        f"{prefix}prompt eval time = {prompt / 1.5:10.2f} ms / {prompt:5} tokens "
        "(    0.67 ms per token,  1500.00 tokens per second)\n"
        f"{prefix}       eval time =    5000.00 ms /   200 {unit} "
        "(   25.00 ms per token,    40.00 tokens per second)\n"
    )


def slot(words="", number=0, task=7):
    return f"slot update_slots: id {number:2} | task {task} | {words}"


def ollama_turn(tokens, rate, cached=""):
    return (
        f"total duration: 9s\nprompt eval count: {tokens} token(s)\n{cached}"
        f"prompt eval rate: {rate} tokens/s\n"
        "eval count: 120 token(s)\neval rate: 30.00 tokens/s\n"
    )


@pytest.mark.parametrize(
    "text",
    [
        timings("llama_print_timings: ", unit="runs  "),
        timings("llama_perf_context_print: ", unit="runs  "),
        timings("0.10.806.283 I common_perf_print: ", unit="runs  "),
        timings(slot()),
        timings("> ").replace(".", ","),
        " ".join(timings().split()),
        timings().replace("       eval", "generation eval"),
        "prompt eval time = 400 ms / 600 tokens\neval time = 5000 ms / 200 tokens",
        json.dumps(ANSWER["timings"]),
        json.dumps(ANSWER) + "\n" + timings(),
    ],
    ids=range(10),
)
def test_each_builds_timings(text):
    assert columns(text, *POINT) == WHOLE


def test_the_interactive_clients_line():
    line = "[ Prompt: 37.5 t/s | Generation: 14.3 t/s ]"
    assert columns(line, "metric", "value") == [
        ("prefill_tps", 37.5),
        ("decode_tps", 14.3),
    ]


def test_the_start_of_the_log_gives_the_setup():
    log = f"$ llama-server -fa on \\\n  -ctk q8_0 -ctv q8_0\n{STARTUP}{timings()}"
    [found, _] = columns(log, "model", "quant", "hardware", "engine_build", "config")
    config = "backend=CUDA flash_attention=on kv_dtype=q8_0 n_gpu_layers=20"
    assert found == ("Heron-8B", "Q4_K_M", "Card B", "abc1234", config)


@pytest.mark.parametrize("name", ["llama-server.txt", "llama-sweep-bench.md"])
def test_a_log_may_have_a_web_pages_spaces(name):
    log = fixture(f"golden/inputs/{name}")
    assert read(log.replace(" ", "\xa0")).figures == read(log).figures


def test_a_server_that_starts_again_has_its_own_setup():
    other = STARTUP.replace("Heron", "Egret").replace("abc1234", "def5678")
    log = STARTUP + timings(slot()) + other + timings(slot())
    assert columns(log, "model", "engine_build")[::2] == [
        ("Heron-8B", "abc1234"),
        ("Egret-8B", "def5678"),
    ]


def test_requests_of_other_lengths_are_one_run():
    log = timings(slot()) + timings(slot(task=9), prompt=900)
    found = columns(log, "run", "prompt_tokens")
    assert [tokens for _, tokens in found] == [600, 600, 900, 900]
    assert len({run for run, _ in found}) == 1


@pytest.mark.parametrize(
    "text",
    [
        slot("new prompt, n_keep = 0, n_prompt_tokens = 4000\n") + timings(),
        slot("new prompt, n_keep = 0, task.n_tokens = 4000\n") + timings(slot()),
        slot("stop processing: n_past = 4199, truncated = 0\n") + timings(),
        timings(slot()) + slot("stop processing: n_tokens = 4199, truncated = 0\n"),
        json.dumps(ANSWER["timings"] | {"cache_n": 3400}),
    ],
    ids=range(5),
)
def test_a_cached_prompt_is_depth(text):
    assert columns(text, *POINT) == [
        ("prefill_tps", 1500, 600, None, 3400),
        ("decode_tps", 40, 4000, 200, None),
    ]


@pytest.mark.parametrize(
    "text",
    [
        timings(prompt=1),
        json.dumps(ANSWER["timings"] | {"cache_n": 599, "prompt_n": 1}),
        ollama_turn(800, 20, "prompt eval cached: 799 token(s)\n"),
    ],
    ids=range(3),
)
def test_a_prompt_that_was_cached_whole_has_no_prefill(text):
    figures, warnings = read(text)
    assert [figure["metric"] for figure in figures] == ["decode_tps"]
    assert "cache" in warnings[0]


def test_only_requests_that_overlap_are_flagged():
    log = (
        slot("processing task\n", 0, 1)
        + slot("processing task\n", 1, 2)
        + timings(slot("", 1, 2), prompt=300)
        + timings(slot("", 0, 1), prompt=600)
        + slot("processing task\n", 0, 3)
        + timings(slot("", 0, 3), prompt=900)
    )
    flags = dict(columns(log, "prompt_tokens", "flags"))
    assert ["busy_host" in flags[tokens] for tokens in (300, 600, 900)] == [
        True,
        True,
        False,
    ]


def test_a_stream_that_times_each_chunk_gives_its_last():
    last = ANSWER | {"id": "chat-1"}
    early = last | {"timings": ANSWER["timings"] | {"predicted_n": 5}}
    stream = f"data: {json.dumps(early)}\n\ndata: {json.dumps(last)}\n\ndata: [DONE]\n"
    assert columns(stream, *POINT) == WHOLE


@pytest.mark.parametrize(
    "text",
    [
        fixture("inputs/ollama-cached-count.json"),
        ollama_turn(4000, "800.00", "prompt eval cached: 3600 token(s)\n"),
    ],
    ids=["API", "console"],
)
def test_ollamas_cached_tokens_are_not_prefill(text):
    assert ("prefill_tps", 800, 400, None, 3600) in columns(text, *POINT)


def test_a_chats_later_turns_are_flagged_but_a_new_long_prompt_is_not():
    turns = [(16, 60), (800, 160), (950, 5000), (1100, 5200)]
    chat = "".join(ollama_turn(*turn) for turn in turns)
    found = columns(chat, "value", "flags")
    assert [value for value, flags in found if "cached_prompt" in flags] == [5000, 5200]


def test_lm_studios_newer_answer():
    stats = {
        "input_tokens": 600,
        "total_output_tokens": 200,
        "tokens_per_second": 40.5,
        "time_to_first_token_seconds": 1.088,
        "model_load_time_seconds": 2.5,
    }
    answer = json.dumps({"model_instance_id": "acme/heron-8b@q8_0", "stats": stats})
    assert columns(answer, "model", "quant", "metric", "value", "prompt_tokens") == [
        ("heron-8b", "Q8_0", "decode_tps", 40.5, 600),
        ("heron-8b", "Q8_0", "ttft_ms", 1088, 600),
        ("heron-8b", "Q8_0", "load_s", 2.5, None),
    ]


def test_lm_studios_wait_for_a_repeated_prompt_is_flagged():
    again = LM_STUDIO | {"stats": LM_STUDIO["stats"] | {"time_to_first_token": 0.02}}
    found = columns(json.dumps([LM_STUDIO, again]), "value", "flags")
    assert [value for value, flags in found if "cached_prompt" in flags] == [20]
