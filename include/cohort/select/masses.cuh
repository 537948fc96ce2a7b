// Turns weights into masses. A mass is a weight as a 64-bit integer: a float is first scaled by a power of two that
// depends on the target. Sums of masses are exact, so they are the same in any order and on any group, and never fall
// as more is added.
#pragma once

#include <cohort/arch/rounding.cuh>
#include <cohort/base/checks.cuh>
#include <cohort/base/convert.cuh>

namespace cohort::detail {

// Adds masses. A sum that would overflow is far past any target, so it stays at the greatest value.
struct saturating_plus {
  COHORT_DEVICE uint64_t operator()(uint64_t a, uint64_t b) const { return a + b < a ? ~uint64_t{0} : a + b; }
};

// Gives the mass of each weight, for one target. A running weight exceeds the target when its mass is at least
// `needed`.
template <class Weight>
class weigher {
  using number_type = widened_t<Weight>;
  static constexpr bool is_float = floating<Weight>;
  static constexpr int precision = 62;  // a float target is scaled to about 2^precision
  static constexpr int bias = 1023;     // of a double's exponent

 public:
  template <class Target>
  COHORT_DEVICE explicit weigher(const Target& target) {
    static_assert(number<Weight> && number<Target> && sizeof(Weight) <= 8 && sizeof(Target) <= 8,
                  "cohort: weights and their target are integers or floats of up to 64 bits");
    const auto wide = detail::convert<double>(target);
    if (wide < 0) {
      needed = 0;
    } else if (!(wide < (is_float ? detail::infinity<double>() : 0x1p63))) {
      factors_ = {};  // nothing exceeds it
    } else if constexpr (is_float) {
      // The scale is the product of two factors, because one alone cannot span the range of the weights.
      constexpr int farthest = 2 * (sizeof(number_type) == sizeof(float) ? 126 : 1022);
      const int exponent = static_cast<int>(detail::from_bytes<uint64_t>(wide) >> 52 & 2047) - bias;
      const int shift = max_of(min_of(precision - exponent, farthest), -farthest);
      factors_ = {static_cast<number_type>(power_of_two(shift / 2)),
                  static_cast<number_type>(power_of_two(shift - shift / 2))};
      const double scaled = wide * power_of_two(shift / 2) * power_of_two(shift - shift / 2);
      needed += static_cast<uint64_t>(scaled < 0x1p63 ? scaled : 0x1p63);
    } else {
      needed += detail::convert<uint64_t>(target);
    }
  }

  // The mass of a weight. Floats are rounded up, so that every positive weight counts. A NaN has no mass.
  COHORT_DEVICE uint64_t operator()(const Weight& weight) const {
    const auto value = detail::convert<number_type>(weight);
    if constexpr (is_float) {
      COHORT_CHECK(!(value < 0), "weights cannot be negative; clamp them to 0");
      return arch::round_up_wide(value * factors_[0] * factors_[1]);
    } else {
      COHORT_CHECK(!is_negative(value), "weights cannot be negative; clamp them to 0");
      return is_negative(value) || factors_[0] == 0 ? 0 : static_cast<uint64_t>(value);
    }
  }

  // The approximate mass of a weight times `scale`, but at most 1.
  COHORT_DEVICE float clamped(const Weight& weight, float scale) const {
    if constexpr (is_float) {
      return arch::clamp_to_unit(
          static_cast<float>(detail::convert<number_type>(weight) * factors_[0] * (factors_[1] * scale)));
    } else {
      return arch::clamp_to_unit(static_cast<float>((*this)(weight)) * scale);
    }
  }

  uint64_t needed = 1;

 private:
  COHORT_DEVICE static double power_of_two(int exponent) {
    return detail::from_bytes<double>(static_cast<uint64_t>(exponent + bias) << 52);
  }

  cuda::std::array<conditional_t<is_float, number_type, int>, 2> factors_{1, 1};
};

}  // namespace cohort::detail
