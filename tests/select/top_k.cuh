// Runs top_k on every group of a launch, for several rounds back to back, and compares with std::stable_sort.
#pragma once

#include <cohort/select.cuh>
#include <functional>

#include "support/items.cuh"
#include "support/keys.cuh"

namespace test::with {

struct smallest {
  static void describe(plan& call) { call.smallest = true; }
  __device__ static auto make(const auto& /*job*/) { return cohort::smallest; }
};

struct unordered {
  static void describe(plan& call) { call.unordered = true; }
  __device__ static auto make(const auto& /*job*/) { return cohort::unordered; }
};

template <unsigned Most>
struct max_k {
  static void describe(plan& call) { call.most_results = Most; }
  __device__ static auto make(const auto& /*job*/) { return cohort::max_k<Most>; }
};

// The type of such an option, for `scratch_bytes`.
template <class Option>
struct sized_by {
  using type = decltype(cohort::unordered);
};

template <unsigned Most>
struct sized_by<max_k<Most>> {
  using type = decltype(cohort::max_k<Most>);
};

}  // namespace test::with

namespace selections {

namespace makers = test::makers;
namespace with = test::with;

// One call by one group.
struct job {
  const void* keys;
  void* values;
  void* indices;
  unsigned* returned;  // by each rank
  unsigned* trespasses;
  unsigned count;
  unsigned k;
  test::share memory;
};

// In place of a number of items: the keys are a range.
inline constexpr unsigned in_memory = 0;

// In place of the type of the indices: the form without outputs.
struct to_ranks {};

template <class Key, unsigned N, class Index, class... Options>
struct body {
  const job* jobs;
  unsigned rounds;

  __device__ void operator()(const auto& g, const test::seat& at) const {
    for (unsigned round = 0; round < rounds; ++round) {
      const job own = jobs[at.group * rounds + round];
      if constexpr (std::is_same_v<Key, test::graded>) {
        select(g, at, own, Options::make(own)..., cohort::by{test::by_grade{own.trespasses}});
      } else {
        select(g, at, own, Options::make(own)..., at.workspace());
      }
      if constexpr (test::lends<Options...>) own.memory.overwrite(g, at);
    }
  }

  __device__ static auto data_of(const job& own, const test::seat& at) {
    const auto* keys = static_cast<const Key*>(own.keys);
    if constexpr (N == in_memory) {
      return cohort::range{keys, own.count};
    } else {
      return test::read_items<N>(keys + at.rank * N);
    }
  }

  __device__ static void select(const auto& g, const test::seat& at, const job& own, const auto&... options) {
    auto* values = static_cast<Key*>(own.values);
    if constexpr (std::is_same_v<Index, to_ranks>) {
      const auto best = cohort::top_k(g, data_of(own, at), own.k, options...);
      own.returned[at.rank] = best.has_value();
      if (best) {
        values[at.rank] = best->value;
        static_cast<unsigned*>(own.indices)[at.rank] = best->index;
      }
    } else {
      const cuda::std::span indices{static_cast<Index*>(own.indices), min(own.k, own.count)};
      own.returned[at.rank] = cohort::top_k(g, data_of(own, at), own.k, values, indices, options...);
    }
  }
};

struct question {
  test::distribution data;
  unsigned k;
};

// The question of each round, for a group of `threads`.
struct script {
  unsigned rounds;
  std::function<question(unsigned round, unsigned threads)> ask;
};

struct setup {
  test::key_type type;
  test::plan call;
  bool to_ranks;
  unsigned index_bytes;
  test::shares memory;
  std::function<void(const job* jobs, unsigned rounds)> launch;
};

// What one job wrote, or should have: the indices and values, and after them slots that must stay as they were.
using results = std::vector<std::pair<test::key_bits, test::key_bits>>;

inline constexpr test::key_bits untouched = 0x5a;

inline results expected_results(const setup& select, const question& asked, unsigned slots) {
  const std::vector<unsigned> order = test::stable_order(select.type, asked.data.keys, !select.call.smallest);
  results expected(slots, {untouched, untouched});
  for (std::size_t i = 0; i < std::min<std::size_t>(asked.k, order.size()); ++i) {
    expected[i] = {order[i], asked.data.keys[order[i]]};
  }
  return expected;
}

// The keys as they lie in memory: in order for a range, or else thread by thread.
inline test::key_list laid_out(const setup& select, const test::key_list& given, unsigned threads) {
  if (select.call.source.items == in_memory) return given;
  test::key_list keys(threads * select.call.source.items);
  for (unsigned number = 0; number < keys.size(); ++number) {
    const unsigned position = select.call.source.position(number, threads);
    keys[number] =
        position < given.size() ? given[position] : (test::random_bits() & select.type.mask()) | select.type.past_valid;
  }
  return keys;
}

inline void check_rounds(const test::seating& groups, const setup& select, const script& rounds) {
  INFO(groups);
  struct record {
    question asked;
    unsigned group;
    std::size_t first_key, first_result, first_rank;
  };
  constexpr unsigned guards = 3;
  std::vector<record> records;
  test::key_list keys;
  std::size_t results_size = 0, ranks = 0;
  for (unsigned group = 0; group < groups.count(); ++group) {
    const unsigned threads = groups[group].size;
    for (unsigned round = 0; round < rounds.rounds; ++round) {
      question asked = rounds.ask(round, threads);
      asked.k = std::min(asked.k, select.call.most_results);
      if (select.to_ranks) asked.k = std::min(asked.k, threads);
      records.push_back({asked, group, keys.size(), results_size, ranks});
      const test::key_list own = laid_out(select, asked.data.keys, threads);
      keys.insert(keys.end(), own.begin(), own.end());
      results_size += asked.k + guards;
      ranks += threads;
    }
  }
  const test::packed device_keys{keys, select.type.bytes};
  const test::packed device_values{test::key_list(results_size, untouched), select.type.bytes};
  const test::packed device_indices{test::key_list(results_size, untouched), select.index_bytes};
  const test::buffer<unsigned> device_returned(ranks);
  const test::buffer<unsigned> trespasses(1, 0);
  std::vector<job> jobs;
  for (const record& r : records) {
    jobs.push_back({device_keys.at(r.first_key), device_values.at(r.first_result), device_indices.at(r.first_result),
                    device_returned.data() + r.first_rank, trespasses.data(),
                    static_cast<unsigned>(r.asked.data.keys.size()), r.asked.k, select.memory.each[r.group]});
  }

  select.launch(test::buffer{jobs}.data(), rounds.rounds);

  const test::key_list values = device_values.to_host();
  const test::key_list indices = device_indices.to_host();
  const std::vector<unsigned> returned = device_returned.to_host();
  for (const record& r : records) {
    const unsigned count = std::min<std::size_t>(r.asked.k, r.asked.data.keys.size());
    INFO("top " << r.asked.k << " of " << r.asked.data.keys.size() << ", " << r.asked.data.name);
    results expected = expected_results(select, r.asked, r.asked.k + guards);
    results found;
    for (std::size_t i = r.first_result; found.size() < expected.size(); ++i) found.emplace_back(indices[i], values[i]);
    if (select.call.unordered) {
      std::sort(expected.begin(), expected.begin() + count);
      std::sort(found.begin(), found.begin() + count);
    }
    REQUIRE(test::first_mismatch(found, expected) == test::same);

    unsigned wrong_returns = 0;
    for (unsigned rank = 0; rank < groups[r.group].size; ++rank) {
      wrong_returns += returned[r.first_rank + rank] != (select.to_ranks ? rank < count : count);
    }
    REQUIRE(wrong_returns == 0);
  }
  CHECK(trespasses.to_host()[0] == 0);
}

// One kernel.
template <class Maker, class Key, unsigned N, class Index, class... Options>
struct selection {
  static test::key_type type() { return test::type_of<Key>(); }

  static void check(const test::shape& form, const script& rounds) {
    using data = std::conditional_t<N == in_memory, cohort::range<const Key*>, cuda::std::array<Key, N>>;
    constexpr bool ranked = std::is_same_v<Index, to_ranks>;
    const test::roster<Maker> groups{form};
    const auto memory = test::shares_for<test::lends<Options...>, cohort::top_k, typename Maker::group, data,
                                         typename with::sized_by<Options>::type...>(groups);
    const auto launch = [&](const job* jobs, unsigned count) {
      groups.run(body<Key, N, Index, Options...>{jobs, count}, memory.total);
    };
    check_rounds(groups, {type(), test::plan_of<Options...>(N), ranked, ranked ? 4U : sizeof(Index), memory, launch},
                 rounds);
  }

  // Distributions, counts and values of k in turn, for fewer rounds in larger launches.
  static void check(const std::vector<test::shape>& shapes = Maker::shapes()) {
    const bool partial = N == in_memory || test::plan_of<Options...>(N).partial;
    for (const test::shape& form : shapes) {
      const unsigned launched = test::volume(form.launch.grid) * test::volume(form.launch.block);
      const auto start = test::random_value<unsigned>(0, 1000);
      check(form, {std::clamp(700 / launched, 2U, test::distributions), [=](unsigned round, unsigned threads) {
                     const unsigned capacity = N == in_memory ? 3 * threads + 50 : N * threads;
                     const unsigned ks[] = {8, 19, 1, 0, 3, threads <= 40 ? threads + 2 : 2};
                     const unsigned count = partial ? test::awkward_count(round, capacity) : capacity;
                     return question{test::draw_keys(type(), start + round, count), ks[round % 6]};
                   }});
    }
  }

  static test::shape last_shape_within(unsigned threads) {
    auto shapes = Maker::shapes();
    std::erase_if(shapes, [=](const test::shape& form) {
      return test::volume(form.launch.grid) * test::volume(form.launch.block) > threads;
    });
    return shapes.back();
  }

  // `count` keys of every distribution, with the values of k in turn.
  static void check_every_distribution(const test::shape& form, unsigned count, const std::vector<unsigned>& ks) {
    check(form, {test::distributions, [&](unsigned round, unsigned /*threads*/) {
                   return question{test::draw_keys(type(), round, count), ks[round % ks.size()]};
                 }});
  }
};

}  // namespace selections
