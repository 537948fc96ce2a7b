// Segments, rows and runs in one call from the host, for every mix of lengths.
#include <cohort/gpu.cuh>

#include "ragged_layouts.cuh"

namespace bench::ragged {
namespace {

// Each value is the step between two heights, so every sum is exact, and known.
__device__ float height(std::size_t at) { return static_cast<float>(random_bits(at) % 1024); }

__global__ void copy_vectors(const uint4* from, uint4* to, std::size_t count) {
  if (grid_rank() < count) to[grid_rank()] = from[grid_rank()];
}

void enter_limit(row& r, std::size_t traffic) {
  const buffer<uint4> from(traffic / 2 / sizeof(uint4));
  const buffer<uint4> to(from.size());
  r.limit("copy", [&] { launch({from.size() / 256 + 1, 256}, copy_vectors, from.data(), to.data(), from.size()); });
}

template <class Call>
void enter(row& r, Call call) {
  cohort::whole_gpu gpu;
  call(gpu);  // the first call allocates
  r.ours("whole_gpu", [&] { call(gpu); });
}

auto segments_of(const layout& shape, const float* values) {
  return cohort::segments{cohort::range{values, shape.size}, cohort::range{shape.offsets, shape.segments + 1}};
}

bool is_right(const sum_job& work) {
  return holds_for_all(work.shape.segments, [work] __device__(std::size_t s) {
    return work.sums[s] == height(work.shape.offsets[s + 1]) - height(work.shape.offsets[s]);
  });
}

// `more_peers` may enter those that leave their results in another form.
void compare_sum(const std::string& name, const layout& shape, const float* values, bool as_rows, floors goal,
                 const std::function<void(row&)>& more_peers = {}) {
  if (!wanted(name)) return;
  const buffer<float> sums(shape.segments);
  const sum_job work{shape, values, sums.data()};
  row r(name, microseconds, goal);
  r.reset = [&] { sums.spoil(); };
  r.check = [&](side /*who*/) { return is_right(work); };
  enter(r, [&](cohort::whole_gpu& gpu) {
    if (as_rows) {
      cohort::reduce(gpu, cohort::rows{cohort::range{values, shape.size}, shape.longest}, work.sums);
    } else {
      cohort::reduce(gpu, segments_of(shape, values), work.sums);
    }
  });
  run_peers(r, work);
  if (more_peers) more_peers(r);
  enter_limit(r, (std::size_t{shape.size} + (as_rows ? 1 : 2) * std::size_t{shape.segments}) * 4);
  r.report();
}

bool is_right(const runs_job& work, const layout& shape, unsigned runs) {
  if (work.what == runs_job::task::scan) {
    return holds_for_all(work.size, [=] __device__(std::size_t at) {
      return work.out[at] == height(at + 1) - height(shape.offsets[work.keys[at]]);
    });
  }
  return holds_for_all(runs, [=] __device__(std::size_t run) {
    const unsigned s = work.keys_out[run];
    if (*work.runs != runs || s >= shape.segments || (run > 0 && work.keys_out[run - 1] >= s)) return false;
    const unsigned begin = shape.offsets[s];
    const unsigned end = shape.offsets[s + 1];
    return begin < end && (work.what == runs_job::task::encode ? work.lengths[run] == end - begin
                                                               : work.out[run] == height(end) - height(begin));
  });
}

void compare_runs(const mix& lengths, const float* values) {
  const offset_array offsets(lengths);
  using task = runs_job::task;
  const layout shape = offsets.shape();
  unsigned runs = 0;
  for (unsigned s = 0; s < shape.segments; ++s) runs += offsets.on_host()[s] < offsets.on_host()[s + 1] ? 1 : 0;
  const buffer<unsigned> keys(shape.size);
  const buffer<unsigned> keys_out(shape.size);
  const buffer<float> out(shape.size);
  const buffer<unsigned> count(1);
  for_each_index(shape.size, [shape, to = keys.data()] __device__(std::size_t at) { to[at] = segment_of(shape, at); });
  const cohort::range<const unsigned*> all_keys{keys.data(), shape.size};

  const auto prepare = [&](row& r, task what) {
    const runs_job work{what,
                        shape.size,
                        keys.data(),
                        values,
                        keys_out.data(),
                        out.data(),
                        reinterpret_cast<unsigned*>(out.data()),
                        count.data()};
    r.reset = [&] {
      out.spoil();
      keys_out.spoil();
      count.spoil();
    };
    r.check = [=](side /*who*/) { return is_right(work, shape, runs); };
    return work;
  };
  // ReduceByKey is CUB's one load-balanced sum.
  const double of_peer = lengths.mean == 4      ? 0.85
                         : lengths.mean == 32   ? 0.95
                         : lengths.mean == 1000 ? 0.9
                                                : level_with_peer;
  compare_sum(std::string("ragged/sum ") + lengths.name, shape, values, false, {of_peer},
              [&](row& r) { run_peers(r, prepare(r, task::reduce)); });

  const auto compare = [&](const std::string& title, task what, floors goal, auto call) {
    const std::string name = "ragged/" + title + " " + lengths.name;
    if (!wanted(name)) return;
    row r(name, microseconds, goal);
    const runs_job work = prepare(r, what);
    enter(r, [&](cohort::whole_gpu& gpu) { call(gpu, work); });
    run_peers(r, work);
    r.report();
  };
  compare("scan", task::scan, {level_with_peer}, [&](cohort::whole_gpu& gpu, const runs_job& work) {
    cohort::inclusive_scan(gpu, segments_of(shape, values), work.out);
  });
  compare("scan by key", task::scan, {level_with_peer}, [&](cohort::whole_gpu& gpu, const runs_job& work) {
    cohort::inclusive_scan(gpu, cohort::range{values, shape.size}, work.out, cohort::by_key{work.keys});
  });
  compare("reduce by key", task::reduce, {level_with_peer}, [&](cohort::whole_gpu& gpu, const runs_job& work) {
    cohort::reduce_by_key(gpu, all_keys, values, work.keys_out, work.out, cohort::into{work.runs});
  });
  compare("run-length encode", task::encode, {level_with_peer}, [&](cohort::whole_gpu& gpu, const runs_job& work) {
    cohort::unique(gpu, all_keys, work.keys_out, cohort::run_lengths{work.lengths}, cohort::into{work.runs});
  });
}

// Totals in 64 bits of groups of about four rows, as in a GROUP BY.
void compare_wide_sums() {
  const std::string name = "ragged/reduce by key, 64-bit sums";
  if (!wanted(name)) return;
  const offset_array offsets(mixes[0]);
  const layout shape = offsets.shape();
  const buffer<unsigned> keys(elements);
  const buffer<std::int64_t> values(elements);
  const buffer<unsigned> keys_out(elements);
  const buffer<std::int64_t> sums(elements);
  const buffer<unsigned> count(1);
  for_each_index(elements, [shape, key = keys.data(), value = values.data()] __device__(std::size_t at) {
    key[at] = segment_of(shape, at);
    value[at] = std::int64_t{random_bits(at + 1)} - random_bits(at);
  });
  const wide_sums_job work{elements, keys.data(), values.data(), keys_out.data(), sums.data(), count.data()};
  row r(name, microseconds, {level_with_peer});
  r.reset = [&] { sums.spoil(); };
  r.check = [&](side /*who*/) {
    return holds_for_all(count.to_host()[0], [shape, work] __device__(std::size_t run) {
      const unsigned* ends = shape.offsets + work.keys_out[run];
      return work.sums[run] == std::int64_t{random_bits(ends[1])} - random_bits(ends[0]);
    });
  };
  enter(r, [&](cohort::whole_gpu& gpu) {
    cohort::reduce_by_key(gpu, cohort::range{work.keys, elements}, work.values, work.keys_out, work.sums,
                          cohort::into{work.runs});
  });
  run_peers(r, work);
  r.report();
}

void compare_long_rows(const float* values) {
  const auto compare = [&](const std::string& name, const rows_job& shape) {
    if (!wanted(name)) return;
    const buffer<unsigned> results(2 * std::size_t{shape.rows});
    rows_job work = shape;
    work.results = results.data();
    row r(name, microseconds, {level_with_peer});
    r.reset = [&] { results.spoil(); };
    r.check = [&](side who) {
      return holds_for_all(work.rows, [work, who] __device__(std::size_t s) {
        const float* own = work.values + s * work.pitch;
        if (!work.finds_best)
          return __uint_as_float(work.results[s]) == height(s * work.pitch + work.length) - height(s * work.pitch);
        unsigned best = 0;
        for (unsigned at = 1; at < work.length; ++at) best = own[at] > own[best] ? at : best;
        return work.results[2 * s + (who == side::ours ? 1 : 0)] == best;
      });
    };
    enter(r, [&](cohort::whole_gpu& gpu) {
      const cohort::rows table{cohort::range{values, std::size_t{work.rows} * work.pitch}, work.length, work.pitch};
      if (work.finds_best) {
        cohort::arg_max(gpu, table, reinterpret_cast<cohort::indexed<float>*>(work.results));
      } else {
        cohort::reduce(gpu, table, reinterpret_cast<float*>(work.results));
      }
    });
    run_peers(r, work);
    r.report();
  };
  compare("ragged/arg_max of 256 rows of 128256", {true, values, 256, 128'256, 128'256});
  compare("ragged/arg_max of 16384 rows of 4096", {true, values, 16'384, 4096, 4096});
  compare("ragged/sum of padded rows 4096", {false, values, 16'000, 4096, 4160});
}

// The vector has only powers of two, which each entry is divided by.
void compare_product() {
  const std::string name = "sparse/matrix times vector";
  if (!wanted(name)) return;
  const offset_array offsets(mixes[5]);
  const buffer<float> entries(elements);
  const buffer<unsigned> columns(elements);
  const buffer<float> vector(1U << 22);
  const buffer<float> sums(offsets.shape().segments);
  for_each_index(vector.size(),
                 [to = vector.data()] __device__(std::size_t i) { to[i] = static_cast<float>(1U << i % 4); });
  for_each_index(elements, [to = entries.data(), column = columns.data()] __device__(std::size_t at) {
    column[at] = random_bits(at, 1) % (1U << 22);
    to[at] = (height(at + 1) - height(at)) / static_cast<float>(1U << column[at] % 4);
  });
  const product_job work{{offsets.shape(), entries.data(), sums.data()}, {columns.data(), vector.data()}};
  row r(name, microseconds, {.of_peer = 0.95});
  r.reset = [&] { sums.spoil(); };
  r.check = [&](side /*who*/) { return is_right(work.rows); };
  enter(r, [&](cohort::whole_gpu& gpu) {
    cohort::reduce(gpu, segments_of(work.rows.shape, entries.data()), sums.data(), cohort::transform{work.times});
  });
  run_peers(r, work);
  r.report();
}

struct degree_at {
  frontier_job work;

  __device__ unsigned operator()(unsigned /*vertex*/, std::uint64_t i) const { return work(static_cast<unsigned>(i)); }
};

struct copy_edge {
  frontier_job work;

  __device__ void operator()(std::uint64_t i, std::uint64_t rank, std::uint64_t at) const {
    work.out[at] = work.edges[work.edge_offsets[work.frontier[i]] + rank];
  }
};

// Every other vertex of a graph whose mean degree is 11.
void compare_frontier() {
  const std::string name = "sparse/expand a frontier";
  if (!wanted(name)) return;
  const offset_array graph(mix{"", 11});
  const unsigned size = graph.shape().segments / 2;
  std::vector<unsigned> starts{0};
  for (std::size_t i = 0; i < size; ++i)
    starts.push_back(starts.back() + graph.on_host()[2 * i + 1] - graph.on_host()[2 * i]);
  const buffer<unsigned> edges(elements);
  const buffer<unsigned> frontier(size + 1);
  const buffer<unsigned> found_starts(size + 1);
  const buffer<unsigned> out(elements);
  for_each_index(elements, [to = edges.data()] __device__(std::size_t at) { to[at] = random_bits(at); });
  for_each_index(size + 1, [to = frontier.data()] __device__(std::size_t i) { to[i] = static_cast<unsigned>(2 * i); });
  const frontier_job work{graph.shape().offsets, edges.data(), frontier.data(), size, found_starts.data(), out.data()};
  row r(name, microseconds, {.of_peer = 1.8});
  r.reset = [&] { out.spoil(); };
  r.check = [&](side /*who*/) {
    if (found_starts.to_host() != starts) return false;
    return holds_for_all(size, [work] __device__(std::size_t i) {
      bool all = true;
      for (unsigned k = 0; k < work(static_cast<unsigned>(i)); ++k)
        all = all && work.out[work.starts[i] + k] == work.edges[work.edge_offsets[2 * i] + k];
      return all;
    });
  };
  enter(r, [&](cohort::whole_gpu& gpu) {
    cohort::exclusive_scan(gpu, cohort::range{work.frontier, size + 1}, work.starts,
                           cohort::transform{degree_at{work}});
    cohort::expand(gpu, cohort::range{work.starts, size + 1}, copy_edge{work});
  });
  run_peers(r, work);
  r.report();
}

void run() {
  const buffer<float> values(elements);
  for_each_index(elements, [to = values.data()] __device__(std::size_t at) { to[at] = height(at + 1) - height(at); });
  for (const mix lengths : mixes) {
    if (std::ranges::none_of(
            std::array{"sum", "scan", "scan by key", "reduce by key", "run-length encode"},
            [&](const char* title) { return wanted(std::string("ragged/") + title + " " + lengths.name); }))
      continue;
    compare_runs(lengths, values.data());
  }
  for (const unsigned length : {4, 32, 1000, 100'000}) {
    const std::string name = "ragged/sum of rows " + std::to_string(length);
    if (!wanted(name)) continue;
    const offset_array offsets(elements / length * length, [length](std::size_t /*s*/) { return length; });
    compare_sum(name, offsets.shape(), values.data(), true, {level_with_peer});
  }
  compare_wide_sums();
  compare_long_rows(values.data());
  compare_product();
  compare_frontier();
}

const topic registered{"9 with ragged data", run};

}  // namespace
}  // namespace bench::ragged
