#!/usr/bin/env python3
"""Times PyTorch's top-k, median, softmax, RMS norm and sparse product, then runs cohort_bench with them as peers.

    torch_peers.py COHORT_BENCH [FILTER] [--json FILE]

The rows' names, sizes and distributions are those of top_k.cu, inference.cu, rows.cu and ragged.cu.
"""
import argparse
import statistics
import subprocess
import sys
import tempfile

REPETITIONS = 9
CYCLES_TO_QUEUE = 10_000_000
ROW_ELEMENTS = 7 << 24
ENTRIES = 1 << 26
COLUMNS = 1 << 22
SMALL_K = [(8, 4096, 8192), (32, 4096, 8192), (8, 151936, 256), (32, 151936, 256), (8, 151936, 1), (50, 151936, 1)]


def median_milliseconds(torch, call):
    """The calls queue up behind a kernel that waits, so that Python's own time is not measured."""
    call()
    events = [torch.cuda.Event(enable_timing=True) for _ in range(REPETITIONS + 1)]
    torch.cuda._sleep(CYCLES_TO_QUEUE)
    events[0].record()
    for event in events[1:]:
        call()
        event.record()
    torch.cuda.synchronize()
    return statistics.median(start.elapsed_time(end) for start, end in zip(events, events[1:]))


def peer_calls(torch):
    """Yields each row's name, its peer's label and a call, which is good until the next is asked for."""
    for rows, title in (1, "1 row"), (128, "128 rows"):
        normal = torch.randn(rows, 131072, device="cuda")
        sixteen = torch.randint_like(normal, 16)
        for kind, scores in ("random", normal), ("ties", torch.floor(normal * 2) / 2), ("sixteen", sixteen):
            yield f"top-k/2048 of 131072, {title} {kind}", "torch.topk", lambda: torch.topk(scores, 2048)

    for k, length, rows in SMALL_K:
        scores = torch.randn(rows, length, device="cuda")
        name = f"top-k/{k} of {length}, {rows} row{'s' if rows > 1 else ''} random"
        yield name, "torch.topk", lambda: torch.topk(scores, k)

    values = torch.randn(ENTRIES, device="cuda") + 5
    yield "inference/median of 2^26 floats", "torch.median", values.median

    elements = torch.randn(ROW_ELEMENTS, device="cuda", dtype=torch.bfloat16)
    for length in (7 << power for power in range(4, 16)):
        table = elements.view(-1, length)
        weights = torch.rand(length, device="cuda", dtype=torch.bfloat16) + 0.5
        yield f"softmax/{length}", "torch.softmax", lambda: torch.softmax(table, -1)
        yield f"rms-norm/{length}", "torch.rms_norm", lambda: torch.rms_norm(table, [length], weights, 1e-5)

    lengths = (2 * (1 - torch.rand(ENTRIES // 2, device="cuda", dtype=torch.float64)) ** -0.9).long()
    ends = lengths.clamp(max=ENTRIES).cumsum(0)
    offsets = torch.cat([ends.new_zeros(1), ends[ends < ENTRIES], ends.new_full((1,), ENTRIES)]).int()
    columns = torch.randint(COLUMNS, (ENTRIES,), device="cuda", dtype=torch.int32)
    matrix = torch.sparse_csr_tensor(offsets, columns, torch.rand(ENTRIES, device="cuda"), (len(offsets) - 1, COLUMNS))
    vector = torch.rand(COLUMNS, device="cuda")
    yield "sparse/matrix times vector", "cuSPARSE, by torch.mv", lambda: torch.mv(matrix, vector)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cohort_bench")
    parser.add_argument("filter", nargs="?", default="")
    parser.add_argument("--json", metavar="FILE")
    arguments = parser.parse_args()
    try:
        import torch
    except ImportError:
        sys.exit("torch_peers.py needs PyTorch 2.4 or later with CUDA; cohort_bench alone runs without it")

    print(f"PyTorch {torch.__version__} on {torch.cuda.get_device_name()}", flush=True)
    with tempfile.NamedTemporaryFile("w", suffix=".tsv") as times:
        for name, label, call in peer_calls(torch):
            if arguments.filter in name:
                print(name, label, median_milliseconds(torch, call), sep="\t", file=times, flush=True)
        torch.cuda.empty_cache()
        json = ["--json", arguments.json] if arguments.json else []
        return subprocess.run([arguments.cohort_bench, arguments.filter, "--peers", times.name, *json]).returncode


if __name__ == "__main__":
    sys.exit(main())
