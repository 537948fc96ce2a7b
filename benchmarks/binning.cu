#include <algorithm>
#include <cohort/gpu.cuh>
#include <numeric>

#include "binning.cuh"

namespace bench::binning {
namespace {

using cohort::column, cohort::count_at, cohort::positions, cohort::range, cohort::transform, cohort::whole_gpu;
using std::size_t;

void sort_pairs(const whole_gpu& gpu, const splats& job) {
  const auto area = [] __device__(rectangle covered) -> unsigned { return covered.area(); };
  const auto tile_of = [] __device__(std::uint64_t key) -> unsigned { return key >> 32; };
  cohort::exclusive_scan(gpu, range{job.covered, job.count}, job.offsets, transform{area},
                         cohort::total{job.offsets + job.count});
  cohort::expand(gpu, range{job.offsets, job.count + 1}, [job] __device__(size_t splat, size_t k, size_t at) {
    job.keys[at] = std::uint64_t{job.covered[splat].tile(k)} << 32 | job.depths[splat];
    job.lists[at] = splat;
  });
  const range keys{job.keys, count_at{job.offsets + job.count, job.most_pairs}};
  cohort::sort_by_key(gpu, keys, job.lists, cohort::bits{0, 45});
  cohort::lower_bound(gpu, keys, range{positions, job.tiles + 1}, job.starts, transform{tile_of});
}

void sort_depths_first(const whole_gpu& gpu, const splats& job) {
  auto* tiles = reinterpret_cast<unsigned short*>(job.keys);
  const auto area = [job] __device__(unsigned splat) -> unsigned { return job.covered[splat].area(); };
  cohort::argsort(gpu, range{job.depths, job.count}, job.order, cohort::into{cohort::discard});
  cohort::exclusive_scan(gpu, range{job.order, job.count}, job.offsets, transform{area},
                         cohort::total{job.offsets + job.count});
  cohort::expand(gpu, range{job.offsets, job.count + 1}, [job, tiles] __device__(size_t i, size_t k, size_t at) {
    job.owners[at] = job.order[i];
    tiles[at] = job.covered[job.order[i]].tile(k);
  });
  cohort::partition_by(gpu, range{tiles, count_at{job.offsets + job.count, job.most_pairs}},
                       range{job.starts, job.tiles + 1}, column{job.owners, job.lists});
}

void partition_particles(const whole_gpu& gpu, const particles& job) {
  cohort::partition_by(gpu, range{job.places, job.count}, range{job.starts, job.cells + 1}, transform{cell_of{}},
                       column{job.places, job.new_places}, column{job.speeds, job.new_speeds});
}

void sort_particles(const whole_gpu& gpu, const particles& job) {
  unsigned* order = job.keys + job.count;
  cohort::argsort(gpu, range{job.places, job.count}, order, transform{cell_of{}}, cohort::into{job.keys},
                  cohort::bits{0, job.cell_bits});
  cohort::gather(gpu, range{order, job.count}, column{job.places, job.new_places}, column{job.speeds, job.new_speeds});
  cohort::lower_bound(gpu, range{job.keys, job.count}, range{positions, job.cells + 1}, job.starts,
                      cohort::sorted_needles);
}

// Half of the splats make up 40 objects, each at its own place and depth. A sixth are off the screen.
__device__ void draw_splat(size_t i, rectangle& covered, unsigned& depth) {
  const auto normal = [](size_t index, unsigned stream) { return normcdfinvf(random_fraction(index, stream)); };
  const unsigned object = random_bits(i, 1) % 80;
  const bool is_loose = object >= 40;
  const float radius = expf(2.15F + normal(i, 2));
  const auto tiles_along = [&](unsigned pixels, unsigned stream) {
    const float centre = static_cast<float>(pixels) * random_fraction(is_loose ? i : object, stream) +
                         (is_loose ? 0 : 70 * normal(i, stream));
    const auto tile = [&](float at) {
      return static_cast<unsigned short>(fminf(fmaxf(at / 16, 0), ceilf(pixels / 16.F)));
    };
    return ushort2{tile(centre - radius),
                   static_cast<unsigned short>(tile(centre + radius + 16) - tile(centre - radius))};
  };
  const ushort2 x = tiles_along(1920, 3);
  const ushort2 y = tiles_along(1080, 4);
  covered = random_bits(i, 5) % 100 < 15 ? rectangle{} : rectangle{x.x, y.x, x.y, y.y};
  depth = __float_as_uint(expf(is_loose ? 2 + normal(i, 6) : 1 + normal(object, 6) / 2 + normal(i, 6) / 20));
}

void compare_splats(const whole_gpu& gpu) {
  if (!wanted("jobs/splats")) return;
  const buffer<rectangle> covered(splats::count);
  const buffer<unsigned> depths(splats::count);
  for_each_index(splats::count,
                 [c = covered.data(), d = depths.data()] __device__(size_t i) { draw_splat(i, c[i], d[i]); });
  std::vector<unsigned> near_first(splats::count);
  std::iota(near_first.begin(), near_first.end(), 0U);
  const auto depth = depths.to_host();
  std::ranges::stable_sort(near_first, {}, [&](unsigned splat) { return depth[splat]; });
  std::vector<std::vector<unsigned>> of_tile(splats::tiles);
  for (const auto areas = covered.to_host(); const unsigned splat : near_first) {
    for (unsigned k = 0; k < areas[splat].area(); ++k) of_tile[areas[splat].tile(k)].push_back(splat);
  }
  std::vector<unsigned> expected;
  std::vector<unsigned> expected_starts{0};
  for (const auto& list : of_tile) {
    expected.insert(expected.end(), list.begin(), list.end());
    expected_starts.push_back(static_cast<unsigned>(expected.size()));
  }

  const unsigned most = expected_starts.back() / 16 * 20;
  const buffer<unsigned> lists(most);
  const buffer<unsigned> starts(splats::tiles + 1);
  const buffer<unsigned> offsets(splats::count + 1);
  const buffer<unsigned> order(splats::count);
  const buffer<unsigned> owners(most);
  const buffer<std::uint64_t> keys(2 * size_t{most});
  for (const bool depth_first : {false, true}) {
    const splats job{depth_first,   most,           covered.data(), depths.data(), lists.data(),
                     starts.data(), offsets.data(), order.data(),   owners.data(), keys.data()};
    whole_job(depth_first ? "splats into tiles, by depth first" : "splats into tiles, by 45-bit keys",
              depth_first ? 1 : 1.25, [&](row& r) {
                r.reset = [&] {
                  lists.spoil();
                  starts.spoil();
                };
                r.check = [&](side /*who*/) {
                  return starts.to_host() == expected_starts &&
                         std::equal(expected.begin(), expected.end(), lists.to_host().begin());
                };
                r.ours("whole_gpu", [&] { (depth_first ? sort_depths_first : sort_pairs)(gpu, job); });
                run_peers(r, job);
              });
  }
}

// They were in order a step ago, and a tenth have since changed cell. `w` is a particle's number.
__device__ float4 draw_place(size_t i) {
  const float crowding = 0.5F + random_fraction(i / 8, 1) / 2;
  const auto cell = static_cast<unsigned>((i / 8 * 8 + static_cast<size_t>(static_cast<float>(i % 8) * crowding)) / 2);
  const auto moved = [i](unsigned from, unsigned stream) {
    const float step = 0.14F * (random_fraction(i, stream + 3) - 0.5F);
    return fmodf(static_cast<float>(128 + from % 128) + random_fraction(i, stream) + step, 128);
  };
  return {moved(cell, 2), moved(cell >> 7, 3), moved(cell >> 14, 4), static_cast<float>(i)};
}

void compare_particles(const whole_gpu& gpu) {
  const std::string name = "cell list of 4M particles, stable";
  if (!wanted("jobs/" + name)) return;
  constexpr size_t n = particles::count;
  const buffer<float4> before(2 * n);
  const buffer<float4> after(2 * n);
  const buffer<unsigned> starts(particles::cells + 1);
  const buffer<unsigned> keys(4 * n);
  const particles job{before.data(), before.data() + n, after.data(), after.data() + n, starts.data(), keys.data()};
  for_each_index(n, [all = before.data()] __device__(size_t i) {
    all[i] = draw_place(i);
    all[n + i] = {random_fraction(i, 8), 0, 0, 0};
  });
  const auto is_right = [job] __device__(size_t i) {
    const float4 place = job.new_places[i];
    const unsigned cell = cell_of{}(place);
    const size_t from = static_cast<size_t>(place.w) % n;
    return place.x == job.places[from].x && job.new_speeds[i].x == job.speeds[from].x && job.starts[cell] <= i &&
           i < job.starts[cell + 1] && (i == job.starts[cell] || job.new_places[i - 1].w < place.w) &&
           (i >= job.cells || job.starts[i] <= job.starts[i + 1]) && job.starts[job.cells] == n;
  };
  whole_job(name, 1, [&](row& r) {
    r.reset = [&] {
      after.clear();
      starts.spoil();
    };
    r.check = [&](side /*who*/) { return holds_for_all(n, is_right); };
    r.ours("partition_by", [&] { partition_particles(gpu, job); });
    r.ours("argsort, gather, lower_bound", [&] { sort_particles(gpu, job); });
    run_peers(r, job);
  });
}

void run() {
  const whole_gpu gpu{stream()};
  compare_splats(gpu);
  compare_particles(gpu);
}

const topic registered{"0 whole jobs: binning", run};

}  // namespace
}  // namespace bench::binning
