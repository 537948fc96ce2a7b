// Every job, with the library's memory and with the caller's.
#include <cohort/gpu.cuh>
#include <map>
#include <new>

#include "jobs.cuh"
#include "support/runtime.hpp"
#include "support/test.cuh"

namespace process {
namespace {

// Its memory holds garbage.
struct counting_resource {
  void* allocate(cudaStream_t stream, std::size_t bytes, std::size_t /*alignment*/) {
    if (is_full) throw std::bad_alloc();
    void* memory = nullptr;
    test::detail::check(cudaMallocAsync(&memory, bytes, stream));
    test::detail::check(cudaMemsetAsync(memory, 1, bytes, stream));
    ++allocations;
    return held.emplace(memory, bytes).first->first;
  }

  void deallocate(cudaStream_t stream, void* memory, std::size_t bytes, std::size_t /*alignment*/) {
    if (held[memory] == bytes) held.erase(memory);
    cudaFreeAsync(memory, stream);
  }

  std::map<void*, std::size_t> held;
  unsigned allocations = 0;
  bool is_full = false;
};

TEST_CASE("every job is right for a few elements") {
  const workload work(GENERATE(1, 700));
  for (const job& each : work.jobs) {
    INFO(each.name);
    each.run(cohort::whole_gpu{});
    CHECK(work.is_right(each));
  }
}

TEST_CASE("every job takes a resource's memory and gives it back, or writes nothing if there is none") {
  const workload work(long_enough);
  counting_resource resource;
  const cohort::whole_gpu gpu{nullptr, resource};
  for (const job& each : work.jobs) {
    INFO(each.name);
    const unsigned before = resource.allocations;
    each.run(gpu);
    CHECK(work.is_right(each));
    CHECK(resource.held.empty());
    if (resource.allocations == before) continue;
    resource.is_full = true;
    CHECK_THROWS_AS(each.run(gpu), std::bad_alloc);
    resource.is_full = false;
    const auto poisoned = [](const numbers& right) { return numbers(right.size(), test::poison * 0x01010101U); };
    CHECK(work.is_right({"", {}, {poisoned(each.expected.first), poisoned(each.expected.second)}}));
  }
  CHECK(resource.allocations > work.jobs.size() / 2);
}

struct is_set {
  __device__ bool operator()(unsigned char x) const { return x != 0; }
};

TEST_CASE("the workspace of a fold, scan or compaction is under a thousandth of the data, and a constant") {
  const cohort::whole_gpu gpu;
  const cohort::range<unsigned char*> bytes{nullptr, std::size_t{1} << 32};
  const cohort::range<double*> doubles{nullptr, bytes.count / sizeof(double)};
  // The simulator's tiles are an eighth as long.
  const std::size_t most = bytes.count / (cohort::detail::device::is_simulated ? 100 : 1000);
  CHECK(gpu.workspace_bytes(cohort::reduce, bytes) < most);
  CHECK(gpu.workspace_bytes(cohort::inclusive_scan, doubles, doubles) < most);
  CHECK(gpu.workspace_bytes(cohort::compact, bytes, is_set{}, bytes) < most);
}

}  // namespace
}  // namespace process
