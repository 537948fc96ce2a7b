// Whole tables, against std::stable_sort.
#include <catch2/matchers/catch_matchers.hpp>

#include "lengths.cuh"
#include "support/keys.cuh"

namespace host {
namespace {

using Catch::Matchers::ContainsSubstring;

// One tile, one pass into small parts and into large ones, and two passes.
std::size_t length_for(unsigned turn) {
  using lengths = std::array<std::size_t, 4>;
  const lengths most = test::size_for(lengths{500, 3000, 18'000, 28'000}, lengths{4096, 30'000, 120'000, 500'000},
                                      lengths{4096, 100'000, 900'000, 1'800'000});
  return test::random_value<std::size_t>(most[turn % 4] * 4 / 5, most[turn % 4]);
}

template <class T>
std::vector<T> in_order(const std::vector<T>& values, const std::vector<unsigned>& order) {
  std::vector<T> result;
  result.reserve(order.size());
  for (const unsigned from : order) result.push_back(values[from]);
  return result;
}

template <class Key>
cohort::range<Key*> keys_in(const test::packed& memory, std::size_t count) {
  return {reinterpret_cast<Key*>(memory.at(0)), count};
}

TEMPLATE_TEST_CASE("the whole GPU sorts keys of any distribution, stably and bit for bit", "", float, std::int64_t,
                   __half) {
  cohort::whole_gpu gpu;
  const test::key_type type = test::type_of<TestType>();
  for (unsigned turn = 0; turn < test::distributions; ++turn) {
    const auto [name, keys] = test::draw_keys(type, turn, length_for(turn + sizeof(TestType) / 2));
    const bool descending = test::random_value<bool>(false, true);
    CAPTURE(name, keys.size(), descending);
    const test::packed memory(keys, type.bytes);
    const test::buffer<unsigned> positions(keys.size());
    cohort::argsort(gpu, keys_in<TestType>(memory, keys.size()), positions.data(), cohort::descending_if{descending});
    const auto order = test::stable_order(type, keys, descending);
    CHECK(test::first_mismatch(positions.to_host(), order) == test::same);
    CHECK(test::first_mismatch(memory.to_host(), in_order(keys, order)) == test::same);
  }
}

// A part's first sort cannot tell them apart.
TEST_CASE("keys that differ only in their lowest bits are sorted among others far away") {
  cohort::whole_gpu gpu;
  const test::key_type type = test::type_of<std::int64_t>();
  const std::size_t copies = GENERATE(2, 9, 40, 150);
  const auto centres = test::random_vector<std::uint64_t>(length_for(1) / copies);
  test::key_list keys(centres.size() * copies);
  for (auto& key : keys) key = centres[test::random_bits() % centres.size()] ^ test::random_bits() % 4;
  const test::packed memory(keys, type.bytes);
  const test::buffer<unsigned> positions(keys.size());
  cohort::argsort(gpu, keys_in<std::int64_t>(memory, keys.size()), positions.data());
  CHECK(test::first_mismatch(positions.to_host(), test::stable_order(type, keys, false)) == test::same);
}

// Each crowds the buckets of a part in another way.
TEST_CASE("packed fields, ties and keys of every magnitude are sorted") {
  const cohort::whole_gpu gpu;
  const test::key_type type = test::type_of<std::int64_t>();
  const unsigned turn = GENERATE(0U, 1U, 2U, 3U, 4U, 5U, 6U, 7U);
  const std::size_t count = length_for(turn % 2 + 1);
  const auto below = [](std::uint64_t end) { return test::random_bits() % end; };
  const auto scattered = test::random_vector<std::uint64_t>(count);
  test::key_list keys(count);
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t kinds[] = {
        below(count / 25) << 40 | below(1000),     i / 40 << 40 | (40 - i % 40),
        below(count / 300) << 32 | below(1 << 20), scattered[below(count / 400 + 1)],
        scattered[below(count) >> below(20)],      test::random_bits() & 0x8421084210842108,
        scattered[i / 64] >> 8 << 8 | below(2),    below(4) == 0 ? type.sign() - 1 : test::random_bits()};
    keys[i] = kinds[turn];
  }
  CAPTURE(turn, count);
  const test::packed memory(keys, type.bytes);
  const test::buffer<unsigned> positions(count);
  cohort::argsort(gpu, keys_in<std::int64_t>(memory, count), positions.data());
  CHECK(test::first_mismatch(positions.to_host(), test::stable_order(type, keys, false)) == test::same);
}

// A block looks for each of these, and must not be misled by a single row.
TEMPLATE_TEST_CASE("keys that are nearly sorted, nearly equal or of two values are sorted", "", float, __half) {
  const cohort::whole_gpu gpu;
  const test::key_type type = test::type_of<TestType>();
  const unsigned turn = GENERATE(0U, 1U, 2U, 3U, 4U, 5U);
  const std::size_t count = length_for(turn / 3 * 2);
  test::key_list keys = test::draw_keys(type, std::array{6, 4, 0}[turn % 3], count).keys;
  if (turn % 3 == 2)
    std::ranges::generate(keys, [a = keys[0], b = keys[1]] { return test::random_bits() % 2 ? a : b; });
  for (const test::key_bits stray : test::draw_keys(type, 0, turn % 3 == 0 ? 0 : 1 + count / 20'000).keys)
    keys[test::random_bits() % count] = stray;
  for (std::size_t swaps = 0; swaps <= count / 20'000; ++swaps) {
    const auto at = test::random_value<std::size_t>(0, count - 9);
    std::swap(keys[at], keys[at + 8]);
  }
  CAPTURE(turn, count);
  const test::packed memory(keys, type.bytes);
  const test::buffer<unsigned> positions(count);
  cohort::argsort(gpu, keys_in<TestType>(memory, count), positions.data());
  CHECK(test::first_mismatch(positions.to_host(), test::stable_order(type, keys, false)) == test::same);
}

struct counts_reads {
  unsigned* reads;

  __device__ int operator()(int key, std::uint64_t row) const {
    atomicAdd(reads + row, 1U);
    return key;
  }
};

// With the same seed a sort samples the same rows, which are those that it reads twice. If they hold the least keys,
// nearly all the others land in one bin.
TEST_CASE("a sort is right however bad its sample is") {
  const cohort::whole_gpu gpu;
  const std::size_t count = length_for(GENERATE(1U, 3U));
  auto keys = test::random_vector<int>(count, 0, 5000);
  const test::buffer<unsigned> reads(count, 0);
  const test::buffer<unsigned> positions(count);
  const auto sort = [&, seed = test::random_bits()] {
    cohort::detail::fixed_seed = seed;
    cohort::argsort(gpu, all_of(test::buffer{keys}), positions.data(), cohort::transform{counts_reads{reads.data()}},
                    cohort::keep_keys);
    return positions.to_host();
  };
  sort();
  const auto times = reads.to_host();
  REQUIRE(std::ranges::count(times, 2U) > 16);
  for (std::size_t row = 0; row < count; ++row) keys[row] = times[row] > 1 ? -1 - keys[row] : keys[row];

  std::vector<unsigned> order(count);
  std::iota(order.begin(), order.end(), 0U);
  std::ranges::stable_sort(order, {}, [&](unsigned row) { return keys[row]; });
  CHECK(test::first_mismatch(sort(), order) == test::same);
}

template <class Word, std::size_t N>
struct words {
  Word parts[N];

  bool operator==(const words&) const = default;
};

template <class Word, std::size_t N>
std::vector<words<Word, N>> random_words(std::size_t count) {
  std::vector<words<Word, N>> result(count);
  for (auto& element : result)
    std::ranges::generate(element.parts, [] { return static_cast<Word>(test::random_bits()); });
  return result;
}

TEST_CASE("columns of any size follow a user's order, in place or not") {
  cohort::whole_gpu gpu;
  const test::key_type type = test::type_of<test::graded>();
  for (const unsigned turn : {0, 1, 2, 4, 5, 7}) {
    const auto [name, keys] = test::draw_keys(type, turn, length_for(turn));
    const std::size_t n = keys.size();
    CAPTURE(name, n);
    const auto bytes = test::random_vector<unsigned char>(n);
    const auto longs = test::random_vector<std::int64_t>(n);
    const auto triples = random_words<char, 3>(n);
    const auto wide = random_words<std::uint64_t, 4>(n);
    const test::packed memory(keys, type.bytes);
    const test::buffer on_bytes{bytes};
    const test::buffer on_longs{longs};
    const test::buffer on_triples{triples};
    const test::buffer on_wide{wide};
    const test::buffer<std::int64_t> sorted_longs(n);
    const test::buffer<unsigned> trespasses(1, 0);
    cohort::sort_by_key(gpu, keys_in<test::graded>(memory, n), on_bytes.data(),
                        cohort::column{on_longs.data(), all_of(sorted_longs)}, all_of(on_triples), on_wide.data(),
                        cohort::by{test::by_grade{trespasses.data()}}, cohort::descending_if{turn > 3});
    const auto order = test::stable_order(type, keys, turn > 3);
    CHECK(test::first_mismatch(memory.to_host(), in_order(keys, order)) == test::same);
    CHECK(test::first_mismatch(on_bytes.to_host(), in_order(bytes, order)) == test::same);
    CHECK(test::first_mismatch(sorted_longs.to_host(), in_order(longs, order)) == test::same);
    CHECK(test::first_mismatch(on_triples.to_host(), in_order(triples, order)) == test::same);
    CHECK(test::first_mismatch(on_wide.to_host(), in_order(wide, order)) == test::same);
    CHECK(test::first_mismatch(on_longs.to_host(), longs) == test::same);
    CHECK(trespasses.to_host()[0] == 0);
  }
}

TEST_CASE("some bits of the keys are compared, and the keys may be kept or go elsewhere") {
  cohort::whole_gpu gpu;
  unsigned turn = 0;
  for (const auto& [first, last] : {std::pair{3, 9}, {10, 16}, {0, 16}, {7, 7}}) {
    const auto keys = test::random_vector<short>(length_for(++turn));
    CAPTURE(first, last, keys.size());
    const test::buffer memory{keys};
    const test::buffer<short> sorted(keys.size());
    const test::buffer<std::int64_t> positions(keys.size());
    const cohort::range<const short*> fixed{memory.data(), keys.size()};
    const cohort::bits field{first, last};
    const test::buffer garbage{test::random_vector<char>(
        gpu.workspace_bytes(cohort::argsort, fixed, positions.data(), field, cohort::keep_keys))};
    cohort::argsort(gpu, fixed, positions.data(), field, cohort::keep_keys,
                    cohort::workspace{cuda::std::span{garbage.data(), garbage.size()}});
    cohort::sort(gpu, fixed, field, cohort::into{sorted.data()});

    std::vector<unsigned> order(keys.size());
    std::iota(order.begin(), order.end(), 0U);
    std::ranges::stable_sort(
        order, {}, [&, low = first, high = last](unsigned i) { return (keys[i] + 32768) % (1 << high) >> low; });
    CHECK(std::ranges::equal(positions.to_host(), order));
    CHECK(test::first_mismatch(sorted.to_host(), in_order(keys, order)) == test::same);
    CHECK(test::first_mismatch(memory.to_host(), keys) == test::same);
  }
}

TEST_CASE("a wrong sort throws its cause, and writes nothing") {
  cohort::whole_gpu gpu;
  const auto given = test::random_vector<float>(1000);
  const test::buffer keys{given};
  const test::buffer<unsigned> out(1000, 7);
  auto* narrow = reinterpret_cast<signed char*>(out.data());
  CHECK_THROWS_WITH(cohort::argsort(gpu, all_of(keys), all_of(out, 1)), ContainsSubstring("shorter than the keys"));
  CHECK_THROWS_WITH(cohort::argsort(gpu, all_of(keys), narrow), ContainsSubstring("too narrow for the positions"));
  CHECK_THROWS_WITH(cohort::sort_by_key(gpu, all_of(keys), keys.data()),
                    ContainsSubstring("the arrays of a sort overlap"));
  CHECK_THROWS_WITH(cohort::sort_by_key(gpu, all_of(keys, 1), cohort::column{out.data(), out.data() + 1}),
                    ContainsSubstring("overlap"));
  CHECK_THROWS_WITH(cohort::sort_by_key(gpu, all_of(keys), static_cast<int*>(nullptr)),
                    ContainsSubstring("cannot reach an array"));
  CHECK_THROWS_WITH(cohort::sort(gpu, cohort::range{reinterpret_cast<short*>(narrow), 9}, cohort::bits{0, 17}),
                    ContainsSubstring("the width of the key"));
  CHECK_THROWS_WITH(cohort::argsort(gpu, all_of(keys), out.data(), cohort::workspace{cuda::std::span{narrow, 16}}),
                    ContainsSubstring("the workspace is too small"));
  cohort::argsort(gpu, cohort::range<float*>{nullptr, 0}, narrow);
  CHECK(keys.to_host() == given);
  CHECK(out.to_host() == std::vector<unsigned>(1000, 7));
}

}  // namespace
}  // namespace host
