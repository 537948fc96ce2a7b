// Runs a grid in waves. A wave is the blocks that are resident together: some clusters, or a whole cooperative grid.
// Workers, stacks and sanitizer identities are costly to make, so one machine keeps them for every launch.
#pragma once

#include <cfenv>
#include <cohort/sim/lifetime.hpp>
#include <cohort/sim/order.hpp>
#include <cohort/sim/report.hpp>
#include <cstdint>
#include <exception>
#include <utility>
#include <vector>

namespace cohort::sim::detail {

class machine {
 public:
  // Never destroyed, because its workers outlive main. A forked child has none of them, and starts a new machine.
  static machine& instance() {
    static machine* current = [] {
      pthread_atfork(nullptr, nullptr, [] { current = new machine(current); });
      return new machine(nullptr);
    }();
    return *current;
  }

  void run(const config& shape, void (*run_kernel)(const void*), const void* kernel) {
    const exclusive_use lock(mutex_);
    const unwatched scope;
    const default_arithmetic as_on_a_gpu;
    grid_.shape = shape;
    grid_.run_kernel = run_kernel;
    grid_.kernel = kernel;
    grid_.arrived_threads = 0;
    grid_.arrivals.reset();
    plan_waves();
    reserve();

    current_grid = &grid_;
    gridDim = shape.grid;
    blockDim = shape.block;
    const actor host = current_actor();
    for (unsigned i = 0; i < banks_ * wave_clusters_; ++i) {
      clusters_[i]->start.reset();
      clusters_[i]->start.release(host);
    }
    start_wave();
    pass_turn(host_worker());
    serve(host_worker());
    for (unsigned i = 0; i < banks_ * wave_blocks_; ++i) blocks_[i]->exits.acquire(host);
    current_grid = nullptr;
    if (grid_.failure) std::rethrow_exception(std::exchange(grid_.failure, nullptr));
  }

 private:
  // A launch is deadlocked after this many yields with no barrier completed, atomic changed or thread exited.
  static constexpr std::uint64_t max_idle_spins = 1 << 20;
  // Changing workers takes about as long as this many yields.
  static constexpr std::uint64_t spins_per_handover = 64;

  struct exclusive_use {
    pthread_mutex_t& mutex;
    explicit exclusive_use(pthread_mutex_t& to_lock) : mutex(to_lock) { pthread_mutex_lock(&mutex); }
    exclusive_use(const exclusive_use&) = delete;
    ~exclusive_use() { pthread_mutex_unlock(&mutex); }
  };

  // Whatever the host has set, kernels round to nearest and keep denormals. Workers inherit this when they start.
  struct default_arithmetic {
    std::fenv_t hosts{};
    default_arithmetic() {
      std::fegetenv(&hosts);
      std::fesetenv(FE_DFL_ENV);
    }
    default_arithmetic(const default_arithmetic&) = delete;
    ~default_arithmetic() { std::fesetenv(&hosts); }
  };

  explicit machine(machine* parents) : parents_(parents) {}

  // The first block runs on the caller's thread, so that most launches never leave it.
  worker& host_worker() { return blocks_[0]->os_thread; }

  void plan_waves() {
    const config& shape = grid_.shape;
    block_threads_ = static_cast<unsigned>(volume(shape.block));
    cluster_blocks_ = static_cast<unsigned>(volume(shape.cluster));
    wave_blocks_ = static_cast<unsigned>(resident_blocks(shape));
    wave_clusters_ = wave_blocks_ / cluster_blocks_;
    cluster_count_ = volume(shape.grid) / cluster_blocks_;
    wave_count_ = (cluster_count_ + wave_clusters_ - 1) / wave_clusters_;
    next_wave_ = 0;
    // A wave is ordered after the last one that used its memory. Waves that alternate between two banks of memory
    // stay unordered, so ThreadSanitizer sees races between blocks.
    banks_ = checks_races && wave_count_ > 1 && wave_blocks_ * block_threads_ <= 2 * max_block_threads ? 2 : 1;
  }

  void reserve() {
    if (blocks_.empty()) blocks_.push_back(new block_state);
    host_worker().adopt_calling_thread();
    while (blocks_.size() < banks_ * wave_blocks_) {
      auto* block = new block_state;
      block->os_thread.spawn(host_worker(), [](worker& self) { instance().serve(self); });
      blocks_.push_back(block);
    }
    while (clusters_.size() < banks_ * wave_clusters_) clusters_.push_back(new cluster_state);
    while (fibers_.size() < banks_ * wave_blocks_ * block_threads_) {
      fiber fresh;
      allocate_fiber(fresh, fibers_.size());
      fibers_.push_back(new fiber(fresh));
    }
    for (unsigned i = 0; i < banks_ * wave_blocks_; ++i) {
      blocks_[i]->threads.resize(block_threads_);
      allocate_dynamic_shared(*blocks_[i], grid_.shape.shared_bytes);
    }
  }

  void start_wave() {
    const auto bank = static_cast<unsigned>(next_wave_ % banks_);
    const std::uint64_t first = next_wave_++ * wave_clusters_;
    const auto clusters =
        static_cast<unsigned>(cluster_count_ - first < wave_clusters_ ? cluster_count_ - first : wave_clusters_);
    for (unsigned i = 0; i < clusters; ++i) {
      const unsigned cluster = bank * wave_clusters_ + i;
      const unsigned block = cluster * cluster_blocks_;
      const std::uint64_t rank = wave_count_ == 1 ? i : permuted(first + i, cluster_count_, grid_.shape.seed);
      start_cluster(*clusters_[cluster], rank, &blocks_[block], &fibers_[block * block_threads_]);
    }
    const unsigned blocks = clusters * cluster_blocks_;
    unsigned order[max_resident_blocks];
    permute(order, blocks, grid_.shape.seed, ~first);
    grid_.resident.resize(blocks);
    for (unsigned i = 0; i < blocks; ++i) grid_.resident[i] = blocks_[bank * wave_blocks_ + order[i]];
    note_progress();
  }

  block_state* first_runnable_block() const {
    for (block_state* block : grid_.resident) {
      if (!block->runnable.empty()) return block;
    }
    return nullptr;
  }

  // The next block of this wave to run, or null when the wave has ended or failed.
  block_state* choose_in_wave() {
    if (grid_.failure) return nullptr;
    if (block_state* block = first_runnable_block()) return block;

    bool any_alive = false;
    for (block_state* block : grid_.resident) {
      any_alive = any_alive || block->alive_warps;
      std::swap(block->runnable, block->spinning);
    }
    if (!any_alive) return nullptr;
    block_state* block = first_runnable_block();
    if (block && grid_.idle_spins < max_idle_spins) return block;
    grid_.failure = std::make_exception_ptr(error(describe_deadlock(grid_)));
    return nullptr;
  }

  block_state* choose_block() {
    if (block_state* block = choose_in_wave()) return block;
    for (block_state* block : grid_.resident) vacate_block(*block);
    if (grid_.failure || next_wave_ == wave_count_) return nullptr;
    start_wave();
    return first_runnable_block();
  }

  // Returns when it is the turn of this worker's block or, for the host, when the launch is over.
  void pass_turn(worker& self) {
    turn_ = choose_block();
    worker& next = turn_ ? turn_->os_thread : host_worker();
    if (&next != &self) grid_.idle_spins += spins_per_handover;
    self.pass_to(next);
  }

  void serve(worker& self) {
    while (turn_) {
      block_state& block = *turn_;
      blockIdx = block.index;
      switch_fibers(self.home, next_fiber(block), leaving::for_now);
      if (!block.alive_warps && !grid_.failure) retire_shared_memory(block);
      pass_turn(self);
    }
  }

  [[maybe_unused]] machine* parents_;  // Kept within reach of LeakSanitizer.
  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  std::vector<fiber*> fibers_;
  std::vector<block_state*> blocks_;
  std::vector<cluster_state*> clusters_;

  grid_state grid_;
  block_state* turn_ = nullptr;
  unsigned block_threads_ = 0;
  unsigned cluster_blocks_ = 0;
  unsigned wave_blocks_ = 0;
  unsigned wave_clusters_ = 0;
  unsigned banks_ = 1;
  std::uint64_t cluster_count_ = 0;
  std::uint64_t wave_count_ = 0;
  std::uint64_t next_wave_ = 0;
};

}  // namespace cohort::sim::detail
