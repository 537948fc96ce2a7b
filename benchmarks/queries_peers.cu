#include <thrust/iterator/zip_iterator.h>

#include <cub/block/block_reduce.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_run_length_encode.cuh>
#include <cub/device/device_select.cuh>

#include "jobs_peers.cuh"
#include "queries.cuh"

namespace bench::queries {
namespace {

using word = unsigned long long;

template <class T>
__device__ pack<T, 4> four_at(const T* column, std::size_t i) {
  return reinterpret_cast<const pack<T, 4>*>(column)[i];
}

__device__ void add_from_warp(money* total, money own) {
  for (int distance = 16; distance > 0; distance /= 2) own += __shfl_xor_sync(~0U, own, distance);
  if (threadIdx.x % 32 == 0) atomicAdd(reinterpret_cast<word*>(total), own);
}

__global__ void __launch_bounds__(256) sum_by_hand(filtered_sum job) {
  money own = 0;
  for (std::size_t i = grid_rank(); i < job.lines.rows / 4; i += grid_size()) {
    const auto shipped = four_at(job.lines.shipped, i);
    const auto discount = four_at(job.lines.discount, i);
    const auto quantity = four_at(job.lines.quantity, i);
#pragma unroll
    for (int k = 0; k < 4; ++k) own += job.of(shipped.values[k], discount.values[k], quantity.values[k], 4 * i + k);
  }
  add_from_warp(job.total, own);
}

struct revenue_at {
  filtered_sum job;

  __device__ money operator()(unsigned i) const {
    return job.of(job.lines.shipped[i], job.lines.discount[i], job.lines.quantity[i], i);
  }
};

void enter_filtered_sum(row& r, const filtered_sum& job) {
  enter_cub(r, "DeviceReduce", [&](void* storage, std::size_t& bytes) {
    return cub::DeviceReduce::Sum(storage, bytes, at_each_index(revenue_at{job}), job.total, job.lines.rows, stream());
  });
  r.peer("by hand", [&] {
    clear_on_stream(job.total, 1);
    launch(on_stream(8 * sm_count(), 256), sum_by_hand, job);
  });
}

constexpr int all_terms = summary::groups * summary::terms;

// Each thread has all the totals, in registers or in a column of shared memory.
template <bool InRegisters>
__global__ void __launch_bounds__(128, InRegisters ? 4 : 6) summarise_by_hand(summary job) {
  __shared__ money columns[InRegisters ? 1 : all_terms][128];
  money own[all_terms] = {};
  for (int i = 0; i < all_terms && !InRegisters; ++i) columns[i][threadIdx.x] = 0;
  const lines_table& t = job.lines;
  for (std::size_t at = grid_rank(); at < t.rows / 4; at += grid_size()) {
    const pack<int, 4> numbers[] = {four_at(t.shipped, at), four_at(t.quantity, at), four_at(t.price, at),
                                    four_at(t.discount, at), four_at(t.tax, at)};
    const auto flag = four_at(t.flag, at);
    const auto status = four_at(t.status, at);
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      const int group = summary::group_of(numbers[0].values[k], flag.values[k], status.values[k]);
      const auto terms =
          summary::terms_of(numbers[1].values[k], numbers[2].values[k], numbers[3].values[k], numbers[4].values[k]);
#pragma unroll
      for (int i = 0; i < (InRegisters ? all_terms : summary::terms); ++i) {
        if (InRegisters && group == i / summary::terms) own[i] += terms[i % summary::terms];
        if (!InRegisters && group >= 0) columns[group * summary::terms + i][threadIdx.x] += terms[i];
      }
    }
  }
#pragma unroll
  for (int i = 0; i < all_terms; ++i)
    add_from_warp(job.totals->data() + i, InRegisters ? own[i] : columns[i][threadIdx.x]);
}

void enter_summary(row& r, const summary& job) {
  for (const bool in_registers : {true, false}) {
    r.peer(in_registers ? "by hand, registers" : "by hand, shared memory", [&] {
      clear_on_stream(job.totals, summary::groups);
      launch(on_stream((in_registers ? 4 : 6) * sm_count(), 128),
             in_registers ? summarise_by_hand<true> : summarise_by_hand<false>, job);
    });
  }
}

using sum_and_count = cuda::std::tuple<money, unsigned>;

struct with_count {
  __device__ sum_and_count operator()(int value) const { return {value, 1}; }
};

struct add_both {
  __device__ sum_and_count operator()(const sum_and_count& a, const sum_and_count& b) const {
    return {cuda::std::get<0>(a) + cuda::std::get<0>(b), cuda::std::get<1>(a) + cuda::std::get<1>(b)};
  }
};

struct widen {
  __device__ money operator()(int value) const { return value; }
};

void enter_group_by(row& r, const group_by& job) {
  const cub_storage room;
  const auto sort_and_reduce = [&](auto convert, auto out, auto add) {
    require(cub::DeviceRadixSort::SortPairs(room.data(), room.bytes(), job.keys, job.sorted_keys, job.values,
                                            job.sorted_values, job.rows, 0, job.key_bits, stream()));
    require(cub::DeviceReduce::ReduceByKey(room.data(), room.bytes(), job.sorted_keys, job.distinct,
                                           thrust::make_transform_iterator(job.sorted_values, convert), out, job.groups,
                                           add, job.rows, stream()));
  };
  r.peer("SortPairs, ReduceByKey",
         [&] { sort_and_reduce(with_count{}, thrust::make_zip_iterator(job.sums, job.counts), add_both{}); });
  r.peer("SortPairs, ReduceByKey, Encode", [&] {
    sort_and_reduce(widen{}, job.sums, cuda::std::plus<>{});
    require(cub::DeviceRunLengthEncode::Encode(room.data(), room.bytes(), job.sorted_keys, job.distinct, job.counts,
                                               job.groups, job.rows, stream()));
  });
}

__device__ word score_of(money revenue, int date) { return revenue << 12 | (4095 - date); }

// An order's key and date, or a line's order and amount. A negative key marks a row that the query drops.
struct alignas(8) keyed {
  int key;
  int value;

  __device__ bool operator==(const keyed& other) const { return key == other.key; }
};

struct is_kept {
  __device__ bool operator()(keyed row) const { return row.key >= 0; }
};

struct amount_of {
  __device__ money operator()(keyed row) const { return row.value; }
};

struct order_at {
  top_orders job;

  __device__ keyed operator()(unsigned i) const {
    const int date = job.orders.date[i];
    return {date < job.today && job.is_open(date, job.orders.customer[i]) ? job.orders.key[i] : -1, date};
  }
};

struct line_at {
  top_orders job;
  const keyed* open;
  unsigned count;

  __device__ keyed operator()(unsigned i) const {
    const lines_table& t = job.lines;
    if (t.shipped[i] <= job.today) return {-1, 0};
    const int key = t.order[i];
    const unsigned order = partition_point(count - 1, [&](unsigned at) { return open[at].key < key; });
    if (open[order].key != key) return {-1, 0};
    return {static_cast<int>(order), static_cast<int>(job.unshipped(t.shipped[i], t.price[i], t.discount[i]))};
  }
};

struct candidate {
  word score;
  int key;
};

struct better {
  __device__ candidate operator()(const candidate& a, const candidate& b) const { return a.score > b.score ? a : b; }
};

// Each block takes the best of its share k times.
template <class Read, class Write>
__global__ void __launch_bounds__(256) best_in_blocks(const unsigned* count, unsigned known, Read read, Write write) {
  using block_reduce = cub::BlockReduce<candidate, 256>;
  __shared__ typename block_reduce::TempStorage storage;
  __shared__ word taken;
  const unsigned size = count != nullptr ? *count : known;
  const auto own_best = [&](word below) {
    candidate own{};
    for (std::size_t i = grid_rank(); i < size; i += grid_size()) {
      if (const candidate next = read(i); next.score < below) own = better{}(own, next);
    }
    return own;
  };
  candidate own = own_best(~word{0});
  for (unsigned round = 0; round < top_orders::k; ++round) {
    const candidate best = block_reduce(storage).Reduce(own, better{});
    if (threadIdx.x == 0) {
      taken = best.score;
      write(blockIdx.x * top_orders::k + round, best);
    }
    __syncthreads();
    if (own.score == taken) own = own_best(taken);
  }
}

template <class Read>
void write_best(const top_orders& job, candidate* of_blocks, Read read) {
  const unsigned blocks = 4 * sm_count();
  const auto post = [of_blocks] __device__(unsigned i, candidate best) { of_blocks[i] = best; };
  const auto posted = [of_blocks] __device__(std::size_t i) { return of_blocks[i]; };
  const auto finish = [out = job.best] __device__(unsigned i, candidate best) { out[i] = best.key; };
  best_in_blocks<<<blocks, 256, 0, stream()>>>(job.kept, 0, read, post);
  best_in_blocks<<<1, 256, 0, stream()>>>(nullptr, blocks * job.k, posted, finish);
}

struct join_memory {
  keyed* open;
  keyed* matches;
  keyed* groups;
  word* scores;
  candidate* of_blocks;
};

void select_orders(const top_orders& job, const cub_storage& room, keyed* open) {
  require(cub::DeviceSelect::If(room.data(), room.bytes(), at_each_index(order_at{job}), open, job.kept,
                                job.orders.rows, is_kept{}, stream()));
}

void join_with_cub(const top_orders& job, const cub_storage& room, const join_memory& memory) {
  select_orders(job, room, memory.open);
  require(cub::DeviceSelect::If(room.data(), room.bytes(), at_each_index(line_at{job, memory.open, fetch(job.kept)}),
                                memory.matches, job.kept, job.lines.rows, is_kept{}, stream()));
  require(cub::DeviceReduce::ReduceByKey(room.data(), room.bytes(), memory.matches, memory.groups,
                                         thrust::make_transform_iterator(memory.matches, amount_of{}), job.revenue,
                                         job.kept, cuda::std::plus<>{}, fetch(job.kept), stream()));
  const unsigned groups = fetch(job.kept);
  thread_for_each(groups, [job, memory] __device__(unsigned g) {
    const keyed order = memory.open[memory.groups[g].key];
    memory.scores[g] = score_of(job.revenue[g], order.value);
    job.keys[g] = order.key;
  });
  require(cub::DeviceRadixSort::SortPairsDescending(room.data(), room.bytes(), memory.scores, memory.scores + groups,
                                                    job.keys, job.dates, groups, 0, 46, stream()));
  require(cudaMemcpyAsync(job.best, job.dates, job.k * sizeof(int), cudaMemcpyDeviceToDevice, stream()));
}

// The plan that cohort's side takes: each open order finds its own lines.
void join_by_search(const top_orders& job, const cub_storage& room, const join_memory& memory) {
  select_orders(job, room, memory.open);
  const auto total = [job, memory] __device__(std::size_t thread) {
    const lines_table& t = job.lines;
    for (std::size_t i = thread; i < *job.kept; i += grid_size()) {
      const keyed order = memory.open[i];
      money revenue = 0;
      for (unsigned at = partition_point(t.rows, [&](unsigned line) { return t.order[line] < order.key; });
           at < t.rows && t.order[at] == order.key; ++at) {
        if (t.shipped[at] > job.today) revenue += job.unshipped(t.shipped[at], t.price[at], t.discount[at]);
      }
      memory.scores[i] = score_of(revenue, order.value);
    }
  };
  thread_for_each(sm_count() * 2048, total);
  write_best(job, memory.of_blocks,
             [memory] __device__(std::size_t i) { return candidate{memory.scores[i], memory.open[i].key}; });
}

void join_by_hashing(const top_orders& job, const join_memory& memory) {
  constexpr unsigned slot_bits = 22;
  constexpr unsigned slots = 1U << slot_bits;
  constexpr unsigned multiplier = 0x9e3779b1U;
  clear_on_stream(job.keys, slots);
  clear_on_stream(job.revenue, slots);
  clear_on_stream(job.kept, 1);
  thread_for_each(job.orders.rows, [job] __device__(unsigned i) {
    const keyed order = order_at{job}(i);
    if (order.key < 0) return;
    unsigned slot = order.key * multiplier >> (32 - slot_bits);
    while (atomicCAS(job.keys + slot, 0, order.key) != 0) slot = (slot + 1) % slots;
    job.dates[slot] = order.value;
  });
  thread_for_each(job.lines.rows / 4, [job] __device__(unsigned i) {
    const auto shipped = four_at(job.lines.shipped, i);
    const auto orders = four_at(job.lines.order, i);
#pragma unroll
    for (unsigned k = 0; k < 4; ++k) {
      if (shipped.values[k] <= job.today) continue;
      unsigned slot = orders.values[k] * multiplier >> (32 - slot_bits);
      int seen = __ldg(job.keys + slot);
      while (seen != 0 && seen != orders.values[k]) seen = __ldg(job.keys + (slot = (slot + 1) % slots));
      if (seen == 0) continue;
      const money amount = job.unshipped(shipped.values[k], job.lines.price[4 * i + k], job.lines.discount[4 * i + k]);
      if (atomicAdd(reinterpret_cast<word*>(job.revenue) + slot, amount) == 0)
        job.begins[atomicAdd(job.kept, 1)] = slot;
    }
  });
  write_best(job, memory.of_blocks, [job] __device__(std::size_t i) {
    const unsigned slot = job.begins[i];
    return candidate{score_of(job.revenue[slot], job.dates[slot]), job.keys[slot]};
  });
}

void enter_top_orders(row& r, const top_orders& job) {
  constexpr std::size_t orders = orders_table::rows;
  const cub_storage room;
  const buffer<keyed> rows(2 * orders + lines_table::rows);
  const buffer<word> scores(2 * orders);
  const buffer<candidate> of_blocks(orders);
  const join_memory memory{rows.data(), rows.data() + 2 * orders, rows.data() + orders, scores.data(),
                           of_blocks.data()};
  if (!job.by_hand)
    return enter_waiting(r, "Select, ReduceByKey, SortPairs", [&] { join_with_cub(job, room, memory); });
  r.peer("hash join by hand", [&] { join_by_hashing(job, memory); });
  r.peer("Select, then a search by hand", [&] { join_by_search(job, room, memory); });
}

const peers<filtered_sum> for_filtered_sum{enter_filtered_sum};
const peers<summary> for_summary{enter_summary};
const peers<group_by> for_group_by{enter_group_by};
const peers<top_orders> for_top_orders{enter_top_orders};

}  // namespace
}  // namespace bench::queries
