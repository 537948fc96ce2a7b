// The group that stands for a whole device. Most calls on it are one launch of the verb on `this_grid`, or for a
// short range on `this_cluster`.
#pragma once

#include <cohort/gpu/ragged.cuh>
#include <cohort/gpu/select/partition_by.cuh>
#include <cohort/gpu/select/plans.cuh>
#include <cohort/gpu/select/top_k.cuh>
#include <cohort/gpu/sort/call.cuh>

namespace cohort {
namespace detail {

// A position goes into an integer as -1 if there is none.
template <class Target, class Result>
COHORT_DEVICE void write_result(Target* address, const Result& result) {
  if constexpr (is_same_v<Result, cuda::std::optional<uint64_t>> && integer<Target>) {
    *address = static_cast<Target>(result.value_or(~uint64_t{0}));
  } else {
    detail::overwrite(*address, detail::convert<Target>(result));
  }
}

// Counts and positions may go into any integer that can hold them. A sum of narrow floats may be rounded to their type.
template <class Verb, class Target, class Data, class... Args>
void check_target([[maybe_unused]] uint64_t count) {
  using Result = typename plan<Verb, Data, Args...>::result;
  if constexpr (cuda::std::is_base_of_v<counting_verb, Verb> && !is_same_v<Result, bool> && integer<Target>) {
    detail::refuse_unless(count >> min_of(detail::value_bits<Target>(), 63) == 0,
                          "the integer of into is too narrow for a count of this range; use a wider one");
  } else {
    static_assert(
        !cuda::std::is_const_v<Target> && (detail::holds_all<Target, Result>() ||
                                           (is_same_v<Result, float> && is_same_v<Target, stated_t<Data, Args...>>)),
        "cohort: into needs a pointer to a type that can be written, and holds the result");
  }
}

template <class Verb>
struct unwarned {
  using type = Verb;
};

template <class Verb>
struct unwarned<warns_of_padding<Verb>> {
  using type = Verb;
};

template <class Plan, class Launch, class Target, class... Args>
__global__ void __launch_bounds__(Launch::threads, Launch::resident)
    run_verb(workspace global, [[maybe_unused]] Target* result_address, Args... args) {
  const typename Launch::group g;
  if constexpr (cuda::std::is_void_v<typename Plan::result>) {
    Plan::run(g, args..., Launch::memory(global, args...));
  } else {
    const typename Plan::result result = Plan::run(g, args..., Launch::memory(global, args...));
    if (g.thread_rank() == 0) detail::write_result(result_address, result);
  }
}

}  // namespace detail

// The current device, as a group for calls from the host. They are ordered on the stream.
// A call that returns a value waits for it, unless it is given `into`; no other waits. It owns its workspaces, and
// is for one host thread at a time. A mistake in the arguments throws `gpu_error` before anything is written.
class whole_gpu {
 public:
  whole_gpu() = default;
  explicit whole_gpu(cudaStream_t stream) : stream_(stream) {}

  [[nodiscard]] cudaStream_t stream() const { return stream_; }

  // The size of `workspace{span}` for a call, given its verb and its arguments after the group. It depends on their
  // types and on the device, but except for the sorts, top_k and partition_by on no length.
  template <class Verb, class... Args>
    requires cuda::std::is_base_of_v<detail::verb_base, Verb>
  [[nodiscard]] detail::size_t workspace_bytes(const Verb& /*verb*/, [[maybe_unused]] const Args&... arguments) const {
    using verb = detail::verb_for<typename detail::unwarned<Verb>::type, Args...>;
    if constexpr (detail::is_composed<verb, Args...>) {
      return detail::composed_call<verb, Args...>(device_, arguments...).workspace_bytes();
    } else if constexpr (detail::plan<verb, Args...>::second::kind == detail::launch_kind::cooperative) {
      return cohort::workspace_bytes<verb{}, Args...>(device_.sms + 1);  // one more holds the result
    } else {
      return 0;
    }
  }

 private:
  template <class>
  friend struct detail::host_calls;

  detail::device device_;
  cudaStream_t stream_ = nullptr;
  detail::stream_memory mailboxes_;  // which stay fit for the next exchange
  detail::stream_memory spare_;
};

namespace detail {

template <class Gpu>
struct host_calls {
  template <class Verb, class Data, class... Args>
  static auto run(Gpu& gpu, const Verb& /*verb*/, const Data& data, Args&... args) {
    static_assert(!cuda::std::is_const_v<cuda::std::remove_reference_t<Gpu>>,
                  "cohort: a call may grow the workspace of its whole_gpu, so that cannot be const");
    static_assert(memory_range<flat_t<Data>>, "cohort: the data of whole_gpu is a range; pass range{pointer, count}");
    const device::made_current current(gpu.device_);
    gpu.device_.look_at(gpu.stream_);
    return call(gpu, verb_for<Verb, Data, Args...>{}, data, cuda::std::decay_t<Args&>(args)...);
  }

 private:
  template <class Verb, class Data, class... Args>
  static auto call(whole_gpu& gpu, const Verb& verb, const Data& data, const Args&... args) {
    using steps = plan<Verb, Data, Args...>;
    using result = typename steps::result;
    constexpr bool waits = !cuda::std::is_void_v<result> && !given<kinds::into, Args...>;
    static_assert(times_given<kinds::into, Args...> <= (cuda::std::is_void_v<result> ? 0 : 1),
                  "cohort: into takes the value that a call returns; this one returns none, or has into twice");
    detail::require_reachable(gpu.device_, detail::flat(data), 0, "the range");
    (detail::check_option(gpu.device_, args), ...);
    steps::check(gpu.device_, data, args...);
    if constexpr (given<kinds::into, Args...>) {
      using target = cuda::std::remove_pointer_t<decltype(picked_t<kinds::into, Args...>::address)>;
      detail::check_target<Verb, target, Data, Args...>(data.count);
    }
    detail::refuse_unless(!waits || !gpu.device_.is_capturing,
                          "a call that returns a value waits, so it cannot be captured in a graph; pass into{pointer}");
    if constexpr (is_same_v<Verb, compact_verb> && !cuda::std::is_void_v<result>) check_room(gpu, data, args...);

    const size_t bytes = gpu.workspace_bytes(verb, data, args...);
    if constexpr (given<kinds::workspace, Args...>) check_size(detail::pick<kinds::workspace>(args...), bytes);
    if constexpr (!is_same_v<typename steps::first, typename steps::second>) {
      if (steps::first::suits(gpu.device_, data, args...))
        return launch<steps, typename steps::first>(gpu, bytes, data, args...);
    }
    return launch<steps, typename steps::second>(gpu, bytes, data, args...);
  }

  template <class Plan, class Launch, class... Args>
  static auto launch(whole_gpu& gpu, size_t bytes, const Args&... args) {
    using result = typename Plan::result;
    constexpr bool waits = !cuda::std::is_void_v<result> && !given<kinds::into, Args...>;

    stream_memory owned;
    cuda::std::span<unsigned char> global;
    if constexpr (given<kinds::workspace, Args...>) {
      global = {detail::pick<kinds::workspace>(args...).data, bytes};
      if (Launch::kind == launch_kind::cooperative) detail::zero_on(gpu.stream_, global.data(), bytes);
    } else if constexpr (waits || Launch::kind == launch_kind::cooperative) {
      const bool is_new = gpu.device_.is_capturing || gpu.mailboxes_.span().size() < bytes;
      owned = take(gpu, gpu.mailboxes_, bytes);
      global = owned.span();
      if (is_new) detail::zero_on(gpu.stream_, global.data(), bytes);
    }

    Plan::prepare(gpu.stream_, args...);
    auto* target = target_in<result>(global, args...);
    const auto kernel = detail::run_verb<Plan, Launch, cuda::std::remove_pointer_t<decltype(target)>,
                                         decltype(detail::by_value(args))...>;
    gpu.device_.launch(kernel, Launch::kind, Launch::config(gpu.device_, args...), gpu.stream_, workspace{global},
                       target, detail::by_value(args)...);
    put_back(gpu, gpu.mailboxes_, owned);
    if constexpr (waits) return fetch(gpu, target);
  }

  template <class Verb, class Data, class... Args>
    requires is_composed<Verb, Data, Args...>
  static auto call(whole_gpu& gpu, const Verb& /*verb*/, const Data& data, const Args&... args) {
    const composed_call<Verb, Data, Args...> job(gpu.device_, data, args...);
    detail::require_reachable(gpu.device_, detail::flat(data), 0, "the range");
    job.check(args...);
    const size_t bytes = job.workspace_bytes();
    if constexpr (given<kinds::workspace, Args...>) {
      const workspace lent = detail::pick<kinds::workspace>(args...);
      check_size(lent, bytes);
      job.run(gpu, lent.data, args...);
    } else {
      stream_memory owned = bytes == 0 ? stream_memory{} : take(gpu, gpu.spare_, bytes);
      job.run(gpu, owned.span().data(), args...);
      put_back(gpu, gpu.spare_, owned);
    }
    if constexpr (requires { job.count(); }) {
      if constexpr (given<kinds::into, Args...>) {
        cohort::fill(gpu, range{detail::pick<kinds::into>(args...).address, 1}, job.count());
      } else {
        if (!gpu.device_.is_capturing) detail::require_success(cudaStreamSynchronize(gpu.stream_), "the call failed");
        return job.count();
      }
    }
  }

  // The object's memory stays with a call until its kernels are launched, so none is kept in an unknown state. A graph
  // gets its own, and so may outlive the object and run beside it.
  static stream_memory take(const whole_gpu& gpu, stream_memory& kept, size_t bytes) {
    if (!gpu.device_.is_capturing && kept.span().size() >= bytes) return std::move(kept);
    if (!gpu.device_.is_capturing) kept = {};
    return {gpu.stream_, bytes};
  }

  static void put_back(const whole_gpu& gpu, stream_memory& kept, stream_memory& used) {
    if (gpu.device_.is_capturing || used.span().empty()) return;
    used.keep();
    kept = std::move(used);
  }

  static void check_size(const workspace& lent, size_t bytes) {
    if (lent.bytes >= bytes) return;
    throw gpu_error(cudaErrorInvalidValue, "the workspace is too small: it has " + std::to_string(lent.bytes) +
                                               " bytes, and workspace_bytes asks for " + std::to_string(bytes));
  }

  // Where the kernel puts its result: at `into`, or else at the end of the workspace, which no block's mailbox reaches.
  template <class Result, class... Args>
  static auto* target_in([[maybe_unused]] cuda::std::span<unsigned char> global, [[maybe_unused]] const Args&... args) {
    if constexpr (cuda::std::is_void_v<Result>) {
      return static_cast<void*>(nullptr);
    } else if constexpr (given<kinds::into, Args...>) {
      return detail::pick<kinds::into>(args...).address;
    } else {
      return reinterpret_cast<Result*>(global.data() + global.size() - padded(sizeof(Result)));
    }
  }

  template <class Result>
  static Result fetch(const whole_gpu& gpu, const Result* address) {
    alignas(Result) unsigned char bytes[sizeof(Result)];
    detail::require_success(::cudaMemcpyAsync(bytes, address, sizeof(Result), cudaMemcpyDeviceToHost, gpu.stream_),
                            "cannot fetch the result");
    detail::require_success(cudaStreamSynchronize(gpu.stream_), "cannot fetch the result");
    return *std::launder(reinterpret_cast<const Result*>(bytes));
  }

  // An output of compact that could be too short costs a count beforehand.
  template <class Data, class Keep, class Output, class... Args>
  static void check_room(whole_gpu& gpu, const Data& data, const Keep& keep, const Output& output,
                         const Args&... args) {
    const auto fits = [&](uint64_t kept, uint64_t others) {
      if constexpr (given<kinds::rejected, Args...>) {
        if (!detail::has_room(detail::pick<kinds::rejected>(args...).out, others)) return false;
      }
      return detail::has_room(detail::as_memory(output), kept);
    };
    if (fits(data.count, data.count)) return;
    detail::refuse_unless(!given<kinds::into, Args...>,
                          "with into, compact cannot count first, so an output that is a range needs room for every "
                          "element; pass a pointer if you know that fewer are kept");
    if constexpr (!given<kinds::into, Args...> &&
                  (memory_range<memory_t<const Output>> || given<kinds::rejected, Args...>)) {
      constexpr vote_verb<question::count> count;
      const auto global = detail::pick<kinds::workspace>(args..., no_option{});
      uint64_t kept = 0;
      if constexpr (flags_in_memory<Keep>) {
        kept = call(gpu, count, range{detail::start_of(detail::as_memory(keep)), data.count}, global);
      } else {
        kept = call(gpu, count, data, keep, global, detail::pick<kinds::transform>(args..., no_option{}));
      }
      detail::refuse_unless(fits(kept, data.count - kept), "an output of compact is too short for its elements");
    }
  }
};

}  // namespace detail
}  // namespace cohort
