// Instructions that exchange one word between the lanes of a warp. None of them orders memory.
#pragma once

#include <cohort/arch/config.cuh>

namespace cohort::detail::arch {

enum class lane_move : unsigned char { index, up, down, butterfly };

// One of the four shuffle instructions. `width` splits the warp into equal sets of lanes that shuffle separately.
template <lane_move Move>
COHORT_DEVICE unsigned shuffle(unsigned mask, unsigned word, unsigned operand, int width) {
  if constexpr (Move == lane_move::index) {
    return __shfl_sync(mask, word, static_cast<int>(operand), width);
  } else if constexpr (Move == lane_move::up) {
    return __shfl_up_sync(mask, word, operand, width);
  } else if constexpr (Move == lane_move::down) {
    return __shfl_down_sync(mask, word, operand, width);
  } else {
    return __shfl_xor_sync(mask, word, static_cast<int>(operand), width);
  }
}

COHORT_DEVICE unsigned active_lanes() { return __activemask(); }
COHORT_DEVICE unsigned ballot(unsigned mask, bool flag) { return __ballot_sync(mask, flag ? 1 : 0); }

// Returns `condition`, which must be the same in the whole warp. The vote tells the compiler so, and it then branches
// on the result without reconverging afterwards.
COHORT_DEVICE bool warp_agrees(bool condition) { return __any_sync(all_lanes, condition ? 1 : 0) != 0; }

// The mask of those `lanes` whose `flag` agrees with this lane's: both zero, or both nonzero. All 32 lanes must call.
COHORT_DEVICE unsigned lanes_agreeing(unsigned lanes, unsigned flag) {
#ifdef __CUDA_ARCH__
  // Left to itself, the compiler takes twice the instructions.
  asm volatile("{ .reg .pred set; .reg .b32 votes; setp.ne.u32 set, %1, 0; vote.sync.ballot.b32 votes, set, -1;"
               "@!set not.b32 votes, votes; and.b32 %0, %0, votes; }"
               : "+r"(lanes)
               : "r"(flag));
  return lanes;
#else
  const unsigned votes = ballot(all_lanes, flag != 0);
  return lanes & (flag != 0 ? votes : ~votes);
#endif
}

// The lanes of `mask` that hold the same label as this one.
template <class Label>
COHORT_DEVICE unsigned lanes_matching(unsigned mask, Label label) {
  if constexpr (sizeof(Label) <= sizeof(unsigned)) {
    return __match_any_sync(mask, static_cast<unsigned>(label));
  } else {
    return __match_any_sync(mask, static_cast<unsigned long long>(label));
  }
}

enum class redux_op : unsigned char { none, add, min, max, bit_and, bit_or, bit_xor };

// Reduces an int or unsigned in one instruction; call it only where `has_redux`. Lanes that pass different masks
// take turns, so it pays only when the whole warp takes part.
template <redux_op Op, class Word>
COHORT_DEVICE Word redux([[maybe_unused]] unsigned mask, Word word) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  // This is PTX because clang 19's intrinsics swap the mask and the value.
#define COHORT_REDUX(name) asm volatile("redux.sync." name " %0, %1, %2;" : "=r"(word) : "r"(word), "r"(mask))
  constexpr bool is_signed = static_cast<Word>(-1) < Word{1};
  if constexpr (Op == redux_op::add) COHORT_REDUX("add.u32");
  if constexpr (Op == redux_op::min && is_signed) COHORT_REDUX("min.s32");
  if constexpr (Op == redux_op::min && !is_signed) COHORT_REDUX("min.u32");
  if constexpr (Op == redux_op::max && is_signed) COHORT_REDUX("max.s32");
  if constexpr (Op == redux_op::max && !is_signed) COHORT_REDUX("max.u32");
  if constexpr (Op == redux_op::bit_and) COHORT_REDUX("and.b32");
  if constexpr (Op == redux_op::bit_or) COHORT_REDUX("or.b32");
  if constexpr (Op == redux_op::bit_xor) COHORT_REDUX("xor.b32");
#undef COHORT_REDUX
#elif defined(COHORT_SIMULATOR)
  [[maybe_unused]] const auto bits = static_cast<unsigned>(word);
  if constexpr (Op == redux_op::add) word = static_cast<Word>(__reduce_add_sync(mask, bits));
  if constexpr (Op == redux_op::min) word = __reduce_min_sync(mask, word);
  if constexpr (Op == redux_op::max) word = __reduce_max_sync(mask, word);
  if constexpr (Op == redux_op::bit_and) word = static_cast<Word>(__reduce_and_sync(mask, bits));
  if constexpr (Op == redux_op::bit_or) word = static_cast<Word>(__reduce_or_sync(mask, bits));
  if constexpr (Op == redux_op::bit_xor) word = static_cast<Word>(__reduce_xor_sync(mask, bits));
#endif
  return word;
}

}  // namespace cohort::detail::arch
