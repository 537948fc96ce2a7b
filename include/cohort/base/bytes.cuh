// Values as bytes: how any type moves through shuffles and scratch without being constructed.
#pragma once

#include <cohort/arch/memory.cuh>
#include <cohort/base/math.cuh>
#include <cuda/std/array>  // it also declares tuple, whose own header is slow to compile

namespace cohort::detail {

template <class T>
inline constexpr bool is_std_array = false;

template <class T, size_t N>
inline constexpr bool is_std_array<cuda::std::array<T, N>> = true;

// Whether a `T` may be copied as bytes. This is weaker than trivially copyable, which rejects __half2, __nv_bfloat162
// and any type that holds one, because they define copy constructors. It is enough that the type owns nothing, and an
// owner either has a destructor or cannot be copied.
template <class T>
inline constexpr bool travels_as_bytes =
    cuda::std::is_trivially_destructible_v<T> && cuda::std::is_copy_constructible_v<T>;

template <class T>
COHORT_CONSTEXPR void require_plain_bytes() {
  static_assert(travels_as_bytes<T>,
                "cohort: values move between threads as bytes, so the type must own nothing (be copyable, with a "
                "trivial destructor); pass a pointer or an index instead");
}

COHORT_DEVICE void copy_bytes(void* to, const void* from, size_t bytes) { memcpy(to, from, bytes); }

// Whether `T` is or holds a tuple of references, such as `tie` and zip iterators make.
template <class T>
inline constexpr bool holds_references = cuda::std::is_reference_v<T>;

template <class T, size_t N>
inline constexpr bool holds_references<cuda::std::array<T, N>> = holds_references<T>;

template <template <class...> class Holder, class... Held>
inline constexpr bool holds_references<Holder<Held...>> =
    (holds_references<Held> || ...) && !cuda::std::is_trivially_copy_assignable_v<Holder<Held...>>;

// Refuses a type that holds references. The parameter is a bool rather than the type, so that the error appears once.
template <bool HoldsReferences>
COHORT_CONSTEXPR void require_values() {
  static_assert(!HoldsReferences,
                "cohort: a tuple of references would move addresses between threads, not values; copy it into a tuple "
                "of values first");
}

// The registers that a value takes. A tuple needs none for the padding between its fields.
template <class T>
inline constexpr size_t register_count = ceil_div(sizeof(T), sizeof(unsigned));

template <class... Fields>
inline constexpr size_t register_count<cuda::std::tuple<Fields...>> =
    min_of((register_count<Fields> + ... + 0), ceil_div(sizeof(cuda::std::tuple<Fields...>), sizeof(unsigned)));

// Copies only the fields of a tuple. With some versions of libcu++, each byte of padding that is read takes a register.
template <class... Fields, size_t... I>
COHORT_DEVICE void copy_fields(unsigned char* to, const cuda::std::tuple<Fields...>& from,
                               cuda::std::index_sequence<I...> /*fields*/) {
  const auto copy = [&](const void* field, size_t bytes) {
    detail::copy_bytes(to + (static_cast<const char*>(field) - reinterpret_cast<const char*>(&from)), field, bytes);
  };
  (copy(__builtin_addressof(cuda::std::get<I>(from)), sizeof(Fields)), ...);
}

// The first bytes of `from` as a `To`, padded with zeros.
template <class To, class From>
COHORT_DEVICE To from_bytes(const From& from) {
  detail::require_values<holds_references<To>>();
  // Zeroing bytes that are then overwritten can make the compiler move them one at a time.
  alignas(To) unsigned char buffer[sizeof(To)];
  constexpr bool skips_padding = register_count<From> < ceil_div(sizeof(From), sizeof(unsigned)) &&
                                 sizeof(To) >= sizeof(From) && !holds_references<From>;
  if constexpr (sizeof(To) > sizeof(From) || skips_padding) ::memset(buffer, 0, sizeof(To));
  if constexpr (skips_padding) {
    detail::copy_fields(buffer, from, cuda::std::make_index_sequence<cuda::std::tuple_size<From>::value>{});
  } else {
    detail::copy_bytes(buffer, __builtin_addressof(from), min_of(sizeof(To), sizeof(From)));
  }
  if constexpr (is_same_v<To, bool>) {
    return buffer[0] != 0;  // bytes read from outside a group are discarded, but must still make a valid bool
  } else {
    return *arch::launder(reinterpret_cast<To*>(buffer));
  }
}

// A `T` of zero bytes, made without a constructor, as a stand-in for a value that is never looked at.
template <class T>
COHORT_DEVICE T blank() {
  return detail::from_bytes<T>(static_cast<unsigned char>(0));
}

// A value's bytes in 32-bit words, as shuffles move them.
template <class T>
using words_of = cuda::std::array<unsigned, ceil_div(sizeof(T), sizeof(unsigned))>;

// `target = value`, for cohort's own variables. Either side may have come from `blank`, so a type's own operator= is
// never called.
template <class T>
COHORT_DEVICE void overwrite(T& target, const cuda::std::type_identity_t<T>& value) {
  if constexpr (cuda::std::is_trivially_copy_assignable_v<T>) {
    target = value;
  } else {
    const auto bytes = detail::from_bytes<words_of<T>>(value);  // a copy, since `value` may be `target` itself
    detail::copy_bytes(__builtin_addressof(target), &bytes, sizeof(T));
  }
}

// The array of `make(0)` to `make(N - 1)`, built without assigning to anything.
template <size_t N, class Make, unsigned... K>
COHORT_DEVICE auto generate(Make make, cuda::std::integer_sequence<unsigned, K...> /*indices*/) {
  return cuda::std::array<decltype(make(0U)), N>{make(K)...};
}

template <size_t N, class Make>
COHORT_DEVICE auto generate(Make make) {
  return detail::generate<N>(make, cuda::std::make_integer_sequence<unsigned, N>{});
}

template <size_t Bytes>
using unsigned_of =
    conditional_t<Bytes == 1, unsigned char,
                  conditional_t<Bytes == 2, unsigned short, conditional_t<Bytes == 4, unsigned, uint64_t>>>;

// `first ? a : b`, by value. The operator itself would choose between two addresses, and so put both values in local
// memory.
template <class T>
COHORT_DEVICE T choose(bool first, const T& a, const T& b) {
  if constexpr (cuda::std::is_scalar_v<T>) {
    return first ? T{a} : T{b};
  } else {
    auto chosen = detail::from_bytes<words_of<T>>(a);
    const auto other = detail::from_bytes<words_of<T>>(b);
    COHORT_UNROLL
    for (size_t w = 0; w < sizeof(chosen) / sizeof(unsigned); ++w)
      chosen[w] = detail::choose(first, chosen[w], other[w]);
    return detail::from_bytes<T>(chosen);
  }
}

// `Bytes` bytes of memory, aligned so that they are read and written with the widest accesses that divide `Bytes`.
template <size_t Bytes>
struct COHORT_MAY_ALIAS cell {
  alignas(gcd(Bytes, arch::vector_bytes))
      unsigned_of<gcd(Bytes, sizeof(unsigned))> fragments[Bytes / gcd(Bytes, sizeof(unsigned))];
};

// Reads a `T` with those accesses. Here and in `write_cell`, `address` must be aligned like cell<sizeof(T)>.
template <class T>
COHORT_DEVICE T read_cell(const void* address) {
  const cell<sizeof(T)> bytes = *static_cast<const cell<sizeof(T)>*>(address);
  return detail::from_bytes<T>(bytes);
}

template <class T>
COHORT_DEVICE void write_cell(void* address, const T& value) {
  *static_cast<cell<sizeof(T)>*>(address) = detail::from_bytes<cell<sizeof(T)>>(value);
}

COHORT_HOST_DEVICE bool is_aligned(const void* address, size_t alignment) {
  return reinterpret_cast<size_t>(address) % alignment == 0;
}

}  // namespace cohort::detail
