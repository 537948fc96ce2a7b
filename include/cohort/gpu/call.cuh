// What a verb must provide to be called from the host (`host_call`), the base classes that help it do so, and the
// checks that throw. A topic's host files include this header.
#pragma once

#include <cohort/gpu/context.cuh>
#include <string_view>
#include <vector>

namespace cohort::detail {

// The host's counterpart of `kernel_checks`; call/rules.cuh lists the members that both have.
struct host_checks {
  static constexpr bool is_thorough = true;
  using own_options = kinds::into;

  explicit host_checks(const device& on, bool captures = false) : target(on), is_capturing(captures) {}

  const device& target;
  bool is_capturing;

  // `message` is the text that a kernel would print, so its "cohort: " and its final newline are removed.
  [[noreturn]] static void fail(std::string_view message) {
    message.remove_prefix(message.find(' ') + 1);
    message.remove_suffix(1);
    throw gpu_error(cudaErrorInvalidValue, std::string(message));
  }

  template <class Iterator>
  void reads(const range<Iterator>& memory, [[maybe_unused]] const char* role) const {
    COHORT_RULE(*this, memory.count >> 63 == 0, "a range cannot have a negative count; clamp it to 0");
    detail::for_each_array(memory.first, [&](auto* array) {
      const byte_extent bytes = detail::extent_of(range{array, memory.count});
      const bool wraps = memory.count > ~bytes.begin / bytes.element_bytes;
      if (memory.count == 0 || (!wraps && reaches(bytes.begin) && reaches(bytes.end - 1))) return;
      throw gpu_error(
          cudaErrorInvalidValue,
          std::string("the device cannot reach ") + role +
              (reaches(bytes.begin) ? " to its end; check the count"
                                    : "; pass memory from cudaMalloc on this device, or managed or pinned memory"));
    });
  }

  template <class Iterator>
  void writes(const range<Iterator>& memory, const char* role) const {
    reads(memory, role);
    for (const auto& count : counts_) writes_a_count_ |= detail::overlaps<overlap::any>(memory, count);
  }

  // Records the address of a `count_at`, so that `writes` can tell whether an output covers it. It must be called
  // before any output is checked.
  template <class Count>
  void watch(const Count* count) {
    reads(range{count, 1}, "the count of count_at");
    counts_.emplace_back(reinterpret_cast<const unsigned char*>(count), sizeof(Count));
  }

  [[nodiscard]] bool may_write_a_count() const { return writes_a_count_; }

 private:
  std::vector<range<const unsigned char*>> counts_;
  mutable bool writes_a_count_ = false;
  [[nodiscard]] bool reaches(size_t address) const {
    return target.reaches(reinterpret_cast<const void*>(address), is_capturing);  // NOLINT(performance-no-int-to-ptr)
  }
};

// What a specialisation of `on_host` provides. `check` throws before anything is written. `run` takes its memory from
// the context, launches through it, and returns the result of the call. Both get the arguments after `Call::argument`
// has converted them.
template <class Call, class... Args>
concept host_call = requires(const host_checks& checks, call_context& context, const Args&... args) {
  { Call::name } -> std::convertible_to<const char*>;
  Call::check(checks, args...);
  Call::run(context, args...);
};

// Whether `T` is a __device__ lambda whose return type the host compiler is not told, or an iterator that has such a
// lambda among its template arguments.
template <class T>
inline constexpr bool hides_return_type =
#ifdef __NVCC__
    __nv_is_extended_device_lambda_closure_type(T) && !__nv_is_extended_device_lambda_with_preserved_return_type(T);
#else
    false;
#endif

template <template <class...> class Holder, class... Held>
  requires requires { typename Holder<Held...>::value_type; }
inline constexpr bool hides_return_type<Holder<Held...>> = (hides_return_type<Held> || ...);

// Whether the host may have the wrong element type for an iterator: the host compiler takes such a lambda to return an
// int.
template <class Iterator>
inline constexpr bool may_be_mistyped = hides_return_type<Iterator> && is_same_v<iterated_t<Iterator>, int>;

template <class Indices, class... Fields>
inline constexpr bool may_be_mistyped<zipped<Indices, Fields...>> = (may_be_mistyped<Fields> || ...);

#define COHORT_RETURN_TYPE_RULE                                                                                       \
  "cohort: the host cannot tell what a __device__ lambda returns; write its return type, as in [] __device__ (float " \
  "x) -> float"

// The base of every specialisation of `on_host`.
struct host_verb {
  // Whether the verb accepts the option `into`.
  static constexpr bool takes_into = false;

  // Converts an argument to what a kernel can be given, with no reference to the host's variables. An option that holds
  // such a reference converts itself, with a member `from_host`.
  template <class Arg>
  static auto argument(Arg& arg) {
    using plain = cuda::std::remove_cv_t<Arg>;
    static_assert(!is_kind<kind_of<Arg>, kinds::scratch>,
                  "cohort: whole_gpu takes no scratch; it chooses the shared memory");
    static_assert(!cuda::std::is_function_v<cuda::std::remove_pointer_t<plain>>,
                  "cohort: the host has no address for a device function; pass a function object or a lambda");
    if constexpr (is_same_v<kind_of<Arg>, kinds::transform>)
      static_assert(!hides_return_type<decltype(arg.function)>, COHORT_RETURN_TYPE_RULE);
    if constexpr (requires { arg.from_host(); }) {
      return arg.from_host();
    } else if constexpr (is_same_v<kind_of<Arg>, kinds::workspace>) {
      return no_option{};
    } else if constexpr (option<Arg> || counted_on_device<Arg> || is_std_array<plain>) {
      return plain(arg);
    } else {
      if constexpr (indexable<Arg>) static_assert(!may_be_mistyped<start_t<Arg>>, COHORT_RETURN_TYPE_RULE);
      return detail::as_memory(arg);
    }
  }
};

// The base of an `on_host` that returns a value, or with `into` leaves it on the device.
struct returning_host_verb : host_verb {
  static constexpr bool takes_into = true;

 protected:
  template <class Result, class... Args>
  static auto check_into([[maybe_unused]] const host_checks& checks, [[maybe_unused]] const Args&... args) {
    if constexpr (given<kinds::into, Args...>) {
      const auto out = detail::output_in<kinds::into>(args...);
      using target = destination_t<decltype(out)>;
      static_assert(discarded<decltype(out)> || detail::holds_all<target, Result>(),
                    "cohort: into needs a pointer to a type that can be written, and holds the result");
      COHORT_RULE(checks, detail::has_room(out, 1), "the memory of into has no room for the result");
      detail::check_output(checks, detail::first_of(out, 1), 1, "the pointer of into");
    }
  }

  // `check_into` for a count or position up to `most`, which may go into any integer type that holds `most`.
  template <class Result = uint64_t, class... Args>
  static auto check_count_into(const host_checks& checks, [[maybe_unused]] uint64_t most, const Args&... args) {
    using target = destination_t<output_in_t<kinds::into, Args...>>;
    check_into<conditional_t<integer<target>, target, Result>>(checks, args...);
    COHORT_RULE(checks, detail::counts_to<target>(most),
                "the integer of into is too narrow for a count of this range; use a wider one");
  }
};

}  // namespace cohort::detail
