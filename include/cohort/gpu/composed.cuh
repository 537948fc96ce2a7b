// A call from the host that takes several launches. Each is a specialisation with these members:
//
//   composed_call(device, data, args...)
//   workspace_bytes()
//   check(args...)               throws before anything is written
//   run(gpu, memory, args...)    launches it
//   count()                      if the call returns one, which the host knows
#pragma once

#include <cohort/base/math.cuh>
#include <cohort/gpu/device.cuh>

namespace cohort::detail {

template <class Verb, class Data, class... Args>
class composed_call {};

template <class Verb, class... Args>
concept is_composed = requires { &composed_call<Verb, Args...>::workspace_bytes; };

// Hands out consecutive arrays of a workspace. With none, it only adds up their sizes.
struct carver {
  unsigned char* memory = nullptr;
  size_t used = 0;

  template <class T>
  T* take(size_t count) {
    const size_t offset =
        round_up(reinterpret_cast<size_t>(memory) + used, alignment) - reinterpret_cast<size_t>(memory);
    used = offset + count * sizeof(T);
    return memory == nullptr ? nullptr : reinterpret_cast<T*>(memory + offset);
  }

  // For a workspace that starts anywhere.
  [[nodiscard]] size_t bytes_needed() const { return used + alignment; }

  static constexpr size_t alignment = 256;
};

}  // namespace cohort::detail
