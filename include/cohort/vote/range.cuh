// Counting and finding the elements of a range that pass a test.
#pragma once

#include <cohort/reduce/values.cuh>
#include <cohort/transport/walk.cuh>

namespace cohort::detail {

template <class Team, class Iterator, class Test, class Memory>
COHORT_DEVICE uint64_t count_in_range(const Team& team, const range<Iterator>& data, Test test, const Memory& memory) {
  uint64_t own = 0;
  const auto visit = [&](const chunk_t<Iterator>& elements, uint64_t /*position*/) {
    unsigned passed = 0;
    COHORT_UNROLL
    for (size_t k = 0; k < item_count<chunk_t<Iterator>>; ++k) passed += test(elements[k]) ? 1 : 0;
    own += passed;
  };
  detail::walk(team.thread_rank(), team.size(), data, visit,
               [&](const iterated_t<Iterator>& element, uint64_t /*position*/) { own += test(element) ? 1 : 0; });
  return detail::reduce_values(team, own, plus_op{}, everyone{}, memory);
}

// The first position that passes the test among this thread's elements of a range. If none does, all bits are set.
template <class Team, class Iterator, class Test>
COHORT_DEVICE uint64_t first_in_own_elements(const Team& team, const range<Iterator>& data, Test test) {
  constexpr size_t width = item_count<chunk_t<Iterator>>;
  uint64_t first = ~uint64_t{0};
  const auto visit = [&](const chunk_t<Iterator>& elements, uint64_t at) {
    unsigned passed = width;
    COHORT_UNROLL
    for (unsigned k = width; k-- > 0;) passed = test(elements[k]) ? k : passed;
    if (passed < width) first = min_of(first, at + passed);
  };
  const auto visit_loose = [&](const iterated_t<Iterator>& element, uint64_t at) {
    if (test(element)) first = min_of(first, at);
  };
  detail::walk(team.thread_rank(), team.size(), data, visit, visit_loose);
  return first;
}

// The first position that passes the test, or else the range's count. The team searches intervals of growing length,
// and reduces after each one. It therefore does few reductions, and yet reads at most a few times as far as the answer.
template <class Team, class Iterator, class Test, class Memory>
COHORT_DEVICE uint64_t first_in_range(const Team& team, const range<Iterator>& data, Test test, const Memory& memory) {
  constexpr size_t width = item_count<chunk_t<Iterator>>;
  constexpr int first_chunks = 4;  // for each thread, in the first interval
  constexpr int growth = 4;        // from one interval's length to the next
  uint64_t first = data.count;
  uint64_t length = uint64_t{team.size()} * first_chunks * width;
  COHORT_NO_UNROLL
  for (uint64_t begin = 0; begin < first; begin += length, length *= growth) {
    const uint64_t own = detail::first_in_own_elements(
        team, range{detail::advanced(data.first, begin), min_of(data.count - begin, length)}, test);
    first = detail::reduce_values(team, own < length ? begin + own : first, minimum_op{}, everyone{}, memory);
  }
  return first;
}

}  // namespace cohort::detail
