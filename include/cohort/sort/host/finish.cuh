// The last pass of a whole sort: a block sorts each part. A quick kernel takes those whose keys are spread about
// evenly, and lists the others for one that takes any.
#pragma once

#include <cohort/partition/host/pass.cuh>
#include <cohort/sort/host/key_order.cuh>
#include <cohort/sort/host/merge_tiles.cuh>
#include <cohort/sort/host/word_sort.cuh>

namespace cohort::detail {

// The route of a sorted tile.
template <unsigned N>
struct tile_order {
  static constexpr unsigned items = N;
  static constexpr bool is_mostly_full = false;

  uint64_t begin;
  cuda::std::array<unsigned, N> origins;

  // An index that is not a constant would put them in local memory.
  COHORT_DEVICE unsigned origin(unsigned k) const {
    unsigned found = origins[0];
    COHORT_UNROLL
    for (unsigned other = 1; other < N; ++other) found = detail::choose(k == other, origins[other], found);
    return found;
  }

  COHORT_DEVICE uint64_t shift(unsigned /*k*/) const { return begin; }
};

// Some of the parts, in any order.
struct part_numbers {
  unsigned* count;
  unsigned* numbers;

  // The whole block calls.
  COHORT_DEVICE void add(unsigned number) const {
    if (arch::thread_index().x == 0) numbers[arch::take_ticket(count)] = number;
  }
};

template <class Code, unsigned Threads>
struct even_storage {
  using spread = spreader<team_t<block_of<Threads>>, Code, word_sort<Threads>::items>;

  typename word_sort<Threads>::storage words;
  alignas(16) unsigned char extremes[per_warp<typename spread::extremes>::bytes(Threads)];
};

// The first 32 bits of a code's distance from the least. The position fills what that leaves free, which spreads equal
// keys.
template <class Code>
class code_fractions {
 public:
  COHORT_DEVICE code_fractions(Code least, Code greatest, unsigned count)
      : least_(least),
        zeros_(arch::leading_zeros(greatest - least)),
        filled_(max_of(zeros_ + 32, 8 * sizeof(Code)) - 8 * sizeof(Code)),
        step_(arch::truncate(arch::divide_roughly(4.29e9F, static_cast<float>(count)))),
        highest_(with_filling(greatest, ~0U)) {}

  COHORT_DEVICE unsigned of(Code code, unsigned position) const { return with_filling(code, position * step_); }
  COHORT_DEVICE unsigned highest() const { return highest_; }
  COHORT_DEVICE unsigned free_bits() const { return filled_; }

 private:
  COHORT_DEVICE unsigned with_filling(Code code, unsigned filling) const {
    return static_cast<unsigned>((code - least_) << zeros_ >> (8 * sizeof(Code) - 32)) |
           static_cast<unsigned>(uint64_t{filling} << filled_ >> 32);
  }

  Code least_;
  unsigned zeros_;
  unsigned filled_;
  unsigned step_;
  unsigned highest_;
};

// What `word_sort` sorts a thread's rows by.
struct rough_places {
  cuda::std::array<unsigned, 8> places;
  unsigned highest;
  bool are_exact;  // whether different keys have different ones
};

// Sorts a tile by the places that `place_rows(codes, extremes)` gives, or returns false having written nothing. The
// stage lies behind `shared`. A column's source may be its `to` or its `spare`.
template <unsigned Threads, class Order, size_t Columns, class Storage, class PlaceRows>
COHORT_DEVICE bool sort_evenly(const raw_table<Columns>& table, const Order& order, uint64_t begin, unsigned count,
                               Storage* shared, PlaceRows place_rows) {
  using sorter = word_sort<Threads>;
  using spread = typename Storage::spread;
  constexpr unsigned n = sorter::items;
  const team_t<block_of<Threads>> team{};
  const moving_tile<block_of<Threads>, Columns> tile(table, reinterpret_cast<unsigned char*>(shared + 1), begin, count);
  sorter words(shared->words, count);
  tile.arrive();

  // A row past the end repeats the last, and so changes neither extreme.
  const auto code_at = [&, keys = tile.template keys<typename Order::key>()](unsigned row) {
    return order.code_of(keys[row]);
  };
  const auto codes = detail::generate<n>([&](unsigned k) { return code_at(min_of(sorter::slot(k), count - 1)); });
  const call_memory<scratch_span> memory{{shared->extremes, sizeof(shared->extremes)}, {}};
  const auto ends = spread::find_extremes(team, per_warp<typename spread::extremes>::in(team, memory), codes,
                                          cohort::arrangement_of<n>(team));
  auto origins = detail::generate<n>([](unsigned k) { return sorter::slot(k); });
  if (ends.greatest != ends.least) {
    const rough_places rough = place_rows(codes, ends);
    if (!words.run(detail::generate<n>([&](unsigned k) { return sorter::make_word(rough.places[k], k); }),
                   rough.highest))
      return false;
    if (rough.are_exact) {
      origins = words.origins();
    } else if (!words.settle_ties([&](unsigned a, unsigned b) { return code_at(a) < code_at(b); }, origins)) {
      return false;
    }
  }
  tile.leave(tile_order<n>{begin, origins});
  return true;
}

template <unsigned Threads>
inline constexpr unsigned even_blocks = min_of(arch::threads_an_sm, 1536) / Threads;

// A block for each part.
template <class Order, size_t Columns, unsigned Threads>
__global__ void COHORT_LAUNCH_BOUNDS(Threads, even_blocks<Threads>)
    sort_even_parts(const __grid_constant__ raw_table<Columns> table, Order order, segment_list parts,
                    part_numbers declined) {
  using code = ordered_t<typename Order::key>;
  using sorter = word_sort<Threads>;
  const row_span part = parts[arch::block_index().x];
  if (part.end == part.begin) return;
  const auto count = static_cast<unsigned>(part.end - part.begin);
  const auto place_rows = [&](const auto& codes, const auto& ends) {
    const code_fractions<code> fractions(ends.least, ends.greatest, count);
    return rough_places{
        detail::generate<sorter::items>([&](unsigned k) { return fractions.of(codes[k], sorter::slot(k)); }),
        fractions.highest(), fractions.free_bits() >= sorter::position_bits};
  };
  if (part.end - part.begin > Threads * sorter::items ||
      !detail::sort_evenly<Threads>(table, order, part.begin, count,
                                    cohort::dynamic_shared<even_storage<code, Threads>>(), place_rows))
    declined.add(arch::block_index().x);
}

// Nearly every part is one tile. The few that chance has made longer are sorted a tile at a time, and then merged. The
// stage takes the place of the sort's scratch. `regroup(origins)` may change the order of a tile.
template <class Order, size_t Columns, class Regroup>
COHORT_DEVICE void sort_part(const raw_table<Columns>& table, const Order& order, const row_span& part,
                             Regroup regroup) {
  using key = typename Order::key;
  const sort_block block;
  const unsigned capacity = block.size() * Order::items;
  const bool merges = part.end - part.begin > capacity;
  const unsigned merge_passes = merges ? bit_width((part.end - part.begin - 1) / capacity) : 0;
  COHORT_NO_UNROLL
  for (uint64_t begin = part.begin; begin < part.end; begin += capacity) {
    const auto count = static_cast<unsigned>(min_of(part.end - begin, capacity));
    auto keys =
        detail::generate<Order::items>([&, first = reinterpret_cast<const key*>(table[0].from) + begin](unsigned k) {
          return detail::read_element(first, min_of(k * block.size() + block.thread_rank(), count - 1));
        });
    COHORT_NO_UNROLL
    for (unsigned c = 1; c < Columns; ++c) {
      if (table[c].from != nullptr)
        detail::prefetch_elements(block.thread_rank(), table[c].from, begin * table[c].size, count * table[c].size);
    }
    const tile_order<Order::items> route{begin, regroup(order.sort_tile(keys, count))};
    const moving_tile<sort_block, Columns> tile(table, cohort::dynamic_shared<unsigned char>(), begin, count,
                                                merge_passes % 2 == 1 ? destination::spare : destination::output);
    tile.arrive();
    tile.leave(route);
    block.sync();
  }
  if (merges) detail::merge_tiles(table, order, part, capacity, merge_passes);
}

// The blocks share out the listed parts. With no list, each takes the part of its own number.
template <class Order, size_t Columns>
__global__ void __launch_bounds__(2 * sort_threads)
    sort_parts(const __grid_constant__ raw_table<Columns> table, Order order, segment_list parts, part_numbers listed) {
  const unsigned blocks = arch::grid_shape().x;
  const unsigned count = listed.count == nullptr ? blocks : *listed.count;
  COHORT_NO_UNROLL
  for (unsigned i = arch::block_index().x; i < count; i += blocks)
    detail::sort_part(table, order, parts[listed.count == nullptr ? i : listed.numbers[i]],
                      [](const auto& origins) { return origins; });
}

}  // namespace cohort::detail
