// Ways to give each key of a tile a bucket for the bucket sort, such that buckets ascend with the keys and are about
// equally full: by interpolating values, by interpolating bits, or between sampled splitters as in a sample sort.
#pragma once

#include <cohort/fold/warp.cuh>
#include <cohort/sort/networks.cuh>
#include <cohort/sort/splitters.cuh>
#include <cohort/transport/permute.cuh>

namespace cohort::detail {

// The team is contiguous, and its first warp is full.
template <class Team, class Key, size_t N>
struct spreader {
  using bits = ordered_t<Key>;
  using all_bits = cuda::std::array<bits, N>;
  using buckets = cuda::std::array<unsigned, N>;
  using order = bits_order<Key, 32>;
  using record = typename order::record;

  struct extremes {
    bits least;
    bits greatest;
  };

  // The least and the greatest ordered bits in the team, which syncs once.
  template <class Slots, class Source>
  COHORT_DEVICE static extremes find_extremes(const Team& team, const Slots& posted, const all_bits& ordered,
                                              const Source& source) {
    const warp_team<Team> warp{};
    const auto across_lanes = [&](const extremes& own) {
      return extremes{detail::reduce_lanes(warp, own.least, minimum_op{}, everyone{}),
                      detail::reduce_lanes(warp, own.greatest, maximum_op{}, everyone{})};
    };
    extremes own{highest_ordered<Key>, 0};
    COHORT_UNROLL
    for (unsigned k = 0; k < N; ++k) {
      if (source.holds(k)) own = {min_of(own.least, ordered[k]), max_of(own.greatest, ordered[k])};
    }
    own = across_lanes(own);
    if (team.lane() == 0) posted.set(team.thread_rank() / warp_size, own);
    team.sync_aligned();
    const unsigned warps = ceil_div(team.size(), warp_size);
    own = posted.get(min_of(team.lane(), warps - 1));
    if (!team.no_warp_is_short()) [[unlikely]] {
      COHORT_NO_UNROLL
      for (unsigned w = team.lane() + warp.size(); w < warps; w += warp.size())
        own = {min_of(own.least, posted.get(w).least), max_of(own.greatest, posted.get(w).greatest)};
    }
    return across_lanes(own);
  }

  // Spreads floats evenly by value over `count` buckets, since their bits crowd into a few exponents. Returns false if
  // that gives no usable scale, as when the keys are all equal or not all finite.
  COHORT_DEVICE static bool by_value(const all_bits& ordered, const extremes& ends, bool descending, unsigned count,
                                     buckets& bucket) {
    using real = widened_t<Key>;
    const auto value_of = [&](bits key) {
      return detail::convert<real>(detail::from_ordered<Key>(detail::invert_if<Key>(key, descending)));
    };
    const real first = value_of(ends.least);
    const real last = value_of(ends.greatest);
    const real scale = static_cast<real>(count) / (last - first);
    const real steepness = descending ? -scale : scale;
    if (!(steepness > 0 && steepness < detail::infinity<real>())) return false;
    COHORT_UNROLL
    for (unsigned k = 0; k < N; ++k) {
      bucket[k] = min_of(arch::truncate((value_of(ordered[k]) - first) * scale), count - 1);
    }
    return true;
  }

  // Spreads keys evenly by their ordered bits. If the keys' span needs fewer than 32 bits, their positions supply the
  // lower ones, which spreads equal keys too.
  template <class Source>
  COHORT_DEVICE static void by_bits(const all_bits& ordered, const extremes& ends, const Source& source, unsigned count,
                                    buckets& bucket) {
    const bits span = ends.greatest - ends.least;
    const unsigned dropped = sizeof(bits) == sizeof(unsigned) ? 0 : 32 - min_of(arch::leading_zeros(span), 32);
    const unsigned raised = arch::leading_zeros(static_cast<unsigned>(span >> dropped));
    const auto fraction = [&](bits above_least, unsigned filling) {
      return static_cast<unsigned>((uint64_t{above_least >> dropped} << 32 | filling) << raised >> 32);
    };
    constexpr float under_two_to_32 = 4.29e9F;
    const unsigned scale = arch::truncate(
        arch::divide_roughly(under_two_to_32 * static_cast<float>(count), static_cast<float>(fraction(span, ~0U))));
    COHORT_UNROLL
    for (unsigned k = 0; k < N; ++k) {
      bucket[k] = arch::multiply_high(fraction(ordered[k] - ends.least, source.position(k) * (~0U / count)), scale);
    }
  }

  // The number of samples is a power of two: about one for 16 keys, and no more than a single warp has keys.
  static constexpr int keys_a_lane_sample = 512;  // for this many keys, each lane of one warp draws a sample
  static constexpr int most_samples_a_lane = 8;
  static constexpr size_t known_keys = Team::whole_block || is_static(Team::static_size) ? Team::max_size * N : 0;
  static constexpr auto samples_a_lane = static_cast<unsigned>(
      next_power_of_two(max_of(min_of(min_of(known_keys / keys_a_lane_sample, N), most_samples_a_lane), 1) + 1) / 2);
  static constexpr unsigned samples = samples_a_lane * warp_size;
  static constexpr size_t table_bytes = padded((2 * samples + 1) * sizeof(record));

  // Spreads keys of any distribution. One warp sorts a sample of the records, and each record then gets its bucket by
  // interpolating between the two samples around it. `tile` has room for all the records, and `table` may overlap it.
  // On return only `table` is in use.
  template <class Tile, class Source>
  COHORT_DEVICE static void by_sample(const Team& team, const Tile& tile, unsigned char* table, const all_bits& ordered,
                                      const extremes& ends, const Source& source, unsigned count, buckets& bucket) {
    // The samples are stored twice: as a tree for the search, and in order for the interpolation.
    const splitter_tree<order, samples> tree{table, samples};
    const slot_array<record, 1, Team, 1, 0> bounds{team, table + samples * sizeof(record)};
    const bool samples_them = team.thread_rank() < warp_size;
    const unsigned first_sample = team.lane() * samples_a_lane;

    COHORT_UNROLL
    for (unsigned k = 0; k < N; ++k)
      tile.set(detail::swizzled<record, N>(source.position(k)), order::make(ordered[k], source.position(k)));
    team.sync_aligned();
    cuda::std::array<record, samples_a_lane> drawn{};
    if (samples_them) {
      COHORT_UNROLL
      for (unsigned j = 0; j < samples_a_lane; ++j) {
        drawn[j] =
            tile.get(detail::swizzled<record, N>(detail::sample_position(first_sample + j, samples, source.count)));
      }
      detail::sort_lanes(full_warp_team<Team>{}, order{}, drawn);
      full_warp_team<Team>{}.sync();
      if (first_sample == 0) {
        drawn[0] = order::make(ends.least, 0);
        bounds.set(samples, order::make(ends.greatest, source.count));
      }
      COHORT_UNROLL
      for (unsigned j = 0; j < samples_a_lane; ++j) {
        tree.set(first_sample + j, drawn[j]);
        bounds.set(first_sample + j, drawn[j]);
      }
    }
    team.sync_aligned();

    const unsigned each = count / samples;
    COHORT_UNROLL
    for (unsigned k = 0; k < N; ++k) {
      const record own = order::make(ordered[k], source.position(k));
      const unsigned interval = tree.bucket_of(own);
      const float along = fraction_between(bounds.get(interval), own, bounds.get(interval + 1));
      bucket[k] = interval * each + min_of(arch::truncate(along * static_cast<float>(each)), each - 1);
    }
  }

 private:
  // How far `own` is along the way from `low` to `high`: from 0 to about 1, and never less for a later `own`.
  COHORT_DEVICE static float fraction_between(const record& low, const record& own, const record& high) {
    const bool far_apart = uint64_t{order::key(high) - order::key(low)} >> 32 != 0;
    const auto distance = [&](const record& to) {
      const uint64_t keys = order::key(to) - order::key(low);
      return static_cast<float>(far_apart ? keys : (keys << 32) + order::tag(to) - order::tag(low));
    };
    return arch::divide_roughly(distance(own), distance(high));
  }
};

}  // namespace cohort::detail
