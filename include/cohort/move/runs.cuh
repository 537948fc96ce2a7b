// The loops of copy and fill. They write a range in runs, each of consecutive elements that one aligned store can hold,
// from any source.
#pragma once

#include <cohort/transport/transfer.cuh>

namespace cohort::detail {

// An iterator whose element i is the i-th run of `Run` elements from `first` on.
template <size_t Run, class Iterator>
struct runs_from {
  using value_type = cuda::std::array<iterated_t<Iterator>, Run>;

  Iterator first;

  COHORT_DEVICE value_type operator[](cuda::std::ptrdiff_t i) const {
    return detail::read_elements<Run>(first, i * Run);
  }
};

// An iterator over the 16-byte vectors of aligned memory.
struct aligned_vectors {
  using value_type = cuda::std::array<unsigned char, arch::vector_bytes>;

  const unsigned char* aligned;

  COHORT_DEVICE value_type operator[](cuda::std::ptrdiff_t i) const {
    return detail::read_cell<value_type>(aligned + i * arch::vector_bytes);
  }
};

// An iterator over misaligned memory. Element i is the 16 bytes that start `offset` bytes into aligned vector i, which
// it gets by loading two aligned vectors and shifting them.
struct shifted_vectors {
  using value_type = cuda::std::array<unsigned char, arch::vector_bytes>;

  const unsigned char* aligned;
  unsigned offset;

  COHORT_DEVICE value_type operator[](cuda::std::ptrdiff_t i) const {
    auto words = detail::read_cell<cuda::std::array<unsigned, 8>>(aligned + i * arch::vector_bytes);
    COHORT_UNROLL
    for (unsigned distance = 2; distance > 0; distance /= 2) {
      const bool skips = (offset / 4 & distance) != 0;
      COHORT_UNROLL
      for (unsigned w = 0; w < 4 + distance; ++w) words[w] = detail::choose(skips, words[w + distance], words[w]);
    }
    return detail::from_bytes<value_type>(
        detail::generate<4>([&](unsigned w) { return arch::funnel_shift(words[w], words[w + 1], offset % 4 * 8); }));
  }
};

// Copies `count` elements to `out`. The output is aligned after the first `head` elements, and `runs` is written from
// there on. The elements before and after the runs are copied one by one from `from`.
template <class Team, class Runs, class Input, class Output>
COHORT_DEVICE void write_runs(const Team& team, const range<Runs>& runs, uint64_t head, const Input& from,
                              uint64_t count, const Output& out) {
  constexpr size_t run = item_count<iterated_t<Runs>>;
  const auto write = [&](const iterated_t<Runs>& loaded, uint64_t i) {
    const auto elements = detail::seen_through(from, loaded, head + i * run);
    if constexpr (is_zip<Output>) {
      constexpr bool full = true;
      detail::write_held_items(detail::advanced(out, head + i * run), elements,
                               arrangement<unsigned, run, run, full>{0, 1, run});
    } else if constexpr (run > 1) {
      detail::write_cell(reinterpret_cast<cell<run * sizeof(*out)>*>(out + head) + i,
                         detail::convert_each<iterated_t<Output>>(elements));
    } else {
      detail::write_element(out, i, elements[0]);
    }
  };
  detail::for_each_element(team, runs, absent{}, write);
  if constexpr (run > 1) {
    COHORT_NO_UNROLL
    for (uint64_t loose = team.thread_rank(); loose < count - runs.count * run; loose += team.size()) {
      const uint64_t position = loose < head ? loose : loose + runs.count * run;
      detail::write_element(out, position, detail::read_element(from, position));
    }
  }
}

// Copies and converts `count` elements, in the longest runs that both sides allow.
template <class Team, class Input, class Output>
COHORT_DEVICE void copy_elements(const Team& team, const Input& from, uint64_t count, const Output& out) {
  constexpr size_t most = next_power_of_two(arch::vector_bytes / access_bytes<source_t<Input>> / 2 + 1);
  constexpr size_t run =
      is_writable_pointer<Output> || is_zip<Output> ? min_of(detail::elements_per_vector<Output>(), most) : 1;
  const uint64_t head = min_of(count, detail::elements_before_run<run>(out));
  const range<runs_from<run, source_t<Input>>> runs{{detail::advanced(detail::source_in(from), head)},
                                                    (count - head) / run};
  detail::write_runs(team, runs, head, from, count, out);
}

// A team's memcpy. It loads and stores whole vectors, however the two sides are aligned to each other, and accesses
// nothing outside either range.
template <class Team>
COHORT_DEVICE void copy_memory(const Team& team, const unsigned char* from, uint64_t bytes, unsigned char* out) {
  constexpr unsigned vector = arch::vector_bytes;
  uint64_t head = min_of(bytes, detail::elements_before_run<vector>(out));
  const auto offset = static_cast<unsigned>(reinterpret_cast<size_t>(from + head) % vector);
  if (offset == 0) {
    detail::write_runs(team, range{aligned_vectors{from + head}, (bytes - head) / vector}, head, from, bytes, out);
  } else {
    head = min_of(bytes, head + vector);
    const range runs{shifted_vectors{from + head - offset, offset}, max_of((bytes - head) / vector, 1) - 1};
    detail::write_runs(team, runs, head, from, bytes, out);
  }
}

}  // namespace cohort::detail
