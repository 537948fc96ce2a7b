// `top_k` from the host: what a lane, a warp or blocks do with a segment. If k is a large fraction of the segments'
// length, it sorts a copy of the data instead.
#pragma once

#include <cohort/select/host/lane_queue.cuh>
#include <cohort/select/host/launches.cuh>
#include <cohort/select/top_k.cuh>
#include <cohort/sort/host/call.cuh>

namespace cohort::detail {

// The two outputs, in which each segment has `places` slots.
template <class Values, class Indices>
struct top_k_outputs {
  Values values;
  Indices indices;
  uint64_t places;

  template <class T>
  COHORT_DEVICE void write(uint64_t at, const T& value, uint64_t index) const {
    detail::write_element(values, at, value);
    detail::write_element(indices, at, index);
  }

  COHORT_DEVICE void leave_empty(uint64_t at) const { detail::write_element(indices, at, ~uint64_t{0}); }
};

// The job (see segments.cuh) of `top_k`. A warp's list holds `Listed` results. A range leaves its unfilled slots alone,
// and a segment sets their indices to all ones.
template <class Outputs, size_t Listed, class Data>
struct top_k_job {
  Outputs out;
  sampling chance;

  // Each lane selects from its own segment. The positions are then transposed through shared memory, so that
  // neighbouring lanes write neighbouring slots.
  template <class All, class... Options>
  COHORT_DEVICE void by_lanes([[maybe_unused]] const All& all, [[maybe_unused]] const segment& own,
                              [[maybe_unused]] bool is_own, [[maybe_unused]] const Options&... options) const {
    if constexpr (Listed <= warp_size) {
      using key = element_t<All>;
      using warp = team_t<select_by_warps::warp>;
      constexpr unsigned pitch = lane_queue_length + 1;  // odd, so that the lanes write to different banks
      constexpr unsigned not_short = ~0U - 1;
      const auto order = detail::best_first<key>(options...);
      lane_queue<key, remove_cvref_t<decltype(order)>> queue(order);
      queue.read(detail::advanced(all.first, own.begin), is_own ? static_cast<unsigned>(own.length) : 0);

      auto* table = reinterpret_cast<unsigned*>(
                        arch::static_shared<warp, select_by_warps::threads * pitch * sizeof(unsigned)>()) +
                    arch::thread_index().x / warp_size * warp_size * pitch;
      arch::sync_lanes(all_lanes);
      COHORT_UNROLL
      for (unsigned j = 0; j < lane_queue_length; ++j)
        table[warp::lane() * pitch + j] = is_own ? queue.positions[j] : not_short;
      arch::sync_lanes(all_lanes);

      const auto places = static_cast<unsigned>(out.places);
      const unsigned reciprocal = ceil_div(1U << 16, places);
      const uint64_t first = (own.number - warp::lane()) * places + warp::lane();
      COHORT_UNROLL
      for (unsigned j = 0; j < lane_queue_length; ++j) {
        if (j >= places) break;
        const unsigned slot = j * warp_size + warp::lane();
        const unsigned lane = slot * reciprocal >> 16;
        const unsigned position = table[slot + lane * (pitch - places)];
        if constexpr (!discarded<decltype(out.values)>) {
          const uint64_t begin = detail::read_lane(warp{}, own.begin, lane);
          if (position < not_short)
            detail::write_element(out.values, first + j * warp_size, detail::read_element(all.first, begin + position));
        }
        if (position != not_short)
          detail::write_element(out.indices, first + j * warp_size, cuda::std::int64_t{static_cast<int>(position)});
      }
    }
  }

  template <class Warp, class All, class... Options>
  COHORT_DEVICE void by_warp(const Warp& g, const All& all, const segment& own, const Options&... options) const {
    const auto data = own.of(all);
    top_k_strategy<team_t<Warp>, remove_cvref_t<decltype(data)>, k_bound<Listed>, Options...>::template run<
        31, results_go::anywhere>(detail::team_of(g), data, data, static_cast<unsigned>(results_of(own)), false,
                                  detail::memory_in(), deliverer<element_t<All>>(own), k_bound<Listed>{}, options...);
    mark_rest(own, g.thread_rank(), warp_size);
  }

  template <class Block, class Index, class Blocks, class All, class... Options>
  COHORT_DEVICE void by_blocks(const Blocks& blocks, const selection_scratch& scratch, const All& all,
                               const segment& own, const Options&... options) const {
    using key = element_t<All>;
    const auto data = own.of(all);
    const uint64_t k = results_of(own);
    mark_rest(own, blocks.rank * Block{}.size() + Block{}.thread_rank(), blocks.count * Block{}.size());
    if (k == 0) return;
    if constexpr (Blocks::meets == meeting::never && ranks_by_bits<key, Options...>) {
      if (k <= Listed) {
        return chunk_select<Block, decltype(data.first), best_for<key, Options...>, Listed>::template run<no_scratch>(
            Block{}, data, static_cast<unsigned>(k), call_memory<scratch_span>{scratch.area, {}}, deliverer<key>(own));
      }
    }
    sampled_top_k<results_go::anywhere, Listed, Block, Blocks, Index, remove_cvref_t<decltype(data)>, Options...>(
        blocks, scratch, options...)
        .run(data, data, k, chance, deliverer<key>(own));
  }

 private:
  COHORT_DEVICE uint64_t results_of(const segment& own) const { return min_of(own.length, out.places); }

  template <class Key>
  COHORT_DEVICE auto deliverer(const segment& own) const {
    return [this, first = own.number * out.places](uint64_t i, const Key& value, uint64_t position) {
      out.write(first + i, value, position);
    };
  }

  COHORT_DEVICE void mark_rest(const segment& own, unsigned rank, unsigned sharers) const {
    COHORT_NO_UNROLL
    for (uint64_t i = results_of(own) + rank; ragged_data<Data> && i < out.places; i += sharers)
      out.leave_empty(own.number * out.places + i);
  }
};

// The kernel that copies the first results of each segment from a sorted copy of the data. Each thread steps from
// slot to slot by additions, as a division for each would take longer than the copy.
struct copy_first_sorted : element_wise {
  template <class Data, class T, class Outputs>
  COHORT_DEVICE static void run(const Data& data, const T* keys, const unsigned* origins, const Outputs& out) {
    const this_grid<> g;
    const uint64_t segments_a_step = g.size() / out.places;
    const uint64_t places_a_step = g.size() % out.places;
    uint64_t number = g.thread_rank() / out.places;
    uint64_t i = g.thread_rank() % out.places;
    for (uint64_t at = g.thread_rank(); number < detail::count_segments(data); at += g.size()) {
      const segment own = detail::segment_of(data, number);
      if (i < own.length) {
        out.write(at, keys[own.begin + i], origins[own.begin + i]);
      } else if (ragged_data<Data>) {
        out.leave_empty(at);
      }
      i += places_a_step;
      number += segments_a_step + (i >= out.places ? 1 : 0);
      i -= i >= out.places ? out.places : 0;
    }
  }
};

// The kernel that writes the number of results, for `into` or for a length that only the device knows.
struct count_results : overlapping_kernel {
  static constexpr unsigned threads = 1;
  static constexpr unsigned blocks_an_sm = 1;

  template <class Output>
  COHORT_DEVICE static void run(const range<position_iterator>& rows, uint64_t k, const Output& out) {
    detail::write_result(out, min_of(rows.count, k));
  }
};

// How many places the outputs have for each segment.
template <class Data>
uint64_t places_for(const Data& data, uint64_t k) {
  return ragged_data<Data> ? k : min_of(k, detail::flat(data).count);
}

template <class Data, class Outputs, class... Options>
class top_k_launches {
  using T = element_t<seen_t<flat_t<Data>, Options...>>;
  static constexpr size_t most = most_results<Options...>;
  static constexpr size_t short_list = min_of(most, warp_size);
  static constexpr size_t long_list = min_of(most, longest_list<T>);

 public:
  static void run(call_context& context, const Data& data, const Outputs& out, const Options&... options) {
    const uint64_t segments = detail::count_segments(data);
    if (out.places == 0 || segments == 0) return;
    const uint64_t k = min_of(out.places, detail::longest_in(data));
    if constexpr (most > (ragged_data<Data> ? lane_queue_length : max_top_k) && sizeof(T) <= most_presorted_key_bytes) {
      if (suits_a_sort(context.target, data, out.places)) return sort_a_copy(context, data, out, options...);
    }

    // The longest segment that a warp takes. It grows with the amount of work for each SM, so rows that are many enough
    // to fill the device take a warp each, even if they are long.
    constexpr uint64_t length_step = 2 * device::most_threads;
    constexpr int least_steps = 2;
    constexpr int most_steps = 16;
    constexpr int warps_an_sm = 16;
    constexpr unsigned longest_for_a_warp = 1U << 30;
    constexpr unsigned longest_for_a_lane = 256;
    constexpr unsigned few_results = max_top_k / 4;
    const unsigned sms = context.target.sms;
    const uint64_t warp_limit = has_offsets<Data> ? std::clamp(detail::flat(data).count / (sms * warps_an_sm),
                                                               least_steps * length_step, most_steps * length_step)
                                                  : min_of(length_step * ceil_div(segments, sms), longest_for_a_warp);
    const bool is_listed = k <= short_list && ranks_by_bits<T, Options...>;
    selection_launches<T, weighing::counts, Data> launches(
        context, data,
        {out.places <= lane_queue_length ? longest_for_a_lane : 0U, k <= long_list ? warp_limit : 0, k,
         k <= few_results, is_listed ? large_pool : ample_scratch});
    const top_k_job<Outputs, short_list, Data> job{out, detail::next_sampling(context)};
    const auto launch = [&](const auto& warp_job) {
      launches.run(warp_job, job, detail::pick<kinds::transform>(options..., no_option{}),
                   conditional_t<has_option<smallest, Options...>, remove_cvref_t<decltype(smallest)>, no_option>{},
                   detail::pick<kinds::unordered>(options..., no_option{}),
                   detail::pick<kinds::direction>(options..., no_option{}),
                   detail::pick<kinds::comparison>(options..., no_option{}));
    };
    if (k <= short_list) return launch(job);
    launch(top_k_job<Outputs, long_list, Data>{out, job.chance});
  }

 private:
  static bool suits_a_sort(const device& target, const Data& data, uint64_t places) {
    const uint64_t longest = detail::longest_in(data);
    const uint64_t typical = has_offsets<Data> ? longest / detail::count_segments(data) : longest;
    if (longest >> 32 != 0 || places <= lane_queue_length) return false;

    // On short segments a warp would mostly idle. On those that are only a few times as long as k, a block would rank
    // much of each.
    constexpr uint64_t short_for_a_warp = 48;
    constexpr int least_elements_a_result = 16;
    if (ragged_data<Data> && places <= long_list) return typical < short_for_a_warp;
    if (places <= max_top_k) return ragged_data<Data> && typical < least_elements_a_result * places;

    // A large k takes several passes over the data, each of which gives as many results as fit in a fraction of the
    // blocks' scratch. Sort if those passes would cost more.
    constexpr uint64_t passes_of_a_sort = 12;
    constexpr int least_elements_a_result_for_large_k = 64;
    constexpr int extra_bytes_an_entry = 12;
    constexpr int pass_divisor = 4;
    const uint64_t blocks = max_of(target.sms / detail::count_segments(data), 1);
    return typical < least_elements_a_result_for_large_k * places ||
           places > passes_of_a_sort * blocks * (ample_scratch / (sizeof(T) + extra_bytes_an_entry) / pass_divisor);
  }

  static auto direction() {
    constexpr uint64_t fields = order_in<T, Options...>::fields;
    if constexpr (fields == 0) {
      return descending_if{!has_option<smallest, Options...>};
    } else {
      constexpr uint64_t all = ~(~uint64_t{0} << field_count<T>);
      return descending_fields<has_option<smallest, Options...> ? fields : fields ^ all>{};
    }
  }

  static void sort_a_copy(call_context& context, const Data& data, const Outputs& out, const Options&... options) {
    auto* keys = context.take<T>(detail::flat(data).count);
    auto* origins = context.take<unsigned>(detail::flat(data).count);
    context.run(argsort, data, origins, into<T*>{keys}, direction(),
                detail::pick<kinds::transform>(options..., no_option{}),
                detail::pick<kinds::comparison>(options..., no_option{}));
    context.launch<copy_first_sorted>(element_wise::over(context.target, detail::count_segments(data) * out.places),
                                      data, static_cast<const T*>(keys), static_cast<const unsigned*>(origins), out);
  }
};

template <>
struct on_host<top_k_verb> : returning_host_verb {
  static constexpr const char* name = "cohort::top_k";

  template <class Data, integer K, any_data Values, any_data Indices, class... Options>
  static auto check(const host_checks& checks, const Data& data, K k, const Values& values, const Indices& indices,
                    const Options&... options) {
    detail::check_top_k_direction<Options...>();
    detail::check_selected_key<element_t<seen_t<flat_t<Data>, Options...>>>();
    static_assert(detail::only_options<
                      kinds::of<kinds::smallest, kinds::unordered, kinds::comparison, kinds::max_k, kinds::direction,
                                kinds::transform, conditional_t<ragged_data<Data>, kinds::none, kinds::into>>,
                      Options...>(),
                  "cohort: on whole_gpu, the options of top_k are smallest, unordered, by{less}, descending_in, max_k, "
                  "transform, "
                  "workspace and, for a range, into");
    if constexpr (ragged_data<Data>) detail::check_form(checks, data);
    detail::check_k(checks, k, detail::longest_in(data), detail::index_bits<Indices>(), options...);
    const uint64_t places = detail::places_for(data, as_count(k));
    const uint64_t segments = detail::count_segments(data);
    COHORT_RULE(checks, places == 0 || segments <= (uint64_t{1} << 56) / places, COHORT_TOP_K_ROOM_RULE);
    check_count_into(checks, places, options...);
    check_results(checks, data, values, segments * places);
    check_results(checks, data, indices, segments * places);
    COHORT_RULE(checks, !detail::overlaps<overlap::any>(values, indices, segments * places),
                "the two outputs of top_k must lie apart");
  }

  template <class Data, integer K, any_data Values, any_data Indices, class... Options>
  static auto run(call_context& context, const Data& data, K k, const Values& values, const Indices& indices,
                  const Options&... options) {
    using outputs = top_k_outputs<start_t<Values>, start_t<Indices>>;
    const outputs out{detail::start_of(values), detail::start_of(indices), detail::places_for(data, as_count(k))};
    top_k_launches<Data, outputs, Options...>::run(context, data, out, options...);
    if constexpr (given<kinds::into, Options...> || counted_on_device<Data>) {
      return context.result<uint64_t>(
          [&](const auto& result) {
            context.launch<count_results>({1, 1}, detail::row_count_of(data), out.places, result);
          },
          options...);
    } else if constexpr (!ragged_data<Data>) {
      context.wait();
      return out.places;
    }
  }

 private:
  template <class Data, class Output>
  static void check_results(const host_checks& checks, const Data& data, const Output& out, uint64_t count) {
    bool meets = detail::overlaps<overlap::any>(detail::first_of(out, count), detail::flat(data));
    if constexpr (ragged_data<Data>) {
      COHORT_RULE(checks, detail::has_room(out, count),
                  "an output of top_k is too short; it needs room for k results for each segment");
      meets = meets || detail::meets_offsets(data, out, count);
    }
    COHORT_RULE(checks, detail::has_room(out, count), COHORT_TOP_K_ROOM_RULE);
    detail::check_output(checks, detail::first_of(out, count), count);
    COHORT_RULE(checks, !meets, "on whole_gpu, the outputs of top_k must lie apart from its data");
  }
};

}  // namespace cohort::detail
