"""A PyTorch extension that finds the k greatest elements in each row of a matrix, checked against PyTorch.

It needs cohort installed by pip.
"""

import torch
from torch.utils.cpp_extension import load_inline

import cohort

SOURCE = r"""
#include <ATen/Dispatch.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

#include <cohort/reduce.cuh>
#include <cohort/select.cuh>

constexpr unsigned threads = 256;

// scalar_t is float, c10::Half or c10::BFloat16. cohort knows the last two for the numbers that they are.
template <class scalar_t>
__global__ void __launch_bounds__(threads)
    top_k_rows(const scalar_t* in, unsigned columns, unsigned k, scalar_t* values, std::int64_t* indices, float* sums) {
  const cohort::this_block block{cohort::block_dims<threads>()};
  const std::size_t row = blockIdx.x;
  const cohort::range scores{in + row * columns, columns};
  (void)cohort::top_k(block, scores, k, values + row * k, indices + row * k);
  if (const auto sum = cohort::reduce(block, scores, cohort::to_root)) sums[row] = *sum;
}

// The values, their indices, and each row's sum.
std::tuple<at::Tensor, at::Tensor, at::Tensor> top_k(const at::Tensor& matrix, std::int64_t k) {
  TORCH_CHECK(matrix.is_cuda() && matrix.dim() == 2 && matrix.size(1) > 0, "expected a matrix on a GPU, with columns");
  TORCH_CHECK(matrix.size(0) <= INT32_MAX && matrix.size(1) <= INT32_MAX, "the matrix is too large");
  TORCH_CHECK(k >= 0 && k <= matrix.size(1) && k <= cohort::max_top_k,
              "k must be from 0 to the number of columns, and at most ", cohort::max_top_k);
  const c10::cuda::CUDAGuard guard{matrix.device()};
  const at::Tensor in = matrix.contiguous();
  const at::Tensor values = at::empty({in.size(0), k}, in.options());
  const at::Tensor indices = at::empty({in.size(0), k}, in.options().dtype(at::kLong));
  const at::Tensor sums = at::empty({in.size(0)}, in.options().dtype(at::kFloat));
  const auto launch = [&]<class scalar_t>(const scalar_t* data) {
    if (in.size(0) == 0) return;
    top_k_rows<<<in.size(0), threads, 0, c10::cuda::getCurrentCUDAStream()>>>(
        data, in.size(1), k, values.data_ptr<scalar_t>(), indices.data_ptr<std::int64_t>(), sums.data_ptr<float>());
    C10_CUDA_KERNEL_LAUNCH_CHECK();
  };
  AT_DISPATCH_SWITCH(in.scalar_type(), "top_k",
                     AT_DISPATCH_CASE(at::kFloat, [&] { launch(in.const_data_ptr<scalar_t>()); })
                     AT_DISPATCH_CASE_REDUCED_FLOATING_TYPES([&] { launch(in.const_data_ptr<scalar_t>()); }));
  return {values, indices, sums};
}

TORCH_LIBRARY(cohort_example, library) { library.def("top_k", &top_k); }
"""

load_inline("cohort_top_k", "", SOURCE, extra_include_paths=[cohort.get_include()], extra_cuda_cflags=["-std=c++20"],
            is_python_module=False, no_implicit_headers=True)

torch.manual_seed(1)
for dtype in (torch.float32, torch.float16, torch.bfloat16):
    for columns, k in ((1, 1), (1000, 8), (32_001, 50), (131_072, 256)):
        scores = torch.randn(64, columns, dtype=dtype, device="cuda") + 1
        scores[0, columns // 2] = torch.nan
        values, indices, sums = torch.ops.cohort_example.top_k(scores, k)
        torch.testing.assert_close(values, scores.topk(k).values, rtol=0, atol=0, equal_nan=True)
        # torch.topk leaves the order of ties open; ours is that of a stable sort.
        assert torch.equal(indices, scores.sort(descending=True, stable=True).indices[:, :k])
        torch.testing.assert_close(sums, scores.double().sum(1).float(), rtol=1e-5, atol=1e-3, equal_nan=True)
print("top_k and the sums agree with PyTorch for float32, float16 and bfloat16")
