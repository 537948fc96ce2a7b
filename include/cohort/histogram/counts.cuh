// The caller's counters, and the options that say what is added to them.
#pragma once

#include <cohort/detail/slots.cuh>
#include <cohort/histogram/even_bins.cuh>

namespace cohort {

// What each sample adds instead of 1. It has the shape of the data; for counters that are arrays, each weight is an
// array of the same length.
template <class Data>
struct weights {
  static constexpr unsigned cohort_option = detail::kinds::weights;
  const Data& data;
};

template <class Data>
weights(const Data&) -> weights<Data>;

// Receives, for each item, its counter as it was before that item, or -1 if it was dropped.
template <class Items>
struct ranks {
  static constexpr unsigned cohort_option = detail::kinds::ranks;
  Items& items;
};

template <class Items>
ranks(Items&) -> ranks<Items>;

namespace detail {

template <size_t Count>
struct channel_count : flag_option<kinds::channels> {
  static constexpr size_t count = Count;
};

struct atomic_method : flag_option<kinds::method> {};
struct sorting_method : flag_option<kinds::method> {};

}  // namespace detail

// Position p is counted in histogram p % Count, of `Count` laid end to end.
template <detail::size_t Count>
  requires(Count > 0)
COHORT_CONSTANT detail::channel_count<Count> channels{};

// Add with atomics, in private counters first where that is faster. This is the default.
COHORT_CONSTANT detail::atomic_method by_atomics{};

// Sort the items, then find the runs. Ranks are then stable, and floating-point sums repeatable.
COHORT_CONSTANT detail::sorting_method by_sorting{};

namespace detail {

// A counter or a weight as one or more scalars.
template <class T>
struct components {
  using scalar = native_t<cuda::std::remove_cv_t<T>>;
  static constexpr size_t count = 1;
};

template <class T, size_t N>
struct components<cuda::std::array<T, N>> {
  using scalar = native_t<cuda::std::remove_cv_t<T>>;
  static constexpr size_t count = N;
};

template <class Counts>
concept counter_array = items<Counts> || form_of<Counts> == form::dynamic_span;

// The weight of a sample that has none.
struct one {};

template <class Counts>
struct counter_traits {
  static_assert(counter_array<Counts>,
                "cohort: counts need a length, and are not a range; pass an array, or cuda::std::span{pointer, bins}");
  using scalar = typename components<element_t<Counts>>::scalar;
  static constexpr size_t width = components<element_t<Counts>>::count;
  static_assert(cuda::std::is_arithmetic_v<scalar> && (sizeof(scalar) == 4 || sizeof(scalar) == 8),
                "cohort: a counter is a 32- or 64-bit integer, a float or a double, or an array of them");
  using amount = cuda::std::array<scalar, width>;

  template <class Weight>
  COHORT_DEVICE static amount amount_of([[maybe_unused]] const Weight& weight) {
    amount result{};
    if constexpr (is_same_v<Weight, one>) {
      static_assert(integer<scalar> && width == 1, "cohort: floating-point and array counters are for weights; pass "
                                                   "weights{w}, or count in one flat array of integers");
      result[0] = 1;
    } else {
      using given_scalar = typename components<Weight>::scalar;
      static_assert(components<Weight>::count == width && number<given_scalar>,
                    "cohort: a weight has the shape of a counter; give numbers, or arrays of the counters' length");
      static_assert(floating<scalar> || !floating<given_scalar>,
                    "cohort: integer counters would truncate floating-point weights; use float or double counters");
      const auto parts = detail::from_bytes<cuda::std::array<given_scalar, width>>(weight);
      COHORT_UNROLL
      for (size_t c = 0; c < width; ++c) result[c] = detail::convert<scalar>(parts[c]);
    }
    return result;
  }
};

// The counters as a team adds to them. A cluster's may be in shared memory: then each block has its own, and every
// addition goes to all of them.
template <class Team, class Counts>
class counters : public counter_traits<Counts> {
  using traits = counter_traits<Counts>;

 public:
  using traits::width;
  using typename traits::amount;
  using typename traits::scalar;

  template <class Given>
  COHORT_DEVICE explicit counters(Given& counts) {
    static_assert(!cuda::std::is_const_v<cuda::std::remove_reference_t<decltype(counts[0])>>,
                  "cohort: the counts are const; pass counters that can be written");
    size_t length = item_count<Counts>;
    if constexpr (cuda::std::is_array_v<Given>) {
      data_ = as_scalars(counts);
    } else {
      data_ = as_scalars(counts.data());
      length = counts.size();
    }
    COHORT_CHECK(length > 0 && length * width < 1U << 31, "a histogram has from 1 to 2^31 - 1 counters");
    COHORT_CHECK(Team::kind != reach::grid || !(arch::is_shared(data_) || arch::is_remote_shared(data_)),
                 "a grid's counts must be in global memory, where every block can reach them");
    COHORT_REQUIRE(Team::kind != reach::cluster || !arch::is_remote_shared(data_),
                   "a cluster's counts cannot be mapped from one block; pass each block's own shared array, which gets "
                   "all the counts, or global memory");
    COHORT_CHECK(
        !arch::is_local(data_),
        "counts are added to atomically, so they cannot be a thread's own variable; pass shared or global memory");
    bins_ = static_cast<unsigned>(length);
  }

  COHORT_DEVICE unsigned bins() const { return bins_; }
  COHORT_DEVICE scalar* data() const { return data_; }
  COHORT_DEVICE bool in_every_block() const { return Team::kind == reach::cluster && arch::is_shared(data_); }

  // Returns the old value.
  COHORT_DEVICE scalar add(unsigned bin, unsigned component, scalar value) const {
    scalar* counter = data_ + (bin * static_cast<unsigned>(width) + component);
    if (!in_every_block()) return arch::atomic_add(counter, value);
    for (unsigned block = 1; block < Team::shape::cluster_size(); ++block) {
      arch::atomic_add(arch::in_block(counter, block), value);
    }
    return arch::atomic_add(arch::in_block(counter, 0), value);
  }

  COHORT_DEVICE void add(unsigned bin, const amount& value) const {
    COHORT_UNROLL
    for (unsigned c = 0; c < width; ++c) add(bin, c, value[c]);
  }

  // Must come before the first addition and after the last: the other blocks have to be running.
  COHORT_DEVICE void meet_blocks() const {
    if constexpr (Team::kind == reach::cluster) {
      if (in_every_block()) Team{}.sync();
    }
  }

  COHORT_DEVICE void clear(const Team& team) const {
    using index = typename Team::index_type;
    const index first = in_every_block() ? Team::shape::thread_rank() : team.thread_rank();
    const index stride = in_every_block() ? Team::shape::block_size() : team.size();
    team.sync_aligned();
    // With bounds that are the same in all threads, static sizes leave no loop.
    const unsigned scalars = bins_ * static_cast<unsigned>(width);
    for (index done = 0; done < scalars; done += stride) {
      if (done + first < scalars) data_[done + first] = 0;
    }
    team.sync_aligned();
  }

 private:
  // Atomics and syncs order every access, so volatile adds nothing.
  COHORT_DEVICE static scalar* as_scalars(const volatile void* counts) {
    return static_cast<scalar*>(const_cast<void*>(counts));
  }

  scalar* data_;
  unsigned bins_;
};

// A counter's value as one of the caller's ranks.
template <class Rank, class Scalar>
COHORT_DEVICE Rank as_rank(Scalar counter) {
  COHORT_CHECK(static_cast<Scalar>(static_cast<Rank>(counter)) == counter,
               "a counter has outgrown the type of ranks; use a wider integer");
  return static_cast<Rank>(counter);
}

// From a sample and its position to a counter.
template <class... Options>
class counter_finder {
  static constexpr auto channels =
      static_cast<unsigned>(picked_t<kinds::channels, Options..., channel_count<1>>::count);

 public:
  COHORT_DEVICE counter_finder(unsigned counters, const Options&... options)
      : bins_(counters / channels), binner_(detail::pick<kinds::bins>(options..., absent{}), bins_) {
    COHORT_CHECK(counters % channels == 0, "channels<C> needs a number of counters that C divides");
  }

  // Checks what is too long for one thread to check.
  template <class Team>
  COHORT_DEVICE void check([[maybe_unused]] const Team& team) const {
    if constexpr (checked && requires { binner_.check(0, 1); }) binner_.check(team.thread_rank(), team.size());
  }

  // Calls `count(counter)` unless the sample is dropped. It stands `offset` after `position`.
  template <class Sample, class Index, class Count>
  COHORT_DEVICE void operator()(const Sample& sample, Index position, unsigned offset, Count count) const {
    const unsigned bin = binner_(sample);
    if (bin < bins_) count(counter_of(bin, position, offset));
  }

  // For consecutive samples and a `count(counter, amount)` so short that a branch around each call would outweigh it.
  // Dropped samples are counted in counter 0 and taken off again, so the counters must be private, and wrap.
  template <size_t N, class Sample, class Count>
  COHORT_DEVICE void without_branches(const cuda::std::array<Sample, N>& samples, uint64_t position,
                                      Count count) const {
    constexpr auto batch = static_cast<unsigned>(lesser(N, 8));
    const auto batches = detail::from_bytes<cuda::std::array<cuda::std::array<Sample, batch>, N / batch>>(samples);
    COHORT_UNROLL
    for (unsigned first = 0; first < N; first += batch) {
      const auto bins = detail::bins_of(binner_, batches[first / batch]);
      cuda::std::array<unsigned, batch> found;
      unsigned highest = 0;
      COHORT_UNROLL
      for (unsigned k = 0; k < batch; ++k) {
        found[k] = counter_of(bins[k], position, first + k);
        highest = greater(highest, bins[k]);
      }
      if (highest >= bins_) [[unlikely]] {
        int dropped = 0;
        COHORT_UNROLL
        for (unsigned k = 0; k < batch; ++k) {
          if (bins[k] < bins_) continue;
          found[k] = 0;
          ++dropped;
        }
        count(0, -dropped);
      }
      COHORT_UNROLL
      for (const unsigned counter : found) count(counter, 1);
    }
  }

 private:
  template <class Index>
  COHORT_DEVICE unsigned counter_of(unsigned bin, Index position, unsigned offset) const {
    return (static_cast<unsigned>(position % channels) + offset) % channels * bins_ + bin;
  }

  unsigned bins_;
  binner<picked_t<kinds::bins, Options..., absent>> binner_;
};

}  // namespace detail
}  // namespace cohort
