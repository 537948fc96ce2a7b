// top_k on the whole GPU: which groups take the segments at each level, or for a large k a sort.
#pragma once

#include <bit>
#include <cohort/gpu/select/levels.cuh>
#include <cohort/gpu/sort/call.cuh>
#include <vector>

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

template <class Data, integer K, any_data Values, any_data Indices, class... Options>
class composed_call<top_k_verb, Data, K, Values, Indices, Options...> {
  static_assert(
      detail::only_options<kinds::smallest | kinds::unordered | kinds::comparison | kinds::max_k | kinds::transform |
                               kinds::memory | (ragged_data<Data> ? kinds::none : kinds::into),
                           Options...>(),
      "cohort: on whole_gpu, the options of top_k are smallest, unordered, by{less}, max_k, transform, "
      "workspace and, for a range, into");
  using T = element_t<seen_t<flat_t<Data>, Options...>>;
  using comparison = picked_t<kinds::comparison, Options..., no_option>;
  using outputs = top_k_outputs<start_t<const Values>, start_t<const Indices>>;
  static constexpr bool has_offsets = requires(const Data& form) { form.offsets; };
  static constexpr bool by_bits = ranks_by_bits<T, Options...>;
  static constexpr size_t most = most_results<Options...>;

  // Up to these, a warp is quick, and then a block.
  static constexpr size_t most_by_warps = longest_list<T>;
  static constexpr size_t most_by_levels = by_bits ? max_top_k : most_by_warps;

 public:
  composed_call(const device& target, const Data& data, K k, const Values& /*values*/, const Indices& /*indices*/,
                const Options&... options)
      : device_(target),
        data_(data),
        elements_(detail::flat(data).count),
        places_(ragged_data<Data> ? as_count(k) : min_of(as_count(k), elements_)),
        k_(min_of(places_, longest())),
        comparison_(detail::pick<kinds::comparison>(options..., no_option{})) {}

  [[nodiscard]] size_t workspace_bytes() const {
    carver sizes;
    if (k_ <= min_of(most, most_by_levels)) {
      static_cast<void>(plan_levels(sizes));
    } else if constexpr (most > most_by_levels) {
      static_cast<void>(plan_sort(sizes));
    }
    return sizes.used == 0 ? 0 : sizes.bytes_needed();
  }

  void check(K k, const Values& values, const Indices& indices, const Options&... options) const {
    (detail::check_option(device_, options), ...);
    if constexpr (ragged_data<Data>) detail::check_form(device_, data_);
    detail::refuse_unless(!is_negative(k), COHORT_TOP_K_SIGN_RULE);
    detail::refuse_unless(k_ <= most, COHORT_MAX_K_RULE);
    detail::refuse_unless(detail::can_number(detail::index_bits<start_t<const Indices>>(), longest()),
                          COHORT_TOP_K_INDEX_RULE);
    detail::refuse_unless(places_ == 0 || bounds().count <= (uint64_t{1} << 56) / places_, COHORT_TOP_K_ROOM_RULE);
    if constexpr (given<kinds::into, Options...>) {
      using target = decltype(picked_t<kinds::into, Options...>::address);
      detail::refuse_unless(detail::can_number(detail::index_bits<target>(), places_ + 1),
                            "the integer of into is too narrow for a count of this range; use a wider one");
    }
    detail::refuse_unless(!checked_extent(values).meets(checked_extent(indices)),
                          "the two outputs of top_k must lie apart");
  }

  template <class Gpu>
  void run(Gpu& gpu, unsigned char* memory, K /*k*/, const Values& values, const Indices& indices,
           const Options&... options) const {
    if (places_ == 0 || bounds().count == 0) return;
    const outputs out{detail::start_of(detail::as_memory(values)), detail::start_of(detail::as_memory(indices))};
    const auto function = detail::pick<kinds::transform>(options..., no_option{});
    carver arrays{memory};
    if (k_ <= most_by_levels) {
      for (const step& s : plan_levels(arrays)) {
        if (s.level.number == 0) {
          launch(gpu.stream(), s, read_only(), function, out);
        } else {
          launch(gpu.stream(), s, range<const T*>{s.level.from.values, 0}, no_option{}, out);
        }
      }
    } else if constexpr (most > most_by_levels) {
      const sorted_arrays sorted = plan_sort(arrays);
      cohort::copy(gpu, detail::flat(data_), sorted.keys, function);
      has_wide_origins() ? finish_sort<uint64_t>(gpu, sorted, out) : finish_sort<unsigned>(gpu, sorted, out);
    }
  }

  [[nodiscard]] uint64_t count() const
    requires(!ragged_data<Data>)
  {
    return places_;
  }

 private:
  struct step {
    top_k_level<T> level;
    unsigned blocks;  // of a cluster; 0 for a warp
  };

  struct sorted_arrays {
    T* keys;
    unsigned char* origins;
    cuda::std::span<unsigned char> rest;
  };

  [[nodiscard]] auto bounds() const {
    if constexpr (has_offsets) {
      const auto offsets = detail::list_offsets(data_.offsets, elements_);
      return offset_bounds<decltype(offsets.first)>{offsets};
    } else if constexpr (ragged_data<Data>) {
      return row_bounds{detail::segments_in(data_), data_.length, data_.stride};
    } else {
      return row_bounds{1, elements_, max_of(elements_, 1)};
    }
  }

  [[nodiscard]] uint64_t longest() const {
    if constexpr (has_offsets) {
      return elements_;
    } else {
      return min_of(bounds().length, elements_);
    }
  }

  // So that one kernel serves every level.
  [[nodiscard]] auto read_only() const {
    const auto first = detail::start_of(detail::flat(data_));
    if constexpr (cuda::std::is_pointer_v<decltype(first)>) {
      return range<const cuda::std::remove_pointer_t<decltype(first)>*>{first, elements_};
    } else {
      return detail::flat(data_);
    }
  }

  template <class Output>
  [[nodiscard]] byte_extent checked_extent(const Output& output) const {
    const auto out = detail::as_memory(output);
    const uint64_t count = bounds().count * places_;
    detail::refuse_unless(detail::has_room(out, count),
                          ragged_data<Data>
                              ? "an output of top_k is too short; it needs room for k results for each segment"
                              : COHORT_TOP_K_ROOM_RULE);
    detail::require_reachable(device_, detail::start_of(out), count, "the output");
    const byte_extent written = detail::extent_of(detail::start_of(out), count);
    bool meets = written.meets(detail::extent_of(detail::flat(data_), 0));
    if constexpr (ragged_data<Data>) meets = meets || detail::meets_offsets(data_, out, count);
    detail::refuse_unless(!meets, "on whole_gpu, the outputs of top_k must lie apart from its data");
    return written;
  }

  // Rows that can fill the device, or that a cluster takes quickly, are left whole. Anything else is cut into tiles.
  std::vector<step> plan_levels(carver& memory) const {
    constexpr uint64_t threads = device::most_threads;
    const uint64_t segments = bounds().count;
    const bool suits_warps = k_ <= most_by_warps;
    std::vector<step> steps;
    top_k_level<T> level{.k = static_cast<unsigned>(k_), .places = places_, .finishers = 0, .tiles = 0};
    for (uint64_t units = elements_, most_units = longest(); places_ > 0 && segments > 0; ++level.number) {
      const uint64_t each = level.number == 0 ? 1 : k_;
      const uint64_t length = most_units * each;
      const uint64_t sharers =
          std::clamp<uint64_t>(min_of(device_.sms / segments, length / (4 * threads)), 1, device_.cluster_blocks);
      unsigned blocks = suits_warps ? 0 : 1;
      uint64_t tile = suits_warps ? std::clamp(units * each / (device_.sms * 32), 2 * threads, 16 * threads)
                                  : std::clamp(units * each / device_.sms, 32 * threads, threads << 14);
      if (!has_offsets && length < 1U << 30) {
        const bool by_warps = suits_warps && length <= 2 * threads * ceil_div(segments, device_.sms);
        if (by_warps || 2 * segments >= device_.sms || length <= 64 * threads * sharers) {
          blocks = by_warps ? 0 : static_cast<unsigned>(sharers);
          tile = 1U << 30;
        }
      }
      const auto shift = static_cast<unsigned char>(std::bit_width(max_of(tile, 16 * k_) / each) - 1);
      level.shifts[level.number] = shift;
      level.tiles = most_units >> shift >= 2 ? units >> shift : 0;
      level.by_units = level.number > 0 && units < segments;
      level.finishers = level.by_units ? units : segments;
      level.at_once =
          blocks == 0 && level.number == 0 && level.tiles * 16 < segments
              ? static_cast<unsigned>(std::clamp<uint64_t>(
                    min_of(512 * segments / max_of(elements_, 1), segments / (device_.sms * 16)), 1, warp_size))
              : 1;
      level.from = level.to;
      level.to = {memory.take<T>(level.tiles * k_), memory.take<uint64_t>(level.tiles * k_)};
      steps.push_back({level, blocks});
      if (level.tiles == 0) break;
      units = level.tiles;
      most_units >>= shift;
    }
    return steps;
  }

  template <class Source, class Transform>
  void launch(cudaStream_t stream, const step& s, const Source& source, const Transform& function,
              const outputs& out) const {
    using end = conditional_t<has_option<smallest, Options...>, remove_cvref_t<decltype(smallest)>, no_option>;
    const auto with = [&]<class Group, class Bound>(Group* /*group*/, Bound bound) {
      const auto kernel =
          select_level<Group, T, decltype(bounds()), Source, Transform, outputs, end, comparison, Bound>;
      const uint64_t work = ceil_div(s.level.finishers + s.level.tiles, s.level.at_once);
      const auto enough = [&](unsigned each) {
        return static_cast<unsigned>(min_of(ceil_div(work, each), device_.sms * 256));
      };
      const launch_config config = within_warp<Group>
                                       ? launch_config{enough(warp_level_threads / warp_size), warp_level_threads}
                                       : launch_config{s.blocks, device::most_threads, 0, enough(1)};
      device_.launch(kernel, within_warp<Group> ? launch_kind::plain : launch_kind::cluster, config, stream, s.level,
                     bounds(), source, function, out, end{}, comparison_, bound);
    };
    const auto on_either = [&](auto bound) {
      s.blocks == 0 ? with(static_cast<level_warp*>(nullptr), bound)
                    : with(static_cast<level_cluster*>(nullptr), bound);
    };
    constexpr size_t listed = min_of(most, most_by_warps);
    if constexpr (by_bits && listed > warp_size) {
      if (k_ <= warp_size) return on_either(k_bound<warp_size>{});
    }
    if constexpr (by_bits && most > listed) {
      if (k_ > listed) return with(static_cast<level_cluster*>(nullptr), no_option{});
    }
    on_either(k_bound<listed>{});
  }

  [[nodiscard]] bool has_wide_origins() const { return longest() >> 32 != 0; }

  // The same form, over a copy of the data.
  [[nodiscard]] auto over(T* keys) const {
    const range copied{keys, elements_};
    if constexpr (has_offsets) {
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
  [[nodiscard]] auto sort_of(T* keys, Index* origins) const {
    return composed_call<argsort_verb, decltype(over(keys)), Index*, descending_if, comparison>(
        device_, over(keys), origins, descending_if{!has_option<smallest, Options...>}, comparison_);
  }

  sorted_arrays plan_sort(carver& memory) const {
    T* keys = memory.take<T>(elements_);
    auto* origins = memory.take<unsigned char>(elements_ * (has_wide_origins() ? sizeof(uint64_t) : sizeof(unsigned)));
    const size_t bytes = has_wide_origins() ? sort_of<uint64_t>(keys, nullptr).workspace_bytes()
                                            : sort_of<unsigned>(keys, nullptr).workspace_bytes();
    unsigned char* rest = memory.take<unsigned char>(bytes);
    return {keys, origins, {rest, rest == nullptr ? 0 : bytes}};
  }

  template <class Index, class Gpu>
  void finish_sort(Gpu& gpu, const sorted_arrays& sorted, const outputs& out) const {
    auto* origins = reinterpret_cast<Index*>(sorted.origins);
    sort_of(sorted.keys, origins).run(gpu, sorted.rest.data(), origins, descending_if{}, comparison_);
    device_.launch(copy_first_sorted<T, Index, decltype(bounds()), outputs>, launch_kind::plain,
                   detail::spread(bounds().count * places_, 1, device_.sms, 256, device_.sms * 32), gpu.stream(),
                   static_cast<const T*>(sorted.keys), static_cast<const Index*>(origins), bounds(), places_, out);
  }

  const device& device_;
  Data data_;
  uint64_t elements_;
  uint64_t places_;  // in the outputs, for each segment
  uint64_t k_;       // the most that can be filled
  comparison comparison_;
};

}  // namespace cohort::detail
