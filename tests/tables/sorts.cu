// Sorts and partitions from the host, of zips and other iterators, through a transform, and of a length on the device.
#include <cohort/gpu.cuh>
#include <numeric>

#include "host/lengths.cuh"
#include "movers/iterators.cuh"

namespace tables::sorts {
namespace {

using cohort::column;
using cohort::count_at;
using cohort::into;
using cohort::range;
using cohort::zip;
using host::all_of;
using ints = std::vector<int>;

// The first `count` rows by `key_at(row)`.
template <class KeyAt>
ints order_by(std::size_t count, KeyAt key_at) {
  ints order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, key_at);
  return order;
}

// Rows past the order's end stay.
template <class T>
std::vector<T> reordered(const std::vector<T>& values, const ints& order) {
  std::vector<T> result = values;
  std::ranges::transform(order, result.begin(), [&](int from) { return values[from]; });
  return result;
}

template <class T>
bool follows(const test::buffer<T>& found, const std::vector<T>& values, const ints& order) {
  return test::first_mismatch(found.to_host(), reordered(values, order)) == test::same;
}

TEST_CASE("a zip of numbers is sorted field by field, in place, up to a count on the device") {
  const cohort::whole_gpu gpu;
  for (const std::size_t count : host::lengths()) {
    const std::size_t most = count + test::random_value<std::size_t>(0, host::several_rounds / 2);
    CAPTURE(count, most);
    const auto shops = test::random_vector<short>(most, -3, 3);
    const auto prices = test::random_vector<float>(most, -2, 2);
    const auto kinds = test::random_vector<unsigned char>(most);
    const auto ids = test::random_vector<long long>(most);
    const test::buffer on_shops{shops};
    const test::buffer on_prices{prices};
    const test::buffer on_kinds{kinds};
    const test::buffer on_ids{ids};
    const test::buffer<int> origins(most, 0);
    const test::buffer<int> length(1, static_cast<int>(count));
    cohort::sort_by_key(
        gpu, range{zip{on_shops.data(), on_kinds.data(), on_prices.data()}, count_at{length.data(), most}},
        column{zip{on_ids.data(), cohort::positions}, zip{on_ids.data(), origins.data()}}, cohort::descending_in<0, 2>);

    ints order = order_by(count, [&](int row) { return std::tuple{-shops[row], kinds[row], -prices[row]}; });
    CHECK(follows(on_shops, shops, order));
    CHECK(follows(on_prices, prices, order));
    CHECK(follows(on_kinds, kinds, order));
    CHECK(follows(on_ids, ids, order));
    order.resize(most);
    CHECK(test::first_mismatch(origins.to_host(), order) == test::same);
  }
}

TEST_CASE("a zip of more than 64 bits is sorted, and only one of its fields written") {
  const std::size_t count = host::several_rounds / 2;
  const auto days = test::random_vector<long long>(count, -20, 20);
  const auto items = test::random_vector<int>(count, 0, 300);
  const test::buffer on_days{days};
  const test::buffer on_items{items};
  const test::buffer<int> sorted(count);
  cohort::sort(cohort::whole_gpu{}, range{zip{on_days.data(), on_items.data()}, count},
               into{zip{cohort::discard, sorted.data()}}, cohort::descending_in<1>);
  CHECK(follows(sorted, items, order_by(count, [&](int row) { return std::pair{days[row], -items[row]}; })));
  CHECK(on_items.to_host() == items);
}

TEST_CASE("keys and columns may be any iterator, and convert on their way out") {
  const cohort::whole_gpu gpu;
  for (const std::size_t count : host::lengths()) {
    CAPTURE(count);
    const auto pairs = test::random_vector<int>(2 * count, -1000, 1000);
    const test::buffer memory{pairs};
    const test::buffer<double> widened(count);
    const test::every_other keys{memory.data()};
    cohort::sort_by_key(gpu, range{keys, count},
                        column{test::every_other{memory.data() + std::min<std::size_t>(count, 1)}, widened.data()});

    const ints order = order_by(count, [&](int row) { return pairs[2 * row]; });
    ints expected = pairs;
    std::vector<double> values(count);
    for (std::size_t at = 0; at < count; ++at) {
      expected[2 * at] = pairs[2 * order[at]];
      values[at] = pairs[2 * order[at] + 1];
    }
    CHECK(test::first_mismatch(memory.to_host(), expected) == test::same);
    CHECK(test::first_mismatch(widened.to_host(), values) == test::same);
  }
}

struct particle {
  int place[3];

  bool operator==(const particle&) const = default;
};

struct cell_of {
  __host__ __device__ unsigned short operator()(const particle& p, std::uint64_t position) const {
    return static_cast<unsigned short>(p.place[0] % 50 * 64 + p.place[2] % 32 + position % 2);
  }
};

std::vector<particle> random_particles(std::size_t count) {
  std::vector<particle> all(count);
  for (particle& p : all) std::ranges::generate(p.place, [] { return test::random_value<int>(0, 1'000'000); });
  return all;
}

__global__ void sort_in_a_block(range<particle*> particles, unsigned short* cells) {
  const cohort::this_block block{cohort::block_dims<64>()};
  cohort::sort(block, particles, cohort::transform{cell_of{}}, into{cells});
  block.sync();
  cohort::sort(block, particles, cohort::transform{cell_of{}});
}

TEST_CASE("through a transform, into gets the keys, and without it the elements are sorted") {
  const cohort::whole_gpu gpu;
  for (const std::size_t count : host::lengths()) {
    CAPTURE(count);
    const auto particles = random_particles(count);
    const test::buffer memory{particles};
    const test::buffer<unsigned short> cells(count);
    if (count == 33) {
      test::launch({.block = 64}, sort_in_a_block, all_of(memory), cells.data());
    } else {
      cohort::sort(gpu, all_of(memory), cohort::transform{cell_of{}}, into{cells.data()});
      CHECK(memory.to_host() == particles);
      cohort::sort(gpu, all_of(memory), cohort::transform{cell_of{}});
    }
    std::vector<unsigned short> keys(count);
    for (std::size_t at = 0; at < count; ++at) keys[at] = cell_of{}(particles[at], at);
    const ints order = order_by(count, [&](int row) { return keys[row]; });
    CHECK(follows(cells, keys, order));
    CHECK(memory.to_host() == reordered(particles, order));
  }
}

TEST_CASE("partition_by takes a count on the device, and columns that are iterators") {
  const cohort::whole_gpu gpu;
  const int parts = GENERATE(20, 3000);
  for (const std::size_t count : host::lengths()) {
    const std::size_t most = count + host::several_rounds / 4;
    CAPTURE(parts, count);
    const auto labels = test::random_vector<int>(most, -1, parts);
    const test::buffer on_labels{labels};
    const test::buffer<unsigned> length(1, static_cast<unsigned>(count));
    const test::buffer<int> offsets(parts + 1);
    const test::buffer<int> pairs(2 * most, -1);
    cohort::partition_by(gpu, range{on_labels.data(), count_at{length.data(), most}}, all_of(offsets),
                         column{cohort::positions, test::every_other{pairs.data()}});

    ints expected(2 * most, -1);
    ints ends(parts + 1, 0);
    std::size_t kept = 0;
    for (const int row : order_by(count, [&](int at) { return labels[at]; })) {
      if (labels[row] < 0 || labels[row] == parts) continue;
      expected[2 * kept++] = row;
      ++ends[labels[row] + 1];
    }
    std::inclusive_scan(ends.begin(), ends.end(), ends.begin());
    CHECK(test::first_mismatch(offsets.to_host(), ends) == test::same);
    CHECK(test::first_mismatch(pairs.to_host(), expected) == test::same);
  }
}

}  // namespace
}  // namespace tables::sorts
