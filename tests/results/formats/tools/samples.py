"""Holds small files that between them reach every part of the tools' parsers."""

import json

from tests.results.formats.reading import markdown
from tests.support.files import FIXTURES


def fixture(name):
    return (FIXTURES / name).read_text()


def only(document, *keys):
    return {key: document[key] for key in keys}


VLLM = {
    "backend": "vllm",
    "model_id": "acme/Tiny",
    "completed": 8,
    "failed": 2,
    "max_concurrency": 4,
    "request_rate": "inf",
    "total_input_tokens": 800,
    "total_output_tokens": 400,
    "output_throughput": 90.5,
    "mean_ttft_ms": 30,
    "p99_ttft_ms": 44,
}
SGLANG = {
    "backend": "sglang-oai",
    "date": "20260811-101500",
    "server_info": {"model_path": "acme/Tiny", "version": "0.5.5"},
    "completed": 8,
    "num_prompts": 10,
    "request_rate": 2.5,
    "total_input": 800,
    "total_output": 400,
    "total_output_retokenized": 12,
    "output_throughput": 90.5,
    "mean_tpot_ms": 30.5,
    "median_tpot_ms": 29.5,
    "std_tpot_ms": 1.5,
}
SGLANG_CONSOLE = """=========== Serving Benchmark Result ===========
Backend:                                 sglang
Max request concurrency:                 not set
Successful requests:                     10
Total generated tokens:                  1000
Total generated tokens (retokenized):    12
Output token throughput (tok/s):         55.50
Mean TTFT (ms):                          20.25
"""
MLX_GENERATE = """Prompt: 7 tokens, 16.2 tokens-per-sec
Generation: 20 tokens, 98.7 tokens-per-sec
"""
MLX_BENCHMARK = """mlx_lm.benchmark --model acme/Tiny -p 512 -g 128 -b 4
Trial 1: prompt_tps=899.0, generation_tps=79.0, peak_memory=4.5
Trial 2: prompt_tps=901.0, generation_tps=81.0, peak_memory=4.5
Averages: prompt_tps=900.0, generation_tps=80.0, peak_memory=4.5
"""
LLAMA_BENCH_LOG = "llama-bench -m Tiny.gguf\n"
LLAMA_BENCH_LOG += "  Device 0: Card A, compute capability 8.9\n"
LLAMA_BENCH_LOG += markdown(
    "model | params | backend | ngl | sm | mg | dev | test | t/s",
    "tiny Q8_0 | 1.00 B | CUDA | 20 | none | 0 | CUDA0 | tg128 @ d512 | 50.50 ± 0.50",
)
# The log names the machine of the first table alone.
TWO_MACHINES = "  Device 0: Card A, compute capability 8.9\n" + "".join(
    markdown("model | backend | test | t/s", f"tiny Q8_0 | {backend} | tg128 | {speed}")
    + "\nbuild: abc1234 (5000)\n\n"
    for backend, speed in (("CUDA", "50.50 ± 0.50"), ("Metal", "20.50 ± 0.50"))
)
LLAMA_BENCH_CSV = """model_filename,model_n_params,n_prompt,n_gen,avg_ts,test_time
"Tiny-Q8_0.gguf","1000000000","0","128","50.5","2026-08-11T10:00:00Z"
"""
LLAMA_BENCHY_CSV = """model,test_name,t_s_mean,t_s_std,t_s_req_mean,ttfr_mean
Tiny,ctx_tg32 @ d512 (c2),80.5,0.5,41.5,70.0
"""
GENAI_PERF = {
    "time_to_first_token": {"unit": "ns", "avg": "20250000", "max": 30000000},
    "error_request_count": {"avg": 1},
    "input_config": {
        "model_names": ["acme/Tiny"],
        "perf_analyzer": {"stimulus": {"request_rate": 2}},
    },
}
GENAI_PERF_CSV = """Metric,avg,min
Time To First Token (ns),20250000,19000000
Num Input Token,100,100

Metric,Value
Output Token Throughput (per sec),55.50
"""


def llama_bench():
    row = json.loads(fixture("llama-bench_Q8_0.json"))[0]
    on_one_gpu = {"backends": "CUDA", "gpu_info": "Card A", "split_mode": "none"}
    return row | on_one_gpu | {"n_gpu_layers": 20}


def llama_benchy():
    report = json.loads(fixture("llama-benchy.json"))
    benchmark = only(
        report["benchmarks"][0],
        "context_size",
        "prompt_size",
        "response_size",
        "tg_throughput",
        "tg_req_throughput",
    )
    return report | {"benchmarks": [benchmark | {"concurrency": 2}]}


def ollama():
    answer = json.loads(fixture("ollama_cache_repeat.json"))
    del answer["context"]
    return answer


def aiperf():
    export = only(
        json.loads(fixture("profile_export_aiperf.json")),
        "request_count",
        "output_token_throughput",
        "start_time",
    )
    return export | {
        "input_sequence_length": {"avg": 128.5},
        "input_config": {
            "models": {"items": [{"name": "acme/Tiny"}]},
            "phases": [{"kind": "warmup"}, {"concurrency": 8, "rate": 2}],
        },
    }


def guidellm():
    timing = {"mean": 20.5, "std_dev": 1.5, "percentiles": {"p50": 20.0}}
    benchmark = {
        "start_time": 1786442400.5,
        "config": {
            "strategy": {"type_": "constant", "rate": 2.5, "streams": 4},
            "backend": {"model": "acme/Tiny"},
        },
        "metrics": {
            "request_totals": {"successful": 8, "errored": 2},
            "prompt_token_count": {"successful": {"mean": 100.5}},
            "output_token_count": {"successful": {"mean": 50.5}},
            "output_tokens_per_second": {"successful": {"mean": 90.5}},
            "time_to_first_token_ms": {"successful": timing},
            "inter_token_latency_ms": {"successful": timing},
        },
    }
    return {"benchmarks": [benchmark]}


def receipt(protocol, engine="llama.cpp", **evidence):
    return {
        "format": "benchsite-receipt",
        "worker_version": "1",
        "job": {
            "model": "Tiny",
            "quant": "Q8_0",
            "engine": engine,
            "protocol": protocol,
        },
        "started_at": "2026-08-11T10:00:00Z",
        "finished_at": "2026-08-11T10:01:00Z",
        "machine": {"system": "Linux", "cpu": "CPU", "cpu_threads": 2, "memory_gib": 8},
        "passes": [{"engine": {"name": engine}, **evidence}],
    }


def command(*argv, stdout=""):
    return {"argv": list(argv), "exit_code": 0, "stdout": stdout, "stderr": ""}


EXCHANGE = {
    "sent_s": 0,
    "first_token_s": 0.2,
    "last_token_s": 2.2,
    "ended_s": 2.2,
    "prompt_tokens": 100,
    "output_tokens": 101,
}
BATCH = {
    "workload": {"prompt_tokens": 100, "output_tokens": 101},
    "metrics": ["decode_tps", "ttft_ms", "total_output_tps"],
    "exchanges": [EXCHANGE, EXCHANGE],
}
SUITE_BATCH = {
    "workload": {"scenario": "code"},
    "metrics": ["live_tps"],
    "exchanges": [EXCHANGE | {"answer": "Yes.", "score": 4}],
}
OLLAMA_BOOT = {
    "served_model": "tiny",
    "context": 512,
    "log": command("ollama", stdout='"kv cache" device=CUDA0 size="16.0 MiB"'),
    "reported": {"size": 2000, "size_vram": 1000},
}
BENCH_OUTPUT = '[{"n_prompt": 0, "n_gen": 128, "avg_ts": 50.5, "samples_ts": [50, 51]}]'
BENCH_RECEIPT = receipt(
    "bench",
    commands=[command("llama-bench", stdout=BENCH_OUTPUT)],
    variant={"threads": 2},
)
POWER = {"sensor": "NVML", "limit_w": 300, "idle_w": [20, 21], "samples": [[1, 299]]}

JSON_SAMPLES = {
    "llama-bench": llama_bench(),
    "llama-benchy": llama_benchy(),
    "Ollama": ollama(),
    "AIPerf": aiperf(),
    "GenAI-Perf": GENAI_PERF,
    "GuideLLM": guidellm(),
    "vLLM": VLLM,
    "SGLang": SGLANG,
    "llama-server": json.loads(fixture("inputs/llama-server-answer.json")),
    "llama-sweep-bench": json.loads(fixture("inputs/sweep.jsonl")),
    "LM Studio": json.loads(fixture("inputs/lm-studio-stats.json")),
    "Ollama with a cache": json.loads(fixture("inputs/ollama-cached-count.json")),
    "bench receipt": BENCH_RECEIPT,
    "sustained receipt": receipt("sustained", batches=[BATCH], power=POWER),
    "suite receipt": receipt("suite", batches=[SUITE_BATCH], judge="Big"),
    "footprint receipt": receipt("footprint", "Ollama", boots=[OLLAMA_BOOT]),
}
TEXT_SAMPLES = {
    "llama-bench log": LLAMA_BENCH_LOG,
    "llama-bench CSV": LLAMA_BENCH_CSV,
    "llama-benchy Markdown": fixture("llama-benchy.md"),
    "llama-benchy CSV": LLAMA_BENCHY_CSV,
    "Ollama console": fixture("ollama_run_verbose.stderr"),
    "GenAI-Perf CSV": GENAI_PERF_CSV,
    "SGLang console": SGLANG_CONSOLE,
    "llama-server log": fixture("inputs/llama-server-timings.txt"),
    "llama-batched-bench": fixture("golden/inputs/llama-batched-bench.md"),
    "mlx-lm generate": MLX_GENERATE,
    "mlx-lm benchmark": MLX_BENCHMARK,
}
