// One sort over all the GPUs of a machine. A sample of the keys gives each rank a span of them. Every rank splits its
// own keys by span, NCCL sends the parts to their ranks, and each sorts what it gets. Link with -lnccl.
//
// The same steps run first for five ranks on one device, with copies in the place of NCCL. The simulator runs only
// those.
#include <algorithm>
#include <cohort/gpu.cuh>
#include <cstdio>
#include <memory>
#include <random>
#include <stdexcept>
#include <vector>

#ifdef COHORT_SIMULATOR
constexpr std::size_t total_keys = 6007;
void use_device(int /*device*/) {}
#else
#include <nccl.h>

constexpr std::size_t total_keys = 10'000'019;
void use_device(int device) { cudaSetDevice(device); }
#endif

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

// An array on the current device.
template <class T>
struct array : cohort::range<T*> {
  explicit array(std::size_t size = 0) : cohort::range<T*>{nullptr, size} {
    check(cudaMalloc(&this->first, size * sizeof(T)));
    owner.reset(this->first);
  }

  explicit array(const std::vector<T>& host) : array(host.size()) {
    if (!host.empty()) check(cudaMemcpy(this->first, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice));
  }

  [[nodiscard]] cohort::range<T*> all() const { return *this; }

  [[nodiscard]] std::vector<T> to_host() const {
    std::vector<T> host(this->count);
    if (!host.empty()) check(cudaMemcpy(host.data(), this->first, host.size() * sizeof(T), cudaMemcpyDeviceToHost));
    return host;
  }

  std::unique_ptr<void, decltype(&cudaFree)> owner{nullptr, cudaFree};
};

struct rank {
  int device;
  array<unsigned> keys;
};

// A key with its place among all the ranks' keys. No two are equal, so a frequent key is shared out too.
struct sample {
  unsigned key;
  std::uint64_t place;

  __host__ __device__ bool operator<(const sample& other) const {
    return key != other.key ? key < other.key : place < other.place;
  }
};

struct rank_of_key {
  cohort::range<sample*> splitters;
  std::uint64_t first_place;

  __device__ unsigned operator()(unsigned key, std::uint64_t position) const {
    unsigned below = 0;
    for (std::size_t s = 0; s < splitters.count; ++s) below += splitters.first[s] < sample{key, first_place + position};
    return below;
  }
};

// Evenly spaced in a sorted sample, to which each rank gives in proportion to its keys.
std::vector<sample> draw_splitters(const std::vector<rank>& ranks, std::size_t count) {
  const std::size_t stride = count / (128 * ranks.size()) + 1;
  std::vector<sample> samples;
  for (std::uint64_t first_place = 0; const rank& r : ranks) {
    use_device(r.device);
    std::vector<std::size_t> positions;
    for (std::size_t at = 0; at < r.keys.count; at += stride) positions.push_back(at);
    const array<std::size_t> wanted(positions);
    const array<unsigned> drawn(positions.size());
    cohort::gather(cohort::whole_gpu{}, wanted.all(), cohort::column{r.keys.all(), drawn.all()});
    for (std::size_t i = 0; const unsigned key : drawn.to_host())
      samples.push_back({key, first_place + positions[i++]});
    first_place += r.keys.count;
  }
  std::sort(samples.begin(), samples.end());
  std::vector<sample> splitters;
  for (std::size_t r = 1; r < ranks.size() && count > 0; ++r)
    splitters.push_back(samples[r * samples.size() / ranks.size()]);
  return splitters;
}

struct transfer {
  int sender, receiver;
  const unsigned* from;
  unsigned* to;
  std::size_t count;
};

// Afterwards each rank's keys are sorted, and none is above any of the next rank's.
template <class Exchange>
void sort_across(std::vector<rank>& ranks, std::size_t count, Exchange exchange) {
  const std::vector<sample> splitters = draw_splitters(ranks, count);
  std::vector<array<unsigned>> parts;
  std::vector<std::vector<std::uint64_t>> offsets;
  for (std::uint64_t first_place = 0; const rank& r : ranks) {
    use_device(r.device);
    const array<std::uint64_t> bounds(ranks.size() + 1);
    const array<sample> on_device{splitters};
    cohort::partition_by(cohort::whole_gpu{}, r.keys.all(), bounds.all(),
                         cohort::column{r.keys.all(), parts.emplace_back(r.keys.count).all()},
                         cohort::transform{rank_of_key{on_device.all(), first_place}});
    offsets.push_back(bounds.to_host());
    first_place += r.keys.count;
  }

  std::vector<transfer> transfers;
  for (int to = 0; to < std::ssize(ranks); ++to) {
    std::size_t received = 0;
    for (const auto& of_sender : offsets) received += of_sender[to + 1] - of_sender[to];
    use_device(ranks[to].device);
    ranks[to].keys = array<unsigned>(received);
    unsigned* next = ranks[to].keys.first;
    for (int from = 0; from < std::ssize(ranks); ++from) {
      const std::size_t length = offsets[from][to + 1] - offsets[from][to];
      if (length > 0) transfers.push_back({from, to, parts[from].first + offsets[from][to], next, length});
      next += length;
    }
  }
  exchange(transfers);

  for (const rank& r : ranks) {
    use_device(r.device);
    cohort::sort(cohort::whole_gpu{}, r.keys.all());
  }
}

// Each rank starts with more keys than the last, and half of all the keys are equal.
template <class Exchange>
bool try_on(const std::vector<int>& devices, const char* by, Exchange exchange) {
  std::mt19937 engine;  // NOLINT(bugprone-random-generator-seed): the same data on every run
  std::vector<unsigned> keys(total_keys);
  for (unsigned& key : keys) key = engine() % 2 == 0 ? 7 : engine();
  const auto bound = [&](std::size_t r) {
    return keys.begin() + total_keys * r * r / (devices.size() * devices.size());
  };
  std::vector<rank> ranks;
  for (std::size_t r = 0; r < devices.size(); ++r) {
    use_device(devices[r]);
    ranks.push_back({devices[r], array{std::vector(bound(r), bound(r + 1))}});
  }

  sort_across(ranks, total_keys, exchange);

  std::vector<unsigned> found;
  bool right = true;
  for (const rank& r : ranks) {
    use_device(r.device);
    std::ranges::copy(r.keys.to_host(), std::back_inserter(found));
    right = right && r.keys.count <= total_keys * 3 / 2 / ranks.size();
  }
  std::ranges::sort(keys);
  right = right && found == keys;
  std::printf("%zu keys on %zu ranks, by %s: %s\n", total_keys, ranks.size(), by, right ? "correct" : "WRONG");
  return right;
}

#ifndef COHORT_SIMULATOR
void check(ncclResult_t status) {
  if (status != ncclSuccess) throw std::runtime_error(ncclGetErrorString(status));
}

bool try_with_nccl() {
  int gpus = 0;
  check(cudaGetDeviceCount(&gpus));
  std::vector<int> devices;
  while (std::ssize(devices) < gpus) devices.push_back(static_cast<int>(devices.size()));
  std::vector<ncclComm_t> communicators(gpus);
  setenv("NCCL_SOCKET_IFNAME", "lo", 0);  // the ranks are all on this machine
  check(ncclCommInitAll(communicators.data(), gpus, devices.data()));
  const bool right = try_on(devices, "NCCL", [&](const std::vector<transfer>& transfers) {
    check(ncclGroupStart());
    for (const transfer& t : transfers) {
      check(ncclSend(t.from, t.count, ncclUint32, t.receiver, communicators[t.sender], nullptr));
      check(ncclRecv(t.to, t.count, ncclUint32, t.sender, communicators[t.receiver], nullptr));
    }
    check(ncclGroupEnd());
  });
  for (ncclComm_t communicator : communicators) check(ncclCommDestroy(communicator));
  return right;
}
#endif

int main() try {
  bool right = try_on(std::vector(5, 0), "copies", [](const std::vector<transfer>& transfers) {
    for (const transfer& t : transfers)
      check(cudaMemcpy(t.to, t.from, t.count * sizeof(unsigned), cudaMemcpyDeviceToDevice));
  });
#ifndef COHORT_SIMULATOR
  right = right && try_with_nccl();
#endif
  return right ? 0 : 1;
} catch (const std::runtime_error& error) {
  std::printf("%s\n", error.what());
  return 1;
}
