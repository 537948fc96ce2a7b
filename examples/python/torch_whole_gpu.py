"""A PyTorch extension that calls whole_gpu: a ragged sum and a table sort, in a CUDA graph, beside PyTorch's own.

It needs cohort installed by pip.
"""

import statistics
from collections.abc import Callable

import torch
from torch.utils.cpp_extension import load_inline

import cohort

SOURCE = r"""
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

#include <cohort/gpu.cuh>

// PyTorch's allocator, as a memory resource.
struct torch_memory {
  static void* allocate(cudaStream_t stream, std::size_t bytes, std::size_t /*alignment*/) {
    return c10::cuda::CUDACachingAllocator::raw_alloc_with_stream(bytes, stream);
  }
  static void deallocate(cudaStream_t, void* memory, std::size_t, std::size_t) {
    c10::cuda::CUDACachingAllocator::raw_delete(memory);
  }
} memory;

// Calls run on PyTorch's current stream. An error arrives in Python as a RuntimeError.
cohort::whole_gpu gpu_of(const at::Tensor& tensor) {
  const c10::cuda::CUDAGuard guard{tensor.device()};
  return {c10::cuda::getCurrentCUDAStream(), memory};
}

template <class T>
cohort::range<T*> all_of(const at::Tensor& vector) {
  TORCH_CHECK(vector.is_cuda() && vector.dim() == 1 && vector.is_contiguous(), "expected a contiguous vector on a GPU");
  return {vector.data_ptr<T>(), vector.numel()};
}

at::Tensor segment_sums(const at::Tensor& values, const at::Tensor& offsets) {
  const at::Tensor sums = at::empty({offsets.numel() - 1}, values.options());
  cohort::reduce(gpu_of(values), cohort::segments{all_of<float>(values), all_of<std::int64_t>(offsets)},
                 all_of<float>(sums));
  return sums;
}

std::vector<at::Tensor> sort_table(const at::Tensor& keys, const at::Tensor& prices, const at::Tensor& times) {
  const std::vector sorted{at::empty_like(keys), at::empty_like(prices), at::empty_like(times)};
  cohort::sort_by_key(gpu_of(keys), all_of<int>(keys), cohort::into{sorted[0].data_ptr<int>()},
                      cohort::column{all_of<float>(prices), all_of<float>(sorted[1])},
                      cohort::column{all_of<std::int64_t>(times), all_of<std::int64_t>(sorted[2])});
  return sorted;
}

TORCH_LIBRARY(cohort_tables, library) {
  library.def("segment_sums", &segment_sums);
  library.def("sort_table", &sort_table);
}
"""
ROWS = 1 << 23

load_inline("cohort_tables", "", SOURCE, extra_include_paths=[cohort.get_include()], extra_cuda_cflags=["-std=c++20"],
            is_python_module=False, no_implicit_headers=True)

torch.manual_seed(1)
keys = torch.zeros(ROWS, dtype=torch.int32, device="cuda")
prices = torch.zeros(ROWS, device="cuda")
times = torch.arange(ROWS, device="cuda")
offsets = (torch.rand(ROWS // 64, dtype=torch.float64, device="cuda") ** 4 * ROWS).long().sort().values
offsets[0], offsets[-1] = 0, ROWS


def replayed(job: Callable[[], list[torch.Tensor]]) -> tuple[list[torch.Tensor], float]:
    """Captures a job, and replays it on new data. Returns its results, and its median time in microseconds."""
    job()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = job()
    torch.manual_seed(2)
    keys.random_()
    prices.random_(0, 4)  # so that the sums are exact
    events = [torch.cuda.Event(enable_timing=True) for _ in range(11)]
    for event in events:
        graph.replay()
        event.record()
    torch.cuda.synchronize()
    spans = [events[i].elapsed_time(events[i + 1]) for i in range(len(events) - 1)]
    keys.zero_()
    prices.zero_()
    return results, 1000 * statistics.median(spans)


def sort_by_torch() -> list[torch.Tensor]:
    in_order, origins = keys.sort(stable=True)
    return [in_order, prices[origins], times[origins]]


def compare(name: str, ours: Callable[[], list[torch.Tensor]], theirs: Callable[[], list[torch.Tensor]]) -> None:
    found, our_time = replayed(ours)
    expected, their_time = replayed(theirs)
    torch.testing.assert_close(found, expected, rtol=0, atol=0)
    print(f"{name} agrees with PyTorch: {our_time:.0f} us against {their_time:.0f} on {torch.cuda.get_device_name()}")


compare("a ragged sum", lambda: [torch.ops.cohort_tables.segment_sums(prices, offsets)],
        lambda: [torch.segment_reduce(prices, "sum", offsets=offsets, unsafe=True)])
compare("a table sort", lambda: torch.ops.cohort_tables.sort_table(keys, prices, times), sort_by_torch)
