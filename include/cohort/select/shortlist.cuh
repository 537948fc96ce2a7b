// The entries that a block holds in shared memory, and the steps of a sample sort of them. There is no room for a
// second copy, so it moves their slot numbers.
#pragma once

#include <cohort/call/tile_scratch.cuh>
#include <cohort/select/entries.cuh>
#include <cohort/select/network.cuh>

namespace cohort::detail {

// Shared memory that is cut into arrays, one after another.
struct carved {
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

// Bucket b has the entries after splitter b, up to and including splitter b + 1. There is no splitter 0.
template <class Block, class Order>
class shortlist {
 public:
  using item = typename Order::item;
  static constexpr unsigned bytes_an_entry = sizeof(item) + 2 * sizeof(unsigned short);
  static constexpr unsigned bytes_a_bucket = sizeof(item) + sizeof(unsigned);

  // Marks a label that has become a rank.
  static constexpr unsigned ranked = 0x8000;

  COHORT_CONSTEXPR static unsigned capacity_in(size_t area_bytes) {
    return min_of(static_cast<unsigned>(area_bytes / bytes_an_entry) / 8 * 8, ranked);
  }

  // The splitters are sorted where the slot numbers and labels will be.
  COHORT_CONSTEXPR static unsigned most_buckets_in(size_t area_bytes) {
    return capacity_in(area_bytes) * 2 * sizeof(unsigned short) / sizeof(item);
  }

  COHORT_DEVICE shortlist(const Order& order, const scratch_span& area, carved& tables, unsigned most_buckets)
      : capacity(capacity_in(area.bytes)),
        entries{reinterpret_cast<cell<sizeof(item)>*>(area.data)},
        slots(reinterpret_cast<unsigned short*>(entries.cells + capacity)),
        labels(slots + capacity),
        counters(tables.take<unsigned>(most_buckets)),
        order_(order),
        tree_{tables.take<cell<sizeof(item)>>(most_buckets)} {}

  const unsigned capacity;
  const entry_array<item> entries;
  unsigned short* const slots;   // bucket by bucket, and at last by rank
  unsigned short* const labels;  // the bucket of each slot, and at last its rank
  unsigned* const counters;      // each bucket's size, then where its next slot goes, and so at last its end

  template <class Visit>
  COHORT_DEVICE static void each(unsigned count, Visit visit) {
    COHORT_NO_UNROLL
    for (unsigned i = Block{}.thread_rank(); i < count; i += Block{}.size()) visit(i);
  }

  // Makes the splitters for a power of two of buckets from `pick(b)`, clears the counters, and syncs.
  template <class Pick>
  COHORT_DEVICE void choose_splitters(unsigned buckets, Pick pick) {
    buckets_ = buckets;
    const entry_array<item> picks{reinterpret_cast<cell<sizeof(item)>*>(slots)};
    each(buckets, [&](unsigned b) {
      picks.set(b, pick(b));
      counters[b] = 0;
    });
    Block{}.sync_aligned();
    detail::sort_in_shared(Block{}, picks, buckets, [&](const item& a, const item& b) {
      return detail::comes_before(order_, a, order_.prepare(b));
    });
    each(buckets - 1, [&](unsigned b) { tree_.set(node_of(b + 1), picks.get(b)); });
    Block{}.sync_aligned();
  }

  // Where a bucket starts.
  COHORT_DEVICE cut<item> cut_before(unsigned bucket) const {
    return bucket % buckets_ == 0 ? cut<item>::open() : cut<item>::after(tree_.get(node_of(bucket)));
  }

  // Labels and counts the first `count` entries, calls `visit(bucket, entry)` for each, and syncs.
  template <class Visit>
  COHORT_DEVICE void label(unsigned count, Visit visit) const {
    each(count, [&](unsigned slot) {
      const item own = entries.get(slot);
      const auto probe = order_.prepare(own);
      unsigned node = 1;
      COHORT_UNROLL_BY(2)
      for (unsigned level = 1; level < buckets_; level *= 2)
        node = 2 * node + (detail::comes_before(order_, tree_.get(node), probe) ? 1 : 0);
      labels[slot] = static_cast<unsigned short>(node - buckets_);
      arch::atomic_add(counters + (node - buckets_), 1U);
      visit(node - buckets_, own);
    });
    Block{}.sync_aligned();
  }

  // Calls `place(at, slot)` for each entry of the buckets from `first` to `last`, where `at` counts on from its
  // bucket's counter.
  template <class Place>
  COHORT_DEVICE void deal(unsigned count, unsigned first, unsigned last, Place place) const {
    each(count, [&](unsigned slot) {
      const unsigned bucket = labels[slot];
      if (bucket - first <= last - first) place(arch::atomic_add(counters + bucket, 1U), slot);
    });
  }

  // The sum of `mass(entry)` over the entries before the one in `slot`, among those dealt from `begin` up to `end`.
  template <class Mass>
  COHORT_DEVICE auto mass_before(unsigned slot, unsigned begin, unsigned end, Mass mass) const {
    const auto probe = order_.prepare(entries.get(slot));
    decltype(mass(entries.get(slot))) sum = 0;
    COHORT_UNROLL_BY(4)
    for (unsigned at = begin; at < end; ++at) {
      const item other = entries.get(slots[at]);
      const auto own = detail::comes_before(order_, other, probe) ? mass(other) : 0;
      sum = sizeof(sum) > sizeof(unsigned) && sum + own < sum ? ~decltype(sum){0} : sum + own;
    }
    return sum;
  }

  // Moves the entries of those buckets to the front, and counts them at `kept`, which is 0. An entry only ever moves to
  // a slot that has been read.
  COHORT_DEVICE void keep(unsigned count, unsigned first, unsigned last, unsigned* kept) const {
    COHORT_NO_UNROLL
    for (unsigned begin = 0; begin < count; begin += Block{}.size()) {
      const unsigned slot = begin + Block{}.thread_rank();
      const bool stays = slot < count && labels[slot] - first <= last - first;
      const item own = stays ? entries.get(slot) : item{};
      Block{}.sync_aligned();
      if (stays) entries.set(arch::take_ticket(kept), own);
    }
  }

 private:
  // The tree is stored level by level, which spreads a search over the banks.
  COHORT_DEVICE unsigned node_of(unsigned splitter) const {
    return (buckets_ + splitter) >> (arch::lowest_bit(splitter) + 1);
  }

  const Order& order_;
  entry_array<item> tree_;
  unsigned buckets_ = 1;
};

}  // namespace cohort::detail
