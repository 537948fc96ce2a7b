// The jobs again, with lengths that only the device knows.
#include <cohort/gpu.cuh>

#include "jobs.cuh"
#include "support/test.cuh"

namespace process::counts {
namespace {

using cohort::count_at;
using cohort::into;
using cohort::range;

// A copy of a range, with room for `spare` more elements that nothing may read.
class counted {
 public:
  counted(const range<const unsigned*>& from, std::size_t spare)
      : memory_(from.count + spare), count_(1, static_cast<int>(from.count)) {
    cohort::copy(cohort::whole_gpu{}, from, memory_.data());
  }

  [[nodiscard]] auto all() const { return like(memory_.data()); }
  [[nodiscard]] int* count() const { return count_.data(); }

  template <class Iterator>
  [[nodiscard]] auto like(Iterator first) const -> decltype(range{first, count_at{count(), 0}}) {
    return {first, count_at{count(), memory_.size()}};
  }

 private:
  test::buffer<unsigned> memory_;
  test::buffer<int> count_;
};

TEST_CASE("every verb takes a count on the device") {
  const workload work(GENERATE(1, 6000));
  const std::size_t spare = GENERATE(0, 30'000);
  const cohort::whole_gpu gpu;
  const counted values(work.data(), spare);
  const counted bounds(work.offsets(), spare);
  const counted runs(work.keys(), spare);
  const counted order(work.map(), spare);
  const auto data = values.all();
  const auto keys = runs.all();
  const cohort::segments each{data, bounds.all()};
  unsigned* const first = work.first();
  unsigned* const second = work.second();
  const into result{work.result()};
  const auto does = [&](const std::string& name) { return work.is_right(work.named(name)); };

  cohort::reduce(gpu, data, result);
  CHECK(does("reduce"));
  CHECK(cohort::arg_min(gpu, data).index == work.named("arg_min").expected.result[0]);
  cohort::count_if(gpu, data, is_odd{}, result);
  CHECK(does("count_if"));
  cohort::find_first(gpu, keys, is_odd{}, result);
  CHECK(does("find_first"));
  cohort::histogram(gpu, data, range{first, 100}, cohort::transform{remainder_of{100}});
  CHECK(does("histogram 100"));
  cohort::inclusive_scan(gpu, data, first);
  CHECK(does("scan"));
  cohort::adjacent_difference(gpu, data, first);
  CHECK(does("differences"));
  cohort::compact(gpu, data, is_odd{}, first, cohort::rejected{second}, result);
  CHECK(does("compact"));
  cohort::copy(gpu, data, first);
  cohort::fill(gpu, values.like(second), 7);
  CHECK(does("copy and fill"));
  cohort::gather(gpu, order.all(), cohort::column{data, first});
  cohort::scatter(gpu, order.all(), cohort::column{first, second});
  CHECK(does("gather and scatter"));
  cohort::for_each(gpu, data, store_at{first});
  CHECK(does("for_each"));
  cohort::reduce(gpu, each, first);
  CHECK(does("reduce segments"));
  cohort::inclusive_scan(gpu, each, first);
  CHECK(does("scan segments"));
  cohort::inclusive_scan(gpu, data, first, cohort::by_key{keys});
  CHECK(does("scan by key"));
  cohort::reduce_by_key(gpu, keys, data, first, second, result);
  CHECK(does("reduce_by_key"));
  cohort::unique(gpu, keys, first, cohort::run_lengths{second}, result);
  CHECK(does("unique"));
  cohort::expand(gpu, bounds.all(), note_segment{first});
  CHECK(does("expand"));
  cohort::arg_max(gpu, cohort::rows{data, std::min<std::size_t>(work.data().count, 5)}, first);
  CHECK(does("arg_max of rows"));
  cohort::merge(gpu, keys, bounds.all(), first);
  CHECK(does("merge"));
  cohort::lower_bound(gpu, keys, bounds.like(cohort::positions), first, cohort::sorted_needles);
  cohort::upper_bound(gpu, bounds.all(), values.like(cohort::positions), second);
  CHECK(does("bounds"));
  cohort::find_sum(gpu, data, work.named("reduce").expected.result[0] / 2, result);
  CHECK(does("find_sum"));
  cohort::argsort(gpu, data, second, into{first});
  CHECK(does("argsort"));
  cohort::argsort(gpu, each, second, into{first});
  CHECK(does("argsort segments"));
}

TEST_CASE("a call may write over its own count") {
  const workload work(20'000);
  const counted values(work.data(), 10'000);
  cohort::compact(cohort::whole_gpu{}, values.all(), is_odd{}, work.first(), cohort::rejected{work.second()},
                  into{values.count()});
  cohort::copy(cohort::whole_gpu{}, range{values.count(), 1}, work.result());
  CHECK(work.is_right(work.named("compact")));
}

TEST_CASE("a count below 0 or above its most traps", "[always-traps]") {
  const test::buffer<int> count(1, GENERATE(-1, 101));
  const test::buffer<unsigned> in(100, 1);

  const auto scan = [&] {
    cohort::inclusive_scan(cohort::whole_gpu{}, range{in.data(), count_at{count.data(), 100}}, in.data());
    static_cast<void>(in.to_host());
  };
  CHECK_THAT(test::failure_of(scan),
             Catch::Matchers::ContainsSubstring("the count of count_at is below 0 or above its most"));
}

TEST_CASE("a count of 0 gives the result of no data") {
  const test::buffer<unsigned> in(100, 1);
  const counted none(range<const unsigned*>{in.data(), 0}, 50'000);
  const cohort::whole_gpu gpu;
  CHECK(cohort::arg_min(gpu, none.all()).index == ~std::uint64_t{0});
  CHECK(cohort::unique(gpu, none.all(), in.data()) == 0);
  CHECK_THROWS_WITH(cohort::reduce(gpu, range{in.data(), count_at{static_cast<int*>(nullptr), 100}}, into{in.data()}),
                    Catch::Matchers::ContainsSubstring("cannot reach the count of count_at"));
}

}  // namespace
}  // namespace process::counts
