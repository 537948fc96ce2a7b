// load, store and exchange put each item at its position in every layout, and touch nothing else.
#include <cohort/load_store.cuh>
#include <functional>

#include "iterators.cuh"
#include "support/items.cuh"
#include "support/keys.cuh"

namespace makers = test::makers;
namespace with = test::with;
using Catch::Matchers::ContainsSubstring;
using test::key_bits;
using test::key_list;

namespace {

constexpr unsigned rounds = 8;

struct transfer_job {
  void* items;
  const void* from;
  void* to;
  unsigned count;
};

// Stores the items, then loads others.
template <class Element, class Item, unsigned N, class... Options>
struct transfer_body {
  const transfer_job* jobs;

  __device__ void operator()(const auto& g, const test::seat& at) const {
    for (unsigned round = 0; round < rounds; ++round) {
      const transfer_job own = jobs[at.group * rounds + round];
      Item* own_items = static_cast<Item*>(own.items) + at.rank * N;
      auto items = test::read_items<N>(own_items);
      cohort::store(g, cohort::range{static_cast<Element*>(own.to), own.count}, items, Options::make(own)...);
      cohort::load(g, cohort::range{static_cast<const Element*>(own.from), own.count}, items, Options::make(own)...);
      test::write_items(own_items, items);
    }
  }
};

// A type, and how the host converts another to it.
struct side {
  test::key_type type;
  key_bits (*from_other)(key_bits);
};

template <class T, class Other>
side side_of() {
  return {test::type_of<T>(), [](key_bits bits) {
            if constexpr (std::is_same_v<T, Other>) {
              return bits;
            } else if constexpr (std::is_integral_v<T>) {
              return test::bits_of(static_cast<T>(static_cast<std::int64_t>(test::type_of<Other>().value(bits))));
            } else {
              return test::bits_of(static_cast<T>(static_cast<double>(test::type_of<Other>().value(bits))));
            }
          }};
}

// Even rounds are aligned to 16 bytes, and the others are off by 1 to 3 elements.
void check_transfers(const test::seating& groups, test::layout layout, const side& element, const side& item,
                     const std::function<void(const transfer_job*)>& launch) {
  INFO(groups);
  const std::size_t all_items = rounds * groups.slots() * layout.items;
  const key_list items = test::draw_keys(item.type, 0, all_items).keys;
  const key_list elements = test::draw_keys(element.type, 0, all_items + 32 * rounds * groups.count()).keys;
  const test::packed device_items{items, item.type.bytes};
  const test::packed from{elements, element.type.bytes}, to{elements, element.type.bytes};
  key_list loaded = items, stored = elements;
  std::vector<transfer_job> jobs;
  std::size_t first_item = 0, end = 0;
  for (const auto [first, threads] : groups) {
    const unsigned capacity = threads * layout.items;
    for (unsigned round = 0; round < rounds; ++round, first_item += capacity) {
      const unsigned short_by_3 = capacity - std::min(capacity, 3U);
      const unsigned counts[rounds] = {capacity,
                                       capacity,
                                       short_by_3,
                                       short_by_3,
                                       threads / 2 * layout.items,
                                       0,
                                       test::random_value<unsigned>(0, capacity),
                                       capacity};
      const std::size_t begin = (end / 16 + 1) * 16 + (round % 2 == 0 ? 0 : 1 + round % 3);
      end = begin + counts[round];
      jobs.push_back({device_items.at(first_item), from.at(begin), to.at(begin), counts[round]});
      for (unsigned number = 0; number < capacity; ++number) {
        const std::size_t at = begin + layout.position(number, threads);
        if (at >= end) continue;
        loaded[first_item + number] = item.from_other(elements[at]);
        stored[at] = element.from_other(items[first_item + number]);
      }
    }
  }

  launch(test::buffer{jobs}.data());

  CHECK(test::first_mismatch(device_items.to_host(), loaded) == test::same);
  CHECK(test::first_mismatch(to.to_host(), stored) == test::same);
}

template <class Maker, class Element, class Item, unsigned N, class... Options>
struct transfer {
  static void check() {
    for (const auto& groups : test::rosters<Maker>()) {
      check_transfers(groups, test::plan_of<Options...>(N).source, side_of<Element, Item>(), side_of<Item, Element>(),
                      [&](const transfer_job* jobs) { groups.run(transfer_body<Element, Item, N, Options...>{jobs}); });
    }
  }
};

struct exchange_job {
  void* items;
  const short* positions;
  unsigned count;
  test::share memory;
};

template <class Item, unsigned N, bool Positions, class... Options>
struct exchange_body {
  const exchange_job* jobs;

  __device__ void operator()(const auto& g, const test::seat& at) const {
    for (unsigned round = 0; round < rounds; ++round) {
      const exchange_job own = jobs[at.group * rounds + round];
      Item* own_items = static_cast<Item*>(own.items) + at.rank * N;
      auto items = test::read_items<N>(own_items);
      if constexpr (Positions) {
        cohort::exchange(g, items, test::read_items<N>(own.positions + at.rank * N), Options::make(own)...);
      } else {
        cohort::exchange(g, items, Options::make(own)...);
      }
      if constexpr (test::lends<Options...>) own.memory.overwrite(g, at);
      test::write_items(own_items, items);
    }
  }
};

void check_exchanges(const test::seating& groups, const test::plan& call, const test::key_type& type, bool permutes,
                     const test::shares& memory, const std::function<void(const exchange_job*)>& launch) {
  INFO(groups);
  const key_list items = test::draw_keys(type, 0, rounds * groups.slots() * call.source.items).keys;
  const test::packed device_items{items, type.bytes};
  key_list expected = items;
  std::vector<short> positions;
  std::vector<exchange_job> jobs;
  for (unsigned group = 0; group < groups.count(); ++group) {
    const unsigned threads = groups[group].size;
    const unsigned capacity = threads * call.source.items;
    for (unsigned round = 0; round < rounds; ++round) {
      const std::size_t first = positions.size();
      const unsigned count = call.partial ? test::awkward_count(round, capacity) : capacity;
      const std::vector<unsigned> moved_to = test::permutation(count);
      jobs.push_back({device_items.at(first), nullptr, count, memory.each[group]});
      key_list in_order(count);
      for (unsigned number = 0; number < capacity; ++number) {
        const unsigned from = call.source.position(number, threads);
        positions.push_back(from < count ? static_cast<int>(moved_to[from]) : -1);
        if (from < count) in_order[permutes ? moved_to[from] : from] = items[first + number];
      }
      for (unsigned number = 0; number < capacity; ++number) {
        const unsigned to = call.target().position(number, threads);
        if (to < count) expected[first + number] = in_order[to];
      }
    }
  }
  const test::buffer device_positions{positions};
  for (exchange_job& job : jobs) {
    job.positions =
        device_positions.data() + (static_cast<unsigned char*>(job.items) - device_items.at(0)) / type.bytes;
  }

  launch(test::buffer{jobs}.data());

  CHECK(test::first_mismatch(device_items.to_host(), expected) == test::same);
}

template <class Maker, class Item, unsigned N, bool Positions, class... Options>
struct exchanging {
  static void check() {
    for (const auto& groups : test::rosters<Maker>()) {
      const auto memory =
          test::shares_for<test::lends<Options...>, cohort::exchange, typename Maker::group, Item[N]>(groups);
      check_exchanges(groups, test::plan_of<Options...>(N), test::type_of<Item>(), Positions, memory,
                      [&](const exchange_job* jobs) {
                        groups.run(exchange_body<Item, N, Positions, Options...>{jobs}, memory.total);
                      });
    }
  }
};

// Alone, to_blocked says that the items are striped.
struct only_to_blocked : with::to_blocked {
  static void describe(test::plan& call) {
    with::striped::describe(call);
    with::to_blocked::describe(call);
  }
};

__global__ void through_iterators(int* out, unsigned count) {
  const cohort::this_block block;
  int items[4] = {};
  cohort::load(block, cohort::range{test::squares{}, count}, items, cohort::striped_by<2>);
  cohort::store(block, cohort::range{test::every_other{out}, count}, items, cohort::striped_by<2>);
}

// A thread's one value is a row, which moves to the next rank.
__global__ void rotate_rows(int (*rows)[5], unsigned count, unsigned modulus) {
  const cohort::this_warp warp;
  int row[1][5] = {};
  cohort::load(warp, cohort::range{rows, count}, row);
  cohort::exchange(warp, row, (warp.thread_rank() + 1) % modulus);
  cohort::store(warp, cohort::range{rows, count}, row);
}

}  // namespace

TEMPLATE_TEST_CASE("every kind of group loads and stores, at any alignment and with any tail", "",
                   (transfer<makers::block_of<128>, float, float, 4>), (transfer<makers::thread, short, short, 8>),
                   (transfer<makers::warp, std::uint8_t, std::uint8_t, 32, with::striped_by<16>>),
                   (transfer<makers::scattered_lanes, double, double, 6, with::striped_by<2>>),
                   (transfer<makers::lane_runs, test::graded, test::graded, 4>),
                   (transfer<makers::block, int, int, 3, with::striped>),
                   (transfer<makers::lane_tile, std::uint8_t, std::uint8_t, 6>),
                   (transfer<makers::strided_warps, int, int, 24>), (transfer<makers::straddling_threads, int, int, 1>),
                   (transfer<makers::cluster, double, double, 8>),
                   (transfer<makers::grid, float, float, 8, with::striped_by<4>>)) {
  TestType::check();
}

TEMPLATE_TEST_CASE("load and store convert, rounding to nearest", "", (transfer<makers::warp, __half, float, 8>),
                   (transfer<makers::warp, __nv_bfloat16, float, 4, with::striped_by<2>>),
                   (transfer<makers::warp, __nv_bfloat16, double, 1>),
                   (transfer<makers::warp, __half, __nv_bfloat16, 2, with::striped>),
                   (transfer<makers::warp, std::int8_t, std::int64_t, 4>), (transfer<makers::warp, float, short, 8>)) {
  TestType::check();
}

TEMPLATE_TEST_CASE("exchange changes the layout", "",
                   (exchanging<makers::block, int, 4, false, with::to_striped, with::valid>),
                   (exchanging<makers::thread, int, 3, false, with::to_striped>),
                   (exchanging<makers::lane_runs, double, 2, false, only_to_blocked, with::valid>),
                   (exchanging<makers::lane_tile, std::uint8_t, 8, false, with::striped_by<4>, with::to_striped>),
                   (exchanging<makers::strided_warps, test::graded, 3, false, only_to_blocked>),
                   (exchanging<makers::straddling_threads, __half, 6, false, with::to_striped_by<3>, with::scratch>)) {
  TestType::check();
}

TEMPLATE_TEST_CASE("exchange moves items to the positions given", "",
                   (exchanging<makers::static_block, double, 5, true, with::valid, with::to_striped>),
                   (exchanging<makers::scattered_lanes, short, 2, true, with::striped>),
                   (exchanging<makers::strided_threads, int, 4, true, with::valid, with::scratch>)) {
  TestType::check();
}

TEST_CASE("load and store take iterators") {
  constexpr unsigned count = 131;
  const test::buffer<int> out(2 * count + 2, -1);
  test::launch({.block = 35}, through_iterators, out.data(), count);
  std::vector<int> expected(out.size(), -1);
  for (unsigned i = 0; i < count; ++i) expected[2 * i] = i * i;
  CHECK(out.to_host() == expected);
}

TEST_CASE("an item may be an array") {
  const test::buffer<int> rows{{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14}};
  test::launch({.block = 3}, rotate_rows, reinterpret_cast<int (*)[5]>(rows.data()), 3, 3);
  CHECK(rows.to_host() == std::vector{10, 11, 12, 13, 14, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9});
}

TEST_CASE("a range that is too long and a position out of range are reported", "[trap]") {
  const test::buffer<int> memory(20);
  auto* rows = reinterpret_cast<int (*)[5]>(memory.data());
  CHECK_THAT(test::failure_of({.block = 3}, rotate_rows, rows, 4, 3),
             ContainsSubstring("the range has more data than the items hold"));
  CHECK_THAT(test::failure_of({.block = 3}, rotate_rows, rows, 3, 4),
             ContainsSubstring("a position given to exchange is out of range"));
}
