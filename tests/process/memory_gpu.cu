// What only a real device shows of memory: what it can reach, the size of the pool, other devices and a reset.
#include <cohort/gpu.cuh>
#include <thread>

#include "streams.cuh"

namespace process::memory {
namespace {

using Catch::Matchers::ContainsSubstring;
using cohort::range;

TEST_CASE("the device takes managed and pinned memory, but not the host's own") {
  const cohort::whole_gpu gpu;
  std::vector<unsigned> own(100, 1);
  if (cohort::detail::device{}.attribute(cudaDevAttrPageableMemoryAccess) == 0) {
    CHECK_THROWS_WITH(cohort::reduce(gpu, range{own.data(), 100}), ContainsSubstring("cannot reach the range; pass"));
    const test::buffer<unsigned> few(100);
    CHECK_THROWS_WITH(cohort::reduce(gpu, range{few.data(), 1ULL << 44}), ContainsSubstring("to its end"));
  }
  unsigned* managed = nullptr;
  unsigned* pinned = nullptr;
  check(cudaMallocManaged(&managed, 400));
  check(cudaMallocHost(&pinned, 400));
  std::ranges::copy(own, managed);
  cohort::inclusive_scan(gpu, range{managed, 100}, pinned);
  CHECK(cohort::reduce(gpu, range{pinned, 100}) == 5050);
  check(cudaFree(managed));
  check(cudaFreeHost(pinned));
}

TEST_CASE("registered memory is taken only at its address on the device") {
  std::vector<unsigned> own(1 << 16, 1);
  check(cudaHostRegister(own.data(), own.size() * sizeof(unsigned), cudaHostRegisterMapped));
  unsigned* on_device = nullptr;
  check(cudaHostGetDevicePointer(&on_device, own.data(), 0));
  const cohort::whole_gpu gpu;
  CHECK(cohort::reduce(gpu, range{on_device, own.size()}) == own.size());
  if (on_device != own.data())
    CHECK_THROWS_WITH(cohort::reduce(gpu, range{own.data(), own.size()}), ContainsSubstring("cannot reach"));
  check(cudaHostUnregister(own.data()));
}

TEST_CASE("a failed allocation throws, and the next call works", "[no-memcheck]") {
  const workload work(long_enough);
  const cohort::whole_gpu gpu;
  cudaError_t status = cudaSuccess;
  try {
    cohort::sort(gpu, range{cohort::positions, 1ULL << 35}, cohort::into{cohort::discard});
  } catch (const cohort::gpu_error& error) {
    status = error.status();
    CHECK_THAT(error.what(), ContainsSubstring("cannot allocate a workspace: out of memory"));
  }
  CHECK(status == cudaErrorMemoryAllocation);
  work.named("argsort").run(gpu);
  CHECK(work.is_right(work.named("argsort")));
}

TEST_CASE("queued calls share their memory, with an object each or with growing lengths", "[large]") {
  constexpr std::size_t size = 1 << 25;
  const test::buffer<unsigned> keys(size);
  const test::buffer<unsigned> indices(size);
  const stream queue;
  const auto pool = cohort::detail::device_memory::of({}).pool();
  const bool grows = GENERATE(false, true);
  check(cudaDeviceSynchronize());
  check(cudaMemPoolTrimTo(pool, 0));
  std::uint64_t reserved = 0;
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReservedMemHigh, &reserved));
  for (std::size_t i = 1; i <= 60; ++i) {
    cohort::argsort(cohort::whole_gpu{queue.handle}, range<const unsigned*>{keys.data(), grows ? size * i / 60 : size},
                    indices.data(), cohort::into{keys.data()});
  }
  check(cudaStreamSynchronize(queue.handle));
  check(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemHigh, &reserved));
  CHECK(reserved < 2 * cohort::whole_gpu{}.workspace_bytes(cohort::argsort, range{keys.data(), size}, indices.data()));
}

TEST_CASE("a device without memory pools gives memory too") {
  const cohort::detail::device_memory plain({}, false);
  const stream queue;
  auto* memory = static_cast<unsigned*>(plain.allocate(queue.handle, 400));
  cohort::fill(cohort::whole_gpu{queue.handle}, range{memory, 100}, 2);
  CHECK(cohort::reduce(cohort::whole_gpu{queue.handle}, range{memory, 100}) == 200);
  plain.release(queue.handle, memory);
  cudaPointerAttributes after{};
  check(cudaPointerGetAttributes(&after, memory));
  CHECK(after.type == cudaMemoryTypeUnregistered);
}

TEST_CASE("switching to a device leaves a thread with the context that it had") {
  const auto get_context = from_driver<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent");
  CUcontext during = nullptr;
  CUcontext after = nullptr;
  std::thread([&] {
    {
      const cohort::detail::pushed_context switched(0);
      get_context(&during);
    }
    get_context(&after);
  }).join();
  CHECK(during != nullptr);
  CHECK(after == nullptr);
}

TEST_CASE("an object stays with its device") {
  int devices = 0;
  check(cudaGetDeviceCount(&devices));
  if (devices < 2) SKIP("there is one device");
  check(cudaSetDevice(1));
  const workload work(long_enough);
  const cohort::whole_gpu gpu;
  check(cudaSetDevice(0));
  work.named("argsort").run(gpu);
  CHECK(cohort::detail::current_device() == 0);
  check(cudaSetDevice(1));
  CHECK(work.is_right(work.named("argsort")));
  check(cudaSetDevice(0));
}

TEST_CASE("an object outlives a reset of the device") {
  const cohort::whole_gpu gpu;
  for (int resets = 0; resets < 2; ++resets) {
    {
      const workload work(long_enough);
      for (const job& each : work.jobs) {
        INFO(each.name);
        each.run(gpu);
        CHECK(work.is_right(each));
      }
    }
    check(cudaDeviceReset());
  }
}

}  // namespace
}  // namespace process::memory
