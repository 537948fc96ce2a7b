// A block's multisplit: it finds the stable order of a tile's rows by their labels, which have up to 9 bits. A bin is
// the rows that have one label.
#pragma once

#include <cohort/partition/host/tiles.cuh>

namespace cohort::detail {

// The slots that a bin takes in its tile.
struct alignas(4) bin_span {
  unsigned short begin;
  unsigned short end;
};

// How a warp ranks the rows of each label. Shared atomics take a tenth of the instructions that ballots take. But CUDA
// does not promise that lanes which meet at a counter are served in order, so that result is checked, and made again by
// ballots if it is not stable.
enum class rank_by : unsigned char { ballots, checked_atomics };

// Labels are below `Labels`. The whole block calls, including the warps that hold none of the tile's rows.
template <class Shape, unsigned Labels>
struct multisplit {
  using words = typename Shape::words;

  struct storage {
    alignas(16) unsigned counts[Shape::warps][round_up(Labels, 4)];
    unsigned posted[Shape::warps];
    unsigned only_labels[Shape::warps];  // the label that all of a warp's rows have, or `mixed`
  };

  // Writes `origin_bits(k)` to `origins`, at the new slot of this thread's item k, and syncs. Items past `count` go to
  // the end of the last bin. If the block has a thread for each label, thread b returns the span of bin b.
  template <rank_by How, class OriginBits>
  COHORT_DEVICE static bin_span run(storage& shared, words labels, unsigned count, origin* origins,
                                    OriginBits origin_bits) {
    const bool has_rows = Shape::warp_has_some(count);
    if (has_rows && !Shape::warp_is_full(count)) {
      COHORT_UNROLL
      for (unsigned k = 0; k < Shape::items; ++k) labels[k] = Shape::is_below(k, count) ? labels[k] : Labels - 1;
    }
    unsigned* const own = shared.counts[Shape::warp_rank()];
    COHORT_NO_UNROLL
    for (bool by_ballots = How == rank_by::ballots;; by_ballots = true) {
      // 1. Each warp counts its labels, and ranks each row among those that have its label.
      arch::sync_lanes(all_lanes);
      COHORT_UNROLL
      for (unsigned first = 0; first < Labels; first += 4 * warp_size) {
        if (first + 4 * Shape::lane() < Labels)
          detail::write_cell(own + first + 4 * Shape::lane(), cell<arch::vector_bytes>{});
      }
      arch::sync_lanes(all_lanes);
      words ranks{};
      unsigned only_label = mixed;
      if (has_rows) ranks = rank_in_warp<How>(own, labels, by_ballots, only_label);
      if (How == rank_by::checked_atomics && Shape::lane() == 0) shared.only_labels[Shape::warp_rank()] = only_label;
      Shape::sync();

      // In a pass, a tile of a single label keeps its order. A warp whose own labels are mixed need not ask.
      if (How == rank_by::checked_atomics && (only_label != mixed || !has_rows) && have_one_label(shared, count))
        return keep_in_one_bin(shared.only_labels[0], count, origins);

      // 2. A scan by label, and then by warp, gives each warp its first slot in each bin.
      const bin_span bin = scan_counts(shared);
      Shape::sync();
      if (has_rows) {
        const words firsts = detail::generate<Shape::items>([&](unsigned k) { return own[labels[k]]; });
        COHORT_UNROLL
        for (unsigned k = 0; k < Shape::items; ++k) {
          const unsigned mark = How == rank_by::checked_atomics ? (ranks[k] - 1) & first_of_warp : 0;
          origins[firsts[k] + ranks[k]].bits = static_cast<unsigned short>(origin_bits(k) | mark);
        }
      }
      Shape::sync();
      if (by_ballots || !arch::sync_block_any(is_out_of_order(origins, count))) return bin;
    }
  }

 private:
  // A bit that marks the origin of each warp's first row in a bin.
  static constexpr unsigned first_of_warp = 0x8000;

  static constexpr unsigned mixed = ~0U;

  // Atomics on one counter take turns. If this many lanes have the same label, ballots are quicker.
  static constexpr unsigned crowded_lanes = 14;

  // Returns each item's rank among the warp's rows with the same label, and counts the labels in `counts`. The first
  // stripe serves as a sample of how crowded they are. It sets `only_label` if all the rows have the same one.
  template <rank_by How>
  COHORT_DEVICE static words rank_in_warp(unsigned* counts, const words& labels, bool by_ballots,
                                          unsigned& only_label) {
    const unsigned lane = Shape::lane();
    const unsigned lead = arch::shuffle<lane_move::index>(all_lanes, labels[0], warp_size / 2, warp_size);
    const unsigned like_lead = arch::ballot(all_lanes, labels[0] == lead);
    if (!by_ballots && arch::popcount(like_lead) < crowded_lanes) {
      return detail::generate<Shape::items>([&](unsigned k) {
        arch::sync_lanes(all_lanes);
        return arch::atomic_add(counts + labels[k], 1U);
      });
    }
    unsigned differences = 0;
    COHORT_UNROLL
    for (const unsigned label : labels) differences |= label ^ lead;
    if (!arch::warp_agrees(differences != 0)) {
      if (lane == 0) counts[lead] = Shape::warp_rows;
      only_label = lead;
      return detail::generate<Shape::items>([&](unsigned k) { return k * warp_size + lane; });
    }
    // To keep the code short, each turn of a loop ranks the first few items, and rotates the array so that their ranks
    // come last.
    constexpr int most_unrolled = 4;
    constexpr unsigned few = min_of(Shape::items, most_unrolled);
    words items = labels;
    COHORT_NO_UNROLL
    for (unsigned done = 0; done < Shape::items; done += few) {
      const auto ranks = detail::generate<few>([&](unsigned k) { return rank_by_ballots<How>(counts, items[k]); });
      items = detail::generate<Shape::items>(
          [&](unsigned k) { return k + few < Shape::items ? items[(k + few) % Shape::items] : ranks[k % few]; });
    }
    return items;
  }

  // The lanes that have the same label as this one. That takes a ballot for each bit, unless the lanes form one or two
  // runs, as they mostly do where a table is already grouped. `How` says whether to look for that.
  template <rank_by How>
  COHORT_DEVICE static unsigned lanes_alike(unsigned label) {
    if constexpr (How == rank_by::checked_atomics) {
      const unsigned heads = arch::ballot(all_lanes, label != detail::move_lanes<lane_move::up>(all_lanes, label, 1));
      const unsigned first_run = heads - 1;
      if ((heads & first_run) == 0) return (first_run >> Shape::lane() & 1U) != 0 ? first_run : ~first_run;
    }
    unsigned alike = all_lanes;
    COHORT_UNROLL
    for (unsigned bit = 1; bit < Labels; bit *= 2) alike = arch::lanes_agreeing(alike, label & bit);
    return alike;
  }

  template <rank_by How>
  COHORT_DEVICE static unsigned rank_by_ballots(unsigned* counts, unsigned label) {
    const unsigned alike = lanes_alike<How>(label);
    const unsigned rank = counts[label] + arch::popcount(alike & low_bits(Shape::lane()));
    arch::sync_lanes(all_lanes);
    if (alike >> Shape::lane() == 1) counts[label] = rank + 1;
    arch::sync_lanes(all_lanes);
    return rank;
  }

  COHORT_DEVICE static bool have_one_label(const storage& shared, unsigned count) {
    const unsigned warp = min_of(Shape::lane(), (count - 1) / Shape::warp_rows);
    const unsigned label = shared.only_labels[warp];
    return !arch::warp_agrees(label == mixed || label != shared.only_labels[0]);
  }

  COHORT_DEVICE static bin_span keep_in_one_bin(unsigned label, unsigned count, origin* origins) {
    if (Shape::warp_has_some(count)) Shape::write_identity(origins);
    Shape::sync();
    const auto begin_of = [&](unsigned bin) { return static_cast<unsigned short>(bin > label ? count : 0); };
    return {begin_of(Shape::thread()), begin_of(Shape::thread() + 1)};
  }

  // Replaces each warp's count of a label by its first slot in that bin. Returns the slots of this thread's labels.
  COHORT_DEVICE static bin_span scan_counts(storage& shared) {
    constexpr unsigned each = ceil_div(Labels, Shape::threads);
    using some = cuda::std::array<unsigned, each>;
    const unsigned label = Shape::thread() * each;
    cuda::std::array<some, Shape::warps> counts{};
    unsigned size = 0;
    if (label < Labels) {
      counts = detail::generate<Shape::warps>(
          [&](unsigned warp) { return detail::read_cell<some>(shared.counts[warp] + label); });
      COHORT_UNROLL
      for (unsigned k = 0; k < each; ++k) {
        COHORT_UNROLL
        for (some& of_warp : counts) {
          const unsigned count = of_warp[k];
          of_warp[k] = size;
          size += count;
        }
      }
    }
    const unsigned first = Shape::exclusive_sum(shared.posted, size);
    if (label < Labels) {
      COHORT_UNROLL
      for (unsigned warp = 0; warp < Shape::warps; ++warp)
        detail::write_cell(shared.counts[warp] + label,
                           detail::generate<each>([&](unsigned k) { return first + counts[warp][k]; }));
    }
    return {static_cast<unsigned short>(first), static_cast<unsigned short>(first + size)};
  }

  // Whether the atomics have broken the stable order, in which each origin is either marked or above the one before it.
  // Two 16-bit origins are compared at once: the subtraction clears the top bit of a half if its origin is below the
  // one before.
  COHORT_DEVICE static bool is_out_of_order(const origin* origins, unsigned count) {
    constexpr unsigned marks = first_of_warp << 16 | first_of_warp;
    const unsigned first = Shape::thread() * Shape::items;
    if (first >= count) return false;
    const auto pairs = detail::read_cell<cuda::std::array<unsigned, Shape::items / 2>>(origins + first);
    unsigned last = first == 0 ? 0 : unsigned{origins[first - 1].bits} << 16;
    unsigned in_order = marks;
    COHORT_UNROLL
    for (const unsigned pair : pairs) {
      in_order &= pair | ((pair | marks) - (arch::funnel_shift(last, pair, 16) & ~marks));
      last = pair;
    }
    return in_order != marks;
  }
};

}  // namespace cohort::detail
