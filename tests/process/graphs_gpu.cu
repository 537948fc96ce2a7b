// A captured call is an ordinary graph.
#include <cohort/gpu.cuh>
#include <span>
#include <thread>

#include "streams.cuh"

namespace process::graphs {
namespace {

// Calls `use(graph, is_right)` for each job, where `is_right(instance)` launches and checks it.
template <class Use>
void for_each_graph(Use use) {
  const workload work(long_enough);
  const stream queue;
  for (const job& each : work.jobs) {
    INFO(each.name);
    use(capture(queue.handle, each.run), [&](const instance& runnable) {
      check(cudaGraphLaunch(runnable.get(), queue.handle));
      return work.is_right(each, queue.handle);
    });
  }
}

graph empty_graph() {
  cudaGraph_t made = nullptr;
  check(cudaGraphCreate(&made, 0));
  return {made, cudaGraphDestroy};
}

// Such a call frees the memory of graphs that are gone, and uses it again.
void churn() {
  const test::buffer keys{test::random_vector<unsigned>(long_enough)};
  cohort::argsort(cohort::whole_gpu{}, cohort::range<const unsigned*>{keys.data(), keys.size()},
                  test::buffer<unsigned>(keys.size()).data(), cohort::into{keys.data()});
}

TEST_CASE("a graph can be instantiated twice, cloned and nested, and each of those outlives it") {
  for_each_graph([](graph original, auto is_right) {
    const instance one = instantiate(original);
    const instance other = instantiate(original);
    cudaGraph_t copy = nullptr;
    check(cudaGraphClone(&copy, original.get()));
    const graph clone{copy, cudaGraphDestroy};
    const graph parent = empty_graph();
    cudaGraphNode_t child = nullptr;
    check(cudaGraphAddChildGraphNode(&child, parent.get(), nullptr, 0, original.get()));
    original.reset();
    CHECK(is_right(one));
    CHECK(is_right(other));
    CHECK(is_right(one));
    CHECK(is_right(instantiate(clone)));
    CHECK(is_right(instantiate(parent)));
  });
}

__global__ void count_down(cudaGraphConditionalHandle goes_on, int* rounds) {
  cudaGraphSetConditional(goes_on, --*rounds > 0 ? 1 : 0);
}

TEST_CASE("a call can be the body of a loop", "[no-memcheck][no-racecheck][no-synccheck]") {
  const workload work(long_enough);
  const stream queue;
  for (const job& each : work.jobs) {
    INFO(each.name);
    const test::buffer<int> rounds(1, 3);
    const graph whole = empty_graph();
    cudaGraphNodeParams loop{};
    loop.type = cudaGraphNodeTypeConditional;
    check(cudaGraphConditionalHandleCreate(&loop.conditional.handle, whole.get(), 1, cudaGraphCondAssignDefault));
    loop.conditional.type = cudaGraphCondTypeWhile;
    loop.conditional.size = 1;
    cudaGraphNode_t node = nullptr;
#if CUDART_VERSION < 13'000
    check(cudaGraphAddNode(&node, whole.get(), nullptr, 0, &loop));
#else
    check(cudaGraphAddNode(&node, whole.get(), nullptr, nullptr, 0, &loop));
#endif
    cudaGraph_t body = loop.conditional.phGraph_out[0];
    check(cudaStreamBeginCaptureToGraph(queue.handle, body, nullptr, nullptr, 0, cudaStreamCaptureModeGlobal));
    each.run(cohort::whole_gpu{queue.handle});
    count_down<<<1, 1, 0, queue.handle>>>(loop.conditional.handle, rounds.data());
    check(cudaStreamEndCapture(queue.handle, &body));
    check(cudaGraphLaunch(instantiate(whole).get(), queue.handle));
    CHECK(work.is_right(each, queue.handle));
    CHECK(rounds.to_host()[0] == 0);
  }
}

__global__ void launch_after(cudaGraphExec_t runnable) { cudaGraphLaunch(runnable, cudaStreamGraphTailLaunch); }

TEST_CASE("a kernel can launch a graph", "[no-memcheck][no-racecheck][no-synccheck]") {
  const stream side;
  for_each_graph([&](const graph& original, auto is_right) {
    const instance inner = instantiate(original, cudaGraphInstantiateFlagDeviceLaunch);
    check(cudaGraphUpload(inner.get(), side.handle));
    check(cudaStreamSynchronize(side.handle));
    const graph outer = capture(
        side.handle, [&](const cohort::whole_gpu& gpu) { launch_after<<<1, 1, 0, gpu.stream()>>>(inner.get()); });
    CHECK(is_right(instantiate(outer, cudaGraphInstantiateFlagDeviceLaunch)));
  });
}

TEST_CASE("an update to another length is right, or CUDA refuses it", "[no-memcheck]") {
  // Every job runs twice for each pair of lengths, so the sanitizers get fewer and shorter ones.
  const workload all[] = {workload(1000), workload(2049), workload(test::size_for(10'001, 10'001, 700'001)),
                          workload(5000), workload(65'537)};
  const std::span<const workload> lengths(all, test::size_for(3, 3, 5));
  const stream queue;
  for (std::size_t j = 0; j < lengths[0].jobs.size(); ++j) {
    INFO(lengths[0].jobs[j].name);
    for (const workload& from : lengths) {
      for (const workload& to : lengths) {
        const instance runnable = instantiate(capture(queue.handle, from.jobs[j].run));
        check(cudaGraphLaunch(runnable.get(), queue.handle));
        cudaGraphExecUpdateResultInfo why{};
        const bool is_updated =
            cudaGraphExecUpdate(runnable.get(), capture(queue.handle, to.jobs[j].run).get(), &why) == cudaSuccess;
        static_cast<void>(cudaGetLastError());
        CHECK(from.is_right(from.jobs[j], queue.handle));
        CHECK((is_updated || from.jobs[j].name != "scan"));
        if (!is_updated) continue;
        check(cudaGraphLaunch(runnable.get(), queue.handle));
        CHECK(to.is_right(to.jobs[j], queue.handle));
      }
    }
  }
}

TEST_CASE("a graph's memory lasts as long as its instance, and no longer") {
  const workload work(long_enough);
  const job& sort = work.named("argsort");
  const stream queue;
  const cohort::whole_gpu gpu{queue.handle};
  const auto used = [&] {
    churn();
    check(cudaDeviceSynchronize());
    std::uint64_t bytes = 0;
    check(cudaMemPoolGetAttribute(cohort::detail::device_memory::of({}).pool(), cudaMemPoolAttrUsedMemCurrent, &bytes));
    return bytes;
  };
  std::this_thread::sleep_for(std::chrono::milliseconds(50));  // CUDA destroys user objects on a thread of its own
  const std::uint64_t before = used();
  instance runnable = instantiate(capture(queue.handle, sort.run));
  CHECK(used() > before);
  check(cudaGraphLaunch(runnable.get(), queue.handle));
  CHECK(work.is_right(sort, queue.handle));
  runnable.reset();
  for (int tries = 0; tries < 100 && used() > before; ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  CHECK(used() <= before);
}

TEST_CASE("a chain of calls is replayed as one graph on different counts") {
  const auto most = static_cast<unsigned>(10 * long_enough);
  auto values = test::random_vector<unsigned>(most, 0, most / 8);
  std::ranges::sort(values);
  const test::buffer in{values};
  const test::buffer<unsigned> kept(most);
  const test::buffer<unsigned> ends(most);
  const test::buffer<unsigned> counts(3);
  unsigned* const count = counts.data();
  const stream queue;
  const instance chain = instantiate(capture(queue.handle, [&](const cohort::whole_gpu& gpu) {
    using cohort::count_at, cohort::into, cohort::range;
    cohort::compact(gpu, range{in.data(), count_at{count, most}}, is_odd{}, kept.data(), into{count + 1});
    cohort::unique(gpu, range{kept.data(), count_at{count + 1, most}}, kept.data(), cohort::run_lengths{ends.data()},
                   into{count + 2});
    cohort::inclusive_scan(gpu, range{ends.data(), count_at{count + 2, most}}, ends.data());
  }));
  for (const unsigned length : {most, 0U, 777U, most / 10, 1U, most - 1}) {
    INFO(length);
    check(cudaMemcpyAsync(count, &length, sizeof(length), cudaMemcpyHostToDevice, queue.handle));
    check(cudaGraphLaunch(chain.get(), queue.handle));
    check(cudaStreamSynchronize(queue.handle));
    numbers odd;
    numbers expected;
    std::copy_if(values.begin(), values.begin() + length, std::back_inserter(odd), is_odd{});
    for (unsigned end = 1; end <= odd.size(); ++end) {
      if (end == odd.size() || odd[end] != odd[end - 1]) expected.push_back(end);
    }
    numbers found = ends.to_host();
    found.resize(counts.to_host()[2]);
    CHECK((found == expected));
  }
}

TEST_CASE("a call that would wait is not captured, and leaves the capture whole") {
  const workload work(long_enough);
  const test::buffer<int> data(100, 1);
  const stream queue;
  const graph made = capture(queue.handle, [&](const cohort::whole_gpu& gpu) {
    CHECK_THROWS_WITH(cohort::reduce(gpu, cohort::range{data.data(), 100}),
                      Catch::Matchers::ContainsSubstring("cannot be captured in a graph"));
    work.named("scan").run(gpu);
  });
  check(cudaGraphLaunch(instantiate(made).get(), queue.handle));
  CHECK(work.is_right(work.named("scan"), queue.handle));
}

TEST_CASE("a call works while another thread captures in global mode") {
  const workload captured(long_enough);
  const workload direct(long_enough);
  const stream queue;
  bool all_right = true;
  const graph made = capture(queue.handle, [&](const cohort::whole_gpu& gpu) {
    captured.named("scan").run(gpu);
    std::thread([&] {
      const stream own;
      for (const job& each : direct.jobs) {
        each.run(cohort::whole_gpu{own.handle});
        cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;  // for the test's own wait
        check(cudaThreadExchangeStreamCaptureMode(&mode));
        all_right = direct.is_right(each, own.handle) && all_right;
        check(cudaThreadExchangeStreamCaptureMode(&mode));
      }
    }).join();
  });
  CHECK(all_right);
  check(cudaGraphLaunch(instantiate(made).get(), queue.handle));
  CHECK(captured.is_right(captured.named("scan"), queue.handle));
}

}  // namespace
}  // namespace process::graphs
