// How each verb runs on the whole GPU. A plan has these members, of which `plan_base` gives the usual ones:
//
//   first, second               the shapes of launch to choose between
//   result                      what the call returns
//   check(device, args...)      throws before anything is written
//   prepare(stream, args...)    what comes before the kernel
//   run(group, args...)         the kernel's body
#pragma once

#include <cohort/gpu/arguments.cuh>
#include <cohort/gpu/launches.cuh>
#include <cohort/gpu/stream_memory.cuh>
#include <cohort/histogram/histogram.cuh>
#include <cohort/move/copy.cuh>
#include <cohort/move/fill.cuh>
#include <cohort/move/gather.cuh>
#include <cohort/move/scatter.cuh>
#include <cohort/ragged/forms.cuh>
#include <cohort/reduce/arg_extreme.cuh>
#include <cohort/reduce/reduce.cuh>
#include <cohort/scan/adjacent_difference.cuh>
#include <cohort/scan/scan.cuh>
#include <cohort/vote/votes.cuh>
#include <cuda/std/limits>

namespace cohort::detail {

template <size_t Count>
struct fixed_work {
  template <class Team>
  static constexpr size_t each = Count;
};

template <size_t Bytes>
struct sweep_work {
  template <class Team>
  static constexpr size_t each = detail::sweep_items<Team>(Bytes);
};

template <class T>
struct sieve_work {
  template <class Team>
  static constexpr size_t each = sifted_items<Team, T>;
};

// Four vectors, as `walk` has in flight.
template <class Data>
using walk_work = fixed_work<4 * item_count<chunk_t<decltype(Data::first)>>>;

template <class Verb, class Data, class... Args>
struct plan_base {
  static constexpr unsigned threads = sizeof(stated_t<flat_t<Data>, Args...>) <= arch::vector_bytes ? 1024 : 512;
  using first = one_cluster<walk_work<flat_t<Data>>, threads>;
  using second = resident_grid<walk_work<flat_t<Data>>, threads>;
  using result = void;

  static void check(const device& /*target*/, const Data& /*data*/, const Args&... /*args*/) {}
  static void prepare(cudaStream_t /*stream*/, const Data& /*data*/, const Args&... /*args*/) {}

  template <class Group, class... Passed>
  COHORT_DEVICE static auto run(const Group& g, const Passed&... passed) {
    return Verb{}(g, passed...);
  }
};

template <class Verb, class Data, class... Args>
struct plan {
  static_assert(
      sizeof(Verb) == 0,
      "cohort: whole_gpu takes a range for reduce, arg_max, arg_min, the scans, adjacent_difference, compact, "
      "the votes, the histograms, the sorts, top_k, nth, find_sum, partition_by, copy, fill, gather and scatter, with "
      "the arguments that they take in a "
      "kernel; call any other verb there");
};

// Where a kernel would trap, no data gives the operator's identity.
template <class Data, class... Args>
struct plan<reduce_verb, Data, Args...> : plan_base<reduce_verb, Data, Args...> {
  using result = fold_result_t<Data, Args...>;
  static constexpr bool has_init = given<kinds::init, Args...>;

  static void check(const device& /*target*/, const Data& data, const Args&... /*args*/) {
    detail::refuse_unless(data.count > 0 || has_init || folds_nothing<given_op_t<Data, Args...>, result>,
                          "a reduction of no data with this operator has no answer; pass init{v}");
  }

  template <class Group, class... Passed>
  COHORT_DEVICE static result run(const Group& g, const Data& data, const Passed&... passed) {
    if (!has_init && data.count == 0) return detail::fold_of_nothing<given_op_t<Data, Args...>, result>();
    return reduce_verb{}(g, data, passed...);
  }
};

template <extreme End, class Data, class... Args>
struct plan<arg_extreme_verb<End>, Data, Args...> : plan_base<arg_extreme_verb<End>, Data, Args...> {
  using result = indexed<element_t<seen_t<Data, Args...>>, uint64_t>;

  template <class Group, class... Passed>
  COHORT_DEVICE static result run(const Group& g, const Data& data, const Passed&... passed) {
    if (data.count == 0) return {detail::blank<decltype(result::value)>(), ~uint64_t{0}};
    return arg_extreme_verb<End>{}(g, data, passed...);
  }
};

template <question Question, class Data, class... Args>
struct plan<vote_verb<Question>, Data, Args...> : plan_base<vote_verb<Question>, Data, Args...> {
  using result = conditional_t<Question == question::count, uint64_t,
                               conditional_t<Question == question::first, cuda::std::optional<uint64_t>, bool>>;
};

// An output of one result for each element.
template <class Data, class Output>
void check_mapped(const device& target, const Data& data, const Output& output) {
  const auto out = detail::as_memory(output);
  detail::refuse_unless(detail::has_room(out, data.count),
                        "the output is shorter than the range; give it room for every element");
  detail::require_reachable(target, detail::start_of(out), data.count, "the output");
  detail::refuse_unless(!detail::overlaps_in_part(data, out),
                        "the output overlaps the range; it may be exactly the range, or else must lie apart from it");
}

template <class Verb, class Work, class Data, class... Args>
struct sweep_plan : plan_base<Verb, Data, Args...> {
  using first = one_cluster<Work, (sizeof(stated_t<Data, Args...>) <= sizeof(unsigned) ? 1024 : 512)>;
  using second = resident_grid<Work, 512>;
};

// A scan may accumulate in the type of its output.
template <class Verb, class Data, class Output, class... Args>
using mapping_plan = sweep_plan<
    Verb,
    sweep_work<max_of(sizeof(widest_folded_t<Data, Args...>), accessed_bytes<decltype(Data::first), start_t<Output>>)>,
    Data, Output, Args...>;

template <scan_kind Kind, class Data, any_data Output, class... Args>
struct plan<scan_verb<Kind>, Data, Output, Args...> : mapping_plan<scan_verb<Kind>, Data, Output, Args...> {
  static void check(const device& target, const Data& data, const Output& out, const Args&... /*args*/) {
    detail::check_mapped(target, data, out);
    detail::refuse_unless(data.count > 0 || !given<kinds::total, Args...> || given<kinds::init, Args...> ||
                              folds_nothing<given_op_t<Data, Args...>, stated_t<Data, Args...>>,
                          "a scan of no data with this operator has no total; pass init{v}");
  }
};

template <class Data, any_data Output, class... Args>
struct plan<adjacent_difference_verb, Data, Output, Args...>
    : mapping_plan<adjacent_difference_verb, Data, Output, Args...> {
  static void check(const device& target, const Data& data, const Output& out, const Args&... /*args*/) {
    detail::check_mapped(target, data, out);
  }
};

template <class Data, any_data Keep, any_data Output, class... Args>
struct plan<compact_verb, Data, Keep, Output, Args...> : plan_base<compact_verb, Data, Keep, Output, Args...> {
  using element = element_t<seen_t<Data, Args...>>;
  using ordered = sweep_plan<compact_verb, sieve_work<element>, Data, Args...>;
  static constexpr bool appends = given<kinds::append_at, Args...>;
  using first = conditional_t<appends, many_blocks<fixed_work<appended_items<element>>>, typename ordered::first>;
  using second = conditional_t<appends, first, typename ordered::second>;
  using result = conditional_t<appends, void, uint64_t>;

  static void check(const device& target, const Data& data, const Keep& keep, const Output& out, const Args&... args) {
    if constexpr (flags_in_memory<Keep>) {
      detail::refuse_unless(detail::has_room(detail::as_memory(keep), data.count),
                            "compact needs one flag for each element");
      detail::require_reachable(target, detail::as_memory(keep), data.count, "the flags");
    }
    check_output(target, data, detail::as_memory(out));
    if constexpr (given<kinds::rejected, Args...>)
      check_output(target, data, detail::pick<kinds::rejected>(args...).out);
  }

 private:
  template <class Memory>
  static void check_output(const device& target, const Data& data, const Memory& out) {
    detail::require_reachable(target, out, min_of(data.count, 1), "the output");
    detail::refuse_unless(
        !detail::runs_ahead_of(data, out),
        "an output of compact starts inside the range; it may be the range itself, or else must lie apart");
    detail::refuse_unless(!appends || !detail::extent_of(data, 0).meets(detail::extent_of(out, 1)),
                          "with append_at, the output of compact cannot overlap the range");
  }
};

template <class Verb, class Data, class... Args>
struct moving_plan : plan_base<Verb, Data, Args...> {
  static constexpr size_t at_once =
      one_of<Verb, copy_verb, fill_verb> ? ceil_div(arch::vector_bytes, sizeof(element_t<Data>)) : 1;
  using first = many_blocks<fixed_work<4 * at_once>>;
  using second = first;
};

template <class Data, any_data Output, class... Args>
struct plan<copy_verb, Data, Output, Args...> : moving_plan<copy_verb, Data, Output, Args...> {
  static void check(const device& target, const Data& data, const Output& out, const Args&... /*args*/) {
    detail::check_mapped(target, data, out);
  }
};

template <class Data, class... Args>
struct plan<fill_verb, Data, Args...> : moving_plan<fill_verb, Data, Args...> {};

template <one_of<gather_verb, scatter_verb> Verb, class Map, class... Args>
struct plan<Verb, Map, Args...> : moving_plan<Verb, Map, Args...> {
  static void check(const device& target, const Map& map, const Args&... args) {
    (check_column(target, args, map.count, args...), ...);
  }

 private:
  static constexpr indexed_side side = is_same_v<Verb, gather_verb> ? indexed_side::from : indexed_side::to;

  template <class Column>
  static void check_column([[maybe_unused]] const device& target, [[maybe_unused]] const Column& c,
                           [[maybe_unused]] uint64_t count, [[maybe_unused]] const Args&... args) {
    if constexpr (is_column<Column>) {
      constexpr bool gathers = side == indexed_side::from;
      detail::refuse_unless(gathers ? detail::has_room(c.to, count) : detail::has_room(c.from, count),
                            "a column is shorter than the map; shorten the map's range");
      detail::require_reachable(target, c.from, gathers ? min_of(count, 1) : count, "the source of a column");
      detail::require_reachable(target, c.to, gathers ? count : min_of(count, 1), "the destination of a column");
      constexpr bool may_be_in_place = false;
      detail::refuse_unless(!(detail::clashes<side>(c, args, count, may_be_in_place) || ...),
                            "columns overlap; a destination must lie apart from every other source and destination");
    }
  }
};

// Counts that must be cleared are zeroed by `prepare`, so both histograms run as `histogram_add`.
template <old_counts Old, class Data, any_data Counts, class... Args>
struct plan<histogram_verb<Old>, Data, Counts, Args...> : plan_base<histogram_verb<Old>, Data, Counts, Args...> {
  static_assert(is_span<Counts>,
                "cohort: on whole_gpu the counts are device memory; pass cuda::std::span{pointer, bins}");
  using first = counting_blocks<Counts, adding_for<Args...>, sm_use::shared>;
  using second = counting_blocks<Counts, adding_for<Args...>, sm_use::alone>;

  static void check(const device& target, const Data& data, const Counts& counts,
                    [[maybe_unused]] const Args&... args) {
    constexpr size_t channels = picked_t<kinds::channels, Args..., channel_count<1>>::count;
    detail::refuse_unless(!counts.empty() && counts.size() * counter_traits<Counts>::width < 1U << 31,
                          "a histogram has from 1 to 2^31 - 1 counters");
    detail::refuse_unless(counts.size() % channels == 0, "channels<C> needs a number of counters that C divides");
    detail::require_reachable(target, range{counts}, 0, "the counts");
    detail::refuse_unless(!detail::extent_of(data, 0).meets(detail::extent_of(range{counts}, 0)),
                          "a histogram's counts overlap its samples; count into other memory");
    if constexpr (given<kinds::weights, Args...>) {
      detail::refuse_unless(detail::pick<kinds::weights>(args...).data.count == data.count,
                            "a range of weights must be as long as the range of samples");
    }
    check_bins(detail::pick<kinds::bins>(args..., absent{}), counts.size() / channels);
  }

  static void prepare(cudaStream_t stream, const Data& /*data*/, const Counts& counts, const Args&... /*args*/) {
    if (Old == old_counts::cleared) detail::zero_on(stream, counts.data(), counts.size_bytes());
  }

  template <class Group, class... Passed>
  COHORT_DEVICE static void run(const Group& g, const Passed&... passed) {
    histogram_verb<old_counts::kept>{}(g, passed...);
  }

 private:
  template <class Bins>
  static void check_bins([[maybe_unused]] const Bins& option, [[maybe_unused]] size_t bins) {
    if constexpr (requires { option.edges; }) {
      detail::refuse_unless(detail::as_memory(option.edges).count == bins + 1,
                            "edge_bins needs one more edge than there are bins");
    } else if constexpr (requires { requires cuda::std::is_arithmetic_v<decltype(option.high - option.low)>; }) {
      const long double span = static_cast<long double>(option.high) - static_cast<long double>(option.low);
      detail::refuse_unless(
          span > 0 && span * bins <= cuda::std::numeric_limits<double>::max(),
          "even_bins needs finite bounds with low below high, and (high - low) * bins within the range "
          "of double");
    }
  }
};

}  // namespace cohort::detail
