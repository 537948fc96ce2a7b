// `call_context`, through which a call from the host takes device memory and launches kernels. A verb's `run` is called
// twice: first as a dry run, which only adds up the memory that it takes, and then for real.
#pragma once

#include <cohort/gpu/kernel.cuh>
#include <cohort/gpu/tile_states.cuh>
#include <cohort/gpu/workspace.cuh>
#include <new>

namespace cohort::detail {

// Each verb that `whole_gpu` takes has a specialisation, which satisfies `host_call`.
template <class Verb>
struct on_host;

class call_context {
 public:
  // The context of the dry run. Its arrays have addresses, but no memory behind them.
  explicit call_context(const device& on) : target(on), arrays_(array_alignment) {}

  call_context(const device& on, cudaStream_t stream, const call_workspace& memory)
      : target(on),
        is_dry_(false),
        stream_(stream),
        arrays_(reinterpret_cast<size_t>(memory.arrays)),
        states_(memory.states) {}

  const device& target;

  [[nodiscard]] bool is_dry() const { return is_dry_; }
  [[nodiscard]] const memory_needs& needs() const { return needs_; }
  [[nodiscard]] bool has_fetched() const { return has_fetched_; }

  // An uninitialised array that lasts for the rest of the call. Arrays lie in memory in the order in which they are
  // taken.
  template <class T>
  T* take(size_t count) {
    const size_t address = arrays_ + needs_.arrays;
    needs_.arrays += round_up(count * sizeof(T), array_alignment);
    return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
  }

  // The tile states for one launch, in which up to `tiles` tiles each post a `T`. A single tile posts nothing, and so
  // takes no memory.
  template <class T>
  tile_states states_for(uint64_t tiles) {
    if (tiles > 1) needs_.states = max_of(needs_.states, round_up(tile_states::bytes_for<T>(tiles), array_alignment));
    return tile_states(states_);
  }

  [[nodiscard]] uint64_t seed() const { return is_dry_ ? 0 : next_seed(); }

  void zero(void* memory, size_t bytes) const {
    if (!is_dry_) zero_on(stream_, memory, bytes);
  }

  template <class... Params>
  void launch(void (*function)(Params...), launch_config config,
              const cuda::std::type_identity_t<Params>&... args) const {
    if (!is_dry_ && config.blocks > 0) target.launch(function, config, stream_, args...);
  }

  template <class Body, class... Args>
  void launch(launch_config config, const Args&... args) const {
    config.overlaps = overlaps_launch<Body>;
    launch(kernel<Body, Args...>, config, args...);
  }

  // Runs another verb as a step of this one. Its arguments are not checked.
  template <class Verb, class... Args>
  auto run(const Verb& /*verb*/, const Args&... args) {
    return on_host<verb_for<Verb, Args...>>::run(*this, args...);
  }

  // Calls `produce(output)`, which launches a kernel that writes one `Result` to `output`. If the call has `into`, that
  // is the output. Otherwise the result is copied to the host and returned, which waits for the stream.
  template <class Result, class Produce, class... Args>
  auto result(Produce produce, [[maybe_unused]] const Args&... args) {
    if constexpr (given<kinds::into, Args...>) {
      produce(detail::start_of(detail::output_in<kinds::into>(args...)));
    } else {
      auto* address = take<Result>(1);
      produce(address);
      alignas(Result) unsigned char bytes[sizeof(Result)]{};
      has_fetched_ = true;
      if (!is_dry_) {
        detail::require_success(::cudaMemcpyAsync(bytes, address, sizeof(Result), cudaMemcpyDeviceToHost, stream_),
                                "cannot fetch the result");
      }
      wait();
      return *std::launder(reinterpret_cast<const Result*>(bytes));
    }
  }

  // Waits for the stream, unless it is being captured.
  void wait() const {
    if (!is_dry_ && !capture_of(stream_).is_active())
      require_success(cudaStreamSynchronize(stream_), "the call failed");
  }

 private:
  bool is_dry_ = true;
  bool has_fetched_ = false;
  cudaStream_t stream_ = nullptr;
  size_t arrays_;
  void* states_ = nullptr;
  memory_needs needs_;
};

}  // namespace cohort::detail
