// Calls on a GPU that others are using: other kernels, other streams and other threads.
#include <atomic>
#include <cohort/gpu.cuh>
#include <cuda/stream_ref>
#include <thread>

#include "streams.cuh"

namespace process::sharing {
namespace {

// It gives up after about ten seconds, so that a failure is no hang.
__global__ void __launch_bounds__(1024) hold_an_sm(volatile int* started, const volatile int* released) {
  if (threadIdx.x == 0) {
    started[blockIdx.x] = 1;
    const long long start = clock64();
    while (*released == 0 && clock64() - start < 20'000'000'000) __nanosleep(10'000);
  }
  __syncthreads();
}

// A kernel whose blocks each take all the shared memory of an SM, until this is destroyed.
class held_sms {
 public:
  held_sms(const stream& queue, unsigned count) : queue_(queue.handle) {
    const auto bytes = static_cast<int>(cohort::detail::device{}.shared_bytes_a_block);
    check(cudaMallocHost(&flags_, (count + 1) * sizeof(int)));
    std::fill_n(flags_, count + 1, 0);
    check(cudaFuncSetAttribute(hold_an_sm, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
    hold_an_sm<<<count, 1024, bytes, queue_>>>(flags_ + 1, flags_);
    check(cudaGetLastError());
    for (unsigned block = 1; block <= count; ++block) {
      while (std::atomic_ref{flags_[block]}.load() == 0) std::this_thread::yield();
    }
  }
  held_sms(const held_sms&) = delete;

  [[nodiscard]] bool still_runs() const { return cudaStreamQuery(queue_) == cudaErrorNotReady; }

  ~held_sms() {
    std::atomic_ref{flags_[0]}.store(1);
    cudaStreamSynchronize(queue_);
    cudaFreeHost(flags_);
  }

 private:
  cudaStream_t queue_;
  int* flags_ = nullptr;
};

// Loading a kernel may wait for the device, so a test that holds SMs first does this.
void check_every_job(const workload& work, cudaStream_t queue) {
  const cohort::whole_gpu gpu{queue};
  for (const job& each : work.jobs) {
    INFO(each.name);
    each.run(gpu);
    CHECK(work.is_right(each, queue));
  }
}

// Under -G, one SM needs longer for the jobs than the others are held.
TEST_CASE("every job ends beside a kernel that holds all SMs but one",
          "[large][no-memcheck][no-racecheck][no-synccheck]") {
  const workload work(GENERATE(60'000, 1 << 22));
  const stream queue;
  const stream other;
  check_every_job(work, queue.handle);
  const held_sms busy(other, cohort::detail::device{}.sms - 1);
  check_every_job(work, queue.handle);
  CHECK(busy.still_runs());
}

TEST_CASE("a call that returns nothing does not wait, nor does its object",
          "[no-memcheck][no-racecheck][no-synccheck]") {
  const workload work(long_enough);
  const stream queue;
  check_every_job(work, queue.handle);
  {
    const held_sms earlier(queue, 1);
    for (const job& each : work.jobs) each.run(cohort::whole_gpu{cuda::stream_ref{queue.handle}});
    CHECK(earlier.still_runs());
  }
  CHECK(work.is_right(work.jobs.back(), queue.handle));
}

// A stream that has only some of the SMs.
struct green_stream {
  explicit green_stream(unsigned sms) {
    CUdevResource whole{};
    CUdevResource part{};
    unsigned parts = 1;
    CUdevResourceDesc description = nullptr;
    CALL_DRIVER(cuDeviceGetDevResource, 0, &whole, CU_DEV_RESOURCE_TYPE_SM);
    CALL_DRIVER(cuDevSmResourceSplitByCount, &part, &parts, &whole, nullptr,
                CU_DEV_SM_RESOURCE_SPLIT_IGNORE_SM_COSCHEDULING, sms);
    CALL_DRIVER(cuDevResourceGenerateDesc, &description, &part, 1);
    CALL_DRIVER(cuGreenCtxCreate, &context, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
    CALL_DRIVER(cuGreenCtxStreamCreate, &handle, context, CU_STREAM_NON_BLOCKING, 0);
  }
  green_stream(const green_stream&) = delete;

  ~green_stream() {
    cudaStreamDestroy(handle);
    destroy(context);
  }

  CUgreenCtx context = nullptr;
  CUstream handle = nullptr;
  decltype(cuGreenCtxDestroy)* destroy = from_driver<decltype(cuGreenCtxDestroy)>("cuGreenCtxDestroy");
};

TEST_CASE("every job runs and is captured in a green context", "[no-memcheck][no-racecheck][no-synccheck]") {
  const unsigned sms = GENERATE(2, 8);
  const workload work(sms == 2 ? 60'000 : 1 << 22);
  const green_stream queue(sms);
  check_every_job(work, queue.handle);
  for (const job& each : work.jobs) {
    INFO(each.name);
    check(cudaGraphLaunch(instantiate(capture(queue.handle, each.run)).get(), queue.handle));
    CHECK(work.is_right(each, queue.handle));
  }
}

TEST_CASE("floats come out the same on any number of SMs", "[no-memcheck][no-racecheck][no-synccheck]") {
  constexpr std::size_t size = 5'000'001;
  const test::buffer in{test::random_vector<float>(size)};
  auto bounds = test::random_vector<unsigned>(300, 0, size);
  std::ranges::sort(bounds);
  const test::buffer offsets{bounds};
  const auto results_on = [&](cudaStream_t queue) {
    const test::buffer<float> out(2 * size + 1000, 0);
    check(cudaDeviceSynchronize());
    const cohort::whole_gpu gpu{queue};
    const cohort::range data{in.data(), size};
    const cohort::segments each{data, cohort::range{offsets.data(), offsets.size()}};
    cohort::inclusive_scan(gpu, data, out.data());
    cohort::inclusive_scan(gpu, each, out.data() + size);
    cohort::reduce(gpu, data, cohort::into{out.data() + 2 * size});
    cohort::reduce(gpu, cohort::rows{data, size / 3}, out.data() + 2 * size + 1);
    cohort::reduce(gpu, each, out.data() + 2 * size + 4);
    check(cudaStreamSynchronize(queue));
    return out.to_host();
  };
  const auto on_all = results_on(nullptr);
  for (const unsigned sms : {2, 24}) CHECK((results_on(green_stream(sms).handle) == on_all));
}

TEST_CASE("threads share one object on their own default streams") {
  const workload each_own[] = {workload(long_enough), workload(long_enough * 2 / 3)};
  const cohort::whole_gpu gpu{cudaStreamPerThread};
  std::atomic<unsigned> wrong = 0;
  const auto run_all = [&](const workload& work) {
    for (int round = 0; round < 3; ++round) {
      for (const job& each : work.jobs) {
        each.run(gpu);
        wrong += work.is_right(each, cudaStreamPerThread) ? 0 : 1;
      }
    }
  };
  std::thread other(run_all, std::cref(each_own[0]));
  run_all(each_own[1]);
  other.join();
  CHECK(wrong == 0);
}

TEST_CASE("an object may outlive its stream") {
  const workload work(long_enough);
  cohort::whole_gpu gpu;
  {
    const stream queue;
    gpu = cohort::whole_gpu{queue.handle};
    work.named("argsort").run(gpu);
  }
  check(cudaDeviceSynchronize());
  CHECK(work.is_right(work.named("argsort")));
}

struct through_shared_memory {
  __device__ unsigned operator()(unsigned x) const {
    __shared__ unsigned staged[4096];
    volatile unsigned* own = staged + threadIdx.x;
    *own = x;
    return *own;
  }
};

TEST_CASE("a histogram leaves room for the shared memory of its transform") {
  const unsigned bins = GENERATE(100, 40'000, 200'000);
  const auto samples = test::random_vector<unsigned>(1 << 20, 0, bins - 1);
  std::vector<unsigned> expected(bins);
  for (const unsigned sample : samples) ++expected[sample];
  const test::buffer in{samples};
  const test::buffer<unsigned> counts(bins);
  cohort::histogram(cohort::whole_gpu{}, cohort::range{in.data(), in.size()}, cohort::range{counts.data(), bins},
                    cohort::transform{through_shared_memory{}});
  CHECK((counts.to_host() == expected));
}

}  // namespace
}  // namespace process::sharing
