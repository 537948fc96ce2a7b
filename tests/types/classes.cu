// A user's class, in a namespace whose functions have the names of cohort's own, and with operators that object to
// being called on anything but a real object.
#include <algorithm>
#include <cohort/cohort.cuh>
#include <numeric>

#include "support/items.cuh"

namespace users {

inline constexpr unsigned alive = 0x600d;

struct guarded {
  __host__ __device__ explicit guarded(int number = 0) : value(number) {}
  guarded(const guarded&) = default;

  // Spoils the value if either side was never constructed.
  __host__ __device__ guarded& operator=(const guarded& other) {
    if (mark != alive || other.mark != alive) {
#ifdef __CUDA_ARCH__
      __trap();
#else
      throw std::logic_error("operator= on storage that holds no object");
#endif
    }
    value = other.value;
    return *this;
  }

  __host__ __device__ bool operator<(const guarded& other) const { return value < other.value; }
  __host__ __device__ guarded operator+(const guarded& other) const { return guarded{value + other.value}; }
  void operator&() const = delete;

  int value;
  unsigned mark = alive;
};

__device__ guarded choose(bool, const guarded&, const guarded&) = delete;
__device__ guarded copy_of(const guarded&) = delete;
__device__ bool is_aligned(const guarded*, std::size_t) = delete;
template <class To>
__device__ To convert(const guarded&) = delete;

}  // namespace users

namespace class_tests {
namespace {

using users::guarded;
namespace makers = test::makers;

// Threads that are not whole warps, in a block small enough for the scratch of all these verbs.
struct few_threads : makers::strided_threads {
  using block = cohort::this_block<cohort::hierarchy<cohort::max_block_size<128>>>;
  using group = cohort::generic_group<cohort::thread_level, block, cohort::stride_by<>, makers::barriers>;
  template <class Group = group>
  __device__ static Group make(unsigned parameter) {
    return {cohort::gpu_thread, block{}, cohort::stride_by{parameter},
            makers::shared_barriers<makers::strided_threads>()};
  }
};

struct by_value {
  __device__ bool operator()(const guarded& a, const guarded& b) const { return a < b; }
};

constexpr unsigned answers = 8;

// The last position holds no data.
struct every_verb {
  const guarded* data;
  int* out;

  template <class Group>
  __device__ void operator()(const Group& g, const test::seat& at) const {
    const cohort::range own{data + 2 * at.first, 2 * at.size - 1};
    const cohort::valid count{own.count};
    int* answer = out + answers * at.slot();
    guarded items[2];
    cohort::load(g, own, items);
    answer[0] = cohort::reduce(g, items, cohort::minimum, count, at.workspace()).value;
    answer[1] = cohort::reduce(g, own, cohort::plus, cohort::commutative, at.workspace()).value;
    answer[2] = cohort::arg_max(g, items, count, at.workspace()).value.value;

    guarded sums[2] = {items[0], items[1]};
    guarded total;
    cohort::exclusive_scan(g, sums, count, cohort::total{total}, at.workspace());
    answer[3] = sums[0].value;
    answer[4] = total.value;
    cohort::reduce_each(g, sums, cohort::maximum, cohort::valid{1}, at.workspace());
    answer[5] = sums[0].value;

    if constexpr (!std::is_same_v<typename Group::level_type, cohort::grid_level>) {
      const auto best = cohort::top_k(g, own, 1, cohort::by{by_value{}});
      answer[6] = best ? best->value.value : -1;
      cohort::sort(g, items, cohort::by{by_value{}}, count);
      answer[7] = items[0].value;
    }
  }
};

}  // namespace

TEMPLATE_TEST_CASE("no verb finds a user's function by its name, or assigns to a blank object", "", makers::warp,
                   test::bounded_block<256>, few_threads, makers::grid) {
  for (const test::roster<TestType>& groups : test::rosters<TestType>()) {
    INFO(groups);
    const auto values = test::random_vector<int>(2 * groups.slots(), 0, 999);
    const test::buffer<guarded> data{std::vector<guarded>(values.begin(), values.end())};
    const test::buffer<int> out(answers * groups.slots(), 0);
    groups.run(every_verb{data.data(), out.data()});

    std::vector<int> expected;
    for (const auto [first, size] : groups) {
      const auto begin = values.begin() + 2 * first;
      std::vector sorted(begin, begin + 2 * size - 1);
      std::ranges::sort(sorted);
      const int sum = std::accumulate(sorted.begin(), sorted.end(), 0);
      const bool selects = !std::is_same_v<TestType, makers::grid>;
      for (unsigned r = 0; r < size; ++r) {
        expected.insert(expected.end(),
                        {sorted.front(), sum, sorted.back(), std::accumulate(begin, begin + 2 * r, 0), sum, 0,
                         !selects ? 0
                         : r == 0 ? sorted.back()
                                  : -1,
                         selects ? sorted[2 * r] : 0});
      }
    }
    CHECK(out.to_host() == expected);
  }
}

}  // namespace class_tests
