#!/usr/bin/env python3
"""Compares cohort and CUB by the CPU time that nvcc takes over a file, and the machine code that it makes.

It needs no GPU. Both sides use the CCCL that --cccl names, or else the toolkit's.
"""
import argparse
import json
import resource
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

INCLUDE = Path(__file__).resolve().parent.parent / "include"


class File(NamedTuple):
    name: str
    most_time: float  # as a share of CUB's
    most_code: float
    cohort: str
    cub: str


FILES = [
    File("A kernel with one block reduction", 0.85, 2, """
#include <cohort/reduce.cuh>

__global__ void sum(const float* in, float* out) {
  const float total = cohort::reduce(cohort::this_block{cohort::block_dims<256>()}, in[threadIdx.x]);
  if (threadIdx.x == 0) *out = total;
}
""", """
#include <cub/block/block_reduce.cuh>

__global__ void sum(const float* in, float* out) {
  using reducer = cub::BlockReduce<float, 256>;
  __shared__ reducer::TempStorage storage;
  const float total = reducer(storage).Sum(in[threadIdx.x]);
  if (threadIdx.x == 0) *out = total;
}
"""),
    File("One `sort_by_key` from the host", 1.3, 2, """
#include <cohort/gpu.cuh>

void sort(const cohort::whole_gpu& gpu, unsigned* keys, unsigned* values, int count) {
  cohort::sort_by_key(gpu, cohort::range{keys, count}, values);
}
""", """
#include <cub/device/device_radix_sort.cuh>

void sort(void* storage, std::size_t& bytes, unsigned* keys, unsigned* values, int count) {
  cub::DeviceRadixSort::SortPairs(storage, bytes, keys, keys + count, values, values + count, count);
}
"""),
]


def cpu_seconds(command: list[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def code_bytes(nvcc: list[str], source: Path) -> int:
    cubin = source.with_suffix(".cubin")
    subprocess.run([*nvcc, "-cubin", source, "-o", cubin], check=True)
    sections = subprocess.run(["size", "-A", cubin], check=True, capture_output=True, text=True).stdout
    return sum(int(line.split()[1]) for line in sections.splitlines() if line.startswith(".text"))


def measure(file: File, nvcc: list[str], repetitions: int, folder: Path) -> dict[str, object]:
    sources = [folder / "cohort.cu", folder / "cub.cu"]
    sources[0].write_text(file.cohort)
    sources[1].write_text(file.cub)
    rounds = [[cpu_seconds([*nvcc, "-c", str(source), "-o", str(source.with_suffix(".o"))]) for source in sources]
              for _ in range(repetitions)]
    ours, peer = (statistics.median(times) for times in zip(*rounds))
    our_code, peer_code = (code_bytes(nvcc, source) for source in sources)
    verdict = "met" if ours <= file.most_time * peer and our_code <= file.most_code * peer_code else "MISSED"
    print(f"{file.name}: {ours:.2f} s, {ours / peer:.2f} of CUB's (at most {file.most_time}); "
          f"{our_code} bytes, {our_code / peer_code:.2f} of CUB's (at most {file.most_code}): {verdict}")
    return {"name": file.name, "cohort_seconds": ours, "cub_seconds": peer, "cohort_bytes": our_code,
            "cub_bytes": peer_code, "verdict": verdict}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nvcc", default="nvcc")
    parser.add_argument("--cccl", metavar="FOLDER", type=Path, help="the folder that holds cub/")
    parser.add_argument("--repetitions", type=int, default=5)
    parser.add_argument("--json", metavar="FILE", type=Path)
    arguments = parser.parse_args()

    nvcc = [arguments.nvcc, "-std=c++20", "-O3", "-arch=sm_90", f"-I{INCLUDE}"]
    if arguments.cccl:
        nvcc.append(f"-I{arguments.cccl}")
    with tempfile.TemporaryDirectory() as folder:
        files = [measure(file, nvcc, arguments.repetitions, Path(folder)) for file in FILES]
    if arguments.json:
        banner = subprocess.run([arguments.nvcc, "--version"], check=True, capture_output=True, text=True).stdout
        version = banner.partition("release ")[2].partition(",")[0]
        arguments.json.write_text(json.dumps({"nvcc": version, "files": files}) + "\n")


if __name__ == "__main__":
    main()
