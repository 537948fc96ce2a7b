// A block's candidate list: the entries that it holds in shared memory, and the steps of a sample sort of them. There
// is no room for a second copy of the entries, so the sort moves their slot numbers instead.
#pragma once

#include <cohort/call/tile_scratch.cuh>
#include <cohort/select/entries.cuh>
#include <cohort/select/masses.cuh>

namespace cohort::detail {

inline constexpr unsigned most_buckets = 1024;

// Hands out consecutive arrays from an area of shared or global memory.
struct bump_allocator {
  unsigned char* next;

  template <class T>
  COHORT_DEVICE T* take(unsigned count) {
    T* taken = reinterpret_cast<T*>(next);
    next += padded(count * sizeof(T));
    return taken;
  }
};

template <class Entry>
struct entry_array {
  cell<sizeof(Entry)>* cells;

  COHORT_DEVICE Entry get(unsigned slot) const { return detail::read_cell<Entry>(cells + slot); }
  COHORT_DEVICE void set(unsigned slot, const Entry& own) const { detail::write_cell(cells + slot, own); }
};

// Bucket b has the entries after splitter b, up to and including splitter b + 1. Splitter 0 is not used.
template <class Block, class Order>
class candidate_list {
 public:
  using item = typename Order::item;
  static constexpr unsigned bytes_an_entry = sizeof(item) + 2 * sizeof(unsigned short);
  static constexpr unsigned bytes_a_bucket = sizeof(item) + sizeof(unsigned);

  // Marks a label that has become a rank.
  static constexpr unsigned ranked = 0x8000;

  static constexpr int capacity_step = 8;  // the capacity is a multiple of this

  COHORT_CONSTEXPR static unsigned capacity_in(size_t area_bytes) {
    return min_of(static_cast<unsigned>(area_bytes / bytes_an_entry) / capacity_step * capacity_step, ranked);
  }

  // The picks are the entries that will be the splitters, before they are sorted. They borrow the memory of `slot_at`
  // and `labels`, which limits the number of buckets.
  COHORT_CONSTEXPR static unsigned most_buckets_in(size_t area_bytes) {
    return capacity_in(area_bytes) * 2 * sizeof(unsigned short) / sizeof(item);
  }

  COHORT_DEVICE candidate_list(const Order& order, const scratch_span& area, bump_allocator& tables, unsigned buckets)
      : capacity(capacity_in(area.bytes)),
        entries{reinterpret_cast<cell<sizeof(item)>*>(area.data)},
        slot_at(reinterpret_cast<unsigned short*>(entries.cells + capacity)),
        labels(slot_at + capacity),
        counters(tables.take<unsigned>(buckets)),
        order_(order),
        tree_{tables.take<cell<sizeof(item)>>(buckets)} {}

  const unsigned capacity;
  const entry_array<item> entries;
  unsigned short* const slot_at;  // slot numbers, first grouped by bucket and finally in order of rank
  unsigned short* const labels;   // for each slot, first its bucket and finally its rank
  unsigned* const counters;       // for each bucket, first its size, then its next free place, and finally its end

  template <class Visit>
  COHORT_DEVICE static void each(unsigned count, Visit visit) {
    COHORT_NO_UNROLL
    for (unsigned i = Block{}.thread_rank(); i < count; i += Block{}.size()) visit(i);
  }

  // The splitters are chosen in three steps, each of which ends with a sync of the block. This first step stores
  // `pick(b)` for each bucket. The number of buckets is a power of two.
  template <class Pick>
  COHORT_DEVICE void take_picks(unsigned buckets, Pick pick) {
    buckets_ = buckets;
    each(buckets, [&](unsigned b) {
      const item own = order_.canonical(pick(b));
      picks().set(b, own);
      if constexpr (!Order::is_consistent) tree_.set(b, own);
      counters[b] = 0;
    });
    Block{}.sync_aligned();
  }

  // The second step ranks `count` picks from `first` on, and leaves each rank in that pick's counter. `count` is a
  // power of two. Each pick is compared with all the others, and the threads share the comparisons. Equal picks keep
  // their order.
  COHORT_DEVICE void rank_picks(unsigned first, unsigned count) const {
    const unsigned sharers = max_of((1U << arch::highest_bit(Block{}.size())) >> arch::highest_bit(count), 1);
    const unsigned quota = max_of(buckets_ >> arch::highest_bit(sharers), 1);
    each(min_of(sharers, buckets_) * count, [&](unsigned job) {
      const unsigned b = first + (job & (count - 1));
      const unsigned begin = (job >> arch::highest_bit(count)) * quota;
      const item own = picks().get(b);
      unsigned rank = 0;
      COHORT_UNROLL_BY(4)
      for (unsigned other = begin; other < begin + quota; ++other) {
        if (order_.precedes(picks().get(other), item::of(own.key(), own.index() + (other < b ? 1 : 0)))) ++rank;
      }
      arch::atomic_add(counters + b, rank);
    });
    Block{}.sync_aligned();
  }

  // The third step stores the picks as a search tree, and zeroes the counters. An order that contradicts itself may
  // give two picks the same rank. One of them then takes that node, and a node that no pick takes keeps the one that
  // `take_picks` put there.
  template <class RankOf>
  COHORT_DEVICE void build_tree(RankOf rank_of) const {
    constexpr unsigned taken = 1U << 31;
    each(buckets_, [&](unsigned b) {
      const unsigned rank = rank_of(b) & (buckets_ - 1);
      if (Order::is_consistent || arch::atomic_or(counters + rank, taken) < taken)
        tree_.set(node_of(rank), picks().get(b));
      if (Order::is_consistent) counters[b] = 0;
    });
    Block{}.sync_aligned();
    if constexpr (!Order::is_consistent) {
      each(buckets_, [&](unsigned b) { counters[b] = 0; });
      Block{}.sync_aligned();
    }
  }

  // Where a bucket starts.
  COHORT_DEVICE cut<item> cut_before(unsigned bucket) const {
    return bucket % buckets_ == 0 ? cut<item>::open() : cut<item>::after(tree_.get(node_of(bucket)));
  }

  // Finds the bucket of each of the first `count` entries, and counts the buckets' sizes. Calls `visit(bucket,
  // mass(entry))` for each entry, and syncs.
  template <class Mass, class Visit>
  COHORT_DEVICE void label(unsigned count, Mass mass, Visit visit) const {
    each(count, [&](unsigned slot) {
      const item own = entries.get(slot);
      const auto own_mass = mass(own);
      const item probe = order_.canonical(own);
      const auto* nodes = reinterpret_cast<const unsigned char*>(tree_.cells);
      constexpr auto size = static_cast<unsigned>(sizeof(item));
      unsigned offset = size;
      COHORT_UNROLL
      for (unsigned nodes_at_depth = 1; nodes_at_depth < most_buckets; nodes_at_depth *= 2) {
        if (nodes_at_depth >= buckets_) break;
        offset = 2 * offset + (order_.precedes(detail::read_cell<item>(nodes + offset), probe) ? size : 0);
      }
      const unsigned bucket = offset / size - buckets_;
      labels[slot] = static_cast<unsigned short>(bucket);
      arch::atomic_add(counters + bucket, 1U);
      visit(bucket, own_mass);
    });
    Block{}.sync_aligned();
  }

  // Calls `place(at, slot)` for each entry of the buckets from `first` to `last`, where `at` counts on from its
  // bucket's counter.
  template <class Place>
  COHORT_DEVICE void distribute(unsigned count, unsigned first, unsigned last, Place place) const {
    each(count, [&](unsigned slot) {
      const unsigned bucket = labels[slot];
      if (bucket - first <= last - first) place(arch::atomic_add(counters + bucket, 1U), slot);
    });
  }

  // The sum of `mass(at)` over the places `at` of `slot_at`, from `begin` up to `end`, whose entries come before the
  // one in `slot`. A mass of 32 bits is taken to be 1.
  template <class Mass>
  COHORT_DEVICE auto mass_before(unsigned slot, unsigned begin, unsigned end, Mass mass) const {
    const auto probe = order_.prepare(entries.get(slot));
    decltype(mass(begin)) sum = 0;
    COHORT_UNROLL_BY(4)
    for (unsigned at = begin; at < end; ++at) {
      if (!detail::comes_before(order_, entries.get(slot_at[at]), probe)) continue;
      if constexpr (sizeof(sum) > sizeof(unsigned)) {
        sum = saturating_plus{}(sum, mass(at));
      } else {
        ++sum;
      }
    }
    return sum;
  }

  // Moves the entries of the buckets from `first` to `last` to the front, and counts them in `*kept`, which must start
  // at 0. An entry only ever moves to a slot that has already been read.
  COHORT_DEVICE void keep(unsigned count, unsigned first, unsigned last, unsigned* kept) const {
    COHORT_NO_UNROLL
    for (unsigned begin = 0; begin < count; begin += Block{}.size()) {
      const unsigned slot = begin + Block{}.thread_rank();
      const bool stays = slot < count && labels[slot] - first <= last - first;
      const item own = stays ? entries.get(slot) : item{};
      Block{}.sync_aligned();
      if (stays) entries.set(arch::atomic_add(kept, 1U), own);
    }
  }

 private:
  COHORT_DEVICE entry_array<item> picks() const { return {reinterpret_cast<cell<sizeof(item)>*>(slot_at)}; }

  // Where a splitter lies in the tree. The tree is stored breadth first, which spreads a search over the banks. The
  // root is node 1, and the unused splitter is node 0.
  COHORT_DEVICE unsigned node_of(unsigned splitter) const {
    return (buckets_ + splitter) >> (arch::lowest_bit(buckets_ + splitter) + 1);
  }

  Order order_;
  entry_array<item> tree_;
  unsigned buckets_ = 1;
};

}  // namespace cohort::detail
