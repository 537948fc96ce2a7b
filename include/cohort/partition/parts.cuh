// The algorithm of partition_by in a kernel: a stable counting sort of the rows by their labels. Each warp takes an
// interval of the rows and counts how many go to each part. A scan turns those counts into cursors, which are output
// positions, and the warp then writes its rows at its cursors, in order.
#pragma once

#include <cohort/call/tile_scratch.cuh>
#include <cohort/move/columns.cuh>
#include <cohort/scan/counters.cuh>
#include <cohort/transport/tables.cuh>
#include <cohort/transport/warp_tiles.cuh>
#include <cohort/vote/any.cuh>

namespace cohort::detail {

#define COHORT_PARTS_ROOM_RULE "a column of partition_by is too short for the parts and their padding"
#define COHORT_OFFSETS_WIDTH_RULE \
  "the offsets of partition_by are too narrow for the rows and their padding; use 64 bits"

// The part that a label names, or `parts` if it names none and so its row is dropped.
template <class Label>
COHORT_DEVICE unsigned part_of(const Label& label, unsigned parts) {
  const auto value = static_cast<uint64_t>(label);
  return value < parts ? static_cast<unsigned>(value) : parts;
}

template <integer T>
COHORT_DEVICE T pad_length(T length, unsigned multiple) {
  return (multiple & (multiple - 1)) == 0 ? (length + (multiple - 1)) & ~T{multiple - 1} : round_up(length, multiple);
}

// The longest output that `count` rows can need, if each part is padded to a multiple of `multiple`.
COHORT_CONSTEXPR uint64_t longest_partition(uint64_t count, uint64_t parts, uint64_t multiple) {
  return (count + min_of(count, parts) * (multiple - 1)) / multiple * multiple;
}

// Moves up to `N` of this thread's rows in one column: row `rows(k)` goes to `targets[k]` if bit k of `kept` is set. It
// does nothing for an argument that is not a column.
template <size_t N, class Position, class Rows, class Column>
COHORT_DEVICE void move_rows([[maybe_unused]] const Column& c, [[maybe_unused]] unsigned kept,
                             [[maybe_unused]] Rows rows,
                             [[maybe_unused]] const cuda::std::array<Position, N>& targets) {
  if constexpr (is_column<Column>) {
    const auto from = detail::start_of(c.from);
    auto values = detail::blank<cuda::std::array<iterated_t<remove_cvref_t<decltype(from)>>, N>>();
    COHORT_UNROLL
    for (unsigned k = 0; k < N; ++k) {
      if ((kept >> k & 1) != 0) detail::overwrite(values[k], detail::read_element(from, rows(k)));
    }
    COHORT_UNROLL
    for (unsigned k = 0; k < N; ++k) {
      if ((kept >> k & 1) != 0) detail::write_element(detail::start_of(c.to), targets[k], values[k]);
    }
  }
}

template <class Column>
COHORT_HOST_DEVICE bool has_room_for([[maybe_unused]] const Column& c, [[maybe_unused]] uint64_t count) {
  if constexpr (is_column<Column>) {
    return detail::can_take(c.to, count);
  } else {
    return true;
  }
}

// The blocks of a grid exchange their counts through the workspace, for this many parts at a time.
inline constexpr unsigned parts_a_page = 256;

// The scratch: a table of counters, if the team has several warps in a block, and then room for scanning them.
template <class Team>
struct parts_layout {
  using local = local_team<Team>;
  static constexpr bool has_table = local::kind == reach::warps;
  static constexpr int counters_a_thread = 8;  // in a team that is less than a block
  using table = conditional_t<local::whole_block, per_block<large_pool>, per_thread<unsigned, counters_a_thread>>;
  using scans =
      after<conditional_t<has_table, table, no_scratch>,
            either<fold_layout<local, unsigned>, conditional_t<Team::grid_blocks, tables_layout, no_scratch>>>;
};

template <class Team, class Labels, class Offset>
class counting_partition {
  using layout = parts_layout<Team>;
  using lanes_type = lanes_t<Team>;
  static constexpr unsigned batch = 4;  // the rows that a thread moves at once

 public:
  Team team;
  range<Labels> labels;
  Offset* offsets;
  unsigned parts;
  unsigned multiple;

  template <class Memory, class... Args>
  COHORT_DEVICE void run([[maybe_unused]] const Memory& memory, const Args&... args) const {
    if constexpr (layout::has_table && (layout::local::whole_block || Memory::is_explicit)) {
      const auto local = detail::local_part(team);
      const auto words = static_cast<unsigned>(layout::table::bytes(local.size()) / sizeof(unsigned));
      if (words / parts > common_arrays && detail::longest_partition(labels.count, parts, multiple) <= ~0U) {
        auto* table =
            reinterpret_cast<unsigned*>(detail::tile_scratch<typename layout::table>(local, memory).scratch.data);
        return in_table(table, words / parts - common_arrays, memory, args...);
      }
    }
    in_offsets(args...);
  }

 private:
  // The table has an array of `parts` counters for each warp, after this many that all the warps use. The first holds
  // where each part starts. A team of several blocks also needs each part's rows in this block, and in earlier blocks.
  static constexpr unsigned common_arrays = Team::within_block ? 1 : 3;

  template <class... Args>
  COHORT_DEVICE void require_room(uint64_t total, const Args&... args) const {
    COHORT_REQUIRE(detail::counts_to<Offset>(total), COHORT_OFFSETS_WIDTH_RULE);
    COHORT_REQUIRE((detail::has_room_for(args, total) && ...), COHORT_PARTS_ROOM_RULE);
  }

  template <class Workers, class Counter>
  COHORT_DEVICE void count(const Workers& workers, uint64_t begin, uint64_t end, Counter* counts) const {
    detail::for_each_element(workers, range{detail::advanced(labels.first, begin), end - begin}, absent{},
                             [&](const iterated_t<Labels>& label, uint64_t /*position*/) {
                               const unsigned part = detail::part_of(label, parts);
                               if (part < parts) arch::atomic_add(counts + part, Counter{1});
                             });
  }

  // For each part in `own`, the mask of the lanes whose item k has the same part. A ballot for each bit is quicker than
  // the match instruction.
  COHORT_DEVICE cuda::std::array<unsigned, batch> lanes_alike(const lanes_type& lanes,
                                                              const cuda::std::array<unsigned, batch>& own) const {
    auto alike = detail::generate<batch>([&](unsigned k) { return detail::flagged_lanes(lanes, own[k] < parts); });
    COHORT_NO_UNROLL
    for (unsigned bit = 1; bit < parts; bit *= 2) {
      COHORT_UNROLL
      for (unsigned k = 0; k < batch; ++k) {
        if constexpr (lanes_type::whole_warps) {
          alike[k] = arch::lanes_agreeing(alike[k], own[k] & bit);
        } else {
          const unsigned set = detail::flagged_lanes(lanes, (own[k] & bit) != 0);
          alike[k] &= (own[k] & bit) != 0 ? set : ~set;
        }
      }
    }
    return alike;
  }

  // The lanes of one warp move rows `begin` up to `end`. Each row goes to `base(part) + cursors[part]`, and that cursor
  // advances.
  template <class Cursor, class Base, class... Args>
  COHORT_DEVICE void send(uint64_t begin, uint64_t end, Cursor* cursors, Base base, const Args&... args) const {
    const auto lanes = detail::lanes_of(team);
    COHORT_NO_UNROLL
    for (; detail::lanes_agree(lanes, begin < end); begin += batch * lanes.size()) {
      const auto row = [&](unsigned k) { return begin + (k * lanes.size() + lanes.thread_rank()); };
      const auto own = detail::generate<batch>([&](unsigned k) {
        return row(k) < end ? detail::part_of(detail::read_element(labels.first, row(k)), parts) : parts;
      });
      const auto alike = lanes_alike(lanes, own);
      const auto ahead = [&](unsigned k) { return arch::popcount(alike[k] & low_bits(lanes.lane())); };
      cuda::std::array<Cursor, batch> targets{};
      unsigned kept = 0;
      COHORT_UNROLL
      for (unsigned k = 0; k < batch; ++k) {
        if (own[k] < parts && ahead(k) == 0)
          targets[k] = base(own[k]) + arch::atomic_add(cursors + own[k], static_cast<Cursor>(arch::popcount(alike[k])));
        kept |= own[k] < parts ? 1U << k : 0;
        arch::sync_lanes(lanes.mask());
      }
      COHORT_UNROLL
      for (unsigned k = 0; k < batch; ++k) {
        const unsigned first = own[k] < parts ? arch::lowest_bit(alike[k]) : lanes.lane();
        targets[k] = detail::move_lanes<lane_move::index>(lanes.mask(), targets[k], first) + ahead(k);
      }
      (detail::move_rows(args, kept, row, targets), ...);
    }
  }

  // The tuned path, with its counters in scratch. The `table` has room for the cursors of `most_warps` warps.
  template <class Memory, class... Args>
  COHORT_DEVICE void in_table(unsigned* table, unsigned most_warps, const Memory& memory, const Args&... args) const {
    const auto local = detail::local_part(team);
    const auto blocks = static_cast<unsigned>(detail::blocks_in(team));
    const auto count_of_rows = static_cast<unsigned>(labels.count);
    unsigned block = 0;
    if constexpr (!Team::within_block) block = static_cast<unsigned>(team.template rank<block_level>());
    const unsigned warp = local.thread_rank() / warp_size;
    const unsigned batches = max_of(ceil_div(count_of_rows / warp_size + 1, batch * blocks), 1);
    const unsigned warps = min_of(min_of(ceil_div(local.size(), warp_size), most_warps), batches);
    const uint64_t each = uint64_t{ceil_div(batches, warps)} * batch * warp_size;
    const uint64_t begin = warp < warps ? min_of((block * warps + warp) * each, labels.count) : labels.count;
    const uint64_t end = min_of(begin + each, labels.count);
    unsigned* starts = table;
    unsigned* of_block = Team::within_block ? starts : table + parts;
    unsigned* earlier = table + (common_arrays - 1) * parts;
    unsigned* cursors = table + common_arrays * parts;

    // 1. Each warp counts its rows.
    for (unsigned w = local.thread_rank(); w < (common_arrays + warps) * parts; w += local.size()) table[w] = 0;
    local.sync_aligned();
    count(detail::lanes_of(team), begin, end, cursors + min_of(warp, warps - 1) * parts);
    local.sync_aligned();

    // 2. Each warp's count of a part is replaced by the sum over the earlier warps. Then the blocks exchange their
    // totals.
    for (unsigned part = local.thread_rank(); part < parts; part += local.size()) {
      unsigned total = 0;
      for (unsigned w = 0; w < warps; ++w) {
        const unsigned here = cursors[w * parts + part];
        cursors[w * parts + part] = total;
        total += here;
      }
      of_block[part] = Team::within_block ? detail::pad_length(total, multiple) : total;
    }
    if constexpr (!Team::within_block) {
      detail::share_tables<parts_a_page>(team, of_block, parts, layout::scans::memory_in(local, memory),
                                         [&](unsigned other, unsigned part, unsigned rows) {
                                           arch::atomic_add(starts + part, rows);
                                           if (other < block) arch::atomic_add(earlier + part, rows);
                                         });
      for (unsigned part = local.thread_rank(); part < parts; part += local.size())
        starts[part] = detail::pad_length(starts[part], multiple);
    }
    local.sync_aligned();

    // 3. A scan of the padded lengths gives the offsets, and then each warp moves its rows.
    detail::scan_counters(local, starts, parts, layout::scans::memory_in(local, memory),
                          [&](unsigned part, unsigned before, unsigned here) {
                            starts[part] = before + (Team::within_block ? 0 : earlier[part]);
                            if (block == 0) offsets[part] = static_cast<Offset>(before);
                            if (part + 1 < parts) return;
                            require_room(before + here, args...);
                            if (block == 0) offsets[parts] = static_cast<Offset>(before + here);
                          });
    local.sync_aligned();
    send(begin, end, cursors + min_of(warp, warps - 1) * parts, [&](unsigned part) { return starts[part]; }, args...);
    local.sync_aligned();
  }

  // The plain path, for any team and any number of parts. All the threads count, and then one warp moves the rows. The
  // caller's offsets serve as the counters, and then as the cursors.
  template <class... Args>
  COHORT_DEVICE void in_offsets(const Args&... args) const {
    using word = unsigned_of<sizeof(Offset)>;
    auto* cursors = reinterpret_cast<word*>(offsets + 1);
    COHORT_REQUIRE(labels.count <= ~word{0}, COHORT_OFFSETS_WIDTH_RULE);
    for (uint64_t part = team.thread_rank(); part <= parts; part += team.size()) offsets[part] = 0;
    team.sync_aligned();
    count(team, 0, labels.count, cursors);
    team.sync_aligned();
    const auto lanes = detail::lanes_of(team);
    if (detail::lanes_agree(lanes, team.thread_rank() == lanes.thread_rank())) {
      uint64_t total = 0;
      for_each_cursor(cursors, [&](word rows) {
        const auto found = detail::scan_in_warp<scan_mode{.total = true}>(
            lanes, detail::pad_length(uint64_t{rows}, multiple), plus_op{}, everyone{});
        const uint64_t start = total + found.prefix.value;
        total += found.total;
        return static_cast<word>(start);
      });
      require_room(total, args...);
      send(0, labels.count, cursors, [](unsigned /*part*/) { return word{0}; }, args...);
      // Each cursor is at the end of its part's rows. Rounding it up gives the start of the next part.
      if (multiple > 1) for_each_cursor(cursors, [&](word end) { return detail::pad_length(end, multiple); });
    }
  }

  // Replaces each part's cursor by `update(cursor)`, which all the lanes call together.
  template <class Word, class Update>
  COHORT_DEVICE void for_each_cursor(Word* cursors, Update update) const {
    const auto lanes = detail::lanes_of(team);
    COHORT_NO_UNROLL
    for (unsigned first = 0; first < parts; first += lanes.size()) {
      const unsigned part = first + lanes.thread_rank();
      const Word updated = update(part < parts ? cursors[part] : 0);
      if (part < parts) cursors[part] = updated;
    }
    arch::sync_lanes(lanes.mask());
  }
};

}  // namespace cohort::detail
