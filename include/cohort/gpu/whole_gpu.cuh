// `whole_gpu`, the group for calls from the host, which correspond to CUB's device-wide algorithms. Every such call
// takes the steps in `host_calls`: check the arguments, size the memory with a dry run, get that memory, and run.
#pragma once

#include <cohort/gpu/call.cuh>
#include <memory>

namespace cohort::inline COHORT_ABI {
namespace detail {

// A stream as the caller gave it, and as a handle that is never null. Null means a different stream in code that is
// compiled with --default-stream per-thread, and such code may share our functions with code that is not.
struct stream_argument {
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
  static constexpr bool is_per_thread = true;
#else
  static constexpr bool is_per_thread = false;
#endif

  template <bool IsPerThread = is_per_thread>
  stream_argument(cudaStream_t stream = nullptr)  // NOLINT(*-explicit-*)
      : given(stream),
        handle(stream != nullptr ? stream
               : IsPerThread     ? cudaStreamPerThread
                                 : cudaStreamLegacy) {}

  // A cuda::stream_ref, or a class that converts to a stream.
  template <class Stream, bool IsPerThread = is_per_thread>
    requires cuda::std::is_class_v<Stream> && (std::convertible_to<const Stream&, cudaStream_t> ||
                                               requires(const Stream& stream) { cudaStream_t{stream.get()}; })
  stream_argument(const Stream& stream) : stream_argument(handle_of(stream)) {}  // NOLINT(*-explicit-*)

  cudaStream_t given;
  cudaStream_t handle;

 private:
  template <class Stream>
  static cudaStream_t handle_of(const Stream& stream) {
    if constexpr (std::convertible_to<const Stream&, cudaStream_t>) {
      return stream;
    } else {
      return stream.get();
    }
  }
};

template <class Count>
__global__ void copy_count(const Count* from, Count* to) {
  *to = *from;
}

// Calls the verb's `run`. If the call may overwrite one of its `count_at` counts (`copies_counts`), it works from
// copies of them, since a block that starts late must read the same count as the first.
template <class Call, class... Args>
auto run_call(call_context& context, bool copies_counts, const Args&... args) {
  const auto copied = [&](auto data) {
    if (!copies_counts) return data;
    auto* copy = context.take<remove_cvref_t<decltype(*data.true_count)>>(1);
    context.launch(copy_count<remove_cvref_t<decltype(*copy)>>, {1, 1}, data.true_count, copy);
    data.true_count = copy;
    return data;
  };
  return Call::run(context, where_counted<decltype(copied)>{copied}(args)...);
}

}  // namespace detail

// The current device, as a group for calls from the host. Each call is ordered on the stream as a kernel launch is. A
// call that returns a value waits for it, unless it is given `into`; no other call waits. A mistake in the arguments
// throws `gpu_error` before anything is written. Calls do not change the object, so threads may share it.
class whole_gpu {
 public:
  template <bool IsPerThread = detail::stream_argument::is_per_thread>
  whole_gpu() : whole_gpu(detail::stream_argument{}) {}

  explicit whole_gpu(detail::stream_argument stream) : stream_(stream) {
    const detail::device_scope scope(device_);
    source_.own = &detail::device_memory::of(device_);
    source_.own->hold();
    hold_ = {source_.own, [](detail::device_memory* held) { held->let_go(); }};
  }

  // Workspaces come from the resource, which must outlive the calls.
  template <detail::memory_resource Resource>
  whole_gpu(detail::stream_argument stream, Resource& resource) : whole_gpu(stream) {
    source_.users = detail::resource_ref(&resource);
  }

  [[nodiscard]] cudaStream_t stream() const { return stream_.given; }

  // The bytes that a call needs in `workspace{span}`, given its verb and the arguments that follow the group.
  template <class Verb, class... Args>
    requires cuda::std::is_base_of_v<detail::verb_base, Verb>
  [[nodiscard]] detail::size_t workspace_bytes(const Verb& /*verb*/, const Args&... arguments) const {
    using call = detail::on_host<detail::verb_for<Verb, Args...>>;
    detail::call_context dry(device_);
    constexpr bool copies_counts = true;
    detail::run_call<call>(dry, copies_counts, call::argument(arguments)...);
    return dry.needs().lent_bytes();
  }

 private:
  template <class>
  friend struct detail::host_calls;

  detail::device device_;
  detail::stream_argument stream_;
  detail::memory_source source_{};
  std::shared_ptr<detail::device_memory> hold_;
};

namespace detail {

template <class Gpu>
struct host_calls {
  template <class Verb, class... Args>
  static auto run(const whole_gpu& gpu, const Verb& /*verb*/, Args&... args) {
    using verb = verb_for<Verb, Args...>;
    constexpr bool is_known = requires { on_host<verb>::name; };
    static_assert(is_known, "cohort: whole_gpu does not take this verb; call it in a kernel");
    if constexpr (is_known) {
      const auto lent = detail::pick<kinds::workspace>(args..., absent{});
      return run_checked<verb>(gpu, address_of(lent), on_host<verb>::argument(args)...);
    }
  }

 private:
  static const workspace* address_of(const workspace& lent) { return &lent; }
  static const workspace* address_of(absent /*none*/) { return nullptr; }

  template <class Verb, class Data, class... Args>
  static auto run_checked(const whole_gpu& gpu, const workspace* lent, const Data& data, const Args&... args) {
    using call = on_host<Verb>;
    static_assert(memory_range<Data> || ragged_data<Data>,
                  "cohort: the data of whole_gpu is a range; pass range{pointer, count}");
    static_assert(times_given<kinds::into, Args...> <= (call::takes_into ? 1 : 0),
                  "cohort: into takes the value that a call returns; this one returns none, or has into twice");
    static_assert(!given<kinds::of<kinds::valid, kinds::arrangement>, Args...>,
                  "cohort: valid and striped describe items; a range has its own count and order");
    if constexpr (!memory_range<Data> && !ragged_data<Data>) {
      return 0;
    } else if constexpr (!host_call<call, Data, Args...>) {
      return Verb::template explain_call<Data, Args...>();
    } else {
      const profiler_range shown(call::name);
      const device_scope scope(gpu.device_);
      cudaStream_t stream = gpu.stream_.handle;
      const capture graph = detail::capture_of(stream);

      host_checks checks(gpu.device_, graph.is_active());
      const auto watched = [&](const auto& counted) {
        checks.watch(counted.true_count);
        return counted;
      };
      const where_counted<decltype(watched)> watch{watched};
      (watch(data), ..., watch(args));
      checks.reads(detail::flat(data), "the range");
      if (lent != nullptr) {
        checks.writes(range{lent->data, lent->bytes}, "the workspace");
        COHORT_RULE(checks, detail::is_aligned(lent->data, arch::vector_bytes),
                    "a workspace must be aligned to 16 bytes");
      }
      call::check(checks, data, args...);

      call_context dry(gpu.device_);
      detail::run_call<call>(dry, checks.may_write_a_count(), data, args...);
      COHORT_RULE(checks, !dry.has_fetched() || !graph.is_active(),
                  "a call that returns a value waits, so it cannot be captured in a graph; pass into{pointer}");

      gpu.source_.own->collect(graph.is_active());
      const call_workspace memory(gpu.source_, stream, graph, dry.needs(), lent);
      call_context context(gpu.device_, stream, memory);
      return detail::run_call<call>(context, checks.may_write_a_count(), data, args...);
    }
  }
};

}  // namespace detail
}  // namespace cohort::inline COHORT_ABI
