// Whole arrays in one call from the host, small and large, and a block for each long row.
#include <algorithm>
#include <cohort/gpu.cuh>
#include <numeric>
#include <span>
#include <type_traits>

#include "arrays.cuh"

namespace bench::arrays {
namespace {

constexpr std::size_t small_sizes[] = {3 << 14, 3 << 18};
constexpr std::size_t medium = std::size_t{3} << 22;
constexpr std::size_t large = std::size_t{3} << 26;

// Sums of these floats are exact in any order: neighbours cancel.
template <class T>
__device__ T draw(std::size_t i) {
  if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(random_bits(i) % 1024) - static_cast<T>(i == 0 ? 0 : random_bits(i - 1) % 1024);
  } else if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(random_bits(i) % 1024);
  } else {
    return {random_bits(i) | 1U, random_bits(i, 1)};
  }
}

__global__ void copy_vectors(const uint4* from, uint4* to, std::size_t count) {
  if (grid_rank() < count) to[grid_rank()] = from[grid_rank()];
}

__global__ void __launch_bounds__(row_threads) scan_rows(job<unsigned> work) {
  const std::size_t first = blockIdx.x * work.row_length;
  cohort::inclusive_scan(cohort::this_block{cohort::block_dims<row_threads>()},
                         cohort::range{work.in + first, work.row_length}, work.out + first);
}

template <task What, class T>
void call(cohort::whole_gpu& gpu, const job<T>& work) {
  using op = std::conditional_t<std::is_arithmetic_v<T>, decltype(cohort::plus), compose>;
  const cohort::range in{work.in, work.size};
  [[maybe_unused]] auto* count = static_cast<std::uint64_t*>(work.single);
  if constexpr (What == task::scan) {
    cohort::inclusive_scan(gpu, in, work.out, op{});
  } else if constexpr (What == task::compact) {
    cohort::compact(gpu, in, work.keep, work.out, cohort::into{count});
  } else if constexpr (What == task::append) {
    require(cudaMemsetAsync(count, 0, sizeof(*count), gpu.stream()));
    cohort::compact(gpu, in, work.keep, work.out, cohort::unordered, cohort::append_at{count});
  } else if constexpr (What == task::sum) {
    cohort::reduce(gpu, in, op{}, cohort::into{static_cast<T*>(work.single)});
  } else if constexpr (What == task::arg_max) {
    cohort::arg_max(gpu, in, cohort::into{static_cast<cohort::indexed<T, std::uint64_t>*>(work.single)});
  } else if constexpr (What == task::count) {
    cohort::count_if(gpu, in, work.keep, cohort::into{count});
  } else if constexpr (What == task::differences) {
    cohort::adjacent_difference(gpu, in, work.out);
  } else if constexpr (What == task::copy) {
    cohort::copy(gpu, in, work.out);
  } else {
    launch({work.size / work.row_length, row_threads}, scan_rows, work);
  }
}

// Whether the outputs are those of a plain loop on the host. Of unordered ones, only the sum is compared.
template <class T>
class expectation {
 public:
  expectation(const job<T>& work, const std::vector<T>& in) : work_(work), out_(work.size) {
    std::vector<T> out;
    out.reserve(in.size());
    T folded{};
    for (std::size_t i = 0; i < in.size(); ++i) {
      const bool starts = work.what == task::scan_rows ? i % work.row_length == 0 : i == 0;
      if constexpr (std::is_arithmetic_v<T>) {
        folded = starts ? in[i] : static_cast<T>(folded + in[i]);
        if (counts() && in[i] < work.keep.share) out.push_back(in[i]);
        if (work.what == task::differences) out.push_back(starts ? in[i] : static_cast<T>(in[i] - in[i - 1]));
        if (in[i] > in[greatest_]) greatest_ = i;
      } else {
        folded = starts ? in[i] : T{folded.scale * in[i].scale, folded.shift * in[i].scale + in[i].shift};
      }
      if (work.what == task::scan || work.what == task::scan_rows) out.push_back(folded);
      if (work.what == task::copy) out.push_back(in[i]);
    }
    total_ = folded;
    count_ = out.size();
    require(cudaMemcpy(out_.data(), out.data(), count_ * sizeof(T), cudaMemcpyHostToDevice));
  }

  [[nodiscard]] bool is_met() const {
    std::uint64_t single[2] = {};
    require(cudaMemcpy(single, work_.single, sizeof(single), cudaMemcpyDeviceToHost));
    if (work_.what == task::sum)
      return std::ranges::equal(std::as_bytes(std::span{single}).first(sizeof(T)),
                                std::as_bytes(std::span{&total_, 1}));
    if (work_.what == task::arg_max) return single[1] == greatest_;
    if (counts() && single[0] != count_) return false;
    if (work_.what == task::count) return true;
    if (work_.what == task::append) return sum_of(work_.out) == sum_of(out_.data());
    const auto* found = reinterpret_cast<const unsigned char*>(work_.out);
    const auto* wanted = reinterpret_cast<const unsigned char*>(out_.data());
    return holds_for_all(count_ * sizeof(T), equal_bytes{found, wanted});
  }

  struct equal_bytes {
    const unsigned char* a;
    const unsigned char* b;

    __device__ bool operator()(std::size_t i) const { return a[i] == b[i]; }
  };

 private:
  [[nodiscard]] bool counts() const {
    return work_.what == task::compact || work_.what == task::append || work_.what == task::count;
  }

  std::uint64_t sum_of(const T* elements) const {
    std::vector<unsigned> words(count_ * sizeof(T) / sizeof(unsigned));
    require(cudaMemcpy(words.data(), elements, words.size() * sizeof(unsigned), cudaMemcpyDeviceToHost));
    return std::accumulate(words.begin(), words.end(), std::uint64_t{0});
  }

  job<T> work_;
  buffer<T> out_;
  T total_{};
  std::size_t count_ = 0;
  std::size_t greatest_ = 0;
};

struct variant {
  timing method = timing::queued;
  below keep{};
  unsigned in_offset = 0;
  unsigned out_offset = 0;
  std::size_t row_length = 0;
};

template <task What, class T>
void compare(const std::string& title, std::size_t size, floors goal, const variant& how = {}) {
  const std::string name = "array/" + title + " " + std::to_string(size) + suffix_for(how.method);
  if (!wanted(name)) return;
  const buffer<T> in(size + how.in_offset);
  const buffer<T> out(size + how.out_offset);
  const buffer<std::uint64_t> single(2);
  for_each_index(size, [first = in.data() + how.in_offset] __device__(std::size_t i) { first[i] = draw<T>(i); });
  const job<T> work{
      What, in.data() + how.in_offset, out.data() + how.out_offset, size, single.data(), how.keep, how.row_length};
  std::vector<T> on_host = in.to_host();
  on_host.erase(on_host.begin(), on_host.begin() + how.in_offset);
  const expectation<T> expected(work, on_host);

  row r(name, microseconds, goal);
  r.method = how.method;
  r.reset = [&] {
    out.spoil();
    single.spoil();
  };
  r.check = [&](side /*who*/) { return expected.is_met(); };
  cohort::whole_gpu gpu{stream_for(how.method)};
  r.ours(What == task::scan_rows ? "this_block" : "whole_gpu", [&] { call<What>(gpu, work); });
  run_peers(r, work);
  if (how.method == timing::beside_busy) r.limit("alone", [&] { call<What>(gpu, work); });
  if (how.method == timing::queued &&
      (What == task::scan || What == task::scan_rows || What == task::differences || What == task::copy)) {
    const std::size_t vectors = size * sizeof(T) / sizeof(uint4);
    r.limit("copy", [&] {
      launch({(vectors + 255) / 256, 256}, copy_vectors, reinterpret_cast<const uint4*>(in.data()),
             reinterpret_cast<uint4*>(out.data()), vectors);
    });
  }
  r.report();
}

void compare_scans() {
  for (const std::size_t size : small_sizes) {
    compare<task::scan, unsigned>("scan", size, {level_with_peer}, {timing::on_stream});
    compare<task::scan, unsigned>("scan", size, {level_with_peer}, {timing::in_graph});
  }
  for (const std::size_t size : {medium, large}) {
    compare<task::scan, unsigned>("scan", size, {level_with_peer});
    compare<task::scan, float>("scan float", size, {size == large ? 1.25 : 1.18});
  }
  compare<task::scan, float>("scan float", medium, {.of_limit = 0.85}, {timing::beside_busy});
  compare<task::scan, unsigned>("scan unaligned", large / 4, {level_with_peer}, {.in_offset = 1, .out_offset = 2});
  compare<task::scan, std::uint8_t>("scan bytes", large / 4, {level_with_peer});
  compare<task::scan, std::uint64_t>("scan 8-byte", large / 4, {level_with_peer});
  compare<task::scan, affine<unsigned>>("scan 8-byte struct", large / 4, {level_with_peer});
  compare<task::scan, affine<std::uint64_t>>("scan 16-byte struct", large / 8, {level_with_peer});
  for (const std::size_t rows : {1, 132, 2048}) {
    const std::size_t length = rows == 2048 ? 20'000 : 500'000;
    compare<task::scan_rows, unsigned>("scan " + std::to_string(rows) + " rows of", rows * length, {level_with_peer},
                                       {.row_length = length});
  }
}

void compare_compactions() {
  for (const unsigned share : {51U, 512U}) {
    const std::string kept = share == 512 ? " 50%" : " 5%";
    for (const std::size_t size : small_sizes) {
      compare<task::compact, unsigned>("compact" + kept, size, {level_with_peer}, {timing::on_stream, {share}});
      compare<task::compact, unsigned>("compact" + kept, size, {level_with_peer}, {timing::in_graph, {share}});
    }
    compare<task::compact, unsigned>("compact" + kept, large, {level_with_peer}, {.keep = {share}});
    compare<task::append, unsigned>("append" + kept, large / 4, {level_with_peer}, {.keep = {share}});
  }
  compare<task::compact, unsigned>("compact 50%", 1 << 22, {beside_busy}, {timing::beside_busy, {512}});
  compare<task::compact, unsigned>("compact all", large / 4, {level_with_peer}, {.keep = {1024}});
  compare<task::compact, std::uint64_t>("compact 8-byte 50%", large / 4, {level_with_peer}, {.keep = {512}});
}

// The table has the multiples of 10, and the keys ascend, as those of a table's rows often do.
void compare_search() {
  const std::string name = "array/compact by a search 33554432";
  if (!wanted(name)) return;
  const buffer<unsigned> in(1U << 25);
  const buffer<unsigned> table(1U << 20);
  const buffer<unsigned> out(in.size());
  const buffer<unsigned> count(1);
  for_each_index(in.size(), [to = in.data()] __device__(std::size_t i) { to[i] = static_cast<unsigned>(i / 4); });
  for_each_index(table.size(),
                 [to = table.data()] __device__(std::size_t i) { to[i] = static_cast<unsigned>(10 * i); });
  const search_job work{in.data(), 1U << 25, {table.data(), 1U << 20}, out.data(), count.data()};
  row r(name, microseconds, {level_with_peer});
  r.reset = [&] { out.spoil(); };
  r.check = [&](side /*who*/) {
    const unsigned kept = (work.size / 4 + 9) / 10 * 4;
    return count.to_host()[0] == kept &&
           holds_for_all(kept, [work] __device__(std::size_t i) { return work.out[i] == i / 4 * 10; });
  };
  const cohort::whole_gpu gpu;
  r.ours("whole_gpu", [&] {
    cohort::compact(gpu, cohort::range{work.in, work.size}, work.keep, work.out, cohort::into{work.count});
  });
  run_peers(r, work);
  r.report();
}

void run() {
  compare_scans();
  compare_compactions();
  compare_search();
  compare<task::sum, float>("sum", 1 << 16, {level_with_peer}, {timing::in_graph});
  compare<task::sum, float>("sum", 1 << 20, {level_with_peer}, {timing::in_graph});
  compare<task::sum, float>("sum", 1 << 26, {level_with_peer}, {timing::in_graph});
  compare<task::sum, float>("sum", 1 << 20, {level_with_peer}, {timing::on_stream});
  compare<task::sum, float>("sum", 1 << 22, {beside_busy}, {timing::beside_busy});
  compare<task::sum, affine<unsigned>>("compose in order", 1 << 25, {level_with_peer});
  compare<task::arg_max, unsigned>("arg_max", 1 << 26, {level_with_peer});
  compare<task::count, unsigned>("count_if", 1 << 26, {level_with_peer}, {.keep = {512}});
  compare<task::differences, unsigned>("differences", 1 << 26, {level_with_peer});
  compare<task::copy, std::uint8_t>("copy bytes", 1 << 28, {level_with_peer});
  compare<task::copy, std::uint8_t>("copy bytes unaligned", 1 << 28, {level_with_peer},
                                    {.in_offset = 3, .out_offset = 9});
}

const topic registered{"8 arrays", run};

}  // namespace
}  // namespace bench::arrays
