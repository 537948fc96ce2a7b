// Without checks, bad offsets give wrong results but lead no write outside the output.
#undef COHORT_CHECKS
#define COHORT_CHECKS 0

#include "host/lengths.cuh"

namespace unchecked_offsets {
namespace {

TEST_CASE("offsets that descend or leave the range write nothing outside the output") {
#if COHORT_SIM_TSAN
  SKIP("such segments overlap, and so do their writes");
#endif
  constexpr int count = 6000;
  constexpr int guard = 64;
  cohort::whole_gpu gpu;
  for (const std::size_t segments : {1, 2, 5, 40, 3000}) {
    const test::buffer offsets{test::random_vector<int>(segments + 1, -count / 4, count * 5 / 4)};
    const test::buffer<int> data(count, 1);
    const cohort::segments form{host::all_of(data), host::all_of(offsets)};
    const auto stays_within = [&](std::size_t length, auto call) {
      const test::buffer<int> out(length + 2 * guard, -7);
      call(out.data() + guard);
      const auto found = out.to_host();
      return std::count(found.begin(), found.begin() + guard, -7) + std::count(found.end() - guard, found.end(), -7) ==
             2 * guard;
    };
    CAPTURE(segments);
    CHECK(stays_within(segments, [&](int* out) { cohort::reduce(gpu, form, out); }));
    CHECK(stays_within(count, [&](int* out) { cohort::inclusive_scan(gpu, form, out); }));
    CHECK(stays_within(count, [&](int* out) { cohort::argsort(gpu, form, out); }));

    const cohort::segments overlapping{form.data, host::all_of(offsets, 1), offsets.data()};
    CHECK(stays_within(segments, [&](int* out) { cohort::reduce(gpu, overlapping, out); }));
    CHECK(stays_within(count, [&](int* out) { cohort::inclusive_scan(gpu, overlapping, out); }));

    // Nor do ranges that are not sorted.
    const test::buffer shuffled{test::random_vector<int>(count, 0, count)};
    const auto keys = host::all_of(shuffled);
    CHECK(stays_within(count + offsets.size(), [&](int* out) { cohort::merge(gpu, keys, form.offsets, out); }));
    CHECK(stays_within(count,
                       [&](int* out) { cohort::lower_bound(gpu, form.offsets, keys, out, cohort::sorted_needles); }));
  }
}

}  // namespace
}  // namespace unchecked_offsets
