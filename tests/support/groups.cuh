// One maker for each kind of group, so that one test body checks a verb on all of them:
//
//   struct sum_body {
//     int* values;
//     __device__ void operator()(const auto& g, const test::seat& at) const {
//       values[at.slot()] = cohort::reduce(g, values[at.slot()], at.workspace());
//     }
//   };
//
//   TEMPLATE_LIST_TEST_CASE("...", "", test::every_group) {
//     for (const test::roster<TestType>& groups : test::rosters<TestType>()) {
//       INFO(groups);
//       const test::buffer<int> values(groups.slots(), 1);
//       groups.run(sum_body{values.data()});
//       for (const auto [first, size] : groups) ...
//     }
//   }
//
// Each member has a slot. Slots run group by group in rank order, by a host model that does not use cohort, so a
// group's data is one slice of a buffer. Each pair of a maker and a body is one kernel: the shapes vary at run time.
#pragma once

#include <algorithm>
#include <cohort/barrier.cuh>
#include <cohort/call/scratch.cuh>
#include <cohort/group.cuh>
#include <cstddef>
#include <ostream>
#include <tuple>
#include <utility>
#include <vector>

#include "buffer.hpp"
#include "launch.hpp"

namespace test {

// A launch, and a number whose meaning is the maker's.
struct shape {
  config launch;
  unsigned parameter = 0;
};

inline unsigned volume(dim3 dims) { return dims.x * dims.y * dims.z; }

// A maker has its `group` type, `make(parameter)`, its `shapes()`, and `label(thread, parameter)`, which is equal for
// the threads of a block that form one group. `make` is a template so that only device code completes the type. Makers
// of larger groups have `block_label(block, launch)` too.
namespace makers {

inline constexpr int outside = -1;  // the label of a thread that is in no group

using any_block = cohort::this_block<>;

template <class Mapping, class... Synchronizer>
using threads_of_block = cohort::generic_group<cohort::thread_level, any_block, Mapping, Synchronizer...>;

template <class Mapping>
using lanes_of_warp = cohort::generic_group<cohort::thread_level, cohort::this_warp<>, Mapping>;

template <class Group>
struct whole {
  using group = Group;
  __device__ static Group make(unsigned /*parameter*/) { return {}; }
  static int label(unsigned /*thread*/, unsigned /*parameter*/) { return 0; }
};

struct thread : whole<cohort::this_thread<>> {
  static std::vector<shape> shapes() { return {{{.block = 3}}}; }
  static int label(unsigned thread, unsigned /*parameter*/) { return thread; }
};

// Full and short warps.
struct warp : whole<cohort::this_warp<>> {
  static std::vector<shape> shapes() { return {{{.block = 1}}, {{.block = {7, 5}}}, {{.block = 63}}, {{.block = 81}}}; }
  static int label(unsigned thread, unsigned /*parameter*/) { return thread / 32; }
};

// Static lanes for N up to 32; above that, warps at an automatic named barrier.
template <unsigned N>
struct tile {
  using parent = cohort::this_block<cohort::hierarchy<cohort::max_block_size<4 * N>>>;
  using group = decltype(cohort::tile<N>(std::declval<parent>()));
  template <class Group = group>
  __device__ static Group make(unsigned /*parameter*/) {
    return cohort::tile<N>(parent{});
  }
  static std::vector<shape> shapes() { return {{{.block = N}}, {{.block = {N, 3}}}, {{.block = 4 * N}}}; }
  static int label(unsigned thread, unsigned /*parameter*/) { return thread / N; }
};

using lane_tile = tile<8>;
using warp_tile = tile<32>;
using multi_warp_tile = tile<64>;

// Consecutive lanes, `parameter` to a group, and a smaller group at the end of each warp.
struct lane_runs {
  using group = lanes_of_warp<cohort::group_by<cohort::dynamic_extent, cohort::ragged_t>>;
  template <class Group = group>
  __device__ static Group make(unsigned parameter) {
    return {cohort::gpu_thread, cohort::this_warp<>{}, cohort::group_by{parameter, cohort::ragged}};
  }
  static std::vector<shape> shapes() { return {{{.block = 40}, 5}, {{.block = 64}, 31}, {{.block = 49}, 32}}; }
  static int label(unsigned thread, unsigned parameter) { return thread / 32 * 32 + thread % 32 / parameter; }
};

// The lanes whose bit is set in `parameter`, and the others.
struct scattered_lanes {
  using group = lanes_of_warp<cohort::binary_partition<bool>>;
  template <class Group = group>
  __device__ static Group make(unsigned parameter) {
    const cohort::this_warp<> parent;
    return {cohort::gpu_thread, parent, cohort::binary_partition{(parameter >> parent.thread_rank() & 1U) != 0}};
  }
  static std::vector<shape> shapes() {
    return {{{.block = 32}, 0x40000212}, {{.block = 53}, 0x9d2c5680}, {{.block = 32}, 0x80000000}, {{.block = 33}, 0}};
  }
  static int label(unsigned thread, unsigned parameter) { return thread / 32 * 2 + (parameter >> thread % 32 & 1U); }
};

struct block : whole<any_block> {
  static std::vector<shape> shapes() {
    return {{{.block = 1}},   {{.block = 17}},        {{.grid = 2, .block = 33}}, {{.block = 64}},
            {{.block = 129}}, {{.block = {6, 5, 6}}}, {{.block = 322}},           {{.block = 1024}}};
  }
};

template <unsigned X, unsigned Y = 1>
struct block_of : whole<cohort::this_block<cohort::hierarchy<cohort::block_dims<X, Y>>>> {
  static std::vector<shape> shapes() { return {{{.grid = 2, .block = {X, Y}}}}; }
};

using static_block = block_of<48, 2>;

// Every `parameter`-th warp. The block's last warp may be short.
struct strided_warps {
  using group =
      cohort::generic_group<cohort::warp_level, any_block, cohort::stride_by<>, cohort::interwarp_synchronizer<1>>;
  template <class Group = group>
  __device__ static Group make(unsigned parameter) {
    return {cohort::warp, any_block{}, cohort::stride_by{parameter}, cohort::interwarp_synchronizer<1>{}};
  }
  static std::vector<shape> shapes() { return {{{.block = 192}, 2}, {{.block = 130}, 2}, {{.block = 101}, 3}}; }
  static int label(unsigned thread, unsigned parameter) { return thread / 32 % parameter; }
};

using block_barrier = cuda::barrier<cuda::thread_scope_block>;
using barriers = cohort::barrier_synchronizer<cuda::thread_scope_block, 8>;

// Bytes, because nvcc warns about the constructor of a __shared__ cuda::barrier.
// An array for each maker: unoptimised, kernels that shared one would also make room for each other's scratch.
template <class Maker>
__device__ barriers shared_barriers() {
  __shared__ __align__(16) unsigned char storage[8 * sizeof(block_barrier)];
  return barriers{cuda::std::span<block_barrier, 8>{reinterpret_cast<block_barrier*>(storage), 8}};
}

// Consecutive threads, `parameter` to a group, across the ends of warps. The rest are in no group.
struct straddling_threads {
  using group = threads_of_block<cohort::group_by<cohort::dynamic_extent, cohort::non_exhaustive_t>, barriers>;
  template <class Group = group>
  __device__ static Group make(unsigned parameter) {
    return {cohort::gpu_thread, any_block{}, cohort::group_by{parameter, cohort::non_exhaustive},
            shared_barriers<straddling_threads>()};
  }
  static std::vector<shape> shapes() { return {{{.block = 49}, 7}, {{.block = 150}, 70}, {{.block = 3}, 1}}; }
  static int label(unsigned thread, unsigned parameter) { return thread / parameter; }
  static unsigned members(unsigned threads, unsigned parameter) { return threads / parameter * parameter; }
};

// Every `parameter`-th thread of the block.
struct strided_threads {
  using group = threads_of_block<cohort::stride_by<>, barriers>;
  template <class Group = group>
  __device__ static Group make(unsigned parameter) {
    return {cohort::gpu_thread, any_block{}, cohort::stride_by{parameter}, shared_barriers<strided_threads>()};
  }
  static std::vector<shape> shapes() { return {{{.block = 100}, 3}, {{.block = 37}, 5}}; }
  static int label(unsigned thread, unsigned parameter) { return thread % parameter; }
};

// Runs of `parameter` warps, and a smaller last one, at the block's barrier: all siblings must call together.
struct virtual_warps {
  using mapping = cohort::group_by<cohort::dynamic_extent, cohort::ragged_t>;
  using group = cohort::virtual_group<cohort::warp_level, any_block, mapping>;
  template <class Group = group>
  __device__ static Group make(unsigned parameter) {
    return {cohort::warp, any_block{}, mapping{parameter}};
  }
  static std::vector<shape> shapes() { return {{{.block = 160}, 3}, {{.block = 70}, 2}}; }
  static int label(unsigned thread, unsigned parameter) { return thread / 32 / parameter; }
};

// Without the hardware for clusters, only the shapes whose cluster is one block.
struct cluster : whole<cohort::this_cluster<>> {
  static std::vector<shape> shapes() {
    if (!has_clusters()) return {{{.grid = 2, .block = 40}}};
    return {{{.grid = 2, .block = 40}},
            {{.grid = 6, .block = 33, .cluster = 3}},
            {{.grid = {4, 2, 2}, .block = 5, .cluster = {2, 2, 2}}},
            {{.grid = 16, .block = 64, .cluster = 16}}};
  }
  static unsigned block_label(unsigned block, const config& launch) {
    const dim3 grid = launch.grid;
    const dim3 size = launch.cluster;
    return block % grid.x / size.x +
           grid.x * (block / grid.x % grid.y / size.y + grid.y * (block / grid.x / grid.y / size.z));
  }
};

// A cooperative launch.
struct grid : whole<cohort::this_grid<>> {
  static std::vector<shape> shapes() {
    return {{{.grid = 1, .block = 40, .cooperative = true}},
            {{.grid = {3, 2}, .block = 65, .cooperative = true}},
            {{.grid = 37, .block = 3, .cooperative = true}},
            {{.grid = 34, .block = 32, .cooperative = true}}};
  }
  static unsigned block_label(unsigned /*block*/, const config& /*launch*/) { return 0; }
};

}  // namespace makers

// Lists for TEMPLATE_LIST_TEST_CASE.
template <class... Lists>
using joined = decltype(std::tuple_cat(Lists{}...));

using warp_groups = std::tuple<makers::thread, makers::warp, makers::lane_tile, makers::lane_runs,  //
                               makers::scattered_lanes>;
using block_groups = std::tuple<makers::block, makers::static_block, makers::multi_warp_tile, makers::strided_warps,
                                makers::straddling_threads, makers::strided_threads>;
using multi_block_groups = std::tuple<makers::cluster, makers::grid>;
using groups_with_own_barrier = joined<warp_groups, block_groups, multi_block_groups>;
using every_group = joined<groups_with_own_barrier, std::tuple<makers::virtual_warps>>;

// A thread's place by the host's model.
struct seat {
  unsigned group = 0;  // among all the groups of the launch
  unsigned first = 0;  // the slot of rank 0
  unsigned rank = 0;
  unsigned size = 0;  // 0 for a thread that is in no group
  std::byte* global = nullptr;

  static constexpr std::size_t workspace_size = 262144;

  [[nodiscard]] __device__ unsigned slot() const { return first + rank; }
  [[nodiscard]] __device__ cohort::workspace workspace() const {
    return cohort::workspace{cuda::std::span<std::byte>{global, workspace_size}};
  }
};

template <class Maker, class Body>
__global__ void __launch_bounds__(1024) run_on_group(const seat* seats, unsigned parameter, Body body) {
  const unsigned block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
  const seat at = seats[threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * (threadIdx.z + blockDim.z * block))];
  const typename Maker::group g = Maker::make(parameter);
  if (at.size != 0) body(g, at);
}

// The slots of one group.
struct extent {
  unsigned first;
  unsigned size;
};

// The groups of one launch, as a range of `extent`s.
class seating {
 public:
  using labels = std::vector<std::pair<unsigned, int>>;  // of each thread's block, and of the thread in it

  seating(const shape& form, const labels& of_threads) : shape_{form}, seats_(of_threads.size()) {
    std::vector<bool> seated(seats_.size());
    for (std::size_t root = 0; root < seats_.size(); ++root) {
      if (seated[root] || of_threads[root].second == makers::outside) continue;
      const auto size = static_cast<unsigned>(std::count(of_threads.begin(), of_threads.end(), of_threads[root]));
      for (unsigned thread = root, rank = 0; rank < size; ++thread) {
        if (of_threads[thread] != of_threads[root]) continue;
        seats_[thread] = {.group = count(), .first = slots_, .rank = rank++, .size = size};
        seated[thread] = true;
      }
      groups_.push_back({slots_, size});
      slots_ += size;
    }
  }

  [[nodiscard]] auto begin() const { return groups_.begin(); }
  [[nodiscard]] auto end() const { return groups_.end(); }
  [[nodiscard]] extent operator[](std::size_t group) const { return groups_[group]; }
  [[nodiscard]] unsigned count() const { return groups_.size(); }
  [[nodiscard]] unsigned slots() const { return slots_; }
  [[nodiscard]] const config& launch_config() const { return shape_.launch; }

  friend std::ostream& operator<<(std::ostream& out, const seating& groups) {
    const config& launch = groups.shape_.launch;
    return out << volume(launch.grid) << " blocks of " << volume(launch.block) << " in clusters of "
               << volume(launch.cluster) << ", parameter " << groups.shape_.parameter;
  }

 protected:
  shape shape_;
  std::vector<seat> seats_;

 private:
  std::vector<extent> groups_;
  unsigned slots_ = 0;
};

template <class Maker>
class roster : public seating {
 public:
  explicit roster(const shape& form) : seating{form, labels_of(form)} {}

  // Launches once. Every member calls `body(group, seat)`.
  template <class Body>
  void run(const Body& body, std::size_t shared_bytes = 0) const {
    const buffer<std::byte> global(shape_.launch.cooperative ? seat::workspace_size : 16, std::byte{0});
    std::vector<seat> seats = seats_;
    for (seat& at : seats) at.global = global.data();
    const buffer<seat> on_device{seats};
    config with_memory = shape_.launch;
    with_memory.shared_bytes = shared_bytes;
    launch(with_memory, run_on_group<Maker, Body>, on_device.data(), shape_.parameter, body);
  }

 private:
  static labels labels_of(const shape& form) {
    const unsigned threads = volume(form.launch.block);
    unsigned members = threads;
    if constexpr (requires { Maker::members; }) members = Maker::members(threads, form.parameter);
    labels result;
    for (unsigned block = 0; block < volume(form.launch.grid); ++block) {
      unsigned owner = block;
      if constexpr (requires { Maker::block_label; }) owner = Maker::block_label(block, form.launch);
      for (unsigned thread = 0; thread < threads; ++thread) {
        result.emplace_back(owner, thread < members ? Maker::label(thread, form.parameter) : makers::outside);
      }
    }
    return result;
  }
};

// A roster for each of a maker's shapes.
template <class Maker>
std::vector<roster<Maker>> rosters() {
  std::vector<roster<Maker>> result;
  for (const shape& form : Maker::shapes()) result.emplace_back(form);
  return result;
}

}  // namespace test
