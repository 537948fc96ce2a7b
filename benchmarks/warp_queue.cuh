// The queue that hand-written kernels keep for a small top-k: sorted across a warp's lanes, and guarded by its last.
#pragma once

#include <cstdint>

namespace bench {

// Greater for a higher score, and then for a lower index.
__device__ inline std::uint64_t merit(float score, unsigned index) {
  const unsigned bits = __float_as_uint(score);
  return std::uint64_t{score < 0 ? ~bits : bits | 1U << 31} << 32 | ~index;
}

__device__ inline unsigned index_of(std::uint64_t merit) { return ~static_cast<unsigned>(merit); }

__device__ inline float score_of(std::uint64_t merit) {
  const auto bits = static_cast<unsigned>(merit >> 32);
  return __uint_as_float(bits >> 31 != 0 ? bits ^ 1U << 31 : ~bits);
}

template <unsigned K>
class warp_queue {
  static constexpr unsigned depth = (K + 31) / 32;

 public:
  [[nodiscard]] __device__ bool wants_any(std::uint64_t own) const { return __any_sync(~0U, own > last_) != 0; }

  __device__ void offer(std::uint64_t own) {
    const unsigned lane = threadIdx.x % 32;
    while (const unsigned waiting = __ballot_sync(~0U, own > last_)) {
      const unsigned first = __ffs(static_cast<int>(waiting)) - 1;
      const std::uint64_t newcomer = __shfl_sync(~0U, own, static_cast<int>(first));
      own = lane == first ? 0 : own;
      std::uint64_t before = __shfl_up_sync(~0U, best_[depth - 1], 1);
      before = lane == 0 ? ~std::uint64_t{0} : before;
#pragma unroll
      for (std::uint64_t& best : best_) {
        const std::uint64_t old = best;
        best = newcomer <= old ? old : newcomer < before ? newcomer : before;
        before = old;
      }
      last_ = __shfl_sync(~0U, best_[(K - 1) % depth], (K - 1) / depth);
    }
  }

  // Calls `visit(rank, merit)` for this lane's.
  template <class Visit>
  __device__ void for_each(Visit visit) const {
#pragma unroll
    for (unsigned j = 0; j < depth; ++j) {
      if (threadIdx.x % 32 * depth + j < K) visit(threadIdx.x % 32 * depth + j, best_[j]);
    }
  }

 private:
  std::uint64_t best_[depth] = {};
  std::uint64_t last_ = 0;
};

}  // namespace bench
