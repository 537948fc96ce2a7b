// The whole GPU beside CUB's device algorithms, with Thrust's iterators, and past 2^32 elements.
#include <thrust/device_ptr.h>
#include <thrust/iterator/counting_iterator.h>

#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

#include "lengths.cuh"
#include "support/runtime.hpp"

namespace host {
namespace {

using test::detail::check;

TEST_CASE("scan and compaction agree with CUB") {
  cohort::whole_gpu gpu;
  const test::buffer<unsigned char> storage(1 << 22);
  std::size_t bytes = storage.size();
  for (const std::size_t n : lengths()) {
    INFO(n);
    const test::buffer in{test::random_vector<int>(n, -99, 99)};
    const test::buffer<int> ours(n);
    const test::buffer<int> theirs(n);
    const test::buffer<std::uint64_t> count(1);
    const cohort::range data{thrust::device_pointer_cast(in.data()), n};

    const std::uint64_t kept = cohort::compact(gpu, data, is_below{0}, thrust::device_pointer_cast(ours.data()));
    check(cub::DeviceSelect::If(storage.data(), bytes, in.data(), theirs.data(), count.data(), n, is_below{0}));
    CHECK(kept == count.to_host()[0]);
    CHECK(test::first_mismatch(ours.to_host(), theirs.to_host()) == test::same);

    cohort::exclusive_scan(gpu, data, ours.data());
    check(cub::DeviceScan::ExclusiveSum(storage.data(), bytes, in.data(), theirs.data(), n));
    CHECK(test::first_mismatch(ours.to_host(), theirs.to_host()) == test::same);
  }
}

TEST_CASE("the workspace of a selection is what the manual says") {
  const cohort::whole_gpu gpu;
  float* const values = nullptr;
  for (std::uint64_t n = 1 << 17; n < std::uint64_t{1} << 34; n += n / 3) {
    const cohort::range keys{values, n};
    const cohort::segments cut{keys, cohort::range<const std::uint64_t*>{nullptr, n / 100'000 + 1}};
    const auto most = [&](std::uint64_t results) { return (n / 16 + 2 * results) * sizeof(float) + 400'000; };
    CAPTURE(n);
    CHECK(gpu.workspace_bytes(cohort::top_k, keys, 2048, values, cohort::discard) < most(2048));
    CHECK(gpu.workspace_bytes(cohort::top_k, cut, 1000, values, cohort::discard) < most(n / 100'000 * 1000));
    CHECK(gpu.workspace_bytes(cohort::nth, keys, n / 2) < most(1));
  }
}

TEST_CASE("the workspace of a sort or partition is what the manual says") {
  const cohort::whole_gpu gpu;
  unsigned* const values = nullptr;
  for (std::uint64_t n = 1; n < std::uint64_t{1} << 34; n += n / 3 + 1) {
    CAPTURE(n);
    const cohort::range<float*> keys{nullptr, n};
    CHECK(gpu.workspace_bytes(cohort::sort_by_key, keys, values) < n * (8 + 1) + 100'000);
    CHECK(gpu.workspace_bytes(cohort::sort, cohort::range<short*>{nullptr, n}) < n * (2 + 1) + 1'000'000);
    CHECK(gpu.workspace_bytes(cohort::sort_by_key, cohort::segments{keys, cohort::range{values, n}}, values) <
          n * (8 + 3) + 100'000);
    const cohort::column moved{values, values};
    CHECK(gpu.workspace_bytes(cohort::partition_by, cohort::range{values, n}, cohort::range{values, 257}, moved) <
          n * (4 + 1) + 1'000'000);
    CHECK(gpu.workspace_bytes(cohort::partition_by, cohort::range{values, n}, cohort::range{values, 9999}, moved) <
          n * (8 + 9) + 1'000'000);
  }
}

// The highest key is so rare that one tile gathers it from the whole array.
struct scrambled {
  __device__ unsigned char operator()(unsigned char /*x*/, std::uint64_t position) const {
    return position % 99'999'989 == 0 ? 255 : (position * position * 0x9e3779b97f4a7c15U >> 40) % 255;
  }
};

struct descends {
  const unsigned char* bytes;

  __device__ bool operator()(unsigned char x, std::uint64_t position) const {
    return position > 0 && x < bytes[position - 1];
  }
};

TEST_CASE("more than 2^32 keys are sorted", "[large]") {
  cohort::whole_gpu gpu;
  const test::buffer<unsigned char> bytes((std::uint64_t{1} << 32) + 12'345);
  cohort::copy(gpu, all_of(bytes), bytes.data(), cohort::transform{scrambled{}});
  const auto counts = [&] {
    const test::buffer<std::uint64_t> found(256);
    cohort::histogram(gpu, all_of(bytes), cuda::std::span<std::uint64_t, 256>{found.data(), 256});
    return found.to_host();
  };
  const auto before = counts();
  if (GENERATE(false, true)) {
    cohort::sort(gpu, all_of(bytes));
  } else {
    cohort::sort(gpu, cohort::rows{all_of(bytes), bytes.size()});
  }
  CHECK(cohort::none_of(gpu, all_of(bytes), cohort::transform{descends{bytes.data()}}));
  CHECK(counts() == before);
}

struct is_not_its_count {
  __device__ bool operator()(unsigned char x, std::uint64_t position) const { return x != (position + 1) % 256; }
};

struct is_odd {
  __device__ bool operator()(std::uint64_t x) const { return x % 2 == 1; }
};

TEST_CASE("counts and positions pass 2^32", "[large]") {
  constexpr std::uint64_t n = (std::uint64_t{1} << 32) + 12'345;
  cohort::whole_gpu gpu;
  const test::buffer<unsigned char> bytes(n);
  cohort::fill(gpu, all_of(bytes), 1);
  CHECK(cohort::count_if(gpu, all_of(bytes)) == n);
  CHECK(cohort::compact(gpu, all_of(bytes), is_odd{}, bytes.data()) == n);
  cohort::inclusive_scan(gpu, all_of(bytes), bytes.data());
  check(cudaMemset(bytes.data() + n - 2, 0, 1));
  CHECK(cohort::find_first(gpu, all_of(bytes), cohort::transform{is_not_its_count{}}) == n - 2);
  CHECK(cohort::arg_max(gpu, cohort::range{thrust::counting_iterator<std::int64_t>{0}, n}).index == n - 1);
}

}  // namespace
}  // namespace host
