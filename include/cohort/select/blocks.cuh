// The blocks that work together on a selection: how they sync, the memory that they have in common, and the scratch of
// each.
#pragma once

#include <cohort/select/candidate_list.cuh>
#include <cohort/select/tally.cuh>
#include <cohort/transport/grid_mailboxes.cuh>

namespace cohort::detail {

inline constexpr int most_sampled_key_bytes = 64;

// Whether a team can use the selection of sampled.cuh for keys of this type.
template <class Team, class Key>
inline constexpr bool takes_samples =
    local_team<Team>::whole_block && !Team::within_warp && sizeof(Key) <= most_sampled_key_bytes;

enum class weighing : unsigned char { counts, weights };

// Where the blocks keep their common tables. There is a type below for each case, with the block's `rank`, the `count`
// of blocks, and a `sync` that orders all memory. If `syncs_first` is set, the common memory may be in other use until
// the blocks have synced once.
enum class meeting : unsigned char { never, in_first_block, in_global_memory };

struct lone_block {
  static constexpr meeting meets = meeting::never;
  static constexpr bool syncs_first = false;
  static constexpr unsigned rank = 0;
  static constexpr unsigned count = 1;

  COHORT_DEVICE static void sync() {}
};

template <class Team>
struct blocks_in_cluster {
  static constexpr meeting meets = meeting::in_first_block;
  static constexpr bool syncs_first = true;
  Team team;
  unsigned rank = team.template rank<block_level>();
  unsigned count = team.blocks().count;

  COHORT_DEVICE void sync() const { team.sync_aligned(); }
};

template <class Barrier>
struct global_blocks {
  static constexpr meeting meets = meeting::in_global_memory;
  static constexpr bool syncs_first = requires { Barrier::grid_blocks; };
  unsigned rank;
  unsigned count;
  unsigned char* memory;  // a `common_tables`, and then the inbox
  unsigned inbox_entries;
  Barrier barrier;
  unsigned buckets = most_buckets;

  COHORT_DEVICE void sync() const { barrier.sync_aligned(); }
};

// The tables through which the blocks exchange data. Any block may write or read any of them, between syncs. `sizes`
// and `masses` each have two copies that are used in turn, so that one can be cleared while a slow block still reads
// the other.
template <class Entry, weighing What>
struct common_tables {
  static constexpr unsigned bytes_a_bucket =
      sizeof(Entry) + sizeof(unsigned short) +
      2 * (sizeof(unsigned) + (What == weighing::weights ? sizeof(uint64_t) : 0));

  COHORT_CONSTEXPR static size_t bytes(size_t blocks, unsigned buckets) {
    return padded(blocks * sizeof(pass_tally)) + padded(blocks * sizeof(Entry)) + buckets * bytes_a_bucket +
           4 * arch::vector_bytes;
  }

  COHORT_DEVICE common_tables(bump_allocator memory, unsigned blocks, unsigned buckets)
      : tallies(memory.take<pass_tally>(blocks)),
        picks{memory.take<cell<sizeof(Entry)>>(max_of(blocks, buckets))},
        ranks(memory.take<unsigned short>(buckets)),
        sizes(memory.take<unsigned>(2 * buckets)),
        masses(memory.take<wide_counter>(What == weighing::weights ? 2 * buckets : 0)),
        inbox{memory.take<cell<sizeof(Entry)>>(0)} {}

  pass_tally* tallies;       // one for each block
  entry_array<Entry> picks;  // pick i is from block i % blocks
  unsigned short* ranks;     // of the picks
  unsigned* sizes;           // of the buckets, summed over the blocks
  wide_counter* masses;
  entry_array<Entry> inbox;  // entries on their way to the blocks that will rank them
};

// A batch of results fills at most so many quarters of the candidate list or inbox that receives it.
inline constexpr int batch_fill_quarters = 3;
inline constexpr int spare_inbox_entries = 1024;

// The size of an inbox for so many results from one pass.
COHORT_CONSTEXPR uint64_t inbox_entries_for(uint64_t results) {
  return results / batch_fill_quarters * 4 + spare_inbox_entries;
}

// A grid's workspace starts with three cache lines for each block (see transport/grid_slots.cuh). A selection uses
// what follows them, and must leave it zeroed.
COHORT_CONSTEXPR size_t bytes_of_own_lines(size_t blocks) { return 3 * blocks * arch::cache_line; }

// A part of a grid gets only its own blocks' fraction of the workspace. For each block, that has room for at least so
// many buckets and inbox entries.
inline constexpr unsigned least_buckets_a_block = 16;
inline constexpr unsigned least_inbox_a_block = 128;

// The bytes that a whole grid needs. The workspace has as much again for the grid's parts.
template <class Key, weighing What>
COHORT_CONSTEXPR size_t selection_workspace(size_t blocks) {
  using item = entry<Key, uint64_t>;
  using tables = common_tables<item, What>;
  const size_t each_block =
      round_up(tables::bytes(1, least_buckets_a_block) + least_inbox_a_block * sizeof(item), arch::cache_line);
  return max_of(blocks * each_block, round_up(bytes_of_own_lines(blocks) + tables::bytes(blocks, most_buckets) +
                                                  inbox_entries_for(max_top_k) * sizeof(item),
                                              arch::cache_line));
}

// The `blocks` of a group in a user's kernel. A call that uses them must end with `clean_up`.
template <class Team, class Key, weighing What>
struct blocks_of {
  using index = unsigned;
  conditional_t<Team::within_block, lone_block, blocks_in_cluster<Team>> blocks;

  template <class Memory>
  COHORT_DEVICE blocks_of(const Team& team, const Memory& /*memory*/, uint64_t /*results*/) : blocks(made_from(team)) {}

  COHORT_DEVICE static void clean_up() {}

 private:
  COHORT_DEVICE static decltype(blocks) made_from([[maybe_unused]] const Team& team) {
    if constexpr (Team::within_block) {
      return {};
    } else {
      return {team};
    }
  }
};

template <class Team, class Key, weighing What>
  requires Team::grid_blocks
struct blocks_of<Team, Key, What> {
  using index = uint64_t;
  global_blocks<Team> blocks;

  // A larger workspace takes more results from each pass.
  template <class Memory>
  COHORT_DEVICE blocks_of(const Team& team, const Memory& memory, uint64_t results)
      : blocks{static_cast<unsigned>(team.template rank<block_level>()), team.blocks().count, nullptr, 0, team} {
    const scratch_span area = area_of(team, detail::workspace_in(memory));
    COHORT_NO_UNROLL
    while (!Team::whole_grid && blocks.buckets > least_buckets_a_block && 2 * tables_bytes() > area.bytes)
      blocks.buckets /= 2;
    constexpr unsigned most_results_a_pass = 1U << 24;
    const uint64_t wanted = inbox_entries_for(min_of(max_of(results, max_top_k), most_results_a_pass));
    blocks.memory = area.data;
    blocks.inbox_entries = static_cast<unsigned>(min_of(wanted, (area.bytes - tables_bytes()) / sizeof(item)));
  }

  COHORT_DEVICE void clean_up() const {
    if (blocks.count == 1) return;
    const size_t bytes = round_up(tables_bytes() + blocks.inbox_entries * sizeof(item), arch::cache_line);
    auto* words = reinterpret_cast<unsigned*>(blocks.memory);
    const Team& team = blocks.barrier;
    blocks.sync();
    for (uint64_t w = team.thread_rank(); w < bytes / sizeof(unsigned); w += team.size()) words[w] = 0;
    blocks.sync();
  }

 private:
  using item = entry<Key, uint64_t>;

  COHORT_DEVICE size_t tables_bytes() const { return common_tables<item, What>::bytes(blocks.count, blocks.buckets); }

  COHORT_DEVICE static scratch_span area_of([[maybe_unused]] const Team& team, const workspace& memory) {
    const size_t all = Team::shape::grid_size();
    detail::check_workspace<Team>(memory, detail::selection_workspace<Key, What>(all));
    if constexpr (Team::whole_grid) {
      return {memory.data + bytes_of_own_lines(all),
              memory.bytes / arch::cache_line * arch::cache_line - bytes_of_own_lines(all)};
    } else {
      return detail::workspace_of_part(team, memory);
    }
  }
};

// The candidate list lies in `area`, and all else in `tables`.
struct selection_scratch {
  scratch_span area;
  scratch_span tables;
};

// With so many bytes for the tables beside it, the large pool holds `max_top_k` results whose keys have up to 8 bytes.
inline constexpr size_t selection_tables_bytes = size_t{11} * 512;

struct selection_tables;
using one_pool_layout = per_block<large_pool>;
using two_pools_layout = after<one_pool_layout, per_block<selection_tables_bytes, selection_tables>>;

// The tables take at most the scratch divided by this.
inline constexpr int selection_tables_divisor = 3;

// Divides a block's scratch between the candidate list and the tables. The tables grow if the caller lends more than
// the layout asks for.
COHORT_DEVICE selection_scratch split_scratch(const scratch_span& all) {
  constexpr size_t least = large_pool + selection_tables_bytes;
  constexpr int surplus_divisor = 5;
  const size_t tables = min_of(all.bytes / selection_tables_divisor,
                               selection_tables_bytes + (max_of(all.bytes, least) - least) / surplus_divisor);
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
