// For the tests of verbs that take items: a host model of the layouts, and options chosen by a list of types.
#pragma once

#include <algorithm>
#include <cohort/group.cuh>
#include <cuda/std/array>
#include <utility>
#include <vector>

#include "groups.cuh"
#include "test.cuh"

namespace test {

// Items lie in memory as they do in the threads: item k of rank r is number r * items + k.
struct layout {
  unsigned items;
  unsigned run = items;

  [[nodiscard]] unsigned position(unsigned number, unsigned threads) const {
    const unsigned k = number % items;
    return k / run * run * threads + number / items * run + k % run;
  }
};

template <unsigned N, class T>
__device__ cuda::std::array<T, N> read_items(const T* own) {
  return [own]<std::size_t... K>(std::index_sequence<K...>) {
    return cuda::std::array<T, N>{own[K]...};
  }(std::make_index_sequence<N>{});
}

template <class T, std::size_t N>
__device__ void write_items(T* own, const cuda::std::array<T, N>& items) {
  for (unsigned k = 0; k < N; ++k) own[k] = items[k];
}

// Counts of valid positions in turn: mostly large, with the edges among them.
inline unsigned awkward_count(unsigned turn, unsigned capacity) {
  switch (turn % 7) {
    case 0: return random_value<unsigned>(capacity / 2, capacity);
    case 1: return capacity;
    case 2: return capacity - 1;
    case 3: return random_value<unsigned>(0, 1);
    case 4: return capacity;
    case 5: return random_value<unsigned>(0, std::min(capacity, 40U));
    default: return random_value<unsigned>(0, capacity);
  }
}

// 0 to `size` - 1 in a random order.
inline std::vector<unsigned> permutation(unsigned size) {
  std::vector<unsigned> result(size);
  for (unsigned i = 0; i < size; ++i) {
    result[i] = i;
    std::swap(result[i], result[random_value<unsigned>(0, i)]);
  }
  return result;
}

// The first index at which two lists differ, or `same`. A failure then prints one number rather than both lists.
inline constexpr std::ptrdiff_t same = -1;

template <class T>
std::ptrdiff_t first_mismatch(const std::vector<T>& found, const std::vector<T>& expected) {
  if (found == expected) return same;
  return std::mismatch(found.begin(), found.end(), expected.begin(), expected.end()).first - found.begin();
}

// A group's part of dynamic shared memory.
struct share {
  unsigned begin = 0;
  unsigned bytes = 0;

  [[nodiscard]] __device__ auto scratch() const {
    return cohort::scratch{cuda::std::span{cohort::dynamic_shared<unsigned char>() + begin, bytes}};
  }

  // Scratch is free when a call returns, so the members may overwrite it at once.
  template <class Group>
  __device__ void overwrite(const Group& g, const seat& at) const {
    const unsigned in_block = min(at.size, cohort::this_block{}.size());
    auto* words = cohort::dynamic_shared<unsigned>() + begin / 4;
    for (unsigned i = at.rank % in_block; i < bytes / 4; i += in_block) words[i] = 0xeeeeeeee;
    g.sync();
  }
};

// Exactly `bytes(threads)` for each group, end to end in each block.
struct shares {
  shares(const seating& groups, std::size_t (*bytes)(unsigned threads)) {
    const unsigned threads = volume(groups.launch_config().block);
    for (const auto [first, size] : groups) {
      const unsigned begin = first % threads == 0 ? 0 : each.back().begin + each.back().bytes;
      each.push_back({begin, static_cast<unsigned>(bytes(std::min(size, threads)))});
      total = std::max(total, begin + each.back().bytes);
    }
  }

  std::vector<share> each;
  unsigned total = 0;
};

// What the host must know of a call's options.
struct plan {
  layout source;
  unsigned new_run = 0;  // 0 keeps the layout
  bool partial = false;
  bool may_ascend = true;
  bool may_descend = false;
  bool smallest = false;
  bool unordered = false;
  unsigned most_results = ~0U;

  [[nodiscard]] layout target() const { return {source.items, new_run == 0 ? source.run : new_run}; }
};

template <class... Options>
plan plan_of(unsigned items) {
  plan result{{items}};
  (Options::describe(result), ...);
  return result;
}

// Each makes an option from a `job`, which has the members that it needs, and describes it to the host.
namespace with {

struct valid {
  static void describe(plan& call) { call.partial = true; }
  __device__ static auto make(const auto& job) { return cohort::valid{job.count}; }
};

template <unsigned Run>
struct striped_by {
  static void describe(plan& call) { call.source.run = Run; }
  __device__ static auto make(const auto& /*job*/) { return cohort::striped_by<Run>; }
};

template <unsigned Run>
struct to_striped_by {
  static void describe(plan& call) { call.new_run = Run; }
  __device__ static auto make(const auto& /*job*/) { return cohort::to_striped_by<Run>; }
};

using striped = striped_by<1>;
using to_striped = to_striped_by<1>;

struct to_blocked {
  static void describe(plan& call) { call.new_run = call.source.items; }
  __device__ static auto make(const auto& /*job*/) { return cohort::to_blocked; }
};

struct scratch {
  static void describe(plan& /*call*/) {}
  __device__ static auto make(const auto& job) { return job.memory.scratch(); }
};

}  // namespace with

template <class... Options>
inline constexpr bool lends = (std::is_same_v<Options, with::scratch> || ...);

// The shares of `Group`s that call `Verb` on `Data`; empty unless `Lends`.
template <bool Lends, auto Verb, class Group, class... Data>
shares shares_for(const seating& groups) {
  if constexpr (Lends) {
    return {groups, [](unsigned threads) { return cohort::scratch_bytes<Verb, Group, Data...>(threads); }};
  } else {
    return {groups, [](unsigned /*threads*/) { return std::size_t{0}; }};
  }
}

// A block of any size up to `Bound`.
template <unsigned Bound>
struct bounded_block : makers::whole<cohort::this_block<cohort::hierarchy<cohort::max_block_size<Bound>>>> {
  static std::vector<shape> shapes() { return {{{.block = Bound}}, {{.block = 96}}, {{.block = 75}}}; }
};

}  // namespace test
