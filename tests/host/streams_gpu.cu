// What only a real device shows: streams, graphs, pointers that it cannot reach, failed allocations and other devices.
#include <cuda.h>

#include <catch2/matchers/catch_matchers.hpp>
#include <numeric>

#include "lengths.cuh"
#include "support/runtime.hpp"

namespace host {
namespace {

using Catch::Matchers::ContainsSubstring;
using test::detail::check;

struct stream {
  stream() { check(cudaStreamCreateWithFlags(&handle, cudaStreamNonBlocking)); }
  stream(const stream&) = delete;
  ~stream() { cudaStreamDestroy(handle); }

  cudaStream_t handle = nullptr;
};

// While it lives, stream-ordered allocations fail.
class full_pool {
 public:
  full_pool() {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeDevice, 0};
    properties.maxSize = std::size_t{32} << 20;
    check(cudaDeviceGetMemPool(&usual_, 0));
    check(cudaMemPoolCreate(&full_, &properties));
    check(cudaMallocFromPoolAsync(&all_, properties.maxSize, full_, nullptr));
    check(cudaDeviceSetMemPool(0, full_));
  }
  full_pool(const full_pool&) = delete;

  ~full_pool() {
    cudaDeviceSetMemPool(0, usual_);
    cudaFreeAsync(all_, nullptr);
    cudaMemPoolDestroy(full_);
  }

 private:
  cudaMemPool_t usual_ = nullptr;
  cudaMemPool_t full_ = nullptr;
  void* all_ = nullptr;
};

// Each call scans the sums of the last.
struct repeated_scan {
  explicit repeated_scan(std::size_t count) : expected(test::random_vector<unsigned>(count)), values(expected) {
    check(cudaDeviceSynchronize());
  }

  void run(cohort::whole_gpu& gpu) const { cohort::inclusive_scan(gpu, all_of(values), values.data()); }

  bool is_right_after(unsigned times) {
    check(cudaDeviceSynchronize());
    while (times-- > 0) std::inclusive_scan(expected.begin(), expected.end(), expected.begin());
    return values.to_host() == expected;
  }

  std::vector<unsigned> expected;
  test::buffer<unsigned> values;
};

TEST_CASE("two objects work on two streams at once, and may outlive them") {
  repeated_scan one(several_rounds / 2);
  repeated_scan other(several_rounds / 7);
  cohort::whole_gpu first;
  cohort::whole_gpu second;
  {
    const stream streams[2];
    first = cohort::whole_gpu{streams[0].handle};
    second = cohort::whole_gpu{streams[1].handle};
    for (int i = 0; i < 8; ++i) {
      one.run(first);
      other.run(second);
    }
  }
  CHECK(one.is_right_after(8));
  CHECK(other.is_right_after(8));
}

TEST_CASE("a graph of calls outlives their object") {
  const stream queue;
  repeated_scan work(GENERATE(std::size_t{1000}, several_rounds / 3));
  cudaGraph_t graph = nullptr;
  {
    cohort::whole_gpu gpu{queue.handle};
    work.run(gpu);
    check(cudaStreamBeginCapture(queue.handle, cudaStreamCaptureModeGlobal));
    work.run(gpu);
    CHECK_THROWS_WITH(cohort::reduce(gpu, all_of(work.values)), ContainsSubstring("cannot be captured in a graph"));
    work.run(gpu);
  }
  check(cudaStreamEndCapture(queue.handle, &graph));
  cudaGraphExec_t runnable = nullptr;
  check(cudaGraphInstantiate(&runnable, graph));
  for (int i = 0; i < 3; ++i) check(cudaGraphLaunch(runnable, queue.handle));
  CHECK(work.is_right_after(7));
  check(cudaGraphExecDestroy(runnable));
  check(cudaGraphDestroy(graph));
}

TEST_CASE("a sort is captured, and leaves its keys alone if it has no workspace", "[no-memcheck]") {
  const stream queue;
  repeated_scan work(several_rounds / 5);
  cohort::whole_gpu gpu{queue.handle};
  {
    const full_pool no_memory;
    CHECK_THROWS_WITH(cohort::sort(gpu, all_of(work.values)), ContainsSubstring("cannot allocate a workspace"));
  }
  CHECK(work.is_right_after(0));
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t runnable = nullptr;
  check(cudaStreamBeginCapture(queue.handle, cudaStreamCaptureModeGlobal));
  cohort::sort(gpu, all_of(work.values));
  check(cudaStreamEndCapture(queue.handle, &graph));
  check(cudaGraphInstantiate(&runnable, graph));
  check(cudaGraphLaunch(runnable, queue.handle));
  std::ranges::sort(work.expected);
  CHECK(work.is_right_after(0));
  check(cudaGraphExecDestroy(runnable));
  check(cudaGraphDestroy(graph));
}

__global__ void wait_for(const volatile int* go) {
  while (*go == 0) {
  }
}

TEST_CASE("a call that returns nothing does not wait", "[no-memcheck][no-racecheck][no-synccheck]") {
  const stream queue;
  repeated_scan work(several_rounds / 3);
  int* go = nullptr;
  check(cudaMallocHost(&go, sizeof(int)));
  const auto run = [&] {
    cohort::whole_gpu gpu{queue.handle};
    work.run(gpu);
  };
  run();  // loading a kernel waits
  *go = 0;
  wait_for<<<1, 1, 0, queue.handle>>>(go);
  run();
  CHECK(cudaStreamQuery(queue.handle) == cudaErrorNotReady);
  *static_cast<volatile int*>(go) = 1;
  CHECK(work.is_right_after(2));
  check(cudaFreeHost(go));
}

TEST_CASE("the device takes managed and pinned memory, but not the host's own") {
  cohort::whole_gpu gpu;
  int pageable = 0;
  check(cudaDeviceGetAttribute(&pageable, cudaDevAttrPageableMemoryAccess, 0));
  std::vector<unsigned> own(100, 1);
  if (pageable == 0) {
    CHECK_THROWS_WITH(cohort::reduce(gpu, cohort::range{own.data(), 100}),
                      ContainsSubstring("cannot reach the range; pass"));
    const test::buffer<unsigned> few(100);
    CHECK_THROWS_WITH(cohort::reduce(gpu, cohort::range{few.data(), 1ULL << 44}), ContainsSubstring("to its end"));
  }
  unsigned* managed = nullptr;
  unsigned* pinned = nullptr;
  check(cudaMallocManaged(&managed, 400));
  check(cudaMallocHost(&pinned, 400));
  std::ranges::copy(own, managed);
  cohort::inclusive_scan(gpu, cohort::range{managed, 100}, pinned);
  CHECK(cohort::reduce(gpu, cohort::range{pinned, 100}) == 5050);
  check(cudaFree(managed));
  check(cudaFreeHost(pinned));
}

TEST_CASE("a failed allocation throws, and the next call works", "[no-memcheck]") {
  repeated_scan work(several_rounds / 3);
  cohort::whole_gpu gpu;
  cudaError_t status = cudaSuccess;
  try {
    const full_pool no_memory;
    work.run(gpu);
  } catch (const cohort::gpu_error& error) {
    status = error.status();
    CHECK_THAT(error.what(), ContainsSubstring("cannot allocate a workspace: out of memory"));
  }
  CHECK(status == cudaErrorMemoryAllocation);
  work.run(gpu);
  CHECK(work.is_right_after(1));
}

template <class Function>
Function* from_driver(const char* name) {
  void* found = nullptr;
  check(cudaGetDriverEntryPointByVersion(name, &found, 12'050, cudaEnableDefault));
  return reinterpret_cast<Function*>(found);
}

#define CALL_DRIVER(name, ...) REQUIRE(from_driver<decltype(name)>(#name)(__VA_ARGS__) == CUDA_SUCCESS)

TEST_CASE("a stream may have only a few of the SMs", "[no-memcheck][no-racecheck][no-synccheck]") {
  repeated_scan work(GENERATE(std::size_t{60'000}, several_rounds));
  CUdevResource whole{};
  CUdevResource part{};
  unsigned parts = 1;
  CUdevResourceDesc description = nullptr;
  CUgreenCtx context = nullptr;
  CUstream queue = nullptr;
  CALL_DRIVER(cuDeviceGetDevResource, 0, &whole, CU_DEV_RESOURCE_TYPE_SM);
  CALL_DRIVER(cuDevSmResourceSplitByCount, &part, &parts, &whole, nullptr, 0, 8);
  CALL_DRIVER(cuDevResourceGenerateDesc, &description, &part, 1);
  CALL_DRIVER(cuGreenCtxCreate, &context, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
  CALL_DRIVER(cuGreenCtxStreamCreate, &queue, context, CU_STREAM_NON_BLOCKING, 0);
  {
    cohort::whole_gpu gpu{queue};
    work.run(gpu);
    CHECK(work.is_right_after(1));
  }
  check(cudaStreamDestroy(queue));
  CALL_DRIVER(cuGreenCtxDestroy, context);
}

TEST_CASE("an object stays with its device") {
  int devices = 0;
  check(cudaGetDeviceCount(&devices));
  if (devices < 2) SKIP("there is one device");
  check(cudaSetDevice(1));
  repeated_scan work(several_rounds);
  cohort::whole_gpu gpu;
  check(cudaSetDevice(0));
  work.run(gpu);
  int current = -1;
  check(cudaGetDevice(&current));
  CHECK(current == 0);
  check(cudaSetDevice(1));
  CHECK(work.is_right_after(1));
  check(cudaSetDevice(0));
}

}  // namespace
}  // namespace host
