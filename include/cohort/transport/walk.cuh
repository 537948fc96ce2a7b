// Reading a range with many threads: coalesced, in 16-byte vectors, with several loads in flight.
#pragma once

#include <cohort/call/arrangement.cuh>
#include <cohort/call/misuse.cuh>
#include <cohort/transport/elements.cuh>

namespace cohort::detail {

inline constexpr unsigned default_loads_in_flight = 4;

// A chunk: the consecutive elements that one thread of `walk` loads at once. `MaxWidth`, a power of two, bounds their
// number.
template <class Iterator, size_t MaxWidth = arch::vector_bytes>
using chunk_t = cuda::std::array<iterated_t<Iterator>, min_of(detail::elements_per_vector<Iterator>(), MaxWidth)>;

// A strided loop over a range by `size` threads, of which this is number `rank`. It calls `visit(chunk, position)` for
// chunks `rank`, `rank + size` and so on, with up to `InFlight` loads in flight. It calls `visit_loose(element,
// position)` for the elements before the first aligned chunk and after the last. Each element is visited once, and by
// the same thread whenever the range's alignment is the same.
template <unsigned InFlight = default_loads_in_flight, size_t MaxWidth = arch::vector_bytes, class Iterator,
          class Visit, class VisitLoose>
COHORT_DEVICE void walk(uint64_t rank, uint64_t size, const range<Iterator>& data, Visit visit,
                        [[maybe_unused]] VisitLoose visit_loose) {
  using chunk = chunk_t<Iterator, MaxWidth>;
  constexpr size_t width = item_count<chunk>;

  const auto first = data.first;
  const uint64_t head = min_of(data.count, detail::elements_before_run<width>(first));
  const uint64_t chunks = (data.count - head) / width;
  const auto read = [&](uint64_t index) {
    if constexpr (is_zip<decltype(data.first)>) {
      return detail::read_elements<width>(first, head + index * width);
    } else if constexpr (width > 1) {
      return detail::read_cell<chunk>(reinterpret_cast<const cell<sizeof(chunk)>*>(first + head) + index);
    } else {
      return chunk{detail::read_element(first, index)};
    }
  };

  constexpr unsigned batch = sizeof(chunk) <= arch::vector_bytes ? InFlight
                             : is_zip<decltype(data.first)> ? max_of(InFlight * arch::vector_bytes / sizeof(chunk), 1)
                                                            : 1;
  uint64_t index = rank;
  COHORT_NO_UNROLL
  for (; index + (batch - 1) * size < chunks; index += batch * size) {
    const auto loaded = detail::generate<batch>([&](unsigned b) { return read(index + b * size); });
    COHORT_UNROLL
    for (unsigned b = 0; b < batch; ++b) visit(loaded[b], head + (index + b * size) * width);
  }
  if constexpr (batch > 1) {
    // Less than a batch is left. Its loads are in flight together too, but the loop that visits them is not unrolled,
    // so the code of `visit` appears only once more.
    auto loaded = detail::blank<cuda::std::array<chunk, batch - 1>>();
    COHORT_UNROLL
    for (unsigned b = 0; b < batch - 1; ++b) {
      if (index + b * size < chunks) detail::overwrite(loaded[b], read(index + b * size));
    }
    COHORT_NO_UNROLL
    for (; index < chunks; index += size) {
      visit(loaded[0], head + index * width);
      COHORT_UNROLL
      for (unsigned b = 1; b < batch - 1; ++b) detail::overwrite(loaded[b - 1], loaded[b]);
    }
  }

  // The elements before the first vector and after the last.
  if constexpr (width > 1) {
    COHORT_NO_UNROLL
    for (uint64_t loose = rank; loose < data.count - chunks * width; loose += size) {
      const uint64_t position = loose < head ? loose : loose + chunks * width;
      visit_loose(detail::read_element(first, position), position);
    }
  }
}

// The same for a range with a `transform`. The function is applied as each chunk is visited, so that it delays no load.
template <unsigned InFlight = default_loads_in_flight, size_t MaxWidth = arch::vector_bytes, class Iterator,
          class Function, class Visit, class VisitLoose>
COHORT_DEVICE void walk(uint64_t rank, uint64_t size, const range<transformed<Iterator, Function>>& data, Visit visit,
                        VisitLoose visit_loose) {
  detail::walk<InFlight, MaxWidth>(
      rank, size, range{data.first.source, data.count},
      [&](const chunk_t<Iterator, MaxWidth>& chunk, uint64_t at) {
        visit(detail::seen_through(data.first, chunk, at), at);
      },
      [&](const iterated_t<Iterator>& element, uint64_t at) { visit_loose(data.first.apply(element, at), at); });
}

// One thread calls `visit(element, position)` for positions `begin` up to `end`, in order.
template <class Iterator, class Visit>
COHORT_DEVICE void walk_in_order(const Iterator& first, uint64_t begin, uint64_t end, Visit visit) {
  using chunk = chunk_t<Iterator>;
  const uint64_t aligned = min_of(
      end, begin + detail::elements_before_run<item_count<chunk>>(detail::advanced(detail::source_in(first), begin)));
  for (; begin < aligned; ++begin) visit(detail::read_element(first, begin), begin);
  const auto visit_one = [&](const iterated_t<Iterator>& element, uint64_t at) { visit(element, begin + at); };
  const auto visit_chunk = [&](const chunk& elements, uint64_t at) {
    COHORT_UNROLL
    for (size_t k = 0; k < item_count<chunk>; ++k) visit_one(elements[k], at + k);
  };
  detail::walk<arch::cache_line / arch::vector_bytes>(0, 1, range{detail::advanced(first, begin), end - begin},
                                                      visit_chunk, visit_one);
}

// Takes the place of the team in `for_each_element` when only some of its threads read the range.
struct reader_set {
  unsigned rank;
  unsigned readers;

  COHORT_DEVICE unsigned thread_rank() const { return rank; }
  COHORT_DEVICE unsigned size() const { return readers; }
};

// Calls `visit(element, position)` for this thread's elements: those that `walk` gives it if the data is a range, and
// otherwise its items that hold data.
template <unsigned InFlight = default_loads_in_flight, size_t MaxWidth = arch::vector_bytes, class Team, class Data,
          class Arrangement, class Visit>
COHORT_DEVICE void for_each_element([[maybe_unused]] const Team& team, const Data& data,
                                    [[maybe_unused]] const Arrangement& where, Visit visit) {
  if constexpr (memory_range<Data>) {
    using chunk = chunk_t<decltype(data.first), MaxWidth>;
    const auto visit_chunk = [&](const chunk& elements, uint64_t position) {
      COHORT_UNROLL
      for (size_t k = 0; k < item_count<chunk>; ++k) visit(elements[k], position + k);
    };
    detail::walk<InFlight, MaxWidth>(team.thread_rank(), team.size(), data, visit_chunk, visit);
  } else {
    COHORT_UNROLL
    for (unsigned k = 0; k < item_count<Data>; ++k) {
      if (where.holds(k)) visit(detail::copy_of(detail::item(data, k)), where.position(k));
    }
  }
}

// The team for a verb that takes either items or a range. Walking a range takes no sync, but groups that share a
// barrier are documented to take only values and items, so a range is refused for them.
template <class Data, class Group>
COHORT_DEVICE auto team_for_data(const Group& g) {
  if constexpr (memory_range<Data>) {
    return detail::team_with_own_barrier(g);
  } else {
    return detail::team_of(g);
  }
}

// Checks a verb's data, and returns the arrangement of its items or, for a range, a struct with only the `count`.
template <class Data, class Team, class... Options>
COHORT_DEVICE auto arrange_data([[maybe_unused]] const Team& team, [[maybe_unused]] const Data& data,
                                [[maybe_unused]] const Options&... options) {
  detail::check_data<Data, Options...>();
  detail::check_length<Data>();
  if constexpr (memory_range<Data>) {
    kernel_checks(team).reads(data, "the range");
    detail::check_same(team, data);
    struct extent {
      uint64_t count;
    };
    return extent{data.count};
  } else {
    return cohort::arrangement_of<item_count<Data>>(team, options...);
  }
}

}  // namespace cohort::detail
