// The binning step of Gaussian splatting: for each tile of the screen, the splats that cover it, from near to far. The
// number of pairs of a splat and a tile stays on the device, so the host never waits and a frame can be one CUDA graph.
#include <algorithm>
#include <cohort/gpu.cuh>
#include <cstdio>
#include <numeric>
#include <random>
#include <vector>

using std::size_t;
constexpr unsigned across = 30;
constexpr unsigned down = 17;
constexpr unsigned tiles = across * down;
constexpr unsigned splats = 2'000;
constexpr unsigned most_pairs = 9 * splats;  // a frame that has more traps

// In tiles.
struct rectangle {
  unsigned x;
  unsigned y;
  unsigned width;
  unsigned height;

  [[nodiscard]] __host__ __device__ unsigned area() const { return width * height; }
  [[nodiscard]] __host__ __device__ unsigned tile(unsigned k) const { return (y + k / width) * across + x + k % width; }
};

struct frame {
  rectangle covered[splats];
  float depth[splats];

  unsigned near_first[splats];
  unsigned first_pair[splats + 1];
  unsigned pair_tile[most_pairs];
  unsigned pair_splat[most_pairs];

  unsigned starts[tiles + 1];  // tile t's splats lie in `lists` from starts[t] to starts[t + 1]
  unsigned lists[most_pairs];
};

struct area_of {
  const frame* f;

  __device__ unsigned operator()(unsigned splat) const { return f->covered[splat].area(); }
};

struct write_pair {
  frame* f;

  __device__ void operator()(size_t i, size_t k, size_t pair) const {
    f->pair_splat[pair] = f->near_first[i];
    f->pair_tile[pair] = f->covered[f->near_first[i]].tile(k);
  }
};

// The partition is stable, so each tile's list keeps the order of depth.
void bin_splats(const cohort::whole_gpu& gpu, frame& f) {
  using namespace cohort;
  unsigned* pairs = f.first_pair + splats;
  argsort(gpu, range{f.depth}, f.near_first, into{discard});
  exclusive_scan(gpu, range{f.near_first}, f.first_pair, transform{area_of{&f}}, total{pairs});
  expand(gpu, range{f.first_pair}, write_pair{&f});
  partition_by(gpu, range{f.pair_tile, count_at{pairs, most_pairs}}, range{f.starts}, column{f.pair_splat, f.lists});
}

int main() try {
  const cohort::whole_gpu gpu;
  frame* f = nullptr;
  cudaMallocManaged(&f, sizeof(frame));
  std::mt19937 engine;  // NOLINT(bugprone-random-generator-seed): the same data on every run
  const auto below = [&](unsigned bound) { return static_cast<unsigned>(engine() % bound); };
  for (unsigned splat = 0; splat < splats; ++splat) {
    f->covered[splat] = {below(across - 2), below(down - 2), below(4), below(4)};
    f->depth[splat] = static_cast<float>(below(1000)) / 8;
  }
  std::vector<unsigned> near_first(splats);
  std::iota(near_first.begin(), near_first.end(), 0U);
  std::ranges::stable_sort(near_first, {}, [&](unsigned splat) { return f->depth[splat]; });
  std::vector<std::vector<unsigned>> expected(tiles);
  for (const unsigned splat : near_first) {
    for (unsigned k = 0; k < f->covered[splat].area(); ++k) expected[f->covered[splat].tile(k)].push_back(splat);
  }

  bin_splats(gpu, *f);

  bool right = cudaDeviceSynchronize() == cudaSuccess;
  for (unsigned t = 0; t < tiles; ++t)
    right = right && expected[t] == std::vector(f->lists + f->starts[t], f->lists + f->starts[t + 1]);
  std::printf("%u splats in %u tiles: %s\n", splats, tiles, right ? "correct" : "WRONG");
  cudaFree(f);
  return right ? 0 : 1;
} catch (const cohort::gpu_error& error) {
  std::printf("%s\n", error.what());
  return 1;
}
