// Sorting whole arrays and tables in one call from the host.
#include "tables.cuh"

#include <bit>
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

template <class Key, class KeyAt>
struct keys_from {
  Key* keys;
  KeyAt key_at;

  __device__ void operator()(std::size_t i) const { keys[i] = key_at(i); }
};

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

// Floors, by distribution, for 2^26 keys of 32 bits.
constexpr double of_long_arrays[] = {1.2,  1.15, 1.15,           level_with_peer, 1.3, level_with_peer,
                                     0.95, 1.05, level_with_peer};

template <class Key>
void compare_distributions(const std::string& title) {
  for (const unsigned power : {16U, 20U, 23U, 26U}) {
    for (unsigned number = 0; number < std::size(names); ++number) {
      const double floor = sizeof(Key) == 2 ? 0.9 : power == 26 ? of_long_arrays[number] : number == 0 ? 1.1 : 0.9;
      compare_argsort<Key>("argsort/" + title, power, static_cast<distribution>(number), floor);
    }
  }
}

// `key_at(i)` fills the keys, and `sort(gpu, data)` is our side.
template <class Key, class KeyAt, class Sort>
void compare_with_keys(const std::string& name, std::size_t size, int bits, double floor, KeyAt key_at, Sort sort) {
  if (!wanted(name)) return;
  const arrays<Key> data(size, distribution::equal);
  for_each_index(size, keys_from<Key, KeyAt>{data.keys.data(), key_at});
  row r = data.checked_row(name, floor);
  cohort::whole_gpu gpu;
  sort(gpu, data);
  r.ours("whole_gpu", [&] { sort(gpu, data); });
  job<Key> work = data.work();
  work.bits = bits;
  run_peers(r, work);
  r.report();
}

void compare_packed() {
  using wide = std::uint64_t;
  const auto by_45_bits = [](cohort::whole_gpu& gpu, const arrays<wide>& data) {
    data.argsort(gpu, cohort::bits{0, 45});
  };
  const auto whole = [](cohort::whole_gpu& gpu, const auto& data) { data.argsort(gpu); };
  compare_with_keys<wide>(
      "packed/10 M of a tile and a depth", 10'000'000, 45, 1.3,
      [] __device__(std::size_t i) {
        return wide{random_bits(i) % 8160} << 32 | __float_as_uint(expf(2 + random_normal(i + (1U << 30))));
      },
      by_45_bits);
  compare_with_keys<wide>(
      "packed/10 M of a tile and 20 bits", 10'000'000, 45, 1.3,
      [] __device__(std::size_t i) { return wide{random_bits(i) % 8160} << 32 | random_bits(i, 1) >> 12; }, by_45_bits);
  compare_with_keys<wide>(
      "packed/2^24, 25 rows an id", 1 << 24, 64, 1.3,
      [] __device__(std::size_t i) { return wide{random_bits(i) % ((1 << 24) / 25)} << 40 | random_bits(i, 1) % 1000; },
      whole);
  compare_with_keys<wide>(
      "packed/2^24, 40 falling rows an id", 1 << 24, 64, 1.3,
      [] __device__(std::size_t i) { return wide{i / 40} << 40 | (40 - i % 40); }, whole);

  // Keys that crowd the buckets of every part.
  compare_with_keys<unsigned>(
      "crowded/2^26, each key 2,000 times", 1 << 26, 32, 0,
      [] __device__(std::size_t i) { return random_bits(random_bits(i) % ((1 << 26) / 2000), 1); }, whole);
  compare_with_keys<unsigned>(
      "crowded/2^26, sorted, each key 64 times", 1 << 26, 32, 0,
      [] __device__(std::size_t i) { return static_cast<unsigned>(i / 64 * 4096); }, whole);
  compare_with_keys<wide>(
      "crowded/2^26, tight clusters with outliers of every size", 1 << 26, 64, 0,
      [] __device__(std::size_t i) {
        const wide offset =
            random_bits(i, 2) % 8 == 0 ? (wide{random_bits(i, 3)} << 4 | 9) >> random_bits(i, 4) % 32 : 0;
        return (wide{random_bits(random_bits(i) % ((1 << 26) / 3000), 1)} >> 4 << 36) + offset;
      },
      whole);
}

// The peer gets the two fields packed into one key, which is not timed.
void compare_zip() {
  const std::string name = "packed/2^24, a zip of an id and a small number";
  if (!wanted(name)) return;
  const arrays<std::uint64_t> data(1 << 24, distribution::equal);
  const buffer<unsigned> fields(4 * data.keys.size());
  const auto field = [&](std::size_t number) { return fields.data() + number * data.keys.size(); };
  const job<std::uint64_t> work = data.work();
  for_each_index(work.size, [keys = data.keys.data(), ids = field(0), numbers = field(1)] __device__(std::size_t i) {
    ids[i] = random_bits(i) % ((1 << 24) / 25);
    numbers[i] = random_bits(i, 1) % 1000;
    keys[i] = std::uint64_t{ids[i]} << 32 | numbers[i];
  });
  const auto pack = [work, ids = field(2), numbers = field(3)]
      __device__(std::size_t i) { work.sorted[i] = std::uint64_t{ids[i]} << 32 | numbers[i]; };
  row r = data.checked_row(name, 1.3);
  r.check = [&](side who) {
    if (who == side::ours) for_each_index(work.size, pack);
    return is_sorted(work);
  };
  const cohort::whole_gpu gpu;
  const action sort = [&] {
    cohort::argsort(gpu, cohort::range{cohort::zip{field(0), field(1)}, work.size}, work.positions,
                    cohort::into{cohort::zip{field(2), field(3)}});
  };
  sort();
  r.ours("whole_gpu", sort);
  run_peers(r, work);
  r.report();
}

void compare_partition(unsigned parts) {
  const std::string name = "table/partition 2^24 rows into " + std::to_string(parts) + " parts";
  if (!wanted(name)) return;
  const arrays<unsigned> data(1 << 24, distribution::equal);
  const buffer<unsigned> offsets(parts + 1);
  job<unsigned> work = data.work();
  work.bits = static_cast<int>(std::bit_width(parts - 1));
  for_each_index(work.size,
                 [parts, labels = data.keys.data()] __device__(std::size_t i) { labels[i] = random_bits(i) % parts; });
  const auto fill_labels = [work]
      __device__(std::size_t i) { work.sorted[i] = work.keys[work.positions[i] % work.size]; };
  row r = data.checked_row(name, 0.9);
  r.check = [&](side /*who*/) {
    for_each_index(work.size, fill_labels);
    return is_sorted(work);
  };
  const cohort::whole_gpu gpu;
  const action partition = [&] {
    cohort::partition_by(gpu, cohort::range{work.keys, work.size}, cohort::range{offsets.data(), offsets.size()},
                         cohort::column{cohort::positions, work.positions});
  };
  partition();
  r.ours("whole_gpu", partition);
  run_peers(r, work);
  r.report();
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
  compare_distributions<std::uint16_t>("16-bit");
  compare_distributions<unsigned>("32-bit");
  compare_distributions<std::uint64_t>("64-bit");
  compare_distributions<float>("float");
  compare_packed();
  compare_zip();
  compare_partition(257);
  compare_partition(65'536);
  compare_keys<unsigned>("32-bit", 1.15);
  compare_keys<std::uint64_t>("64-bit", 1.5);
  for (const unsigned power : {20U, 23U, 26U}) {
    compare_table(power, power == 26 ? 1.4 : level_with_peer);
    compare_argsort<unsigned>("table/argsort by{less}", power, distribution::uniform, level_with_peer,
                              cohort::by{less{}});
  }
  compare_growth();
}

const topic registered{"9 tables", run};

}  // namespace
}  // namespace bench::tables
