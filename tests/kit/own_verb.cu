// A user's verbs, written with public names alone.
#include <cohort/cohort.cuh>

#include "support/items.cuh"

namespace kit_tests {
namespace {

namespace makers = test::makers;

// Moves each of two items one position on, or back with `reverse`. The first gets `init`, or else 0.
struct shift_verb {
  template <class Group, class Items>
  using scratch_layout = cohort::per_thread<int, 2>;

  template <cohort::group Group, class... Options>
  __device__ void operator()(const Group& g, int (&items)[2], const Options&... options) const {
    const auto where = cohort::arrangement_of<2>(g, options...);
    const auto posted = scratch_layout<Group, int[2]>::take(g, options...);
    g.sync();  // striped positions are not a member's own
    for (unsigned k = 0; k < 2; ++k) posted.set(where.position(k), items[k]);
    g.sync();
    for (unsigned k = 0; k < 2; ++k) {
      const unsigned from =
          cohort::has_option<cohort::reverse, Options...> ? where.position(k) + 1 : where.position(k) - 1;
      if (!where.holds(k)) continue;
      items[k] = from < where.count ? posted.get(from) : cohort::option_or(cohort::init{0}, options...).value;
    }
    g.sync();
  }
};

constexpr shift_verb shift{};

// The plain call, then one with every option.
struct shift_twice {
  int* data;
  const test::share* shares;

  __device__ void operator()(const auto& g, const test::seat& at) const {
    int items[2] = {data[2 * at.slot()], data[2 * at.slot() + 1]};
    shift_verb{}(g, items);
    shift_verb{}(g, items, cohort::reverse, cohort::striped, cohort::valid{2 * at.size - 1}, cohort::init{-7},
                 shares[at.group].scratch());
    data[2 * at.slot()] = items[0];
    data[2 * at.slot() + 1] = items[1];
  }
};

// The sum of the first lanes of the warps.
struct sum_first_lanes {
  unsigned* out;

  __device__ void operator()(const auto& g, const test::seat& at) const {
    const auto posted = cohort::per_warp<unsigned>::take(g);
    if (at.rank % 32 == 0) posted.set(at.rank / 32, at.slot());
    g.sync();
    unsigned sum = 0;
    for (unsigned warp = 0; warp * 32 < at.size; ++warp) sum += posted.get(warp);
    g.sync();
    out[at.slot()] = sum;
  }
};

using groups_in_a_block = test::joined<test::warp_groups, test::block_groups, std::tuple<makers::virtual_warps>>;

static_assert(sizeof(cohort::scratch_for<shift, makers::block_of<100>::group, int[2]>) == 800);

}  // namespace

TEMPLATE_LIST_TEST_CASE("a user's verb reads the options, and has scratch of its own among siblings", "",
                        groups_in_a_block) {
  for (const test::roster<TestType>& groups : test::rosters<TestType>()) {
    INFO(groups);
    auto values = test::random_vector<int>(2 * groups.slots());
    const test::buffer data{values};
    const auto shares = test::shares_for<true, shift, typename TestType::group, int[2]>(groups);
    const test::buffer on_device{shares.each};
    groups.run(shift_twice{data.data(), on_device.data()}, shares.total);

    for (const auto [first, size] : groups) {
      int* own = values.data() + 2 * first;
      std::shift_right(own, own + 2 * size, 1);
      own[0] = 0;
      const auto at = [&, threads = size](unsigned position) -> int& {
        return own[position % threads * 2 + position / threads];
      };
      for (unsigned p = 0; p < 2 * size - 1; ++p) at(p) = p + 2 < 2 * size ? at(p + 1) : -7;
    }
    CHECK(data.to_host() == values);
  }
}

TEMPLATE_TEST_CASE("whole warps can have a value each", "", makers::block, makers::strided_warps,
                   makers::multi_warp_tile) {
  for (const test::roster<TestType>& groups : test::rosters<TestType>()) {
    INFO(groups);
    const test::buffer<unsigned> out(groups.slots());
    groups.run(sum_first_lanes{out.data()});
    std::vector<unsigned> expected;
    for (const auto [first, size] : groups) {
      const unsigned warps = (size + 31) / 32;
      expected.insert(expected.end(), size, warps * first + 32 * warps * (warps - 1) / 2);
    }
    CHECK(out.to_host() == expected);
  }
}

}  // namespace kit_tests
