// The options edge_bins and bin_by, and the binners, which map a sample to its bin. For a sample that must be dropped,
// a binner returns any number that is not below the number of bins.
#pragma once

#include <cohort/base/ordered_bits.cuh>
#include <cohort/call/memory_argument.cuh>
#include <cohort/transport/transfer.cuh>

namespace cohort::detail::kinds {
struct bins;
}  // namespace cohort::detail::kinds

namespace cohort::inline COHORT_ABI {

// Bin i is [edges[i], edges[i + 1]). The edges are an ascending array, span or range, with one more edge than there are
// bins. A temporary array is copied; other edges are read in place.
template <class Edges>
struct edge_bins {
  static_assert(
      detail::memory_range<Edges> || detail::items<Edges>,
      "cohort: edge_bins takes one argument that knows its length; pass an array, or range{pointer, bins + 1}");
  using cohort_option = detail::kinds::bins;

  template <class Given>
    requires detail::memory_range<Edges> && (!detail::option<Given>)
  COHORT_HOST_DEVICE explicit edge_bins(const Given& given) : edges(given) {}

  template <class T, detail::size_t N>
    requires detail::items<Edges>
  COHORT_HOST_DEVICE explicit edge_bins(const T (&given)[N]) : edges(cuda::std::to_array(given)) {}

  COHORT_HOST_DEVICE explicit edge_bins(const Edges& given)
    requires detail::items<Edges>
      : edges(given) {}

  Edges edges;
};

template <class Iterator>
edge_bins(range<Iterator>) -> edge_bins<range<Iterator>>;

template <detail::any_span Span>
edge_bins(Span) -> edge_bins<range<typename Span::element_type*>>;

template <class T, detail::size_t N>
edge_bins(const T (&)[N]) -> edge_bins<range<const T*>>;

template <class T, detail::size_t N>
edge_bins(const cuda::std::array<T, N>&) -> edge_bins<range<const T*>>;

template <class T, detail::size_t N>
edge_bins(T (&&)[N]) -> edge_bins<cuda::std::array<T, N>>;

template <class T, detail::size_t N>
edge_bins(cuda::std::array<T, N>&&) -> edge_bins<cuda::std::array<T, N>>;

// Accepts a bare pointer or a list of edges, so that the mistake reaches the static_assert in edge_bins.
template <class First, class... Rest>
  requires detail::bare_pointer<First> || detail::number<First>
edge_bins(const First&, const Rest&...) -> edge_bins<First>;

// Sample x goes to bin `function(x)`, and is dropped if that is not a bin.
template <class Function>
struct bin_by {
  using cohort_option = detail::kinds::bins;
  Function function;
};

template <class Function>
bin_by(Function) -> bin_by<detail::function_t<Function>>;

namespace detail {

#define COHORT_EDGES_RULE "edge_bins needs one more edge than there are bins"
#define COHORT_CHANNELS_RULE "channels<C> needs a number of counters that C divides"

inline constexpr unsigned no_bin = ~0U;

// Converts to double. This is exact for every float, even where the build flushes denormals to zero.
template <number T>
COHORT_DEVICE double to_double(const T& value) {
  if constexpr (floating<T> && sizeof(T) <= sizeof(float)) {
    return arch::widen(detail::convert<float>(value));
  } else {
    return detail::convert<double>(value);
  }
}

// Whether a < b as numbers, whatever their signs and widths and the build's flags. False if either is NaN.
template <class A, class B>
COHORT_DEVICE bool is_less(const A& a, const B& b) {
  if constexpr (number<A> && number<B> && !(native_number<A> && native_number<B>)) {
    return detail::is_less(detail::as_native(a), detail::as_native(b));
  } else if constexpr (integer<A> && integer<B>) {
    using common = cuda::std::make_unsigned_t<decltype(a + b)>;
    if constexpr (cuda::std::is_signed_v<A> == cuda::std::is_signed_v<B>) {
      return a < b;
    } else {
      return is_negative(a) || (!is_negative(b) && static_cast<common>(a) < static_cast<common>(b));
    }
  } else if constexpr (floating<A> && floating<B> && sizeof(A) <= sizeof(float) && sizeof(B) <= sizeof(float)) {
    return arch::is_less(detail::convert<float>(a), detail::convert<float>(b));
  } else if constexpr (number<A> && number<B>) {
    return detail::to_double(a) < detail::to_double(b);
  } else {
    return a < b;
  }
}

template <class Option>
class binner;

// With no option, a sample is its own bin number.
template <>
class binner<absent> {
 public:
  COHORT_DEVICE binner(absent /*option*/, unsigned bins) : bins_(bins) {}

  template <class Sample>
  COHORT_DEVICE unsigned operator()(const Sample& sample) const {
    static_assert(ordered_key<Sample>, "cohort: these samples are not numbers; pass bin_by{f} to give each a bin");
    if constexpr (cuda::std::is_enum_v<Sample>) {
      return (*this)(static_cast<cuda::std::underlying_type_t<Sample>>(sample));
    } else if constexpr (floating<Sample>) {
      const auto x = detail::convert<widened_t<Sample>>(sample);
      return x >= 0 && !arch::is_less(x, widened_t<Sample>{0}) ? arch::truncate(x) : no_bin;  // x >= 0 may flush
    } else if constexpr (!is_same_v<Sample, native_t<Sample>>) {
      return (*this)(detail::as_native(sample));
    } else if constexpr (sizeof(Sample) <= sizeof(unsigned)) {
      return static_cast<unsigned>(sample);  // a negative sample becomes 2^31 or more
    } else {
      return is_below(sample, bins_) ? static_cast<unsigned>(sample) : no_bin;
    }
  }

 private:
  unsigned bins_;
};

template <class Function>
class binner<bin_by<Function>> {
 public:
  COHORT_DEVICE binner(const bin_by<Function>& option, unsigned bins) : function_(option.function), own_({}, bins) {}

  template <class Sample>
  COHORT_DEVICE unsigned operator()(const Sample& sample) const {
    return own_(detail::call(function_, sample));
  }

 private:
  mutable Function function_;
  binner<absent> own_;
};

template <class Edges>
class binner<edge_bins<Edges>> {
 public:
  COHORT_DEVICE binner(const edge_bins<Edges>& option, unsigned bins) : edges_(option.edges), bins_(bins) {
    COHORT_REQUIRE(edges().count == bins + 1, COHORT_EDGES_RULE);
  }

  // Checks that the edges ascend. Each of `size` threads calls this with its rank, and checks every `size`-th edge.
  COHORT_DEVICE void check(uint64_t rank, uint64_t size) const {
    for (uint64_t i = rank; i < bins_; i += size) {
      COHORT_CHECK(!detail::is_less(edge(i + 1), edge(i)) && !detail::is_nan(edge(i)) && !detail::is_nan(edge(i + 1)),
                   "the edges of edge_bins must ascend; sort them, and leave out any NaN");
    }
  }

  // A binary search, which counts the edges that the sample is not below. A NaN is below no edge, so it lands past the
  // last bin.
  template <class Sample>
  COHORT_DEVICE unsigned operator()(const Sample& sample) const {
    unsigned passed = 0;
    for (unsigned step = 1U << arch::highest_bit(bins_ + 1); step > 0; step /= 2) {
      if (passed + step <= bins_ + 1 && !detail::is_less(sample, edge(passed + step - 1))) passed += step;
    }
    return passed - 1;
  }

 private:
  COHORT_DEVICE memory_t<const Edges> edges() const { return detail::as_memory(edges_); }
  COHORT_DEVICE element_t<Edges> edge(uint64_t i) const { return detail::read_element(edges().first, i); }

  Edges edges_;
  unsigned bins_;
};

// The bins of several samples. A binner that can do this faster than one by one has a member `together(samples)`.
template <class Binner, class Sample, size_t N>
COHORT_DEVICE cuda::std::array<unsigned, N> bins_of(const Binner& binner, const cuda::std::array<Sample, N>& samples) {
  if constexpr (requires { binner.together(samples); }) {
    return binner.together(samples);
  } else {
    cuda::std::array<unsigned, N> found;
    COHORT_UNROLL
    for (size_t k = 0; k < N; ++k) found[k] = binner(samples[k]);
    return found;
  }
}

}  // namespace detail
}  // namespace cohort::inline COHORT_ABI
