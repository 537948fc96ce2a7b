// `find_sum` from the host. Each block sums one tile of the range. The last block to start then finds the tile in which
// the running sum exceeds the target, and searches it.
#pragma once

#include <cohort/reduce/host/tiles.cuh>
#include <cohort/select/find_sum.cuh>

namespace cohort::detail {

// The steps of the kernel. In each, `weigh(element, position)` gives a mass (see masses.cuh).
struct crossing_kernel : fold_kernel {
  // The mass of the tile that starts at `position`. Only the block's first thread gets it.
  template <class Block, class Iterator, class Weigh>
  COHORT_DEVICE static uint64_t mass_in(const Block& team, const range<Iterator>& tile, uint64_t position,
                                        Weigh weigh) {
    uint64_t own = 0;
    bool has_wrapped = false;  // quicker than saturating at each step
    detail::for_each_element(team, tile, absent{}, [&](const iterated_t<Iterator>& element, uint64_t at) {
      const uint64_t mass = weigh(element, position + at);
      own += mass;
      has_wrapped |= own < mass;
    });
    return detail::reduce_values<result_in::root>(team, has_wrapped ? ~uint64_t{0} : own, saturating_plus{}, everyone{},
                                                  detail::memory_in());
  }

  // Finds the tile in which the running sum reaches `needed`, and then the position. `tile_mass(t)` is the mass of tile
  // t.
  template <class Block, class Iterator, class TileMass, class Weigh>
  COHORT_DEVICE static crossing find_in_tiles(const Block& team, const range<Iterator>& data, const tiling& cut,
                                              TileMass tile_mass, Weigh weigh, uint64_t needed) {
    const auto memory = detail::memory_in();
    const crossing tile =
        cut.tiles == 1
            ? crossing{0, needed}
            : detail::find_crossing(
                  team, range{position_iterator{}, cut.tiles},
                  [&](uint64_t t, uint64_t /*at*/) { return tile_mass(static_cast<unsigned>(t)); }, needed, memory);
    if (tile.needed == 0) return tile;
    const uint64_t begin = tile.position * cut.length;
    const crossing found = detail::find_crossing(
        team, cut.tile_of(data, static_cast<unsigned>(tile.position)),
        [&](const iterated_t<Iterator>& element, uint64_t at) { return weigh(element, begin + at); }, tile.needed,
        memory);
    return {begin + found.position, found.needed};
  }
};

struct find_sum_body : crossing_kernel {
  template <class Output, class Iterator, class Target, class... Options>
  COHORT_DEVICE static void run(const tile_states& states, const Output& result, const range<Iterator>& given,
                                Target target, const Options&... options) {
    const auto data = detail::as_seen(given, options...);
    using weight = element_t<decltype(data)>;
    const weigher<weight> mass_of(target);
    const auto weigh = [&](const weight& value, uint64_t /*position*/) { return mass_of(value); };
    const tiling cut(mass_of.needed == 0 ? 0 : data.count, shortest_tile<range<Iterator>>);
    const unsigned tile = arch::block_index().x;
    if (tile >= cut.tiles) return;

    joiner tiles(states, cut.tiles);
    if (cut.tiles > 1) {
      if (!tiles.post(mass_in(block{}, cut.tile_of(data, tile), tile * cut.length, weigh))) return;
      fold_posted<uint64_t>(states, tiles.stamp(), 0, cut.tiles, saturating_plus{});  // waits for every tile
    }
    const auto tile_mass = [&](unsigned t) {
      return tile_states::value_in<uint64_t>(states.peek<uint64_t>(tiles.stamp(), t, true));
    };
    const crossing found = mass_of.needed == 0 ? crossing{0, data.count}
                                               : find_in_tiles(block{}, data, cut, tile_mass, weigh, mass_of.needed);
    if (block{}.is_root()) detail::write_position_found(result, found.needed > 0, found.position);
  }
};

template <>
struct on_host<find_sum_verb> : returning_host_verb {
  static constexpr const char* name = "cohort::find_sum";
  using result = cuda::std::optional<uint64_t>;

  template <class Iterator, number Target, option... Options>
  static auto check(const host_checks& checks, const range<Iterator>& data, Target /*target*/,
                    const Options&... options) {
    find_sum_verb::check_options<kinds::into, Options...>();
    check_count_into<result>(checks, data.count, options...);
  }

  template <class Iterator, class... Args>
  static auto run(call_context& context, const range<Iterator>& data, const Args&... args) {
    return detail::launch_fold<find_sum_body, result, uint64_t>(context, fold_kernel::blocks_for(data), data, args...);
  }
};

}  // namespace cohort::detail
