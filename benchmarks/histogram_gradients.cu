// The histogram of gradient-boosted trees: each row of a table adds a pair of 64-bit integers to a bin of each feature.
// The peer splits each addition into two of 32 bits, as the libraries for such trees do.
#include <cohort/histogram.cuh>

#include "harness.cuh"

namespace bench::gradients {
namespace {

using pair = cuda::std::array<long long, 2>;

constexpr unsigned threads = 1024;
constexpr unsigned features = 16;
constexpr unsigned bins = features * 256;
constexpr unsigned rows = 1U << 22;

struct job {
  const std::uint8_t* table;
  const longlong2* gradients;
  pair* sums;
};

template <class Add>
__device__ void for_each_cell(const job& work, Add add) {
#pragma unroll 4
  for (auto i = static_cast<unsigned>(grid_rank()); i < rows * features; i += gridDim.x * threads) {
    const longlong2 gradient = work.gradients[i / features];
    add(i % features * 256 + work.table[i], pair{gradient.x, gradient.y});
  }
}

template <unsigned Bytes>
__global__ void __launch_bounds__(threads, Bytes > 100'000 ? 1 : 2) with_cohort(job work) {
  cohort::histogram_accumulator sums{
      cohort::this_block{}, cuda::std::span<pair, bins>{work.sums, bins},
      cohort::scratch{cuda::std::span<cuda::std::byte, Bytes>{cohort::dynamic_shared(), Bytes}}};
  for_each_cell(work, [&](unsigned bin, const pair& gradient) { sums.add(bin, gradient); });
  sums.flush();
}

__global__ void __launch_bounds__(threads, 2) by_hand(job work) {
  extern __shared__ unsigned long long own[];
  for (unsigned i = threadIdx.x; i < 2 * bins; i += threads) own[i] = 0;
  __syncthreads();
  for_each_cell(work, [&](unsigned bin, const pair& gradient) {
#pragma unroll
    for (unsigned c = 0; c < 2; ++c) {
      auto* halves = reinterpret_cast<unsigned*>(own + 2 * bin + c);
      const auto low = static_cast<unsigned>(gradient[c]);
      const unsigned carry = atomicAdd(halves, low) + low < low ? 1 : 0;
      atomicAdd(halves + 1, static_cast<unsigned>(gradient[c] >> 32) + carry);
    }
  });
  __syncthreads();
  for (unsigned i = threadIdx.x; i < 2 * bins; i += threads)
    atomicAdd(reinterpret_cast<unsigned long long*>(work.sums) + i, own[i]);
}

__global__ void plainly(job work) {
  for_each_cell(work, [&](unsigned bin, const pair& gradient) {
    for (unsigned c = 0; c < 2; ++c) atomicAdd(reinterpret_cast<unsigned long long*>(&work.sums[bin][c]), gradient[c]);
  });
}

void run() {
  const std::string name = "weighted/pairs of 64-bit gradients";
  constexpr unsigned one_copy = bins * sizeof(pair);
  if (!wanted(name) || !fits_in_a_block(2 * one_copy)) return;
  const buffer<std::uint8_t> table(std::size_t{rows} * features);
  const buffer<longlong2> gradients(rows);
  const buffer<pair> sums(bins);
  const buffer<pair> expected(bins);
  for_each_index(table.size(), [cells = table.data(), weights = gradients.data()] __device__(std::size_t i) {
    cells[i] = static_cast<std::uint8_t>(random_bits(i));
    if (i < rows) weights[i] = {static_cast<int>(random_bits(i, 1)) * 256LL, random_bits(i, 2) * 64LL};
  });
  const auto launcher = [&](void (*kernel)(job), unsigned resident, unsigned bytes, const buffer<pair>& out) {
    return [=, &table, &gradients, &out] {
      out.clear();
      launch({sm_count() * resident, threads, bytes}, kernel, job{table.data(), gradients.data(), out.data()});
    };
  };
  launcher(plainly, 2, 0, expected)();

  row r(name, microseconds, {.of_peer = 1});
  r.check = [&](side /*who*/) { return same(sums, expected); };
  r.ours("accumulator, 64K", launcher(with_cohort<one_copy>, 2, one_copy, sums));
  r.ours("accumulator, 128K", launcher(with_cohort<2 * one_copy>, 1, 2 * one_copy, sums));
  r.peer("by hand, 2/SM", launcher(by_hand, 2, one_copy, sums));
  r.peer("by hand, 1/SM", launcher(by_hand, 1, one_copy, sums));
  r.report();
}

const topic registered{"2 histogram of gradients", run};

}  // namespace
}  // namespace bench::gradients
