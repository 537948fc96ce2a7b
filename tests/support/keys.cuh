// Keys for the tests of sorting and selection. The host handles every key as its bits, so that a test compiles little
// but its kernel, and so that signed zeros and the payloads of NaNs are compared exactly.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <vector>

#include "buffer.hpp"
#include "random.hpp"

namespace test {

using key_bits = std::uint64_t;
using key_list = std::vector<key_bits>;

// A key with no order of its own and no default constructor. Only the grade counts, so the label shows stability.
struct graded {
  __host__ __device__ explicit graded(std::int16_t value) : grade{value} {}

  std::int16_t grade;
  std::uint16_t label = 0;
  std::uint16_t past_valid = 0;
};

// Also counts the keys that it should never have been shown.
struct by_grade {
  unsigned* trespasses;

  __device__ bool operator()(const graded& a, const graded& b) const {
    if (a.past_valid != 0 || b.past_valid != 0) atomicAdd(trespasses, 1U);
    return a.grade < b.grade;
  }
};

struct key_type {
  unsigned bytes;
  long double (*value)(key_bits);
  key_bits (*at_level)(std::int64_t);  // rises with the level, over the whole of an integer type
  key_bits infinity = 0;               // of a floating-point type
  key_bits past_valid = 0;             // the bits that mark a key which holds no data

  [[nodiscard]] key_bits mask() const { return ~key_bits{0} >> (64 - 8 * bytes); }
  [[nodiscard]] key_bits sign() const { return mask() / 2 + 1; }
};

template <class Key>
key_bits bits_of(const Key& key) {
  key_bits bits = 0;
  std::memcpy(&bits, &key, sizeof(key));
  return bits;
}

template <class Key>
key_type type_of() {
  if constexpr (std::is_enum_v<Key>) {
    return type_of<std::underlying_type_t<Key>>();
  } else if constexpr (std::is_same_v<Key, graded>) {
    return {
        sizeof(Key), type_of<std::int16_t>().value,
        [](std::int64_t level) { return bits_of(static_cast<std::int16_t>(level >> 48)) | random_bits() >> 48 << 16; },
        0, key_bits{0xffff} << 32};
  } else if constexpr (std::is_integral_v<Key>) {
    return {sizeof(Key), [](key_bits bits) -> long double { return static_cast<Key>(bits); },
            [](std::int64_t level) {
              const key_bits flip = std::is_signed_v<Key> ? 0 : key_bits{1} << 63;
              return (static_cast<key_bits>(level) ^ flip) >> (64 - 8 * sizeof(Key));
            }};
  } else {
    const auto value = [](key_bits bits) -> long double {
      Key key;
      std::memcpy(static_cast<void*>(&key), &bits, sizeof(key));
      return static_cast<std::conditional_t<sizeof(Key) == 8, double, float>>(key);
    };
    return {sizeof(Key), value,
            [](std::int64_t level) { return bits_of(static_cast<Key>(static_cast<double>(level) * 0x1p-53)); },
            bits_of(static_cast<Key>(INFINITY))};
  }
}

struct distribution {
  const char* name;
  key_list keys;
};

inline constexpr unsigned distributions = 16;

// `count` keys from distribution number `which`.
inline distribution draw_keys(const key_type& type, unsigned which, std::size_t count) {
  const auto any_level = [] { return static_cast<std::int64_t>(random_bits()); };
  std::int64_t centres[8];
  for (std::int64_t& centre : centres) centre = any_level() / 2;
  const auto centre = [&] { return centres[random_bits() % 8]; };
  const auto either_sign = [&](key_bits magnitude) { return magnitude | (random_bits() & type.sign()); };
  const auto rising = [&](std::size_t i) { return type.at_level(INT64_MAX / (count + 1) * (i / 2) + centres[0]); };
  const key_bits greatest = type.sign() - 1;
  const key_bits edges[] = {0, 1, greatest, type.infinity, type.infinity + 1, (type.infinity - 1) & greatest};

  distribution result{"", key_list(count)};
  for (std::size_t i = 0; i < count; ++i) {
    const auto [name, key] = [&]() -> std::pair<const char*, key_bits> {
      switch (which % distributions) {
        case 0: return {"uniform", type.at_level(any_level())};
        case 1: return {"few distinct", type.at_level(centre())};
        case 2: return {"edges of the type", either_sign(edges[random_bits() % 6])};
        case 3: return {"normal", type.at_level(any_level() / 4 + any_level() / 4 + any_level() / 4 + any_level() / 4)};
        case 4: return {"all equal", type.at_level(centres[0])};
        case 5: return {"any bits", random_bits()};
        case 6: return {"sorted", rising(i)};
        case 7: return {"all NaN, or all zero", either_sign(type.infinity == 0 ? 0 : type.infinity + 1 + i % 100)};
        case 8: return {"clustered", type.at_level(centre() + (any_level() >> 20))};
        case 9: return {"reversed", rising(count - i)};
        case 10: return {"heavy-tailed", type.at_level(any_level() >> random_bits() % 64)};
        case 11: return {"uniform with zeros", i % 29 == 3 ? either_sign(0) : type.at_level(any_level())};
        case 12: return {"tiny", random_bits() % (count + 1)};
        case 13: return {"all bits set", type.mask()};
        case 15:
          return {"equal but in the middle", type.at_level(centres[0]) ^ random_bits() % 8 << (4 * type.bytes + 1)};
        default: return {"uniform with edges", i % 61 == 7 ? either_sign(edges[i % 6]) : type.at_level(any_level())};
      }
    }();
    result.name = name;
    result.keys[i] = key & type.mask() & ~type.past_valid;
  }
  return result;
}

// The positions of the keys after std::stable_sort, with every NaN equal and above the numbers.
inline std::vector<unsigned> stable_order(const key_type& type, const key_list& keys, bool descending) {
  std::vector<long double> values(keys.size());
  std::transform(keys.begin(), keys.end(), values.begin(), type.value);
  std::vector<unsigned> order(keys.size());
  std::iota(order.begin(), order.end(), 0U);
  std::stable_sort(order.begin(), order.end(), [descending, value = values.data()](unsigned i, unsigned j) {
    const long double a = value[descending ? j : i];
    const long double b = value[descending ? i : j];
    return a < b || (std::isnan(b) && !std::isnan(a));
  });
  return order;
}

// Device memory that holds keys or integers of `bytes` each.
class packed {
 public:
  packed(const key_list& values, unsigned bytes) : bytes_{bytes}, memory_{pack(values, bytes)} {}

  [[nodiscard]] unsigned char* at(std::size_t index) const { return memory_.data() + index * bytes_; }

  [[nodiscard]] key_list to_host() const {
    const std::vector<unsigned char> raw = memory_.to_host();
    key_list values(raw.size() / bytes_);
    for (std::size_t i = 0; i < values.size(); ++i) std::memcpy(&values[i], &raw[i * bytes_], bytes_);
    return values;
  }

 private:
  static std::vector<unsigned char> pack(const key_list& values, unsigned bytes) {
    std::vector<unsigned char> raw(values.size() * bytes);
    for (std::size_t i = 0; i < values.size(); ++i) std::memcpy(&raw[i * bytes], &values[i], bytes);
    return raw;
  }

  unsigned bytes_;
  buffer<unsigned char> memory_;
};

}  // namespace test
