// `top_k` in a kernel: its checks, and its choice among three algorithms. These are lists in the registers of warps
// (chunks.cuh), Floyd-Rivest selection by whole blocks (sampled.cuh), and k rounds of reductions (rounds.cuh).
#pragma once

#include <cohort/select/chunks.cuh>
#include <cohort/select/rounds.cuh>
#include <cohort/select/sampled.cuh>
#include <cohort/transport/transfer.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

#define COHORT_TOP_K_ROOM_RULE \
  "an output of top_k is too short; it needs room for k results, or for all the data if that is less"
#define COHORT_TOP_K_INDEX_RULE "the indices of top_k are too narrow for the positions; use a wider integer"

template <class... Options>
COHORT_CONSTEXPR auto check_top_k_direction() {
  static_assert(
      !given<kinds::direction, Options...> || reversed_fields<picked_t<kinds::direction, Options..., absent>> != 0,
      "cohort: a top-k gives the greatest first, so it takes no descending; for the least, pass smallest");
}

// Checks a call for the best `wanted` of `count` elements, whose output holds indices of `index_bits` bits. Returns the
// number of results.
COHORT_RULES_FOR(class K, class... Options)
COHORT_HOST_DEVICE uint64_t check_k(const Checks& checks, K wanted, uint64_t count, int index_bits,
                                    const Options&... /*options*/) {
  COHORT_RULE(checks, !is_negative(wanted), "the k of top_k cannot be negative");
  COHORT_RULE(checks, detail::bits_number(index_bits, count), COHORT_TOP_K_INDEX_RULE);
  const uint64_t available = min_of(count, as_count(wanted));
  COHORT_RULE(checks, available <= most_results<Options...>,
              "k is above the call's max_k; raise that, or leave it out");
  return available;
}

// Top-k by Floyd-Rivest selection, on one or more whole blocks. If the blocks meet in global memory and k is at most
// `Listed`, each first lists the best k of its own interval, and the selection runs on those.
template <results_go Where, size_t Listed, class Block, class Blocks, class Index, class Data, class... Options>
class sampled_top_k {
  using key = element_t<Data>;

 public:
  COHORT_DEVICE sampled_top_k(const Blocks& blocks, const selection_scratch& scratch, const Options&... options)
      : blocks_(blocks), area_(scratch.area), selection_(blocks, scratch, detail::best_first<key>(options...)) {
    selection_.needs_order = !has_option<unordered, Options...>;
  }

  // Up to this many results, all the data is read before the first result is written.
  COHORT_DEVICE unsigned most_at_once() const { return selection_.room().in_block; }

  template <class Arrangement, class Deliver>
  COHORT_DEVICE void run(const Data& data, const Arrangement& where, uint64_t k, const sampling& chance,
                         const Deliver& deliver) {
    cuda::std::optional<unsigned> nominated;
    if constexpr (Blocks::meets == meeting::in_global_memory && ranks_by_bits<key, Options...>) {
      using chunks = chunk_select<Block, decltype(data.first), best_for<key, Options...>, Listed>;
      const uint64_t quota = round_up(ceil_div(data.count, blocks_.count), arch::cache_line);
      if (k <= Listed && Block{}.size() >= warp_size && quota <= chunks::most_elements &&
          area_.bytes >= lists_layout<Block, key, Listed>::bytes(Block{}.size())) {
        const uint64_t begin = min_of(quota * blocks_.rank, data.count);
        const range own{detail::advanced(data.first, begin), min_of(quota, data.count - begin)};
        nominated = static_cast<unsigned>(min_of(k, own.count));
        if (*nominated > 0) {
          chunks::template run<no_scratch>(Block{}, own, *nominated, call_memory<scratch_span>{area_, {}},
                                           [&](unsigned i, const key& value, unsigned position) {
                                             selection_.nominate(i, value, begin + position);
                                           });
        }
      }
    }
    detail::select_by_samples(selection_, data, where, k, chance, deliver, nominated);
  }

 private:
  Blocks blocks_;
  scratch_span area_;
  selection<selecting::first_ranks, Where, Block, Blocks, key, Index, ranking_t<key, Options...>> selection_;
};

// Chooses the algorithm, and its scratch. `Data` is the data after any `transform`.
template <class Team, class Data, class... Options>
class top_k_strategy {
  using key = element_t<Data>;
  using result_count = typename Team::index_type;
  static constexpr extreme best = best_for<key, Options...>;
  static constexpr size_t most = most_results<Options...>;
  static constexpr bool is_bounded = most <= longest_list<key>;
  static constexpr size_t listed = is_bounded ? most : warp_size;

  // Below the grid, a small max_k promises that the call takes little scratch, which rules out `has_samples`.
  static constexpr bool by_bits = ranks_by_bits<key, Options...> && !Team::grid_blocks;
  static constexpr bool has_samples =
      takes_samples<Team, key> && (memory_range<Data> || by_bits) && (!is_bounded || Team::grid_blocks);
  // Parts of a block have scratch for lists only if the call asks for that, with max_k.
  static constexpr bool has_lists = by_bits && memory_range<Data> && local_team<Team>::whole_warps &&
                                    Team::max_size >= warp_size && (Team::within_warp || is_bounded || has_samples);

  // A cluster's blocks sync several times to select by samples. Lists of twice the usual length are quicker than that.
  static constexpr bool has_longer_lists = has_samples && !Team::within_block;

  // For items and a k up to this, rounds are quicker than samples.
  static constexpr unsigned few_rounds = 16;

  using lists = lists_layout<Team, conditional_t<by_bits, key, unsigned>, listed>;

 public:
  using layout = either<rounds_layout<Team, Data>,
                        conditional_t<has_samples, two_pools_layout, conditional_t<has_lists, lists, no_scratch>>>;

  // A candidate list holds `max_top_k` keys of up to 8 bytes, with indices of 32 bits.
  static constexpr bool holds_all_results = has_samples && !Team::grid_blocks && sizeof(key) <= sizeof(uint64_t);
  COHORT_DEVICE static bool reads_before_writing(uint64_t count) { return holds_all_results && count <= ~0U; }

  // The data has at least `k` elements, and at most 2^`IndexBits`. `may_overlap` says that an output may overlap it.
  template <int IndexBits, results_go Where, class Arrangement, class Memory, class Deliver>
  COHORT_DEVICE static void run(const Team& team, const Data& data, const Arrangement& where, result_count k,
                                bool may_overlap, const Memory& memory, const Deliver& deliver,
                                const Options&... options) {
    if (k == 0) return;
    if constexpr (has_lists) {
      using chunks = chunk_select<Team, decltype(data.first), best, listed>;
      constexpr bool always =
          is_bounded && local_team<Team>::full_warps && IndexBits < 32 && Where == results_go::anywhere;
      if (always ||
          arch::warp_agrees(k <= (Where == results_go::by_rank ? min_of(listed, warp_size) : listed) &&
                            detail::local_part(team).size() >= warp_size && data.count <= chunks::most_elements)) {
        using pool = conditional_t<has_samples, one_pool_layout, lists>;
        return chunks::template run<pool>(team, data, k, memory, deliver);
      }
      if constexpr (has_longer_lists && Where == results_go::anywhere) {
        using longer = chunk_select<Team, decltype(data.first), best, 2 * listed>;
        if (arch::warp_agrees(k <= 2 * listed && detail::local_part(team).size() >= warp_size &&
                              data.count <= longer::most_elements))
          return longer::template run<one_pool_layout>(team, data, k, memory, deliver);
      }
      if constexpr (!always)
        run_others<IndexBits, Where>(team, data, where, k, may_overlap, memory, deliver, options...);
    } else {
      run_others<IndexBits, Where>(team, data, where, k, may_overlap, memory, deliver, options...);
    }
  }

 private:
  template <int IndexBits, results_go Where, class Arrangement, class Memory, class Deliver>
  COHORT_DEVICE static void run_others(const Team& team, const Data& data, const Arrangement& where, result_count k,
                                       [[maybe_unused]] bool may_overlap, const Memory& memory, const Deliver& deliver,
                                       const Options&... options) {
    constexpr bool always_samples = holds_all_results && memory_range<Data> && IndexBits < 32;
    if constexpr (has_samples) {
      if (always_samples || (memory_range<Data> ? Team::grid_blocks || where.count <= ~0U : k > few_rounds)) {
        using block = block_team<Team>;
        using members = blocks_of<Team, key, weighing::counts>;

        const members all(team, memory, k);
        sampled_top_k<Where, listed, block, decltype(all.blocks), typename members::index, Data, Options...> sampled(
            all.blocks, detail::scratch_of_selection<two_pools_layout>(block{}, memory), options...);
        const bool is_at_once = holds_all_results || k <= sampled.most_at_once();
        if (Where == results_go::by_rank ? is_at_once && (!Team::grid_blocks || k <= block{}.size())
                                         : is_at_once || !may_overlap || k > team.size()) {
          sampled.run(data, where, k, detail::pick<kinds::sampling>(options..., sampling{}), deliver);
          return all.clean_up();
        }
      }
    }
    if constexpr (by_bits && !memory_range<Data>) {
      detail::select_by_popping<best>(team, data, where, k, memory, deliver);
    } else if constexpr (!always_samples) {
      detail::select_by_queues<most>(team, data, where, k, detail::best_first<key>(options...), memory, deliver);
    }
  }
};

struct top_k_verb : verb_base {
  COHORT_USAGE("top_k(group, data, k, values_out, indices_out, options...) with both outputs, or top_k(group, data, k, "
               "options...) with neither; segments and rows are for whole_gpu")

  template <class Group, class Data, class... Options>
  using strategy = top_k_strategy<team_t<Group>, seen_t<Data, Options...>, Options...>;

  template <class Group, class Data, class... Extra>
  using scratch_layout = typename strategy<Group, Data, Extra...>::layout;

  template <class Data, class... Extra>
  using grid_value = indexed<element_t<seen_t<Data, Extra...>>, uint64_t>;

  template <class Data, class... Extra>
  COHORT_CONSTEXPR static size_t grid_memory(size_t blocks) {
    return detail::selection_workspace<element_t<seen_t<Data, Extra...>>, weighing::counts>(blocks);
  }

  template <group Group, any_data Data, integer K, any_data Values, any_data Indices, class... Options>
  [[nodiscard]] COHORT_DEVICE typename team_t<Group>::index_type operator()(const Group& g, const Data& data, K k,
                                                                            Values&& values_out, Indices&& indices_out,
                                                                            const Options&... options) const {
    detail::check_length<Data>();
    const auto values = detail::as_output(values_out);
    const auto indices = detail::as_output(indices_out);
    detail::check_output(kernel_checks(g), values, 0);
    detail::check_output(kernel_checks(g), indices, 0);
    const auto deliver = [&](typename team_t<Group>::index_type i, const element_t<seen_t<Data, Options...>>& value,
                             position_t<team_t<Group>, Data> index) {
      COHORT_REQUIRE(detail::has_room(values, i + 1) && detail::has_room(indices, i + 1), COHORT_TOP_K_ROOM_RULE);
      detail::write_element(detail::start_of(values), i, value);
      detail::write_element(detail::start_of(indices), i, index);
    };
    if constexpr (checked)
      check_overlap(g, data, as_count(k), detail::start_of(values), detail::start_of(indices), options...);
    constexpr int bits = detail::index_bits<decltype(indices)>();
    bool may_overlap = false;
    if constexpr (memory_range<Data>) {
      const uint64_t most = min_of(as_count(k), data.count);
      may_overlap = detail::overlaps<overlap::possible>(detail::first_of(values, most), data) ||
                    detail::overlaps<overlap::possible>(detail::first_of(indices, most), data);
    }
    return select<bits, results_go::anywhere>(g, data, k, may_overlap, deliver, options...);
  }

  template <group Group, any_data Data, integer K, option... Options>
  COHORT_NODISCARD COHORT_DEVICE auto operator()(const Group& g, const Data& data, K k,
                                                 const Options&... options) const {
    using result = indexed<element_t<seen_t<Data, Options...>>, position_t<team_t<Group>, Data>>;
    COHORT_REQUIRE(is_below(k, uint64_t{g.size()} + 1),
                   "without outputs, the k of top_k is from 0 to the group's size; pass values_out and indices_out");
    result own{detail::blank<element_t<seen_t<Data, Options...>>>(), 0};
    const auto deliver = [&](uint64_t /*i*/, const element_t<seen_t<Data, Options...>>& value,
                             position_t<team_t<Group>, Data> index) { detail::overwrite(own, {value, index}); };
    const auto found = select<64, results_go::by_rank>(g, data, k, false, deliver, options...);
    return g.thread_rank() < found ? cuda::std::optional<result>{own} : cuda::std::optional<result>{};
  }

  // Calls `deliver(i, value, index)` for each result, and returns how many there are.
  template <int IndexBits, results_go Where, class Group, class Data, class K, class Deliver, class... Options>
  COHORT_DEVICE static typename team_t<Group>::index_type select(const Group& g, const Data& data, K wanted,
                                                                 bool may_overlap, const Deliver& deliver,
                                                                 const Options&... options) {
    detail::check_top_k_direction<Options...>();
    static_assert(detail::only_options<
                      kinds::of<kinds::smallest, kinds::unordered, kinds::comparison, kinds::max_k, kinds::valid,
                                kinds::arrangement, kinds::transform, kinds::memory, kinds::direction, kinds::sampling>,
                      Options...>(),
                  "cohort: the options of top_k are smallest, unordered, by{less}, descending_in, max_k, valid, "
                  "striped, transform, scratch and "
                  "workspace");
    const auto team = detail::team_with_own_barrier(g);
    const auto where = detail::arrange_data(team, data, options...);
    const auto memory = detail::memory_for<scratch_layout<Group, Data, Options...>>(team, options...);
    const uint64_t available = detail::check_k(kernel_checks(team), wanted, where.count, IndexBits, options...);
    detail::check_same(team, as_count(wanted));
    COHORT_REQUIRE(team_t<Group>::grid_blocks || available <= max_top_k,
                   "top_k returns at most max_top_k (2,048) results; for more, use the grid or whole_gpu");

    const auto k = static_cast<typename team_t<Group>::index_type>(available);
    strategy<Group, Data, Options...>::template run<IndexBits, Where>(team, detail::as_seen(data, options...), where, k,
                                                                      may_overlap, memory, deliver, options...);
    return k;
  }

 private:
  template <class Group, class Data, class Values, class Indices, class... Options>
  COHORT_DEVICE static void check_overlap([[maybe_unused]] const Group& g, [[maybe_unused]] const Data& data,
                                          [[maybe_unused]] uint64_t k, [[maybe_unused]] const Values& values,
                                          [[maybe_unused]] const Indices& indices, const Options&... /*options*/) {
    if constexpr (memory_range<Data>) {
      k = min_of(k, data.count);

      COHORT_CHECK(
          (k <= g.size() || strategy<Group, Data, Options...>::reads_before_writing(data.count) ||
           !(detail::overlaps<overlap::any>(range{values, k}, data) ||
             detail::overlaps<overlap::any>(range{indices, k}, data))),
          "this top_k reads its range again after writing results, as k is above the group's size; pass outputs "
          "that do not overlap the range");
    }
  }
};

}  // namespace detail

// top_k(g, data, k, values_out, indices_out, options...): writes the k greatest elements and their positions, best
// first, and returns how many there were: k, or all the data if that is less. Keys are ordered as by `sort`, and the
// lowest index comes first among equals. The outputs are memory or `discard`, visible after the group's next sync.
//
// top_k(g, data, k, options...): for k up to the group's size, thread rank i gets the i-th as an optional
// `{value, index}`.
//
// Every member calls, with the same k. Groups larger than a warp sync.
COHORT_CONSTANT detail::top_k_verb top_k{};

}  // namespace cohort::inline COHORT_ABI
