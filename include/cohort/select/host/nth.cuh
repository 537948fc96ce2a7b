// nth from the host, of a range or of each segment.
#pragma once

#include <cohort/select/host/launches.cuh>
#include <cohort/select/nth.cuh>
#include <cohort/sort/host/call.cuh>

namespace cohort::detail {

// The job (see segments.cuh) of `nth`. `Target` is a number, or a function of a segment's length and perhaps its
// number.
template <class Target, class Output, class Data>
struct nth_job {
  mutable Target target;
  Output out;
  sampling chance;

  template <class All, class... Options>
  COHORT_DEVICE void by_lanes(const All& all, const segment& own, bool is_own, const Options&... options) const {
    if (is_own) by_warp(this_thread<>{}, all, own, options...);
    arch::sync_lanes(all_lanes);
  }

  template <class Group, class All, class... Options>
  COHORT_DEVICE void by_warp(const Group& g, const All& all, const segment& own, const Options&... options) const {
    if (!has_answer<Options...>(own)) return;
    const auto team = detail::team_of(g);
    const auto data = own.of(all);
    const auto weights = weights_of(all, own, options...);
    const weighed_keys<team_t<Group>, remove_cvref_t<decltype(data)>, absent, remove_cvref_t<decltype(weights)>> keys{
        team, data, absent{}, weights, weigher<element_t<decltype(weights)>>(target_of(own))};
    const auto found = detail::select_by_pivots<indexed<element_t<All>, unsigned>>(
        team, keys, detail::as_sorted<element_t<All>>(options...), keys.weigh.needed, detail::memory_in());
    if (team.is_root()) detail::write_result(detail::advanced(out, own.number), found.value);
  }

  template <class Block, class Index, class Blocks, class All, class... Options>
  COHORT_DEVICE void by_blocks(const Blocks& blocks, const selection_scratch& scratch, const All& all,
                               const segment& own, const Options&... options) const {
    if (!has_answer<Options...>(own)) return;
    const auto weights = weights_of(all, own, options...);
    detail::nth_by_samples<Block, Index>(blocks, scratch, own.of(all), weights,
                                         weigher<element_t<decltype(weights)>>(target_of(own)),
                                         detail::as_sorted<element_t<All>>(options...), chance,
                                         [&](uint64_t /*i*/, const element_t<All>& value, uint64_t /*position*/) {
                                           detail::write_result(detail::advanced(out, own.number), value);
                                         });
  }

  template <class Key>
  COHORT_DEVICE void from_sorted(const Key* sorted, const segment& own) const {
    if (has_answer<>(own))
      detail::write_result(detail::advanced(out, own.number), sorted[own.begin + as_count(target_of(own))]);
  }

 private:
  COHORT_DEVICE auto target_of([[maybe_unused]] const segment& own) const {
    if constexpr (number<Target>) {
      return target;
    } else if constexpr (takes<Target, uint64_t>) {
      return detail::call(target, own.length);
    } else {
      static_assert(takes<Target, uint64_t, uint64_t>,
                    "cohort: the n of nth is a number, or a function of the length, or of the length and the segment");
      return detail::call(target, own.length, own.number);
    }
  }

  // Whether the segment has an n-th element. If not, its output is left alone.
  template <class... Options>
  COHORT_DEVICE bool has_answer(const segment& own) const {
    const bool has_one = own.length > 0 && nth_verb::is_within<Options...>(target_of(own), own.length);
    COHORT_REQUIRE(has_one || ragged_data<Data>, COHORT_NTH_RULE);
    return has_one;
  }

  template <class All, class... Options>
  COHORT_DEVICE static auto weights_of([[maybe_unused]] const All& all, [[maybe_unused]] const segment& own,
                                       [[maybe_unused]] const Options&... options) {
    if constexpr (given<kinds::weights, Options...>) {
      return own.of(detail::weights_of_range(all.count, options...));
    } else {
      return true;
    }
  }
};

// The kernel that reads each segment's answer from a sorted copy of the data.
struct read_sorted : element_wise {
  template <class Form, class Job, class Key>
  COHORT_DEVICE static void run(const Form& form, const Job& job, const Key* sorted) {
    const this_grid<> g;
    for (uint64_t s = g.thread_rank(); s < detail::segments_in(form); s += g.size())
      job.from_sorted(sorted, detail::segment_of(form, s));
  }
};

template <>
struct on_host<nth_verb> : returning_host_verb {
  static constexpr const char* name = "cohort::nth";

  template <class Iterator, class Target, option... Options>
    requires(!option<Target>)
  static auto check(const host_checks& checks, const range<Iterator>& data, const Target& n,
                    const Options&... options) {
    check_data<kinds::into>(checks, data, options...);
    if constexpr (number<Target>) {
      COHORT_RULE(checks, data.count > 0 && nth_verb::is_within<Options...>(n, data.count), COHORT_NTH_RULE);
    } else {
      COHORT_RULE(checks, data.count > 0, COHORT_NTH_RULE);
    }
    check_into<key_t<range<Iterator>, Options...>>(checks, options...);
  }

  template <ragged_data Form, class Target, any_data Output, option... Options>
    requires(!option<Target>)
  static auto check(const host_checks& checks, const Form& form, const Target& /*n*/, const Output& out,
                    const Options&... options) {
    check_data<kinds::none>(checks, form.data, options...);
    detail::check_form(checks, form);
    const uint64_t count = detail::segments_in(form);
    COHORT_RULE(checks, detail::has_room(out, count),
                "the output of nth is too short; it needs an element for each segment");
    detail::check_output(checks, detail::first_of(out, count), count);
    bool meets = detail::overlaps<overlap::any>(detail::first_of(out, count), form.data) ||
                 detail::meets_offsets(form, out, count);
    if constexpr (given<kinds::weights, Options...>) {
      meets = meets || detail::overlaps<overlap::any>(detail::first_of(out, count),
                                                      detail::weights_of_range(form.data.count, options...));
    }
    COHORT_RULE(checks, !meets, "the output of nth must lie apart from its data, offsets and weights");
  }

  template <class Iterator, class Target, option... Options>
  static auto run(call_context& context, const range<Iterator>& data, const Target& n, const Options&... options) {
    return context.result<key_t<range<Iterator>, Options...>>(
        [&](const auto& result) { launch(context, data, n, result, options...); }, options...);
  }

  template <ragged_data Form, class Target, any_data Output, option... Options>
  static void run(call_context& context, const Form& form, const Target& n, const Output& out,
                  const Options&... options) {
    launch(context, form, n, detail::start_of(out), options...);
  }

 private:
  template <class Range, class... Options>
  using key_t = element_t<seen_t<Range, Options...>>;

  template <class Allowed, class Range, class... Options>
  static auto check_data(const host_checks& checks, const Range& data, const Options&... options) {
    nth_verb::check_options<Allowed, Options...>();
    detail::check_selected_key<key_t<Range, Options...>>();
    detail::check_weights(checks, data.count, options...);
  }

  template <class Data, class Target, class Output, class... Options>
  static void launch(call_context& context, const Data& data, const Target& n, const Output& out,
                     const Options&... options) {
    using key = key_t<flat_t<Data>, Options...>;
    constexpr weighing what = given<kinds::weights, Options...> ? weighing::weights : weighing::counts;
    constexpr bool may_sort = ragged_data<Data> && what == weighing::counts && sizeof(key) <= most_presorted_key_bytes;
    const nth_job<Target, Output, Data> job{n, out, detail::next_sampling(context)};
    if constexpr (may_sort) {
      // If the mean length is below this, sorting the segments is quicker than a block's selection from each.
      constexpr uint64_t short_for_a_block = device::is_simulated ? 32 : 512;
      const uint64_t segments = detail::segments_in(data);
      if (data.data.count < short_for_a_block * segments) {
        auto* sorted = context.take<key>(data.data.count);
        context.run(sort, data, into<key*>{sorted}, options...);
        return context.launch<read_sorted>(element_wise::over(context.target, segments), data, job,
                                           static_cast<const key*>(sorted));
      }
    }

    // A lane or a warp reads its segment about 2 ln n times, so they take only short ones.
    constexpr int longest_for_a_lane = 32;
    constexpr int longest_for_a_warp = 128;
    constexpr selection_needs needs{may_sort ? 0 : longest_for_a_lane, may_sort ? 0 : longest_for_a_warp, 1, false,
                                    ample_scratch};
    selection_launches<key, what, Data>(context, data, needs)
        .run(std::get<may_sort ? 1 : 0>(std::pair{job, absent{}}), job,
             detail::pick<kinds::transform>(options..., no_option{}),
             detail::pick<kinds::weights>(options..., no_option{}),
             detail::pick<kinds::direction>(options..., no_option{}),
             detail::pick<kinds::comparison>(options..., no_option{}));
  }
};

}  // namespace cohort::detail
