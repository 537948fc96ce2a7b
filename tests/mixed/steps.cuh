// The steps of a random program. Each is one verb: what a member does, beside what the standard library says it gets.
// A step's data and result are hashes, so that any step can follow any other.
#pragma once

#include <algorithm>
#include <cohort/cohort.cuh>
#include <cstdint>
#include <numeric>
#include <tuple>
#include <vector>

namespace mixed {

using digest = std::uint64_t;
using digests = std::vector<digest>;  // by rank

inline constexpr unsigned items = 2;

__host__ __device__ inline digest scramble(digest a, digest b) {
  a = (a ^ a >> 31 ^ b) * 0x9e3779b97f4a7c15U + 1;
  return (a ^ a >> 29) * 0xbf58476d1ce4e5b9U;
}

// One group's part in one step. Its data is a function of the position.
struct task {
  unsigned step;
  digest seed;
  unsigned size;
  unsigned* memory;  // `items` words for each member
  cuda::std::span<std::byte> workspace;

  [[nodiscard]] __host__ __device__ unsigned word(unsigned position) const { return scramble(seed, position) >> 32; }
  [[nodiscard]] __host__ __device__ float key(unsigned position) const {
    return word(position) % (1 + seed % 999) - 9.F;
  }
  [[nodiscard]] __host__ __device__ unsigned count() const { return size * items - seed / 1000 % (size * items); }

  [[nodiscard]] std::vector<unsigned> best_first(unsigned positions) const {
    std::vector<unsigned> order(positions);
    std::iota(order.begin(), order.end(), 0U);
    std::stable_sort(order.begin(), order.end(), [this](unsigned a, unsigned b) { return key(a) > key(b); });
    return order;
  }
};

// What a group can do beyond the verbs that all of them take.
enum ability : unsigned char { any = 0, own_barrier = 1, below_grid = 2, in_block = 4 };

struct sum {
  static constexpr unsigned needs = any;
  __device__ static digest run(const auto& g, const task& t) {
    return cohort::reduce(g, t.word(g.thread_rank()), cohort::workspace{t.workspace});
  }
  static digests model(const task& t) {
    unsigned total = 0;
    for (unsigned r = 0; r < t.size; ++r) total += t.word(r);
    return digests(t.size, total);
  }
};

// Maps x to a * x + b. Composing them is associative, and does not commute.
struct affine {
  unsigned a;
  unsigned b;
};

struct compose {
  __host__ __device__ affine operator()(affine f, affine g) const { return {f.a * g.a, f.b * g.a + g.b}; }
};

struct scan_in_order {
  static constexpr unsigned needs = any;
  __host__ __device__ static affine map(const task& t, unsigned p) { return {t.word(p) | 1, p}; }
  __device__ static digest run(const auto& g, const task& t) {
    affine maps[items] = {map(t, g.thread_rank() * items), map(t, g.thread_rank() * items + 1)};
    affine all{};
    cohort::inclusive_scan(g, maps, compose{}, cohort::valid{t.count()}, cohort::total{all},
                           cohort::workspace{t.workspace});
    return scramble(scramble(all.b, maps[0].b), maps[1].b);
  }
  static digests model(const task& t) {
    std::vector<affine> maps(t.size * items);
    for (unsigned p = 0; p < maps.size(); ++p) maps[p] = map(t, p);
    std::inclusive_scan(maps.begin(), maps.begin() + t.count(), maps.begin(), compose{});
    digests result(t.size);
    for (unsigned r = 0; r < t.size; ++r) {
      result[r] = scramble(scramble(maps[t.count() - 1].b, maps[r * items].b), maps[r * items + 1].b);
    }
    return result;
  }
};

struct broadcast {
  static constexpr unsigned needs = any;
  __device__ static digest run(const auto& g, const task& t) {
    const unsigned wide[5] = {0, 0, 0, 0, t.word(g.thread_rank())};
    return cohort::broadcast(g, wide, t.seed % t.size, cohort::workspace{t.workspace})[4];
  }
  static digests model(const task& t) { return digests(t.size, t.word(t.seed % t.size)); }
};

struct shuffle {
  static constexpr unsigned needs = below_grid;
  __device__ static digest run(const auto& g, const task& t) {
    const unsigned own = t.word(g.thread_rank());
    return cohort::shuffle(cohort::group_view{cohort::gpu_thread, g}, own, own % t.size);
  }
  static digests model(const task& t) {
    digests result(t.size);
    for (unsigned r = 0; r < t.size; ++r) result[r] = t.word(t.word(r) % t.size);
    return result;
  }
};

struct vote {
  static constexpr unsigned needs = any;
  __device__ static digest run(const auto& g, const task& t) {
    return cohort::count_if(g, t.key(g.thread_rank()) < 0, cohort::workspace{t.workspace});
  }
  static digests model(const task& t) {
    unsigned count = 0;
    for (unsigned r = 0; r < t.size; ++r) count += t.key(r) < 0 ? 1 : 0;
    return digests(t.size, count);
  }
};

struct sort {
  static constexpr unsigned needs = own_barrier | in_block;
  __device__ static digest run(const auto& g, const task& t) {
    float key = t.key(g.thread_rank());
    unsigned origin = 0;
    cohort::argsort(g, key, origin, cohort::descending);
    return origin;
  }
  static digests model(const task& t) {
    const auto order = t.best_first(t.size);
    return {order.begin(), order.end()};
  }
};

// A block's or a cluster's scratch would not fit beside the other verbs'.
template <auto Verb, class Group, class... Data>
__device__ auto with_large_scratch(const auto& call) {
  if constexpr (cohort::single_unit_group<Group> || std::is_same_v<typename Group::unit_type, cohort::block_level>) {
    return call(cohort::scratch{*cohort::dynamic_shared<cohort::scratch_for<Verb, Group, Data...>>()});
  } else {
    return call();
  }
}

struct top_k {
  static constexpr unsigned needs = own_barrier | below_grid;
  __host__ __device__ static unsigned k(const task& t) { return t.seed % (t.size < 24 ? t.size + 1 : 24); }
  template <class Group>
  __device__ static digest run(const Group& g, const task& t) {
    return with_large_scratch<cohort::top_k, Group, float>([&](auto... memory) {
      const auto best = cohort::top_k(g, t.key(g.thread_rank()), k(t), memory...);
      return best ? best->index + 1 : 0;
    });
  }
  static digests model(const task& t) {
    const auto order = t.best_first(t.size);
    digests result(t.size);
    for (unsigned r = 0; r < k(t); ++r) result[r] = order[r] + 1;
    return result;
  }
};

struct compact {
  static constexpr unsigned needs = own_barrier;
  __device__ static digest run(const auto& g, const task& t) {
    const unsigned first = g.thread_rank() * items;
    const unsigned words[items] = {t.word(first), t.word(first + 1)};
    const bool odd[items] = {words[0] % 2 == 1, words[1] % 2 == 1};
    const auto kept = cohort::compact(g, words, odd, t.memory, cohort::workspace{t.workspace});
    g.sync();
    return kept == 0 ? 0 : scramble(kept, t.memory[first % kept]);
  }
  static digests model(const task& t) {
    std::vector<unsigned> kept;
    for (unsigned p = 0; p < t.size * items; ++p) {
      if (t.word(p) % 2 == 1) kept.push_back(t.word(p));
    }
    digests result(t.size);
    for (unsigned r = 0; r < t.size && !kept.empty(); ++r)
      result[r] = scramble(kept.size(), kept[r * items % kept.size()]);
    return result;
  }
};

// The words as a range that lies nowhere.
struct word_iterator {
  task of;
  unsigned first = 0;

  __device__ unsigned operator[](std::ptrdiff_t i) const { return of.word(first + i); }
  __device__ word_iterator operator+(std::ptrdiff_t i) const { return {of, static_cast<unsigned>(first + i)}; }
};

struct scan_of_range {
  static constexpr unsigned needs = own_barrier;
  __device__ static digest run(const auto& g, const task& t) {
    cohort::inclusive_scan(g, cohort::range{word_iterator{t}, t.count()}, t.memory, cohort::workspace{t.workspace});
    g.sync();
    return t.memory[g.thread_rank() * items % t.count()];
  }
  static digests model(const task& t) {
    std::vector<unsigned> sums(t.count());
    for (unsigned p = 0; p < t.count(); ++p) sums[p] = t.word(p) + (p == 0 ? 0 : sums[p - 1]);
    digests result(t.size);
    for (unsigned r = 0; r < t.size; ++r) result[r] = sums[r * items % t.count()];
    return result;
  }
};

struct sums_of_rows {
  static constexpr unsigned needs = own_barrier;
  __host__ __device__ static unsigned length(const task& t) { return 1 + t.seed % 77 % t.count(); }
  __host__ __device__ static unsigned rows(const task& t) { return t.count() / length(t); }
  __device__ static digest run(const auto& g, const task& t) {
    const cohort::range words{word_iterator{t}, rows(t) * length(t)};
    cohort::reduce(g, cohort::rows{words, length(t)}, t.memory, cohort::workspace{t.workspace});
    g.sync();
    return t.memory[g.thread_rank() % rows(t)];
  }
  static digests model(const task& t) {
    std::vector<unsigned> sums(rows(t));
    for (unsigned p = 0; p < rows(t) * length(t); ++p) sums[p / length(t)] += t.word(p);
    digests result(t.size);
    for (unsigned r = 0; r < t.size; ++r) result[r] = sums[r % rows(t)];
    return result;
  }
};

// The median word, and where the running sum of the words passes it times half the size.
struct median_and_crossing {
  static constexpr unsigned needs = own_barrier;
  __device__ static digest run(const auto& g, const task& t) {
    const unsigned own = t.word(g.thread_rank());
    const digest median = cohort::nth(g, own, t.size / 2, cohort::workspace{t.workspace});
    return scramble(median,
                    cohort::find_sum(g, own, median * t.size / 2, cohort::workspace{t.workspace}).value_or(t.size));
  }
  static digests model(const task& t) {
    digests words(t.size);
    for (unsigned r = 0; r < t.size; ++r) words[r] = t.word(r);
    digests sums(t.size);
    std::inclusive_scan(words.begin(), words.end(), sums.begin());
    std::ranges::sort(words);
    const digest median = words[t.size / 2];
    return digests(t.size, scramble(median, std::ranges::upper_bound(sums, median * t.size / 2) - sums.begin()));
  }
};

struct remainder {
  unsigned divisor;

  __device__ unsigned operator()(unsigned word) const { return word % divisor; }
};

// The first half of the memory gets the positions, and the second the offsets.
struct partition {
  static constexpr unsigned needs = own_barrier;
  __host__ __device__ static unsigned parts(const task& t) { return 1 + t.seed % (t.size - 1); }
  template <class Group>
  __device__ static digest run(const Group& g, const task& t) {
    if (t.size == 1) return 0;
    with_large_scratch<cohort::partition_by, Group>([&](auto... memory) {
      cohort::partition_by(g, cohort::range{word_iterator{t}, t.size}, cohort::range{t.memory + t.size, parts(t) + 1},
                           cohort::column{cohort::positions, t.memory}, cohort::transform{remainder{parts(t)}},
                           cohort::workspace{t.workspace}, memory...);
    });
    g.sync();
    return t.memory[g.thread_rank()];
  }
  static digests model(const task& t) {
    digests order(t.size);
    std::iota(order.begin(), order.end(), 0U);
    if (t.size > 1) std::ranges::stable_sort(order, {}, [&](digest at) { return t.word(at) % parts(t); });
    return order;
  }
};

struct histogram {
  static constexpr unsigned needs = own_barrier;
  __device__ static digest run(const auto& g, const task& t) {
    cohort::histogram(g, t.word(g.thread_rank()) % (t.count() + 1), cuda::std::span{t.memory, t.count()});
    return t.memory[g.thread_rank() % t.count()];
  }
  static digests model(const task& t) {
    std::vector<unsigned> counts(t.count() + 1);
    for (unsigned r = 0; r < t.size; ++r) ++counts[t.word(r) % counts.size()];
    digests result(t.size);
    for (unsigned r = 0; r < t.size; ++r) result[r] = counts[r % t.count()];
    return result;
  }
};

template <class... Steps>
struct step_list {
  static constexpr unsigned count = sizeof...(Steps);

  static bool suits(unsigned step, unsigned abilities) {
    constexpr unsigned needs[] = {Steps::needs...};
    return (needs[step] & ~abilities) == 0;
  }

  static digests model(unsigned step, const task& t) {
    constexpr digests (*models[])(const task&) = {Steps::model...};
    return models[step](t);
  }

  template <unsigned Abilities, class Group>
  __device__ __noinline__ static digest run(unsigned step, const Group& g, const task& t) {
    digest result = 0;
    unsigned number = 0;
    const auto try_step = [&]<class Step>(Step /*step*/) {
      if constexpr ((Step::needs & ~Abilities) == 0) {
        if (number == step) result = Step::run(g, t);
      }
      ++number;
    };
    (try_step(Steps{}), ...);
    return result;
  }
};

using steps = step_list<sum, scan_in_order, broadcast, shuffle, vote, sort, top_k, compact, scan_of_range, sums_of_rows,
                        median_and_crossing, partition, histogram>;

}  // namespace mixed
