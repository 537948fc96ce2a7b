// Sorting whole arrays and tables in one call from the host.
#include "tables.cuh"

#include <cohort/gpu.cuh>
#include <type_traits>

namespace bench::tables {
namespace {

enum class distribution : unsigned char { uniform, normal, few, equal, sorted, reversed, zipf, clustered, outlier };
constexpr const char* names[] = {"uniform",  "normal", "few",       "equal",  "sorted",
                                 "reversed", "zipf",   "clustered", "outlier"};

template <class Key>
__device__ Key draw(distribution shape, std::size_t i, std::size_t size) {
  // A level spans 64 bits, of which an integer key has the highest.
  const auto at_level = [](std::uint64_t level) {
    if constexpr (std::is_floating_point_v<Key>) {
      return static_cast<Key>(level) * 0x1p-64F;
    } else {
      return static_cast<Key>(level >> (64 - 8 * sizeof(Key)));
    }
  };
  const auto any = [](std::size_t seed) { return std::uint64_t{random_bits(seed, 1)} << 32 | random_bits(seed, 2); };
  switch (shape) {
    case distribution::uniform: return at_level(any(i));
    case distribution::normal:
      return std::is_floating_point_v<Key>
                 ? static_cast<Key>(random_normal(i))
                 : at_level(static_cast<std::uint64_t>((8 + double{random_normal(i)}) * 0x1p60) + random_bits(i, 1));
    case distribution::few: return at_level(any(random_bits(i) % 16));
    case distribution::equal: return 77;
    case distribution::sorted: return at_level(~std::uint64_t{0} / size * i);
    case distribution::reversed: return at_level(~std::uint64_t{0} / size * (size - i));
    case distribution::zipf: return at_level(any(static_cast<std::size_t>(exp2f(20 * random_fraction(i)))));
    case distribution::clustered: return at_level(any(random_bits(i) % 8) / 2 + (any(i) >> 12));
    default: return at_level(i == size / 3 ? ~std::uint64_t{0} : any(i) >> 12);
  }
}

// Each key is the one that its position names, and follows its neighbour strictly: so the sort is stable and whole.
template <class Key>
bool is_sorted(const job<Key>& work) {
  return holds_for_all(work.size, [=] __device__(std::size_t i) {
    if (work.positions[i] >= work.size || work.sorted[i] != work.keys[work.positions[i]]) return false;
    return i == 0 || work.sorted[i - 1] < work.sorted[i] ||
           (work.sorted[i - 1] == work.sorted[i] && work.positions[i - 1] < work.positions[i]);
  });
}

template <class Key>
struct arrays {
  arrays(std::size_t size, distribution shape) : keys(size), sorted(size), positions(size) {
    for_each_index(size, filler{keys.data(), size, shape});
  }

  struct filler {
    Key* keys;
    std::size_t size;
    distribution shape;

    __device__ void operator()(std::size_t i) const { keys[i] = draw<Key>(shape, i, size); }
  };

  [[nodiscard]] job<Key> work() const { return {keys.data(), sorted.data(), positions.data(), keys.size()}; }

  template <class... Options>
  void argsort(cohort::whole_gpu& gpu, const Options&... options) const {
    cohort::argsort(gpu, cohort::range{keys.data(), keys.size()}, positions.data(), cohort::into{sorted.data()},
                    options...);
  }

  [[nodiscard]] row checked_row(const std::string& name, double floor) const {
    row r(name, microseconds, {.of_peer = floor});
    r.reset = [this] {
      sorted.spoil();
      positions.spoil();
    };
    r.check = [this](side /*who*/) { return is_sorted(work()); };
    return r;
  }

  buffer<Key> keys;
  buffer<Key> sorted;
  buffer<unsigned> positions;
};

std::string name_of(const std::string& title, unsigned power, distribution shape) {
  return title + " 2^" + std::to_string(power) + " " + names[static_cast<int>(shape)];
}

template <class Key, class... Options>
void compare_argsort(const std::string& title, unsigned power, distribution shape, double floor,
                     const Options&... options) {
  const std::string name = name_of(title, power, shape);
  if (!wanted(name)) return;
  const arrays<Key> data(std::size_t{1} << power, shape);
  row r = data.checked_row(name, floor);
  cohort::whole_gpu gpu;
  data.argsort(gpu, options...);  // the first call allocates
  r.ours("whole_gpu", [&] { data.argsort(gpu, options...); });
  job<Key> work = data.work();
  work.by_comparison = sizeof...(Options) > 0;
  run_peers(r, work);
  r.report();
}

template <class Key>
void compare_distributions(const std::string& title, double if_uniform, double if_normal, double otherwise) {
  for (const unsigned power : {16U, 20U, 23U, 26U}) {
    for (unsigned number = 0; number < std::size(names); ++number) {
      const double floor = power == 16 ? 0 : number == 0 ? if_uniform : number == 1 ? if_normal : otherwise;
      compare_argsort<Key>("argsort/" + title, power, static_cast<distribution>(number), floor);
    }
  }
}

template <class Key>
void compare_keys(const std::string& title, double floor) {
  const std::string name = name_of("table/keys alone, " + title, 26, distribution::uniform);
  if (!wanted(name)) return;
  const arrays<Key> data(std::size_t{1} << 26, distribution::uniform);
  const buffer<Key> out(data.keys.size());
  cohort::whole_gpu gpu;
  data.argsort(gpu);
  row r(name, microseconds, {.of_peer = floor});
  r.reset = [&] { out.spoil(); };
  r.check = [&](side /*who*/) { return is_sorted(data.work()) && same(out, data.sorted); };
  r.ours("whole_gpu",
         [&] { cohort::sort(gpu, cohort::range{data.keys.data(), out.size()}, cohort::into{out.data()}); });
  run_peers(r, job<Key>{data.keys.data(), out.data(), nullptr, out.size()});
  r.report();
}

void compare_table(unsigned power, double floor) {
  const std::string name = name_of("table/columns of 4, 4 and 8 bytes", power, distribution::uniform);
  if (!wanted(name)) return;
  const std::size_t size = std::size_t{1} << power;
  const arrays<unsigned> data(size, distribution::uniform);
  const buffer<unsigned> in(4 * size);
  const buffer<unsigned> out(4 * size);
  const auto columns_in = [size](unsigned* words) {
    return columns{words, words + size, reinterpret_cast<std::uint64_t*>(words + 2 * size)};
  };
  const columns from = columns_in(in.data());
  const columns to = columns_in(out.data());
  for_each_index(size, [from] __device__(std::size_t i) {
    from.ids[i] = static_cast<unsigned>(i);
    from.prices[i] = random_bits(i, 4);
    from.times[i] = i * 0x100000003U;
  });
  row r(name, microseconds, {.of_peer = floor});
  r.reset = [&] { out.spoil(); };
  r.check = [&](side /*who*/) {
    return is_sorted(job<unsigned>{data.keys.data(), data.sorted.data(), to.ids, size}) &&
           holds_for_all(size, [from, to] __device__(std::size_t i) {
             return to.prices[i] == from.prices[to.ids[i]] && to.times[i] == from.times[to.ids[i]];
           });
  };
  cohort::whole_gpu gpu;
  const action sort = [&] {
    cohort::sort_by_key(gpu, cohort::range{data.keys.data(), size}, cohort::column{from.ids, to.ids},
                        cohort::column{from.prices, to.prices}, cohort::column{from.times, to.times},
                        cohort::into{data.sorted.data()});
  };
  sort();
  r.ours("whole_gpu", sort);
  run_peers(r, table_job{data.work(), from, to});
  r.report();
}

// Ten times the keys take a third pass.
void compare_growth() {
  const std::string name = "growth/argsort of 10 x 2^26 keys";
  if (!wanted(name) || card().totalGlobalMem < std::size_t{24} << 30) return;
  double tenfold = 0;
  for (const std::size_t times : {1, 10}) {
    const arrays<unsigned> data(times << 26, distribution::uniform);
    row r = data.checked_row(name, 0.9);
    cohort::whole_gpu gpu;
    data.argsort(gpu);
    r.ours("whole_gpu", [&] { data.argsort(gpu); });
    if (times == 1) {
      tenfold = 10 * r.best(side::ours)->value;
    } else {
      r.record({side::peer, "ours on 2^26, ten times", tenfold, true});
      r.report();
    }
  }
}

void run() {
  compare_distributions<std::uint16_t>("16-bit", 0, 0, 0);
  compare_distributions<unsigned>("32-bit", 1.4, 0.9, 0.9);
  compare_distributions<std::uint64_t>("64-bit", 1.9, 1.2, 1.2);
  compare_distributions<float>("float", 0.9, 1.25, 0.9);
  compare_keys<unsigned>("32-bit", 1.15);
  compare_keys<std::uint64_t>("64-bit", 1.5);
  for (const unsigned power : {20U, 23U, 26U}) {
    compare_table(power, power == 20 ? 1.3 : power == 23 ? 2 : 2.1);
    compare_argsort<unsigned>("table/argsort by{less}", power, distribution::uniform, 1, cohort::by{less{}});
  }
  compare_growth();
}

const topic registered{"9 tables", run};

}  // namespace
}  // namespace bench::tables
