// nth from the host: the searches by digits and by pivots, a round for each reading of the range.
#pragma once

#include <cohort/select/host/find_sum.cuh>
#include <cohort/select/host/rounds.cuh>
#include <cohort/select/nth.cuh>

namespace cohort::detail {

// A thread reads one tile's finding, so there are no more tiles than threads.
template <unsigned Threads, class Data, class Weights, class Ranking, class Output>
struct nth_search {
  using block = team_t<block_of<Threads>>;
  using key = element_t<Data>;

  Data data;
  Weights weights;  // a range, or `true` if each is 1
  weigher<element_t<Weights>> weigh;
  Ranking order;
  Output result;
  fold_kernel::tiling cut;

  COHORT_DEVICE uint64_t units_at([[maybe_unused]] uint64_t position) const {
    if constexpr (is_same_v<Weights, bool>) {
      return 1;
    } else {
      return weigh(detail::read_element(weights.first, position));
    }
  }

  // Calls `visit(key, position, units)` for this thread's keys of a tile.
  template <class Visit>
  COHORT_DEVICE void for_each_key(unsigned tile, Visit visit) const {
    const auto keys = cut.tile_of(data, tile);
    auto theirs = weights;
    if constexpr (!is_same_v<Weights, bool>) theirs = cut.tile_of(weights, tile);
    const weighed_keys<block, remove_cvref_t<decltype(keys)>, absent, Weights> all{block{}, keys, absent{}, theirs,
                                                                                   weigh};
    all([&](const key& value, uint64_t at, uint64_t units) { visit(value, tile * cut.length + at, units); });
  }

  struct keys_of_tile {
    const nth_search& search;
    unsigned tile;

    template <class Visit>
    COHORT_DEVICE void operator()(Visit visit) const {
      search.for_each_key(tile, visit);
    }
  };

  template <class Await>
  COHORT_DEVICE auto finding_of_thread(Await await) const {
    return await(block{}.thread_rank(), block{}.thread_rank() < cut.tiles);
  }
};

struct digit_state {
  enum class step : unsigned char { digit, place_among_equals, over };

  uint64_t found;  // the bits that are settled, and at the end perhaps a position
  uint64_t needed;
  unsigned char open_bits;
  step next;
  bool counts_keys;  // in the place of weighing them
  bool is_position;

  COHORT_DEVICE bool is_over() const { return next == step::over; }
};

using digit_counters = wide_counters<half_digits * half_digits>;

// Each round settles 12 bits, from sums that the blocks add up in `totals`.
template <class Base>
struct nth_by_digits : Base {
  using typename Base::block;
  using typename Base::key;
  using state = digit_state;
  using finding = uint64_t;
  using bits = ordered_t<key>;
  static constexpr unsigned digit_bits = 2 * half_digit_bits;
  static constexpr weighing what = is_same_v<decltype(Base::weights), bool> ? weighing::counts : weighing::weights;

  digit_counters* totals;

  // A target that is met before the first key, or not even by the last, gives that key.
  COHORT_DEVICE static state from_the_top(uint64_t needed, bool counts_keys) {
    return {0, needed, 8 * sizeof(key), state::step::digit, counts_keys, false};
  }

  COHORT_DEVICE state start() const { return from_the_top(max_of(this->weigh.needed, 1), this->weigh.needed == 0); }

  COHORT_DEVICE finding read(const state& now, unsigned tile) const {
    if (now.next == state::step::place_among_equals)
      return crossing_kernel::units_in(block{}, this->cut.tile_of(this->data, tile), tile * this->cut.length,
                                       if_equal(now));

    auto& sums = detail::shared_storage<digit_counters>();
    sums.clear(block{});
    arch::sync_block_aligned();
    const unsigned shift = now.open_bits - min_of<unsigned>(now.open_bits, digit_bits);
    const bits mask = now.open_bits == 8 * sizeof(key) ? 0 : ~bits{0} << now.open_bits;
    const keys_with_units keys{*this, tile, now.counts_keys};
    detail::add_up_digits<what, key>(sums, keys, [&](const key& value) {
      const bits rest = this->order.bits(value) ^ static_cast<bits>(now.found);
      return (rest & mask) == 0 ? static_cast<unsigned>(rest >> shift) : no_digit;
    });
    arch::sync_block_aligned();
    for (unsigned digit = block{}.thread_rank(); digit < 1U << digit_bits; digit += block{}.size()) {
      if (const uint64_t sum = sums[digit]) totals->add(digit, sum);
    }
    return 0;
  }

  template <class Await>
  COHORT_DEVICE state next(const state& now, Await await) const {
    const finding own = this->finding_of_thread(await);
    auto& sums = detail::shared_storage<digit_counters>();
    if (now.next == state::step::place_among_equals) {
      auto* of_tiles = reinterpret_cast<unsigned char*>(&sums);
      detail::write_cell(of_tiles + block{}.thread_rank() * sizeof(own), own);
      arch::sync_block_aligned();
      const auto units_of = [&](unsigned tile) { return detail::read_cell<finding>(of_tiles + tile * sizeof(own)); };
      return {
          crossing_kernel::find_in_tiles(block{}, this->data, this->cut, units_of, if_equal(now), now.needed).position,
          0,
          0,
          state::step::over,
          false,
          true};
    }

    arch::sync_block_aligned();
    for (unsigned w = block{}.thread_rank(); w < 2U << digit_bits; w += block{}.size()) {
      sums.words[w] = totals->words[w];
      totals->words[w] = 0;
    }
    arch::sync_block_aligned();
    const crossing digit = detail::find_crossing(
        block{}, range{position_iterator{}, 1U << digit_bits},
        [&](uint64_t i, uint64_t /*position*/) { return sums[static_cast<unsigned>(i)]; }, now.needed,
        detail::memory_in());
    if (digit.needed == 0) return from_the_top(this->data.count, true);

    const auto open = static_cast<unsigned char>(now.open_bits - min_of<unsigned>(now.open_bits, digit_bits));
    state later{now.found | digit.position << open, digit.needed, open, state::step::digit, now.counts_keys, false};
    // Which zero or NaN it is depends on its place among its equals.
    if (open == 0)
      later.next = detail::is_ambiguous<key>(ordered(later)) ? state::step::place_among_equals : state::step::over;
    return later;
  }

  COHORT_DEVICE void finish(const state& last) const {
    detail::write_result(this->result, last.is_position ? detail::read_element(this->data.first, last.found)
                                                        : detail::from_ordered<key>(ordered(last)));
  }

 private:
  struct keys_with_units {
    const nth_by_digits& search;
    unsigned tile;
    bool counts_keys;

    template <class Visit>
    COHORT_DEVICE void operator()(Visit visit) const {
      search.for_each_key(
          tile, [&](const key& value, uint64_t at, uint64_t units) { visit(value, at, counts_keys ? 1 : units); });
    }
  };

  COHORT_DEVICE bits ordered(const state& now) const {
    return detail::invert_if<key>(static_cast<bits>(now.found), this->order.greatest_first);
  }

  COHORT_DEVICE auto if_equal(const state& now) const {
    return [this, now](const key& value, uint64_t position) -> uint64_t {
      return this->order.bits(value) != now.found ? 0 : now.counts_keys ? 1 : this->units_at(position);
    };
  }
};

template <class Base>
struct nth_by_pivots : Base {
  using typename Base::block;
  using candidate = indexed<typename Base::key, uint64_t>;
  using state = pivot_search<candidate>;
  using finding = pivot_tally<candidate>;

  COHORT_DEVICE state start() const {
    const uint64_t middle = this->data.count / 2;
    return {{detail::read_element(this->data.first, middle), middle}, this->weigh.needed};
  }

  COHORT_DEVICE finding read(const state& now, unsigned tile) const {
    return join(now.read(typename Base::keys_of_tile{*this, tile}, this->order), everyone{});
  }

  template <class Await>
  COHORT_DEVICE state next(state now, Await await) const {
    const finding all = join(this->finding_of_thread(await), this->cut.tiles);
    now.narrow(all.weight, all.count, detail::choose(now.reaches(all.weight), all.earlier, all.later));
    return now;
  }

  COHORT_DEVICE void finish(const state& last) const { detail::write_result(this->result, last.result().value); }

 private:
  template <class Active>
  COHORT_DEVICE static finding join(const finding& own, Active active) {
    const auto both = [](const finding& a, const finding& b) {
      const keep_preferred<is_luckier> draw{};
      return finding{saturating_plus{}(a.weight, b.weight), a.count + b.count, draw(a.earlier, b.earlier),
                     draw(a.later, b.later)};
    };
    return detail::reduce_values(block{}, own, both, active, detail::memory_in());
  }
};

template <class Key, class... Options>
struct nth_body {
  static constexpr bool by_digits = ranks_by_bits<Key, Options...>;
  static constexpr unsigned threads = block_threads(sizeof(Key) <= arch::vector_bytes ? 1024 : 256);
  static constexpr unsigned blocks_an_sm = 1;

  // A block counts in 32 bits.
  static constexpr uint64_t longest_tile = uint64_t{1} << 31;

  template <class Output, class Iterator, class Target>
  COHORT_DEVICE static void run(const search_memory& memory, [[maybe_unused]] digit_counters* totals,
                                const Output& result, const range<Iterator>& given, Target n,
                                const Options&... options) {
    const auto data = detail::as_seen(given, options...);
    const auto weights = detail::weights_of_keys<range<Iterator>>(data.count, options...);
    using weights_type = remove_cvref_t<decltype(weights)>;
    using base = nth_search<threads, remove_cvref_t<decltype(data)>, weights_type, ranking_t<Key, Options...>, Output>;
    const fold_kernel::tiling cut(data.count, fold_kernel::shortest_tile<range<Iterator>>, arch::grid_shape().x);
    if (arch::block_index().x >= cut.tiles) return;
    const base common{data,   weights, weigher<element_t<weights_type>>(n), detail::as_sorted<Key>(options...),
                      result, cut};
    if constexpr (by_digits) {
      detail::search_in_rounds(memory, cut.tiles, nth_by_digits<base>{common, totals});
    } else {
      detail::search_in_rounds(memory, cut.tiles, nth_by_pivots<base>{common});
    }
  }
};

template <>
struct on_host<nth_verb> : returning_host_verb {
  static constexpr const char* name = "cohort::nth";

  template <class Iterator, number Target, option... Options>
  static auto check(const host_checks& checks, const range<Iterator>& data, Target n, const Options&... options) {
    static_assert(!counted_on_device<range<Iterator>>, COHORT_NO_COUNT_AT_RULE);
    nth_verb::check<range<Iterator>>(checks, data.count, n, options...);
    check_into<element_t<seen_t<range<Iterator>, Options...>>>(checks, options...);
  }

  template <class Iterator, number Target, option... Options>
  static auto run(call_context& context, const range<Iterator>& data, Target n, const Options&... options) {
    using key = element_t<seen_t<range<Iterator>, Options...>>;
    using candidate = indexed<key, uint64_t>;
    using body = nth_body<key, Options...>;
    const uint64_t wanted = min_of(ceil_div(data.count, body::threads * 16), context.target.sms);
    const auto blocks =
        static_cast<unsigned>(min_of(max_of(wanted, data.count / body::longest_tile + 1), body::threads));
    const auto [memory, totals] =
        body::by_digits ? search_memory::take<digit_state, uint64_t>(context, blocks, sizeof(digit_counters))
                        : search_memory::take<pivot_search<candidate>, pivot_tally<candidate>>(context, blocks, 0);
    return context.result<key>(
        [&, memory = memory, totals = reinterpret_cast<digit_counters*>(totals)](const auto& result) {
          context.launch<body>({blocks, body::threads}, memory, totals, result, data, n, options...);
        },
        options...);
  }
};

}  // namespace cohort::detail
