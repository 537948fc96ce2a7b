// reduce_by_key: one fold for each run of equal keys, by a single-pass segmented scan.
//
// Every member calls, with the same arguments, and gets the number of runs. Either output may be its own input, and is
// visible after the group's next sync. Groups larger than a warp sync.
#pragma once

#include <cohort/ragged/runs.cuh>
#include <cohort/scan/scan.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

// Which items of a stripe are written, and where. A stripe is one chunk of consecutive items from every lane.
struct packed_stripe {
  unsigned flags;   // a bit for each of this lane's items that is written
  unsigned before;  // how many items the lower lanes write
  unsigned count;   // how many all the lanes write
};

template <class T, size_t Bytes>
concept fits_in = sizeof(T) < Bytes + 1;

// What is written at a head: the key of the run that starts there, and the fold of the run that ends before it.
template <class Key, class T>
struct run_entry {
  Key first_key;
  T last_fold;
};

template <class Key, class T>
struct run_reducer_shape : runs_shape<run_summary<T>, Key, T> {
  static constexpr size_t slot_bytes = min_of(sizeof(run_entry<Key, T>), arch::vector_bytes);
  static constexpr size_t scratch_bytes = longest_run_chunk * slot_bytes;
};

// Calls `write(i, item)` for the i-th flagged item of a stripe, for each i. If each lane wrote its own items, each
// sector would be filled by several stores, each as slow as a store of a whole sector. So, if an item fits in a slot of
// dynamic shared memory, the items are compacted there first, and neighbouring lanes write neighbouring items.
template <size_t SlotBytes, class Lanes, class T, size_t N, class Write>
COHORT_DEVICE void write_packed([[maybe_unused]] const Lanes& lanes, const packed_stripe& place,
                                const cuda::std::array<T, N>& items, Write write) {
  unsigned at = place.before;
  if constexpr (fits_in<T, SlotBytes>) {
    using slot = cell<SlotBytes>;
    slot* const line = cohort::dynamic_shared<slot>() + arch::thread_index().x / warp_size * (warp_size * N);
    lanes.sync();
    COHORT_UNROLL
    for (unsigned k = 0; k < N; ++k) {
      if ((place.flags >> k & 1U) != 0) line[at++] = detail::from_bytes<slot>(items[k]);
    }
    lanes.sync();
    COHORT_NO_UNROLL
    for (unsigned i = lanes.thread_rank(); detail::lanes_agree(lanes, i < place.count); i += lanes.size()) {
      if (i < place.count) write(i, detail::from_bytes<T>(slot(line[i])));
    }
  } else {
    COHORT_UNROLL
    for (unsigned k = 0; k < N; ++k) {
      if ((place.flags >> k & 1U) != 0) write(at++, items[k]);
    }
  }
}

// The sweep's job (see scan/sweep.cuh) for reduce_by_key. At each head it writes the key of the run that starts, and
// the fold of the run that has just ended. `finish` writes the fold of the last run.
template <unsigned Items, size_t SlotBytes, class Finder, class Input, class Traits, class Outputs>
struct run_reducer {
  using T = typename Traits::value;
  using value = run_summary<T>;
  static constexpr direction order = direction::forward;
  static constexpr unsigned items = Items;
  static constexpr auto run = static_cast<unsigned>(gcd(items, longest_run_chunk));

  using key = typename Finder::key;
  using entry = run_entry<key, T>;

  struct digested {
    typename Finder::template loaded<items> found;
    cuda::std::array<T, items> scanned;  // within the warp tile
    unsigned heads;
    value total;
  };

  Finder finder;
  Input in;
  Outputs out;
  joining_runs<typename Traits::op> op;
  partial<T> start;
  partial<T> carry{detail::blank<T>(), false};  // the fold of the last run so far
  uint64_t runs = 0;

  template <class WarpTile>
  COHORT_DEVICE digested fetch(const WarpTile& warp_tile) const {
    auto started = detail::blank<digested>();
    detail::overwrite(started.found, finder.template fetch<items>(warp_tile));
    const auto elements = detail::read_items<items>(detail::advanced(in, warp_tile.begin), warp_tile.where);
    detail::overwrite(started.scanned, detail::lift_items<T>(elements, warp_tile.where, 0, lift_element<Traits>{}));
    return started;
  }

  template <class Start>
  COHORT_DEVICE void prefetch(Start begin) const {
    begin(finder.first);
    begin(in);
  }

  template <class WarpTile>
  COHORT_DEVICE digested digest(const WarpTile& warp_tile, digested kept) const {
    kept.heads = finder.template heads_in<items>(warp_tile, kept.found);
    kept.total.runs = detail::reduce_lanes(warp_tile.lanes, arch::popcount(kept.heads), plus_op{}, everyone{});
    detail::overwrite(kept.total.value, detail::scan_runs(warp_tile, kept.scanned, kept.heads, op.op));
    return kept;
  }

  template <class WarpTile>
  COHORT_DEVICE void deliver(const WarpTile& warp_tile, const digested& kept, const partial<value>& in_tile) const {
    const auto to = out.from(warp_tile, runs + (in_tile.any ? in_tile.value.runs : 0), kept.total.runs);
    if (detail::lanes_agree(warp_tile.lanes, kept.total.runs == 0)) return;
    const partial<T> open = in_tile.any ? continued(in_tile.value) : carry;
    const auto ended = detail::predecessors(warp_tile.lanes, kept.scanned, warp_tile.where, open.value);

    // One scan counts the heads of all the stripes, with a byte for each stripe.
    constexpr unsigned stripes = items / run;
    const auto heads_in = [&](unsigned stripe) { return kept.heads >> stripe * run & low_bits(run); };
    conditional_t<stripes <= sizeof(unsigned), unsigned, uint64_t> own = 0;
    COHORT_UNROLL
    for (unsigned stripe = stripes; stripe > 0; --stripe) own = own << 8 | arch::popcount(heads_in(stripe - 1));
    const auto counts =
        detail::scan_values<scan_mode{.total = true}>(warp_tile.lanes, own, plus_op{}, everyone{}, absent{});
    const auto in_lower_lanes = counts.prefix.any ? counts.prefix.value : 0;

    unsigned earlier_heads = 0;
    COHORT_UNROLL
    for (unsigned stripe = 0; stripe < stripes; ++stripe) {
      const unsigned first = earlier_heads;
      const unsigned count = static_cast<uint8_t>(counts.total >> 8 * stripe);
      earlier_heads += count;
      if (detail::lanes_agree(warp_tile.lanes, count == 0)) continue;
      const packed_stripe place{heads_in(stripe), static_cast<uint8_t>(in_lower_lanes >> 8 * stripe), count};

      // The warp tile's first head ends a run that began before it.
      auto folds = detail::copy_items<run>(ended, stripe * run);
      if (detail::lanes_agree(warp_tile.lanes, first == 0)) {
        COHORT_UNROLL
        for (unsigned k = 0; k < run; ++k) {
          const bool is_first = place.before == 0 && (place.flags & low_bits(k + 1)) == 1U << k;
          detail::fold_if(is_first && open.any && (stripe + k > 0 || !warp_tile.lanes.is_root()), folds[k], open.value,
                          folds[k], op.op);
        }
      }
      const auto keys = detail::copy_items<run>(kept.found.keys, stripe * run);
      const auto write_key = [&](unsigned i, const key& first_key) { to.write(first + i, first_key); };
      const auto write_fold = [&](unsigned i, const T& folded) {
        if (stripe > 0 || to.has_last(i)) to.write_last(first + i, result_of(folded));
      };
      if constexpr (fits_in<entry, SlotBytes>) {
        const auto entries = detail::generate<run>([&](unsigned k) { return entry{keys[k], folds[k]}; });
        detail::write_packed<SlotBytes>(warp_tile.lanes, place, entries, [&](unsigned i, const entry& both) {
          write_key(i, both.first_key);
          write_fold(i, both.last_fold);
        });
      } else {
        detail::write_packed<SlotBytes>(warp_tile.lanes, place, keys, write_key);
        detail::write_packed<SlotBytes>(warp_tile.lanes, place, folds, write_fold);
      }
    }
  }

  COHORT_DEVICE void advance(const value& total) {
    detail::overwrite(carry, continued(total));
    runs += total.runs;
  }

  COHORT_DEVICE void finish() const {
    if (runs > 0) out.write_last(runs, result_of(carry.value));
  }

  // The fold of the open run, once the elements that `later` summarises are included.
  COHORT_DEVICE partial<T> continued(const value& later) const {
    return detail::join({carry.value, carry.any && later.runs == 0}, partial<T>{later.value, true}, op.op);
  }

  COHORT_DEVICE auto result_of(const T& folded) const {
    return detail::convert<typename Traits::result>(detail::join(start, {folded, true}, op.op).value);
  }
};

struct reduce_by_key_verb : counting_verb {
  COHORT_USAGE("reduce_by_key(group, range of keys, values, keys_out, values_out[, op], options...)")

  template <class Values>
  using values_range = range<start_t<const Values>>;

  template <class Keys, class Values, class... Extra>
  using grid_value = run_summary<widest_written_t<values_range<Values>, Extra...>>;

  template <class Group, class Keys, class Values, class... Extra>
  using scratch_layout = tile_prefix_layout<team_t<Group>, grid_value<Keys, Values, Extra...>>;

  template <group Group, class Iterator, any_data Values, any_data Keys, any_data Folds, class... Args>
  COHORT_NODISCARD COHORT_DEVICE uint64_t operator()(const Group& g, const range<Iterator>& keys, const Values& values,
                                                     Keys&& keys_out, Folds&& values_out, const Args&... args) const {
    const auto team = detail::team_with_own_barrier(g);
    const auto data = detail::as_memory(values);
    const auto firsts = detail::as_output(keys_out);
    const auto folds = detail::as_output(values_out);
    check(kernel_checks(team), keys, data, firsts, folds, args...);
    detail::arrange_data(team, keys);
    detail::arrange_data(team, detail::first_of(data, keys.count), args...);
    auto sweep = detail::sweep_by<typename shape<range<Iterator>, Values, Keys, Folds, Args...>::value>(team, args...);
    return run(sweep, keys, data, firsts, folds, args...);
  }

  template <class Values, class Folds, class... Args>
  using folded_t = typename fold_types<values_range<Values>, written_to<Folds>, Args...>::value;

  template <class Data, class Values, class Keys, class Folds, class... Args>
  using shape = run_reducer_shape<element_t<Data>, folded_t<Values, Folds, Args...>>;

  COHORT_RULES_FOR(class Iterator, any_data Values, any_data Keys, any_data Folds, class... Args)
  COHORT_HOST_DEVICE static auto check(const Checks& checks, const range<Iterator>& keys, const Values& values,
                                       const Keys& keys_out, const Folds& values_out, const Args&... /*args*/) {
    static_assert(
        detail::only_options<kinds::of<typename Checks::own_options, kinds::operand, kinds::init, kinds::commutative,
                                       kinds::equality, kinds::transform, kinds::memory>,
                             Args...>(),
        "cohort: the options of reduce_by_key are init, commutative, equal_by, transform, scratch and workspace");
    static_assert(indexable<Values>,
                  "cohort: the values of reduce_by_key are memory: a pointer, an iterator, a span or a range");
    COHORT_RULE(checks, detail::has_room(values, keys.count), "reduce_by_key needs a value for each key");
    const auto data = detail::first_of(values, keys.count);
    checks.reads(data, "the values");
    detail::check_run_output(checks, keys_out, keys, data);
    detail::check_run_output(checks, values_out, data, keys);
  }

  COHORT_EITHER_SIDE
  template <class Takes, class Data, class Values, class Keys, class Folds, class... Args>
  COHORT_HOST_DEVICE static bool outputs_take(Takes takes, uint64_t runs, uint64_t /*others*/, const Data& /*keys*/,
                                              const Values& /*values*/, const Keys& keys_out, const Folds& values_out,
                                              const Args&... /*args*/) {
    return takes(keys_out, runs) && takes(values_out, runs);
  }

  template <class Sweep, class Iterator, class Values, class Keys, class Folds, class... Args>
  COHORT_DEVICE static uint64_t run(Sweep& sweep, const range<Iterator>& keys, const Values& values,
                                    const Keys& keys_out, const Folds& values_out, const Args&... args) {
    using traits = fold_traits<values_range<Values>, written_to<Folds>, Args...>;
    using job_shape = shape<range<Iterator>, Values, Keys, Folds, Args...>;
    constexpr size_t slot_bytes = Sweep::has_scratch ? job_shape::slot_bytes : 0;
    const auto data = detail::first_of(values, keys.count);
    run_outputs out(keys, data, keys_out, values_out);
    auto in = detail::as_seen(data, args...).first;
    auto goes_on = detail::run_test_in(args...);
    run_reducer<job_shape::template items<Sweep>, slot_bytes, head_finder<decltype(keys.first), decltype(goes_on)>,
                decltype(in), traits, decltype(out)>
        job{{keys.first, goes_on}, in, out, {traits::operator_in(args...)}, detail::initial<traits>(args...)};
    sweep.run(keys.count, 0, out.landing(), job);
    return job.runs;
  }
};

}  // namespace detail

// reduce_by_key(g, keys, values, keys_out, values_out[, op], options...): for each run of equal keys, its first key and
// the fold of `init` and its values. `keys` is a range, and `transform` applies to the values.
COHORT_CONSTANT detail::reduce_by_key_verb reduce_by_key{};

}  // namespace cohort::inline COHORT_ABI
