// CUDA's atomic functions and fences.
//
// They are relaxed, as on a GPU. ThreadSanitizer does not understand fences, so a thread's atomics release once it
// has fenced, and every atomic acquires what was released at its address.
#pragma once

#include <cohort/sim/scheduler.hpp>
#include <cohort/sim/types.hpp>
#include <concepts>
#include <type_traits>

namespace cohort::sim::detail {

// What an atomic access is expected to do. A poll may be a spin loop's; a change is progress.
enum class access { poll, change };

// Outside a kernel these do nothing.
inline void pace_atomic(access kind) {
  if (!running) return;
  const unwatched scope;
  if (kind == access::change) note_progress();
  use_patience(*running, kind == access::change ? cost_of_work : cost_of_poll);
}

inline void order_atomic(const volatile void* address, bool writes) {
  if (!checks_races || !running) return;
  const unwatched scope;
  acquire_at(address);
  if (writes && running->has_fenced) release_at(address);
}

inline void fence() {
  const unwatched scope;
  calling_thread().has_fenced = true;
}

template <class T>
using word_for =
    std::conditional_t<sizeof(T) == 2, std::uint16_t, std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>;

// Only one CUDA thread runs at a time, so a load and a store are indivisible.
template <lane_value T, std::invocable<T> Update>
T update_atomically(T* address, Update update) {
  using word [[gnu::may_alias]] = word_for<T>;
  word* target = reinterpret_cast<word*>(address);
  detail::order_atomic(address, true);
  const word before = __atomic_load_n(target, __ATOMIC_RELAXED);
  const auto after = static_cast<word>(detail::to_bits<T>(update(detail::from_bits<T>(before))));
  __atomic_store_n(target, after, __ATOMIC_RELAXED);
  detail::pace_atomic(after == before ? access::poll : access::change);
  return detail::from_bits<T>(before);
}

template <lane_value T>
T wrapping_sum(T a, T b) {
  if constexpr (half_scalar<T>) {
    return __hadd(a, b);
  } else if constexpr (half_pair<T>) {
    return __hadd2(a, b);
  } else if constexpr (std::integral<T>) {
    return static_cast<T>(static_cast<word_for<T>>(a) + static_cast<word_for<T>>(b));
  } else {
    return a + b;
  }
}

template <class T>
concept atomic_word = one_of<T, int, unsigned>;

template <class T>
concept atomic_integer = atomic_word<T> || one_of<T, unsigned long long>;

template <class T>
concept atomic_ordered = atomic_integer<T> || one_of<T, long long>;

template <class T>
concept atomic_addable = atomic_integer<T> || one_of<T, float, double> || half_scalar<T> || half_pair<T>;

template <class T>
concept atomic_exchangeable = atomic_integer<T> || one_of<T, float>;

template <class T>
concept atomic_comparable = atomic_integer<T> || one_of<T, unsigned short>;

template <class T>
concept atomic_counter = one_of<T, unsigned>;

}  // namespace cohort::sim::detail

// `stored` is the new value, in terms of `old` and `value`. All scopes behave alike.
#define COHORT_SIM_ATOMIC(name, Concept, stored)                                                                 \
  template <cohort::sim::detail::Concept T>                                                                      \
  T name(T* address, std::type_identity_t<T> value) {                                                            \
    return cohort::sim::detail::update_atomically(address, [=]([[maybe_unused]] T old) -> T { return stored; }); \
  }

#define COHORT_SIM_ATOMICS(scope)                                                                                 \
  COHORT_SIM_ATOMIC(atomicAdd##scope, atomic_addable, cohort::sim::detail::wrapping_sum(old, value))              \
  COHORT_SIM_ATOMIC(atomicSub##scope, atomic_word, static_cast<T>(0u + old - value))                              \
  COHORT_SIM_ATOMIC(atomicExch##scope, atomic_exchangeable, value)                                                \
  COHORT_SIM_ATOMIC(atomicMin##scope, atomic_ordered, value < old ? value : old)                                  \
  COHORT_SIM_ATOMIC(atomicMax##scope, atomic_ordered, old < value ? value : old)                                  \
  COHORT_SIM_ATOMIC(atomicAnd##scope, atomic_ordered, (old & value))                                              \
  COHORT_SIM_ATOMIC(atomicOr##scope, atomic_ordered, old | value)                                                 \
  COHORT_SIM_ATOMIC(atomicXor##scope, atomic_ordered, old ^ value)                                                \
  COHORT_SIM_ATOMIC(atomicInc##scope, atomic_counter, old >= value ? 0 : old + 1)                                 \
  COHORT_SIM_ATOMIC(atomicDec##scope, atomic_counter, old == 0 || old > value ? value : old - 1)                  \
  template <cohort::sim::detail::atomic_comparable T>                                                             \
  T atomicCAS##scope(T* address, std::type_identity_t<T> expected, std::type_identity_t<T> value) {               \
    return cohort::sim::detail::update_atomically(address, [=](T old) { return old == expected ? value : old; }); \
  }

COHORT_SIM_ATOMICS()
COHORT_SIM_ATOMICS(_block)
COHORT_SIM_ATOMICS(_system)
#undef COHORT_SIM_ATOMICS
#undef COHORT_SIM_ATOMIC

inline void __threadfence() { cohort::sim::detail::fence(); }
inline void __threadfence_block() { cohort::sim::detail::fence(); }
inline void __threadfence_cluster() { cohort::sim::detail::fence(); }
inline void __threadfence_system() { cohort::sim::detail::fence(); }
