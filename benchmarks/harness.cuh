// What the benchmarks share. A row times several configurations of cohort and of its peers on one job, checks each
// result, and compares the fastest of each side. main.cu holds the definitions.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace bench {

using action = std::function<void()>;

// Throws unless a CUDA call succeeded.
void require(cudaError_t status);

const cudaDeviceProp& card();
inline unsigned sm_count() { return static_cast<unsigned>(card().multiProcessorCount); }
inline bool has_clusters() { return card().clusterLaunch != 0; }

// Whether the filter takes the row called "topic/name".
bool wanted(const std::string& name);

// At namespace scope, adds a function that makes rows. They run in the order of `name`.
struct topic {
  topic(const char* name, void (*run)());
};

// How a time is reported: as `scale` over the milliseconds if it is a rate, else as their product.
struct metric {
  const char* unit;
  double scale;
  bool is_rate;
};

inline metric gigabytes_a_second(std::size_t bytes) { return {"GB/s", static_cast<double>(bytes) / 1e6, true}; }
inline metric billions_a_second(std::size_t count) { return {"G/s", static_cast<double>(count) / 1e6, true}; }
inline metric nanoseconds_each(unsigned calls) { return {"ns", 1e6 / calls, false}; }
inline constexpr metric microseconds{"us", 1e3, false};

// The least that a row should reach, as cohort's speed over the peer's and over the limit's. Zero asks nothing.
struct floors {
  double of_peer = 0;
  double of_limit = 0;
};

// Floors over the peer: for a row that should be level with it, and for one beside another stream's kernel.
inline constexpr double level_with_peer = 0.97;
inline constexpr double beside_busy = 1 / 1.5;

// A limit is a kernel that does less than the job, such as a copy, so its result is not checked.
enum class side : unsigned char { ours, peer, limit };

// Launches queue up behind a kernel that waits, which hides the host's time; or many follow each other on `stream()`,
// host included; or as many are captured from it in one graph; or they queue up while another stream's kernel holds
// two SMs, and only a limit runs alone.
enum class timing : unsigned char { queued, on_stream, in_graph, beside_busy };

// It waits for the default stream, and that for it.
cudaStream_t stream();

inline cudaStream_t stream_for(timing method) {
  return method == timing::on_stream || method == timing::in_graph ? stream() : nullptr;
}

// It ends a row's name.
inline std::string suffix_for(timing method) {
  constexpr const char* suffixes[] = {"", " stream", " graph", " busy"};
  return suffixes[static_cast<int>(method)];
}

struct trial {
  side who;
  std::string label;
  double value;  // in the row's unit; zero if the launch failed
  bool right;
};

class row {
 public:
  row(std::string name, metric measure, floors goal);

  // Each times one configuration. `launch` must be repeatable and must not wait for the device.
  void ours(const std::string& label, const action& launch) { run(side::ours, label, launch); }
  void peer(const std::string& label, const action& launch) { run(side::peer, label, launch); }
  void limit(const std::string& label, const action& launch) { run(side::limit, label, launch); }

  // Enters a figure that was found some other way.
  void record(const trial& known) { trials_.push_back(known); }

  // The fastest trial of a side, or null.
  [[nodiscard]] const trial* best(side who) const;

  // Prints the row, and keeps it for the JSON file.
  void report();

  timing method = timing::queued;
  unsigned calls = 50;              // that follow each other on a stream or in a graph
  action reset;                     // spoils the outputs before each configuration
  std::function<bool(side)> check;  // says whether they are right afterwards

 private:
  void run(side who, const std::string& label, const action& launch);
  [[nodiscard]] double to_value(double milliseconds) const;
  [[nodiscard]] double speedup_over(side who) const;

  std::string name_;
  metric measure_;
  floors goal_;
  std::vector<trial> trials_;
};

// At namespace scope, offers peers for a kind of job. They live in files of their own, which need not be recompiled
// when cohort changes, nor linked at all.
template <class Job>
class peers {
 public:
  using entry = void (*)(row&, const Job&);

  explicit peers(entry enter) { all().push_back(enter); }

  static void run(row& r, const Job& job) {
    for (const entry enter : all()) enter(r, job);
  }

 private:
  static std::vector<entry>& all() {
    static std::vector<entry> entries;
    return entries;
  }
};

template <class Job>
void run_peers(row& r, const Job& job) {
  peers<Job>::run(r, job);
}

// A job of several calls has two rows, on a stream and as one graph. `enter(r)` enters its configurations.
template <class Enter>
void whole_job(const std::string& name, double floor, Enter enter) {
  for (const timing method : {timing::on_stream, timing::in_graph}) {
    row r("jobs/" + name + suffix_for(method), microseconds, {.of_peer = floor});
    r.method = method;
    r.calls = 2;
    enter(r);
    r.report();
  }
}

// Enters a peer that waits for the device, and so runs on the stream in both rows.
inline void enter_waiting(row& r, const std::string& label, const action& launch) {
  const timing method = std::exchange(r.method, timing::on_stream);
  r.peer(label, launch);
  r.method = method;
}

// What such a peer waits for.
unsigned fetch(const unsigned* value);

// Device memory, which is kept for the next buffer of the same size.
void* acquire(std::size_t bytes);
void release(void* memory, std::size_t bytes);

template <class T>
class buffer {
 public:
  explicit buffer(std::size_t size) : data_(static_cast<T*>(acquire(size * sizeof(T)))), size_(size) {}
  buffer(const buffer&) = delete;
  buffer& operator=(const buffer&) = delete;
  ~buffer() { release(data_, bytes()); }

  [[nodiscard]] T* data() const { return data_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t bytes() const { return size_ * sizeof(T); }

  void clear() const { require(cudaMemsetAsync(data_, 0, bytes())); }
  void spoil() const { require(cudaMemsetAsync(data_, 0xff, bytes())); }

  [[nodiscard]] std::vector<T> to_host() const {
    std::vector<T> values(size_);
    require(cudaMemcpy(values.data(), data_, bytes(), cudaMemcpyDeviceToHost));
    return values;
  }

 private:
  T* data_;
  std::size_t size_;
};

// Enters one of CUB's device algorithms. `call(storage, bytes)` is asked for its size first.
template <class Call>
void enter_cub(row& r, const std::string& label, Call call) {
  std::size_t bytes = 0;
  require(call(nullptr, bytes));
  const buffer<char> storage(bytes + 1);
  r.peer(label, [&] { require(call(storage.data(), bytes)); });
}

struct launch_shape {
  std::size_t blocks;
  unsigned threads;
  std::size_t shared_bytes = 0;
  unsigned cluster = 1;
  bool cooperative = false;
  cudaStream_t queue = nullptr;
};

// A launch that is refused marks its trial as wrong.
void launch_kernel(const launch_shape& shape, const void* kernel, void** arguments);

template <class... Params, class... Args>
void launch(const launch_shape& shape, void (*kernel)(Params...), const Args&... args) {
  [&](Params... converted) {
    void* arguments[] = {&converted...};
    launch_kernel(shape, reinterpret_cast<const void*>(kernel), arguments);
  }(args...);
}

// On `stream()`, from which a graph is captured.
inline launch_shape on_stream(std::size_t blocks, unsigned threads, unsigned cluster = 1) {
  return {.blocks = blocks, .threads = threads, .cluster = cluster, .queue = stream()};
}

inline bool fits_in_a_block(std::size_t shared_bytes) { return shared_bytes <= card().sharedMemPerBlockOptin; }

// Random bits that depend only on `index`.
__host__ __device__ inline std::uint32_t random_bits(std::uint64_t index) {
  std::uint64_t x = (index + 0x9e3779b97f4a7c15U) * 0xbf58476d1ce4e5b9U;
  x = (x ^ (x >> 29)) * 0x94d049bb133111ebU;
  return static_cast<std::uint32_t>(x ^ (x >> 32));
}

// The same for one of several independent streams.
__host__ __device__ inline std::uint32_t random_bits(std::uint64_t index, unsigned stream) {
  return random_bits(index + (std::uint64_t{stream} << 40));
}

// Uniform between 0 and 1, and never either.
__device__ inline float random_fraction(std::uint64_t index, unsigned stream = 0) {
  return (static_cast<float>(random_bits(index, stream) >> 9) + 0.5F) * 0x1p-23F;
}

__device__ inline float random_normal(std::uint64_t index) { return normcdfinvf(random_fraction(index)); }

__device__ inline std::size_t grid_rank() { return std::size_t{blockIdx.x} * blockDim.x + threadIdx.x; }
__device__ inline std::size_t grid_size() { return std::size_t{gridDim.x} * blockDim.x; }

// Values that move together, in accesses of up to 128 bits.
template <class T, unsigned N>
struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) pack {
  T values[N];
};

template <class Visit>
__global__ void visit_indices(std::size_t count, Visit visit) {
  for (std::size_t i = grid_rank(); i < count; i += grid_size()) visit(i);
}

template <class Test>
__global__ void test_indices(std::size_t count, Test test, unsigned* failed) {
  for (std::size_t i = grid_rank(); i < count; i += grid_size()) {
    if (!test(i)) *failed = 1;
  }
}

// Calls `visit(i)` on the device for each i below `count`.
template <class Visit>
void for_each_index(std::size_t count, Visit visit) {
  visit_indices<<<sm_count() * 8, 256>>>(count, visit);
  require(cudaGetLastError());
}

template <class Visit>
__global__ void visit_own_index(unsigned count, Visit visit) {
  if (const unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < count) visit(i);
}

// The same as a step of a peer: on `stream()`, with a thread for each.
template <class Visit>
void thread_for_each(unsigned count, Visit visit) {
  launch(on_stream((count + 255) / 256, 256), visit_own_index<Visit>, count, visit);
}

// Whether `test(i)` holds on the device for each i below `count`.
template <class Test>
bool holds_for_all(std::size_t count, Test test) {
  const buffer<unsigned> failed(1);
  failed.clear();
  test_indices<<<sm_count() * 8, 256>>>(count, test, failed.data());
  require(cudaGetLastError());
  return failed.to_host()[0] == 0;
}

// Compares two arrays in device memory.
bool same_bytes(const void* a, const void* b, std::size_t bytes);

template <class T>
bool same(const buffer<T>& a, const buffer<T>& b) {
  return a.size() == b.size() && same_bytes(a.data(), b.data(), a.bytes());
}

// "256x8", for a label, with the blocks an SM that the launch bounds ask for, if any.
inline std::string shape_label(unsigned threads, unsigned items, unsigned resident = 0) {
  const std::string shape = std::to_string(threads) + "x" + std::to_string(items);
  return resident == 0 ? shape : shape + ", " + std::to_string(resident) + "/SM";
}

}  // namespace bench
