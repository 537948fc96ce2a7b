// The blocks that share a selection, the memory that they have in common, and the scratch of each.
#pragma once

#include <cohort/select/shortlist.cuh>
#include <cohort/select/tally.cuh>
#include <cohort/transport/grid_mailboxes.cuh>

namespace cohort::detail {

// Whether a team selects by samples from keys of this type.
template <class Team, class Key>
inline constexpr bool takes_samples = local_team<Team>::whole_block && !Team::within_warp && sizeof(Key) <= 64;

enum class weighing : unsigned char { counts, weights };

// Each kind has a `rank`, a `count` and a `sync` that orders all memory. If it `syncs_first`, the common memory may
// still be in other use until then.
enum class meeting : unsigned char { never, in_first_block, in_global_memory };

struct lone_block {
  static constexpr meeting meets = meeting::never;
  static constexpr bool syncs_first = false;
  static constexpr unsigned rank = 0;
  static constexpr unsigned count = 1;

  COHORT_DEVICE static void sync() {}
};

template <class Team>
struct cluster_blocks {
  static constexpr meeting meets = meeting::in_first_block;
  static constexpr bool syncs_first = true;
  unsigned rank = arch::block_rank_in_cluster();
  unsigned count = arch::blocks_in_cluster();

  COHORT_DEVICE static void sync() { Team{}.sync_aligned(); }
};

template <class Barrier>
struct global_blocks {
  static constexpr meeting meets = meeting::in_global_memory;
  static constexpr bool syncs_first = requires { Barrier::whole_grid; };
  unsigned rank;
  unsigned count;
  unsigned char* memory;  // a `common_tables` with `most_buckets`, and then the inbox
  unsigned inbox_entries;
  Barrier barrier;

  COHORT_DEVICE void sync() const { barrier.sync_aligned(); }
};

// Any block may write and read any of these, between syncs. The totals alternate between two sets, so that one can be
// cleared while a slow block still reads the other.
template <class Entry, weighing What>
struct common_tables {
  static constexpr unsigned bytes_a_bucket =
      sizeof(Entry) + sizeof(unsigned short) +
      2 * (sizeof(unsigned) + (What == weighing::weights ? sizeof(uint64_t) : 0));

  COHORT_CONSTEXPR static size_t bytes(size_t blocks, unsigned buckets) {
    return padded(blocks * sizeof(pass_tally)) + padded(blocks * sizeof(Entry)) + buckets * bytes_a_bucket +
           4 * arch::vector_bytes;
  }

  COHORT_DEVICE common_tables(carved memory, unsigned blocks, unsigned buckets)
      : tallies(memory.take<pass_tally>(blocks)),
        picks{memory.take<cell<sizeof(Entry)>>(max_of(blocks, buckets))},
        ranks(memory.take<unsigned short>(buckets)),
        sizes(memory.take<unsigned>(2 * buckets)),
        masses(memory.take<wide_counter>(What == weighing::weights ? 2 * buckets : 0)),
        inbox{memory.take<cell<sizeof(Entry)>>(0)} {}

  pass_tally* tallies;
  entry_array<Entry> picks;  // pick i is from block i % blocks
  unsigned short* ranks;     // of the picks
  unsigned* sizes;
  wide_counter* masses;
  entry_array<Entry> inbox;
};

// For so many results, or as many as one pass can give.
COHORT_CONSTEXPR uint64_t inbox_entries_for(uint64_t results) { return results / 3 * 4 + 1024; }

// A grid's workspace starts with the numbers of its mailboxes. What follows them must be left as zeros.
COHORT_CONSTEXPR size_t bytes_of_numbers(size_t blocks) { return 3 * blocks * arch::cache_line; }

template <class Key, weighing What>
COHORT_CONSTEXPR size_t selection_workspace(size_t blocks) {
  using item = entry<Key, uint64_t>;
  return padded(bytes_of_numbers(blocks) + common_tables<item, What>::bytes(blocks, most_buckets) +
                inbox_entries_for(max_top_k) * sizeof(item));
}

// Those of a group in a user's kernel. The call ends with `clean_up`.
template <class Team, class Key, weighing What>
struct blocks_of {
  using index = unsigned;
  conditional_t<Team::within_block, lone_block, cluster_blocks<Team>> blocks;

  template <class Memory>
  COHORT_DEVICE blocks_of(const Memory& /*memory*/, uint64_t /*results*/) {}

  COHORT_DEVICE static void clean_up() {}
};

template <class Team, class Key, weighing What>
  requires Team::whole_grid
struct blocks_of<Team, Key, What> {
  using index = uint64_t;
  global_blocks<Team> blocks{};

  // A larger workspace takes more results from each pass.
  template <class Memory>
  COHORT_DEVICE blocks_of([[maybe_unused]] const Memory& memory, [[maybe_unused]] uint64_t results) {
    if constexpr (detail::require_workspace<Memory>()) {
      const auto count = static_cast<unsigned>(Team::shape::grid_size());
      detail::check_workspace(memory.workspace, selection_workspace<Key, What>(count));
      const size_t spare = (memory.workspace.bytes - selection_workspace<Key, What>(count)) / sizeof(item);
      const uint64_t inbox = min_of(inbox_entries_for(min_of(results, 1U << 24)), inbox_entries_for(max_top_k) + spare);
      blocks = {static_cast<unsigned>(Team::shape::block_rank()),
                count,
                memory.workspace.data + bytes_of_numbers(count),
                static_cast<unsigned>(inbox),
                {}};
    }
  }

  COHORT_DEVICE void clean_up() const {
    if (blocks.count == 1) return;
    const size_t bytes =
        common_tables<item, What>::bytes(blocks.count, most_buckets) + blocks.inbox_entries * sizeof(item);
    auto* words = reinterpret_cast<unsigned*>(blocks.memory);
    blocks.sync();
    for (uint64_t w = Team{}.thread_rank(); w < bytes / sizeof(unsigned); w += Team{}.size()) words[w] = 0;
    blocks.sync();
  }

 private:
  using item = entry<Key, uint64_t>;
};

// The shortlist lies in `area`, and all else in `tables`.
struct selection_scratch {
  scratch_span area;
  scratch_span tables;
};

// With these, the large pool holds the most results of keys of up to 8 bytes.
inline constexpr size_t selection_tables_bytes = size_t{11} * 512;

struct selection_tables;
using one_pool_layout = per_block<large_pool>;
using two_pools_layout = after<one_pool_layout, per_block<selection_tables_bytes, selection_tables>>;

// The tables get a part of whatever is lent beyond the layout.
COHORT_DEVICE selection_scratch split_scratch(const scratch_span& all) {
  constexpr size_t least = large_pool + selection_tables_bytes;
  const size_t tables = min_of(all.bytes / 3, selection_tables_bytes + (max_of(all.bytes, least) - least) / 5);
  const size_t area = (all.bytes - tables) / arch::vector_bytes * arch::vector_bytes;
  return {{all.data, area}, {all.data + area, all.bytes - area}};
}

template <class Layout, class Block, class Memory>
COHORT_DEVICE selection_scratch scratch_of_selection(const Block& block, const Memory& memory) {
  const scratch_span pool = detail::tile_scratch<one_pool_layout>(block, memory).scratch;
  if constexpr (Memory::is_explicit || is_same_v<Layout, one_pool_layout>) {
    return detail::split_scratch(pool);
  } else {
    return {pool, {Layout::in(block, memory), selection_tables_bytes}};
  }
}

}  // namespace cohort::detail
