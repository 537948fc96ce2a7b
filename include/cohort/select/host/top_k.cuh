// top_k from the host: which groups take the segments at each level, or for a large k a sort.
#pragma once

#include <algorithm>
#include <bit>
#include <cohort/move/host.cuh>
#include <cohort/select/host/levels.cuh>
#include <cohort/sort/host/call.cuh>

namespace cohort::detail {

template <class T, class Index, class Bounds, class Outputs>
__global__ void copy_first_sorted(const T* keys, const Index* origins, Bounds bounds, uint64_t places, Outputs out) {
  const this_grid<> g;
  for (uint64_t at = g.thread_rank(); at < bounds.count * places; at += g.size()) {
    const row_span segment = bounds[at / places];
    const uint64_t from = segment.begin + at % places;
    if (from < segment.end) {
      out.write(at, keys[from], origins[from]);
    } else {
      out.leave_empty(at);
    }
  }
}

template <class Data>
auto bounds_of(const Data& data) {
  if constexpr (has_offsets<Data>) {
    const auto offsets = detail::offsets_of(data);
    return offset_bounds<decltype(offsets.first)>{offsets};
  } else if constexpr (ragged_data<Data>) {
    return row_bounds{detail::segments_in(data), data.length, data.stride};
  } else {
    return row_bounds{1, data.count, max_of(data.count, 1)};
  }
}

// How many places the outputs have for each segment.
template <class Data>
uint64_t places_for(const Data& data, uint64_t k) {
  return ragged_data<Data> ? k : min_of(k, detail::flat(data).count);
}

template <class Data, class Outputs, class... Options>
class top_k_launches {
  using T = element_t<seen_t<flat_t<Data>, Options...>>;
  static constexpr bool by_bits = ranks_by_bits<T, Options...>;
  static constexpr size_t most = most_results<Options...>;

  // Up to these, a warp is quick, and then a block.
  static constexpr size_t most_by_warps = longest_list<T>;
  static constexpr size_t most_by_levels = by_bits ? max_top_k : most_by_warps;

  enum class taken_by : unsigned char { warps, blocks };

 public:
  top_k_launches(call_context& context, const Data& data, uint64_t k, const Outputs& out)
      : context_(context),
        data_(data),
        out_(out),
        places_(detail::places_for(data, k)),
        k_(min_of(places_, detail::longest_in(data))) {}

  void run(const Options&... options) const {
    if (places_ == 0 || detail::bounds_of(data_).count == 0) return;
    if (k_ <= most_by_levels) return run_levels(options...);
    if constexpr (most > most_by_levels)
      detail::longest_in(data_) >> 32 == 0 ? sort_a_copy<unsigned>(options...) : sort_a_copy<uint64_t>(options...);
  }

 private:
  // So that one kernel serves every level.
  [[nodiscard]] auto read_only() const {
    const auto all = detail::as_memory(detail::flat(data_));
    if constexpr (cuda::std::is_pointer_v<decltype(all.first)>) {
      return range<const cuda::std::remove_pointer_t<decltype(all.first)>*>{all.first, all.count};
    } else {
      return all;
    }
  }

  // Rows that can fill the device, or that a block takes quickly, are left whole. Anything else is cut into tiles.
  void run_levels(const Options&... options) const {
    constexpr uint64_t threads = device::most_threads;
    const unsigned sms = context_.target.sms;
    const uint64_t elements = detail::flat(data_).count;
    const uint64_t segments = detail::bounds_of(data_).count;
    const bool suits_warps = k_ <= most_by_warps;
    top_k_level<T> level{.k = static_cast<unsigned>(k_), .places = places_, .finishers = 0, .tiles = 0};
    for (uint64_t units = elements, most_units = detail::longest_in(data_);; ++level.number) {
      const uint64_t each = level.number == 0 ? 1 : k_;
      const uint64_t length = most_units * each;
      taken_by groups = suits_warps ? taken_by::warps : taken_by::blocks;
      uint64_t tile = suits_warps ? std::clamp(units * each / (sms * 32), 2 * threads, 16 * threads)
                                  : std::clamp(units * each / sms, 32 * threads, threads << 14);
      if (!has_offsets<Data> && length < 1U << 30) {
        const bool by_warps = suits_warps && length <= 2 * threads * ceil_div(segments, sms);
        if (by_warps || 2 * segments >= sms || length <= 64 * threads) {
          groups = by_warps ? taken_by::warps : taken_by::blocks;
          tile = 1U << 30;
        }
      }
      const auto shift = static_cast<unsigned char>(std::bit_width(max_of(tile, 16 * k_) / each) - 1);
      level.shifts[level.number] = shift;
      level.tiles = most_units >> shift >= 2 ? units >> shift : 0;
      level.by_units = level.number > 0 && units < segments;
      level.finishers = level.by_units ? units : segments;
      level.at_once = groups == taken_by::warps && level.number == 0 && level.tiles * 16 < segments
                          ? static_cast<unsigned>(std::clamp<uint64_t>(
                                min_of(512 * segments / max_of(elements, 1), segments / (sms * 16)), 1, warp_size))
                          : 1;
      level.from = level.to;
      level.to = {context_.take<T>(level.tiles * k_), context_.take<uint64_t>(level.tiles * k_)};
      if (level.number == 0) {
        launch(level, groups, read_only(), detail::pick<kinds::transform>(options..., no_option{}), options...);
      } else {
        launch(level, groups, range<const T*>{level.from.values, 0}, no_option{}, options...);
      }
      if (level.tiles == 0) return;
      units = level.tiles;
      most_units >>= shift;
    }
  }

  template <class Source, class Transform>
  void launch(const top_k_level<T>& level, taken_by groups, const Source& source, const Transform& function,
              const Options&... options) const {
    using end = conditional_t<best_for<T, Options...> == extreme::least, remove_cvref_t<decltype(smallest)>, no_option>;
    const auto comparison =
        detail::pick<kinds::comparison>(order_in<T, Options...>::comparison_in(options...), no_option{});
    const auto bounds = detail::bounds_of(data_);
    const auto with = [&]<class Group, class Bound>(Group* /*group*/, Bound bound) {
      constexpr unsigned threads = team_t<Group>::shape::max_block;
      const uint64_t work = ceil_div(level.finishers + level.tiles, level.at_once);
      const uint64_t blocks =
          min_of(ceil_div(work, within_warp<Group> ? threads / warp_size : 1), context_.target.sms * 256);
      context_.launch(select_level<Group, T, remove_cvref_t<decltype(bounds)>, Source, Transform, Outputs, end,
                                   remove_cvref_t<decltype(comparison)>, Bound>,
                      {static_cast<unsigned>(blocks), threads}, level, bounds, source, function, out_, end{},
                      comparison, bound);
    };
    const auto on_either = [&](auto bound) {
      groups == taken_by::warps ? with(static_cast<level_warp*>(nullptr), bound)
                                : with(static_cast<level_block*>(nullptr), bound);
    };
    constexpr size_t listed = min_of(most, most_by_warps);
    if constexpr (by_bits && listed > warp_size) {
      if (k_ <= warp_size) return on_either(k_bound<warp_size>{});
    }
    if constexpr (by_bits && most > listed) {
      if (k_ > listed) return with(static_cast<level_block*>(nullptr), no_option{});
    }
    on_either(k_bound<listed>{});
  }

  // The same form, over a copy of the data.
  [[nodiscard]] auto over(const range<T*>& copied) const {
    if constexpr (has_offsets<Data>) {
      return segments{copied, data_.offsets};
    } else if constexpr (has_padding<Data>) {
      return rows{copied, data_.length, data_.stride};
    } else if constexpr (ragged_data<Data>) {
      return rows{copied, data_.length};
    } else {
      return copied;
    }
  }

  template <class Index>
  void sort_a_copy(const Options&... options) const {
    const auto all = detail::as_memory(detail::flat(data_));
    const auto bounds = detail::bounds_of(data_);
    const range keys{context_.take<T>(all.count), all.count};
    auto* origins = context_.take<Index>(all.count);
    context_.run(copy, all, keys.first, detail::pick<kinds::transform>(options..., no_option{}));
    context_.run(argsort, over(keys), origins, descending_if{!has_option<smallest, Options...>},
                 detail::pick<kinds::comparison>(options..., no_option{}));
    context_.launch(copy_first_sorted<T, Index, remove_cvref_t<decltype(bounds)>, Outputs>,
                    detail::spread(context_.target, bounds.count * places_, 1, 256, context_.target.sms * 32),
                    keys.first, origins, bounds, places_, out_);
  }

  call_context& context_;
  Data data_;
  Outputs out_;
  uint64_t places_;  // in the outputs, for each segment
  uint64_t k_;       // the most that can be filled
};

template <>
struct on_host<top_k_verb> : returning_host_verb {
  static constexpr const char* name = "cohort::top_k";

  template <class Data, integer K, any_data Values, any_data Indices, class... Options>
  static auto check(const host_checks& checks, const Data& data, K k, const Values& values, const Indices& indices,
                    const Options&... options) {
    detail::check_top_k_direction<Options...>();
    static_assert(!has_count_at<Data>, COHORT_NO_COUNT_AT_RULE);
    static_assert(!has_ends<Data>, COHORT_NO_GAPS_RULE);
    static_assert(
        detail::only_options<kinds::of<kinds::smallest, kinds::unordered, kinds::comparison, kinds::max_k,
                                       kinds::transform, conditional_t<ragged_data<Data>, kinds::none, kinds::into>>,
                             Options...>(),
        "cohort: on whole_gpu, the options of top_k are smallest, unordered, by{less}, max_k, transform, "
        "workspace and, for a range, into");
    if constexpr (ragged_data<Data>) detail::check_form(checks, data);
    detail::check_k(checks, k, detail::longest_in(data), detail::index_bits<Indices>(), options...);
    const uint64_t places = detail::places_for(data, as_count(k));
    const uint64_t segments = detail::bounds_of(data).count;
    COHORT_RULE(checks, places == 0 || segments <= (uint64_t{1} << 56) / places, COHORT_TOP_K_ROOM_RULE);
    check_count_into(checks, places, options...);
    check_results(checks, data, values, segments * places);
    check_results(checks, data, indices, segments * places);
    COHORT_RULE(checks, !detail::overlaps<overlap::any>(values, indices, segments * places),
                "the two outputs of top_k must lie apart");
  }

  // The host knows how many results a range has.
  template <class Data, integer K, any_data Values, any_data Indices, class... Options>
  static auto run(call_context& context, const Data& data, K k, const Values& values, const Indices& indices,
                  const Options&... options) {
    using outputs = top_k_outputs<start_t<Values>, start_t<Indices>>;
    const outputs out{detail::start_of(values), detail::start_of(indices)};
    top_k_launches<Data, outputs, Options...>(context, data, as_count(k), out).run(options...);
    if constexpr (given<kinds::into, Options...>) {
      context.run(fill, detail::first_of(detail::output_in<kinds::into>(options...), 1),
                  detail::places_for(data, as_count(k)));
    } else if constexpr (!ragged_data<Data>) {
      context.wait();
      return detail::places_for(data, as_count(k));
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
