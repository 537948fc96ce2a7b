// The order that a call's options give its keys, for the kernels of a sort from the host. Where it can, it turns each
// key into a code: an unsigned integer of up to 64 bits that compares as the key does.
#pragma once

#include <cohort/partition/host/table.cuh>
#include <cohort/sort/options.cuh>

namespace cohort::detail {

// The width of a key's code in bits, or more than 64 if it has no code.
template <class Key>
inline constexpr size_t code_bits = radix_key<Key> ? 8 * sizeof(Key) : 65;

template <class... Fields>
inline constexpr size_t code_bits<cuda::std::tuple<Fields...>> = ((radix_key<Fields> ? code_bits<Fields> : 65) + ...);

// The order of keys that have a code. `Reversed` has a bit for each field of a tuple that descends. `Field` is the
// option `bits`, or `no_option`.
template <class Keys, uint64_t Reversed, class Field>
struct code_order {
  using keys = Keys;
  using key = typename Keys::key;
  using code = conditional_t<code_bits<key> <= 32, unsigned, uint64_t>;
  static constexpr bool has_code = true;
  static constexpr bool may_be_narrow = code_bits<key> <= 16 || !is_same_v<Field, no_option>;

  Field field;
  code flip;  // the bits to invert: all those of the code if the keys descend, and otherwise none

  code_order(const Field& compared, bool descending)
      : field(compared), flip(descending && width() > 0 ? ~code{0} >> (8 * sizeof(code) - width()) : 0) {}

  [[nodiscard]] unsigned width() const {
    if constexpr (is_same_v<Field, no_option>) {
      return code_bits<key>;
    } else {
      return static_cast<unsigned>(field.last - field.first);
    }
  }

  COHORT_DEVICE code operator()(const key& value) const {
    if constexpr (has_fields<key>) {
      return join(value, field_indices<key>{}) ^ flip;
    } else if constexpr (is_same_v<Field, no_option>) {
      return detail::to_ordered(value) ^ flip;
    } else {
      return detail::bits_of_key(value, field) ^ flip;
    }
  }

  COHORT_DEVICE bool before(const key& a, const key& b) const { return (*this)(a) < (*this)(b); }

 private:
  template <size_t... I>
  COHORT_DEVICE static code join(const key& value, index_sequence<I...> /*fields*/) {
    code joined = 0;
    ((joined =
          joined << 1 << (code_bits<field_t<I, key>> - 1) |
          detail::invert_if<field_t<I, key>>(detail::to_ordered(cuda::std::get<I>(value)), (Reversed >> I & 1U) != 0)),
     ...);
    return joined;
  }
};

// The order of keys that have no code, and so can only be compared.
template <class Keys, class Less>
struct comparison_order {
  using keys = Keys;
  using key = typename Keys::key;
  static constexpr bool has_code = false;
  static constexpr bool may_be_narrow = false;

  mutable Less less;
  bool descending;

  COHORT_DEVICE bool before(const key& a, const key& b) const {
    return detail::is_before(less, detail::choose(descending, b, a), detail::choose(descending, a, b));
  }
};

template <class Keys, class... Options>
auto key_order_for(const Options&... options) {
  using given = order_in<typename Keys::key, Options...>;
  if constexpr (!given::is_users && code_bits<typename Keys::key> <= 64) {
    const auto field = detail::pick<kinds::bit_range>(options..., no_option{});
    return code_order<Keys, given::fields, remove_cvref_t<decltype(field)>>(field, given::descends(options...));
  } else {
    const auto comparison = given::comparison_in(options...);
    return comparison_order<Keys, decltype(comparison.less)>{comparison.less, given::descends(options...)};
  }
}

}  // namespace cohort::detail
