// The option even_bins, for bins of equal width. Its binner finds the exact bin with no division for each sample.
#pragma once

#include <cohort/histogram/binning.cuh>

namespace cohort::inline COHORT_ABI {

// Equal bins over [low, high). Sample x goes to floor((x - low) * bins / (high - low)): exactly if all three are
// integers, and otherwise as `double` computes it, clamped to the last bin.
template <detail::number Low, detail::number High>
struct even_bins {
  using cohort_option = detail::kinds::bins;
  Low low;
  High high;
};

template <class Low, class High>
even_bins(Low, High) -> even_bins<Low, High>;

namespace detail {

template <class... Given>
struct two_bounds {
  static_assert(sizeof...(Given) == 2,
                "cohort: pass even_bins{low, high}; the number of bins is the length of the counts");
  using type = int;
};

}  // namespace detail

// Accepts any other number of arguments, so that the mistake reaches the static_assert in two_bounds.
template <detail::number... Given>
  requires(sizeof...(Given) != 2)
even_bins(Given...) -> even_bins<typename detail::two_bounds<Given...>::type, int>;

namespace detail {

// Computes floor(offset * bins / width) for offset < width < 2^32. It multiplies by bins / width, held in fixed point
// with 64 bits of fraction and rounded up. That is exact because the error is below 2^-32, while the true quotient is
// at least 1 / width short of the next integer.
class narrow_scale {
 public:
  COHORT_DEVICE narrow_scale(unsigned width, unsigned bins) : whole_(bins / width) {
    const uint64_t upper = uint64_t{bins % width} << 32;
    const uint64_t lower = upper % width << 32;
    fraction_ = (upper / width << 32) + ceil_div(lower, width);
  }

  COHORT_DEVICE unsigned operator()(unsigned offset) const {
    const uint64_t low_product = arch::multiply_high(offset, static_cast<unsigned>(fraction_));
    return offset * whole_ + static_cast<unsigned>((offset * (fraction_ >> 32) + low_product) >> 32);
  }

 private:
  unsigned whole_;
  uint64_t fraction_;
};

// The same for 64-bit widths. An estimate in `double` is right or one too low, and a comparison of 128-bit products
// corrects it.
class wide_scale {
 public:
  COHORT_DEVICE wide_scale(uint64_t width, unsigned bins)
      : width_(width), bins_(bins), scale_(bins / static_cast<double>(width) * (1 - 0x1p-48)) {}

  COHORT_DEVICE unsigned operator()(uint64_t offset) const {
    const unsigned estimate = arch::truncate(static_cast<double>(offset) * scale_);
    const uint64_t next = uint64_t{estimate} + 1;
    const uint64_t reached = arch::multiply_high(offset, bins_);
    const uint64_t needed = arch::multiply_high(next, width_);
    return estimate + (reached > needed || (reached == needed && offset * bins_ >= next * width_) ? 1 : 0);
  }

 private:
  uint64_t width_;
  uint64_t bins_;
  double scale_;
};

// Even bins for integer samples between integer bounds.
template <class Low, class High>
class exact_bins {
  static constexpr bool narrow = sizeof(Low) <= sizeof(unsigned) && sizeof(High) <= sizeof(unsigned) &&
                                 cuda::std::is_signed_v<Low> == cuda::std::is_signed_v<High>;
  using offset = conditional_t<narrow, unsigned, uint64_t>;

 public:
  COHORT_DEVICE exact_bins(Low low, High high, unsigned bins)
      : low_(low), high_(high), scale_(max_of(static_cast<offset>(high) - static_cast<offset>(low), 1), bins) {
    using widest = cuda::std::make_unsigned_t<decltype(low + high)>;
    if constexpr (sizeof(widest) >= sizeof(uint64_t)) {
      const widest span = static_cast<widest>(high) - static_cast<widest>(low);
      const bool wraps = is_negative(low) && !is_negative(high) && span <= static_cast<widest>(high);
      COHORT_REQUIRE(!detail::is_less(low, high) || (!wraps && span == static_cast<uint64_t>(span)),
                     "even_bins can span at most 2^64 - 1 values; narrow the bounds");
    }
  }

  template <class Sample>
  COHORT_DEVICE unsigned operator()(Sample sample) const {
    const unsigned bin = scale_(static_cast<offset>(sample) - static_cast<offset>(low_));
    return !detail::is_less(sample, low_) && detail::is_less(sample, high_) ? bin : no_bin;
  }

 private:
  Low low_;
  High high_;
  conditional_t<narrow, narrow_scale, wide_scale> scale_;
};

// Even bins with the results of the formula in `double`, but without its division. A product with the reciprocal finds
// the nearest edge, and the remainder tells on which side of that edge the sample lies.
class double_bins {
 public:
  COHORT_DEVICE double_bins(double low, double high, unsigned bins) : low_(low), high_(high), last_(bins - 1) {
    // A tiny width is scaled up, which keeps the remainder clear of underflow.
    constexpr double tiny_width = 0x1p-800;
    constexpr double tiny_width_lift = 0x1p400;
    const double lift = high - low < tiny_width ? tiny_width_lift : 1;
    bins_ = bins * lift;
    width_ = (high - low) * lift;
    inverse_ = 1 / width_;
  }

  COHORT_DEVICE double scale() const { return bins_ * inverse_; }

  COHORT_DEVICE unsigned operator()(double sample) const {
    // Adding 1.5 * 2^52 rounds to an integer, which is then in the low bits.
    constexpr double shift = 0x1.8p52;
    const double scaled = (sample - low_) * bins_;
    const double shifted = arch::fused_multiply_add(scaled, inverse_, shift);
    const auto edge = from_bytes<unsigned>(shifted);
    const double remainder = arch::fused_multiply_add(-arch::add_rounded(shifted, -shift), width_, scaled);
    const bool reaches = arch::fused_multiply_add(half_gap_below(edge), width_, remainder) >= 0;
    const unsigned bin = min_of(reaches ? edge : edge - 1, last_);
    return sample >= low_ && sample < high_ ? bin : no_bin;
  }

 private:
  // How far short of a whole number a quotient may be and still round up to it. For 0 it is some positive number.
  COHORT_DEVICE static double half_gap_below(unsigned whole) {
    constexpr unsigned exponent_of_one = 1023;
    constexpr int fraction_bits = float_format<double>::fraction_bits;
    const unsigned exponent = exponent_of_one + arch::highest_bit(whole - 1) - (fraction_bits + 1);
    return from_bytes<double>(uint64_t{exponent} << fraction_bits);
  }

  double low_;
  double high_;
  unsigned last_;
  double bins_;
  double width_;
  double inverse_;
};

// The same for float samples. Most GPUs are slow at doubles, so an estimate in `float` decides the samples that are not
// near an edge, and double_bins decides the rest. If every edge is exactly a float, the estimate also decides the
// samples that lie on an edge, as whole numbers often do.
class float_bins {
 public:
  COHORT_DEVICE float_bins(double low, double high, unsigned bins) : exactly_(low, high, bins) {
    // `error` bounds the estimate's error, in bins. It is twice the most that can come from rounding `low`, flushing
    // denormals and three float roundings.
    const double scale = exactly_.scale();
    const double error = 2 * ((arch::magnitude(low - static_cast<float>(low)) + 0x1p-124) * scale + bins * 0x3p-24);
    constexpr double most_error = 0.25;
    constexpr double least_scale = 0x1p-100;
    constexpr double most_scale = 0x1p100;
    if (!(error < most_error && scale > least_scale && scale < most_scale)) return;
    low_ = static_cast<float>(low);
    scale_ = static_cast<float>(scale);
    margin_ = static_cast<float>(error);

    // Tests whether every edge is exactly a float. Adding and subtracting `coarse` keeps only the bits that a float as
    // large as the bounds would have.
    const double coarse = (arch::magnitude(low) + arch::magnitude(high)) * 0x1p31;
    const auto survives = [&](double x) { return arch::add_rounded(arch::add_rounded(x, coarse), -coarse) == x; };
    const float step = static_cast<float>(high - low) / static_cast<float>(bins);
    if (survives(low) && survives(high) && survives(step) && double{step} * bins == high - low) step_ = step;
  }

  // The bins of several samples. If any estimate is in doubt, all are redone in `double`, so there is only one branch.
  template <size_t N>
  COHORT_DEVICE cuda::std::array<unsigned, N> operator()(const cuda::std::array<float, N>& samples) const {
    cuda::std::array<unsigned, N> found;
    bool in_doubt = scale_ == 0;
    COHORT_UNROLL
    for (size_t k = 0; k < N; ++k) {
      // Adding 1.5 * 2^23 rounds to an integer, as in double_bins. For a NaN, or a sample far outside the bounds, the
      // result is not a valid bin.
      constexpr float shift = 0x1.8p23F;
      const float estimate = (samples[k] - low_) * scale_;
      const float shifted = arch::add_rounded(estimate, shift);
      const float edge = arch::add_rounded(shifted, -shift);
      const float beyond = bits_of(samples[k]) == bits_of(edge * step_ + low_) ? 0.5F : estimate - edge;
      found[k] = bits_of(shifted) - bits_of(shift) - (bits_of(beyond) >> 31);
      in_doubt |= arch::magnitude(beyond) <= margin_;
    }
    if (in_doubt) [[unlikely]] {
      COHORT_UNROLL
      for (size_t k = 0; k < N; ++k) found[k] = exactly_(arch::widen(samples[k]));
    }
    return found;
  }

  COHORT_DEVICE unsigned operator()(double sample) const { return exactly_(sample); }

 private:
  COHORT_DEVICE static unsigned bits_of(float value) { return from_bytes<unsigned>(value); }

  double_bins exactly_;
  float low_ = 0;
  float scale_ = 0;  // stays 0 if the estimate cannot be trusted
  float margin_ = 0;
  float step_ = infinity<float>();
};

// The constructor prepares for both integer and floating-point samples, and the optimiser drops what is not used.
template <class GivenLow, class GivenHigh>
class binner<even_bins<GivenLow, GivenHigh>> {
  using Low = native_t<GivenLow>;
  using High = native_t<GivenHigh>;
  static constexpr bool integer_bounds = integer<Low> && integer<High>;

  struct not_exact {
    COHORT_DEVICE not_exact(Low /*low*/, High /*high*/, unsigned /*bins*/) {}
  };

 public:
  COHORT_DEVICE binner(const even_bins<GivenLow, GivenHigh>& option, unsigned bins)
      : exact_(detail::as_native(option.low), detail::as_native(option.high), bins),
        rounded_(detail::convert<double>(option.low), detail::convert<double>(option.high), bins) {
    COHORT_CHECK(
        detail::is_less(option.low, option.high) &&
            (detail::convert<double>(option.high) - detail::convert<double>(option.low)) * bins < infinity<double>(),
        "even_bins needs finite bounds with low below high, and (high - low) * bins within the range of double");
  }

  template <class Sample>
  static constexpr bool takes_as_float = number<Sample> && !(integer_bounds && !floating<Sample>) &&
                                         (sizeof(Sample) <= 2 || is_same_v<native_t<Sample>, float>);

  template <class Sample, size_t N>
    requires takes_as_float<Sample>
  COHORT_DEVICE cuda::std::array<unsigned, N> together(const cuda::std::array<Sample, N>& samples) const {
    return rounded_(detail::convert<cuda::std::array<float, N>>(samples));
  }

  template <class Sample>
  COHORT_DEVICE unsigned operator()(const Sample& sample) const {
    static_assert(number<Sample>, "cohort: these samples are not numbers; pass bin_by{f} to give each a bin");
    if constexpr (integer_bounds && integer<native_t<Sample>>) {
      return exact_(detail::as_native(sample));
    } else if constexpr (takes_as_float<Sample>) {
      return together(cuda::std::array<Sample, 1>{sample})[0];
    } else {
      return rounded_(detail::convert<double>(sample));
    }
  }

 private:
  conditional_t<integer_bounds, exact_bins<Low, High>, not_exact> exact_;
  float_bins rounded_;
};

}  // namespace detail
}  // namespace cohort::inline COHORT_ABI
