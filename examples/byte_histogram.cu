// byte_histogram FILE: draws how often each byte value occurs in a file, with the entropy, and checks that against the
// CPU. The file may have any size: it is read a piece at a time. On a GPU it also times the kernel beside CUB's.
#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <cohort/gpu.cuh>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <numeric>

#ifndef COHORT_SIMULATOR
#include <cub/block/block_histogram.cuh>
#include <cub/device/device_histogram.cuh>
#endif

constexpr unsigned bins = 256;

using histogram = std::array<std::uint64_t, bins>;

[[noreturn]] void fail(const char* subject, const char* reason) {
  std::fprintf(stderr, "byte_histogram: %s: %s\n", subject, reason);
  std::exit(EXIT_FAILURE);
}

void check(cudaError_t status) {
  if (status != cudaSuccess) fail("CUDA", cudaGetErrorString(status));
}

// Some of the file on the device, and its counters.
struct piece {
  std::uint8_t* data = nullptr;
  std::size_t size = 0;
  unsigned* counts = nullptr;

  void clear() const { check(cudaMemset(counts, 0, bins * sizeof(unsigned))); }

  [[nodiscard]] std::array<unsigned, bins> result() const {
    std::array<unsigned, bins> found{};
    check(cudaGetLastError());
    check(cudaMemcpy(found.data(), counts, sizeof(found), cudaMemcpyDeviceToHost));
    return found;
  }
};

void count(const piece& bytes) {
  cohort::histogram_add(cohort::whole_gpu{}, cohort::range{bytes.data, bytes.size},
                        cuda::std::span<unsigned, bins>{bytes.counts, bins});
}

#ifdef COHORT_SIMULATOR

std::size_t largest_piece() { return std::size_t{16} << 20; }

void report_speed(const piece& /*bytes*/) {
  std::puts("Ran in the CPU simulator: the same kernel, but no GPU, so there is no speed to report.");
}

#else

std::size_t largest_piece() {
  std::size_t unused = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&unused, &total));
  return std::min(unused / 2, std::size_t{1} << 30);
}

// As many blocks as the GPU can run at once.
template <auto Kernel, unsigned Threads>
void launch(const piece& bytes) {
  static const int blocks = [] {
    int processors = 0;
    int each = 0;
    check(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, Kernel, Threads, 0));
    return processors * each;
  }();
  Kernel<<<blocks, Threads>>>(bytes.data, bytes.size, bytes.counts);
}

// The same with CUB's BlockHistogram.
template <unsigned Threads>
__global__ void __launch_bounds__(Threads)
    count_with_cub(const std::uint8_t* data, std::size_t size, unsigned* counts) {
  constexpr unsigned items = sizeof(uint4);
  using counter = cub::BlockHistogram<std::uint8_t, Threads, items, bins, cub::BLOCK_HISTO_ATOMIC>;
  __shared__ typename counter::TempStorage storage;
  __shared__ unsigned own[bins];
  counter(storage).InitHistogram(own);
  __syncthreads();
  const std::size_t rank = std::size_t{blockIdx.x} * Threads + threadIdx.x;
  for (std::size_t i = rank; i < size / items; i += std::size_t{gridDim.x} * Threads) {
    const uint4 vector = reinterpret_cast<const uint4*>(data)[i];
    std::uint8_t samples[items];
    memcpy(samples, &vector, items);
    counter(storage).Composite(samples, own);
  }
  if (rank < size % items) atomicAdd(own + data[size - 1 - rank], 1);
  __syncthreads();
  for (unsigned bin = threadIdx.x; bin < bins; bin += Threads) atomicAdd(counts + bin, own[bin]);
}

// The median speed of `call`, in GB/s, once it has given the expected counts.
template <class Call>
double speed_of(const piece& bytes, const std::array<unsigned, bins>& expected, Call call) {
  bytes.clear();
  call(bytes);
  if (bytes.result() != expected) fail("timing", "the kernels disagree");

  constexpr int calls = 4;  // back to back, which hides the time that the first takes to start
  std::array<float, 9> milliseconds{};
  cudaEvent_t start = nullptr;
  cudaEvent_t stop = nullptr;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&stop));
  for (float& elapsed : milliseconds) {
    call(bytes);
    check(cudaEventRecord(start));
    for (int i = 0; i < calls; ++i) call(bytes);
    check(cudaEventRecord(stop));
    check(cudaEventSynchronize(stop));
    check(cudaEventElapsedTime(&elapsed, start, stop));
  }
  check(cudaEventDestroy(start));
  check(cudaEventDestroy(stop));
  std::sort(milliseconds.begin(), milliseconds.end());
  return static_cast<double>(bytes.size) * calls / milliseconds[milliseconds.size() / 2] / 1e6;
}

void report_speed(const piece& bytes) {
  cudaDeviceProp gpu{};
  check(cudaGetDeviceProperties(&gpu, 0));
  std::printf("Ran on %s.\n", gpu.name);
  if (bytes.size == 0) return;

  void* storage = nullptr;
  std::size_t storage_size = 0;
  const auto device_histogram = [&](const piece& p) {
    check(cub::DeviceHistogram::HistogramEven(storage, storage_size, p.data, p.counts, int{bins} + 1, 0, int{bins},
                                              static_cast<int>(p.size)));
  };
  device_histogram(bytes);  // with no storage, this only sets its size
  check(cudaMalloc(&storage, storage_size + 1));

  bytes.clear();
  count(bytes);
  const auto expected = bytes.result();
  const double ours = speed_of(bytes, expected, count);
  const double by_device = speed_of(bytes, expected, device_histogram);
  const double by_block = std::max(speed_of(bytes, expected, launch<count_with_cub<256>, 256>),
                                   speed_of(bytes, expected, launch<count_with_cub<1024>, 1024>));
  check(cudaFree(storage));

  const double theirs = std::max(by_device, by_block);
  std::printf("  cohort         %8.1f GB/s, %.2f times CUB\n", ours, ours / theirs);
  std::printf("  CUB's fastest  %8.1f GB/s (%s)\n", theirs,
              by_device > by_block ? "DeviceHistogram" : "BlockHistogram");
  std::printf("Timed on %zu bytes that were already on the GPU.\n", bytes.size);
  if (bytes.size < std::size_t{256} << 20) std::puts("Launches and caches dominate at this size: try 256 MB or more.");
}

#endif

// Bars of four byte values each, on a logarithmic scale.
void draw(const histogram& counts) {
  constexpr unsigned columns = 64;
  constexpr unsigned rows = 10;
  constexpr std::array<const char*, 9> eighths = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  std::array<double, columns> sums{};
  for (unsigned bin = 0; bin < bins; ++bin) sums[bin * columns / bins] += static_cast<double>(counts[bin]);
  const double top = std::log1p(*std::max_element(sums.begin(), sums.end()));

  for (unsigned row = rows; row-- > 0;) {
    std::printf("%13.0f │", std::expm1(top * (row + 1) / rows));
    for (const double sum : sums) {
      const double height = sum == 0 ? 0 : std::ceil(std::log1p(sum) / top * rows * 8) - row * 8;
      std::fputs(eighths[static_cast<std::size_t>(std::clamp(height, 0.0, 8.0))], stdout);
    }
    std::puts("");
  }
  std::printf("%13s  ", "byte");
  for (unsigned bin = 0; bin < bins; bin += bins / 8) std::printf("%02x%*s", bin, int{columns} / 8 - 2, "");
  std::puts("");
}

double entropy(const histogram& counts, double total) {
  double bits = 0;
  for (const std::uint64_t count : counts) {
    if (count != 0) bits += static_cast<double>(count) / total * std::log2(total / static_cast<double>(count));
  }
  return bits;
}

int main(int argc, char** argv) try {
  if (argc != 2) fail("usage", "byte_histogram FILE");
  const char* path = argv[1];
  std::FILE* file = std::fopen(path, "rb");
  if (file == nullptr) fail(path, std::strerror(errno));

  const std::size_t capacity = largest_piece();
  const auto host = std::make_unique_for_overwrite<std::uint8_t[]>(capacity);
  piece first;
  check(cudaMalloc(&first.counts, bins * sizeof(unsigned)));
  histogram counts{};
  histogram expected{};
  while (const std::size_t size = std::fread(host.get(), 1, capacity, file)) {
    if (first.data == nullptr) {  // no later piece is longer
      first.size = size;
      check(cudaMalloc(&first.data, size));
    }
    const piece bytes{first.data, size, first.counts};
    check(cudaMemcpy(bytes.data, host.get(), size, cudaMemcpyHostToDevice));
    bytes.clear();
    count(bytes);
    for (std::size_t i = 0; i < size; ++i) ++expected[host[i]];
    const auto found = bytes.result();
    for (unsigned bin = 0; bin < bins; ++bin) counts[bin] += found[bin];
    if (size < capacity) break;
  }
  if (std::ferror(file) != 0) fail(path, std::strerror(errno));
  std::fclose(file);

  const unsigned long long total = std::accumulate(counts.begin(), counts.end(), 0ULL);
  draw(counts);
  std::printf("\n%s: %llu bytes, entropy %.4f bits a byte\n", path, total, entropy(counts, static_cast<double>(total)));
  if (counts != expected) fail(path, "the counts differ from the CPU's");
  std::puts("The counts equal the CPU's.");
  report_speed(first);
  check(cudaFree(first.data));
  check(cudaFree(first.counts));
} catch (const cohort::gpu_error& error) {
  fail("CUDA", error.what());
}
