// partition_by on the whole GPU: one launch of the verb, or for long tables the pieces of the sort.
#pragma once

#include <cohort/gpu/select/partition_kernels.cuh>
#include <cohort/gpu/sort/call.cuh>

namespace cohort::detail {

// A column that can move as bytes.
template <class Column>
inline constexpr bool raw_movable = false;

template <class From, class To>
  requires is_writable_pointer<start_t<To>>
inline constexpr bool raw_movable<column<From, To>> =
    is_same_v<From, position_iterator>
        ? integer<iterated_t<start_t<To>>> && sizeof(iterated_t<start_t<To>>) <= sizeof(uint64_t)
        : one_of<start_t<From>, start_t<To>, const cuda::std::remove_pointer_t<start_t<To>>*>;

template <class Labels, any_data Offsets, class... Args>
class composed_call<partition_by_verb, Labels, Offsets, Args...> {
  using offsets_type = memory_t<const Offsets>;
  using rules = partition_rules<Labels, offsets_type, Args...>;
  static constexpr size_t columns = times_given<kinds::operand, Args...>;
  static constexpr bool can_stage = columns > 0 && ((option<Args> || raw_movable<Args>) && ...);
  static constexpr unsigned threads = device::most_threads;
  using shape = hierarchy<block_dims<threads>>;

  enum class method : unsigned char { cluster, grid, staged, sorted };

 public:
  composed_call(const device& target, const Labels& labels, const Offsets& offsets, const Args&... args)
      : device_(target),
        labels_(labels),
        offsets_(detail::as_memory(offsets)),
        parts_(static_cast<unsigned>(max_of(offsets_.count, 2) - 1)),
        multiple_(detail::pick<kinds::pad_to>(args..., pad_to{1}).multiple) {}

  [[nodiscard]] size_t workspace_bytes() const {
    carver sizes;
    switch (choose()) {
      case method::cluster: return 0;
      case method::grid: return cohort::workspace_bytes<partition_by>(blocks());
      case method::staged: static_cast<void>(plan_stages(sizes)); break;
      case method::sorted: static_cast<void>(plan_sort(sizes)); break;
    }
    return sizes.bytes_needed();
  }

  void check(const Offsets& /*offsets*/, const Args&... args) const {
    (detail::check_option(device_, args), ...);
    detail::refuse_unless(rules::is_in_range(offsets_, multiple_), COHORT_PARTS_RULE);
    detail::require_reachable(device_, offsets_, 0, "the offsets");
    detail::refuse_unless(longest() >> min_of(detail::value_bits<element_t<offsets_type>>(), 63) == 0,
                          COHORT_OFFSETS_WIDTH_RULE);
    detail::refuse_unless((rules::has_source(args, labels_.count) && ...), COHORT_SOURCE_RULE);
    detail::refuse_unless((rules::template holds_positions<Args>(labels_.count) && ...), COHORT_POSITIONS_RULE);
    detail::refuse_unless((detail::has_room_for(args, longest()) && ...),
                          "on whole_gpu, a destination of known length needs room for every row and the most padding; "
                          "pass a pointer if you know that less is used");
    (check_reach(args), ...);
    detail::refuse_unless(rules::all_lie_apart(labels_, offsets_, args...), COHORT_PARTS_APART_RULE);
  }

  template <class Gpu>
  void run(Gpu& gpu, unsigned char* memory, const Offsets& /*offsets*/, const Args&... args) const {
    const auto function = detail::pick<kinds::transform>(args..., no_option{});
    const method chosen = choose();
    carver arrays{memory};
    if (chosen == method::cluster) {
      launch_group<this_cluster<shape>>(gpu.stream(), launch_kind::cluster, no_option{}, args...);
    } else if (chosen == method::grid) {
      detail::zero_on(gpu.stream(), memory, workspace_bytes());
      launch_group<this_grid<shape>>(gpu.stream(), launch_kind::cooperative,
                                     workspace{cuda::std::span{memory, workspace_bytes()}}, args...);
    } else if (chosen == method::sorted) {
      const sort_plan plan = plan_sort(arrays);
      launch_over(labels_.count, gpu.stream(), write_parts<Labels, remove_cvref_t<decltype(function)>>, labels_,
                  function, parts_, plan.sorted.labels);
      has_wide_origins() ? finish_sort<uint64_t>(gpu, plan, args...) : finish_sort<unsigned>(gpu, plan, args...);
    } else if constexpr (can_stage) {
      run_stages(gpu, plan_stages(arrays), function, args...);
    }
  }

 private:
  struct stage_plan {
    partition_pass pass;
    unsigned char* kept;
    cuda::std::span<unsigned char> scan_memory;
  };

  struct sort_plan {
    sorted_parts sorted;
    unsigned char* origins;
    unsigned char* sort_memory;
    cuda::std::span<unsigned char> scan_memory;
  };

  [[nodiscard]] uint64_t longest() const {
    return detail::longest_partition(labels_.count, parts_, max_of(multiple_, 1));
  }

  // A group's time grows with the rows for each warp that its table has room for.
  [[nodiscard]] method choose() const {
    const uint64_t table_rows = large_pool / sizeof(unsigned) / parts_;
    const uint64_t lanes = min_of((max_of(table_rows, 3) - 3) * warp_size, threads);
    if (labels_.count <= max_of(lanes * 12 * device_.cluster_blocks, warp_size) && lanes > 0) return method::cluster;
    if (can_stage && parts_ <= most_ways && labels_.count > lanes * 8 * device_.sms) return method::staged;
    return labels_.count <= lanes * 64 * device_.sms && lanes > 0 && longest() >> 32 == 0 ? method::grid
                                                                                          : method::sorted;
  }

  [[nodiscard]] unsigned blocks() const {
    const bool is_cluster = choose() == method::cluster;
    return static_cast<unsigned>(std::clamp<uint64_t>(ceil_div(labels_.count, threads * (is_cluster ? 4 : 8)), 1,
                                                      is_cluster ? device_.cluster_blocks : device_.sms));
  }

  [[nodiscard]] part_offsets raw_offsets() const {
    return {reinterpret_cast<unsigned char*>(detail::start_of(offsets_)), sizeof(element_t<offsets_type>), parts_,
            static_cast<unsigned>(multiple_)};
  }

  template <class Column>
  void check_reach([[maybe_unused]] const Column& c) const {
    if constexpr (is_column<Column>) {
      detail::require_reachable(device_, c.from, labels_.count, "the source of a column");
      detail::require_reachable(device_, c.to, min_of(labels_.count, 1), "the destination of a column");
    }
  }

  template <class Group, class Memory>
  void launch_group(cudaStream_t stream, launch_kind kind, const Memory& global, const Args&... args) const {
    device_.launch(partition_in_group<Group, Labels, offsets_type, Memory, decltype(detail::by_value(args))...>, kind,
                   {blocks(), threads}, stream, labels_, offsets_, global, detail::by_value(args)...);
  }

  template <class Kernel, class... Passed>
  void launch_over(uint64_t count, cudaStream_t stream, Kernel kernel, const Passed&... passed) const {
    device_.launch(kernel, launch_kind::plain, detail::spread(count, 1, device_.sms, 256, device_.sms * 256), stream,
                   passed...);
  }

  cuda::std::span<unsigned char> take_scan_memory(carver& memory) const {
    const size_t bytes = cohort::workspace_bytes<exclusive_scan, uint64_t>(device_.sms + 1);
    return {memory.take<unsigned char>(bytes), bytes};
  }

  stage_plan plan_stages(carver& memory) const {
    const uint64_t tiles =
        std::clamp<uint64_t>(labels_.count / partition_tile / (device_.sms * 16), 1, most_tiles_a_chunk);
    partition_pass pass{};
    pass.segments.rows = labels_.count;
    pass.segment_count = 1;
    pass.ways = parts_;
    pass.chunk_shift = static_cast<unsigned>(std::bit_width(tiles * partition_tile) - 1);
    pass.labels = memory.take<label_pack>(size_t{pass.tiles()} * sort_threads);
    pass.earlier = memory.take<unsigned short>(size_t{pass.tiles()} * parts_);
    pass.offsets = memory.take<uint64_t>(size_t{pass.chunks()} * parts_ + 1);  // the last becomes the total
    return {pass, memory.take<unsigned char>(size_t{pass.tiles()} * sort_threads), take_scan_memory(memory)};
  }

  template <class Gpu, class Transform>
  void run_stages(Gpu& gpu, const stage_plan& plan, const Transform& function, const Args&... args) const {
    raw_table<columns> table{};
    size_t filled = 0;
    const auto add = [&]<class Column>([[maybe_unused]] const Column& c) {
      if constexpr (is_column<Column>) {
        using T = cuda::std::remove_pointer_t<decltype(detail::start_of(c.to))>;
        const T* from = nullptr;
        if constexpr (!is_same_v<decltype(c.from), position_iterator>) from = detail::start_of(c.from);
        table[filled++] = detail::as_raw_column<T>(from, detail::start_of(c.to));
      }
    };
    (add(args), ...);
    constexpr size_t own = sizeof(tile_partition::storage);
    const size_t bytes = own + detail::plan_stage(table, partition_tile, device_.shared_bytes_an_sm / 2 - 1024 - own);

    const partition_pass& pass = plan.pass;
    device_.launch(label_parts<Labels, Transform>, launch_kind::plain, {pass.chunks(), sort_threads}, gpu.stream(),
                   labels_, function, pass, plan.kept);
    cohort::exclusive_scan(gpu, range{pass.offsets, size_t{pass.chunks()} * parts_ + 1}, pass.offsets,
                           workspace{plan.scan_memory});
    device_.launch(move_kept_to_parts<columns>, launch_kind::plain,
                   {static_cast<unsigned>(ceil_div(labels_.count, partition_tile)), mover_threads, bytes}, gpu.stream(),
                   table, pass, static_cast<const unsigned char*>(plan.kept), raw_offsets());
  }

  [[nodiscard]] bool has_wide_origins() const { return labels_.count >> 32 != 0; }

  template <class Index>
  [[nodiscard]] auto sort_of(unsigned* labels, Index* origins) const {
    return composed_call<argsort_verb, range<unsigned*>, Index*, bits>(device_, {labels, labels_.count}, origins,
                                                                       bits{0, std::bit_width(parts_)});
  }

  sort_plan plan_sort(carver& memory) const {
    const sorted_parts sorted{memory.take<unsigned>(labels_.count), labels_.count,
                              memory.take<uint64_t>(size_t{parts_} + 1), memory.take<uint64_t>(size_t{parts_} + 1)};
    auto* origins =
        memory.take<unsigned char>(labels_.count * (has_wide_origins() ? sizeof(uint64_t) : sizeof(unsigned)));
    const size_t bytes = has_wide_origins() ? sort_of<uint64_t>(sorted.labels, nullptr).workspace_bytes()
                                            : sort_of<unsigned>(sorted.labels, nullptr).workspace_bytes();
    return {sorted, origins, memory.take<unsigned char>(bytes), take_scan_memory(memory)};
  }

  template <class Index, class Gpu>
  void finish_sort(Gpu& gpu, const sort_plan& plan, const Args&... args) const {
    auto* origins = reinterpret_cast<Index*>(plan.origins);
    sort_of(plan.sorted.labels, origins).run(gpu, plan.sort_memory, origins, bits{0, 0});
    launch_over(size_t{parts_} + 1, gpu.stream(), measure_parts<>, plan.sorted, raw_offsets());
    cohort::exclusive_scan(gpu, range{plan.sorted.places, size_t{parts_} + 1}, plan.sorted.places,
                           workspace{plan.scan_memory});
    launch_over(max_of(labels_.count, parts_), gpu.stream(), fetch_parts<Index, decltype(detail::by_value(args))...>,
                plan.sorted, static_cast<const Index*>(origins), raw_offsets(), detail::by_value(args)...);
  }

  const device& device_;
  Labels labels_;
  offsets_type offsets_;
  unsigned parts_;
  uint64_t multiple_;
};

}  // namespace cohort::detail
