// Medians, large top-ks and weighted thresholds from the host, on six distributions, against a read of the data.
#include <cohort/gpu.cuh>

#include "harness.cuh"

namespace bench::selections {
namespace {

// One in ten of the masked keys is above the least. The last are logits, three times as wide as the normal.
enum class shape : unsigned char { uniform, normal, rising, equal, sixteen, masked, peaked };
constexpr const char* shape_names[] = {"uniform", "normal", "rising", "equal", "sixteen", "masked", "peaked"};
constexpr shape six_shapes[] = {shape::uniform, shape::normal,  shape::rising,
                                shape::equal,   shape::sixteen, shape::masked};

template <class Key>
void draw(const buffer<Key>& keys, shape kind, unsigned length) {
  for_each_index(keys.size(), [kind, length, out = keys.data()] __device__(std::size_t i) {
    const float normal = random_normal(i);
    const bool is_masked = random_bits(i, 3) % 10 != 0;
    const float floats[] = {random_fraction(i, 2),
                            normal,
                            8 * static_cast<float>(i % length) / static_cast<float>(length),
                            1,
                            static_cast<float>(random_bits(i) % 16),
                            is_masked ? -INFINITY : normal,
                            3 * normal};
    const std::uint64_t bits = std::uint64_t{random_bits(i, 4)} << 32 | random_bits(i, 5);
    const std::uint64_t integers[] = {bits,
                                      static_cast<std::uint64_t>(0x1p62 + normal * 0x1p58) ^ bits >> 28,
                                      i,
                                      1,
                                      bits % 16 * 0x1111111111111111,
                                      is_masked ? 0 : bits,
                                      0};
    out[i] = sizeof(Key) == sizeof(float) ? static_cast<Key>(floats[static_cast<int>(kind)])
                                          : static_cast<Key>(integers[static_cast<int>(kind)]);
  });
}

// The standard `less` would stand for the keys' own order.
struct users_less {
  __device__ bool operator()(float a, float b) const { return a < b; }
};

template <class Key>
void enter_read(row& r, const buffer<Key>& keys) {
  const cohort::whole_gpu gpu;
  const buffer<Key> sum(1);
  r.limit("a sum", [&] { cohort::reduce(gpu, cohort::range{keys.data(), keys.size()}, cohort::into{sum.data()}); });
}

template <class Key, class... Options>
void compare_median(const std::string& title, unsigned count, Options... options) {
  if (!wanted("select/" + title)) return;
  const cohort::whole_gpu gpu;
  const buffer<Key> keys(count);
  const buffer<Key> median(1);
  const cohort::range<const Key*> all{keys.data(), count};
  for (const shape kind : six_shapes) {
    draw(keys, kind, count);
    row r("select/" + title + " " + shape_names[static_cast<int>(kind)], microseconds, {.of_limit = 0.55});
    r.reset = [&] { median.spoil(); };
    r.check = [&](side /*who*/) {
      const Key found = median.to_host()[0];
      return cohort::count_if(gpu, all, [found] __device__(Key x) { return x < found; }) <= count / 2 &&
             cohort::count_if(gpu, all, [found] __device__(Key x) { return x <= found; }) > count / 2;
    };
    r.ours("whole_gpu", [&] { cohort::nth(gpu, all, count / 2, cohort::into{median.data()}, options...); });
    enter_read(r, keys);
    r.report();
  }
}

// Each result follows the one before it, and just k - 1 keys of each row come before the last.
bool are_best(const buffer<float>& keys, const unsigned* indices, unsigned length, unsigned k) {
  const std::size_t lines = keys.size() / length;
  const auto beats = [all = keys.data(), length] __device__(std::size_t line, unsigned a, unsigned b) -> bool {
    const float* own = all + line * length;
    return a < length && b < length && (own[a] > own[b] || (own[a] == own[b] && a < b));
  };
  const auto beats_the_last = [=]
      __device__(std::size_t at) { return beats(at / length, at % length, indices[at / length * k + k - 1]); };
  return holds_for_all(lines * k, [=]
                       __device__(std::size_t i) { return i % k == 0 || beats(i / k, indices[i - 1], indices[i]); }) &&
         cohort::count_if(cohort::whole_gpu{}, cohort::range{cohort::positions, keys.size()}, beats_the_last) ==
             lines * (k - 1);
}

// `select(gpu, all, values, indices)` makes the call.
template <class Select>
void compare_top(const std::string& title, unsigned k, unsigned length, unsigned lines, double floor, Select select) {
  if (!wanted("select/" + title)) return;
  const cohort::whole_gpu gpu;
  const buffer<float> keys(std::size_t{lines} * length);
  const buffer<float> values(std::size_t{lines} * k);
  const buffer<unsigned> indices(values.size());
  for (const shape kind : six_shapes) {
    draw(keys, kind, length);
    row r("select/" + title + " " + shape_names[static_cast<int>(kind)], microseconds, {.of_limit = floor});
    r.reset = [&] { indices.spoil(); };
    r.check = [&](side /*who*/) { return are_best(keys, indices.data(), length, k); };
    r.ours("whole_gpu",
           [&] { select(gpu, cohort::range<const float*>{keys.data(), keys.size()}, values.data(), indices.data()); });
    enter_read(r, keys);
    r.report();
  }
}

void compare_thresholds() {
  const std::string title = "select/top-p threshold of 128256, 256 rows";
  if (!wanted(title)) return;
  constexpr unsigned length = 128'256;
  constexpr float top_p = 0.9F;
  const cohort::whole_gpu gpu;
  const buffer<float> probabilities(256 * std::size_t{length});
  const buffer<float> found(256);
  const buffer<double> sums(found.size());
  const cohort::range<const float*> all{probabilities.data(), probabilities.size()};
  const auto masses_pass = [&](bool has_ties) {
    const auto above = [has_ties, least = found.data()] __device__(float p, std::uint64_t at) -> double {
      return p > least[at / length] || (has_ties && p == least[at / length]) ? p : 0;
    };
    cohort::reduce(gpu, cohort::rows{all, length}, sums.data(), cohort::transform{above});
    return std::ranges::count_if(sums.to_host(), [](double sum) { return sum > top_p; });
  };
  for (const shape kind :
       {shape::uniform, shape::normal, shape::rising, shape::equal, shape::sixteen, shape::masked, shape::peaked}) {
    draw(probabilities, kind, length);
    for_each_index(all.count, [p = probabilities.data()] __device__(std::size_t i) { p[i] = expf(p[i]); });
    cohort::reduce(gpu, cohort::rows{all, length}, sums.data());
    for_each_index(all.count, [p = probabilities.data(), total = sums.data()]
                   __device__(std::size_t i) { p[i] = static_cast<float>(p[i] / total[i / length]); });
    row r(title + " " + shape_names[static_cast<int>(kind)], microseconds, {.of_limit = 0.27});
    r.reset = [&] { found.spoil(); };
    r.check = [&](side /*who*/) { return masses_pass(false) == 0 && masses_pass(true) == std::ssize(found); };
    r.ours("whole_gpu", [&] {
      cohort::nth(gpu, cohort::rows{all, length}, top_p, found.data(), cohort::weights{all}, cohort::descending);
    });
    enter_read(r, probabilities);
    r.report();
  }
}

// All the slots of a row of 13 are ten times its bytes.
void compare_with_sort(unsigned length) {
  const std::string name = "near length/top 129 of 2^24 in rows of " + std::to_string(length);
  if (!wanted(name)) return;
  constexpr unsigned k = 129;
  const cohort::whole_gpu gpu;
  const std::size_t lines = (1U << 24) / length;
  const buffer<float> keys(lines * length);
  const buffer<float> sorted(keys.size());
  const buffer<unsigned> order(keys.size());
  const buffer<unsigned> indices(lines * k);
  draw(keys, shape::normal, length);
  const cohort::rows form{cohort::range<const float*>{keys.data(), keys.size()}, length};
  row r(name, microseconds, {.of_peer = 0.9});
  r.reset = [&] { indices.spoil(); };
  r.check = [&](side who) {
    return who == side::peer || holds_for_all(indices.size(), [length, found = indices.data(),
                                                               right = order.data()] __device__(std::size_t i) {
             return found[i] == (i % k < length ? right[i / k * length + i % k] : ~0U);
           });
  };
  r.peer("a sort, and filling the slots", [&] {
    cohort::argsort(gpu, form, order.data(), cohort::into{sorted.data()}, cohort::descending_if{true});
    cohort::fill(gpu, cohort::range{indices.data(), indices.size()}, ~0U);
  });
  r.ours("whole_gpu", [&] { cohort::top_k(gpu, form, k, cohort::discard, indices.data()); });
  r.report();
}

void run() {
  using cohort::whole_gpu;
  constexpr unsigned many = 1U << 26;
  constexpr unsigned length = 131'072;
  compare_median<float>("median of 2^26 floats", many);
  compare_median<float>("median of 2^26 floats by{less}", many, cohort::by{users_less{}});
  compare_median<std::uint64_t>("median of 2^25 64-bit keys", many / 2);
  for (const unsigned k : {2048U, 100'000U}) {
    compare_top("top " + std::to_string(k) + " of 2^26", k, many, 1, 0.55,
                [k](const whole_gpu& gpu, auto all, auto... out) {
                  cohort::top_k(gpu, all, k, out..., cohort::into{cohort::discard});
                });
  }
  for (const unsigned k : {2048U, 256U}) {
    const std::string title = "top " + std::to_string(k) + " of 131072, 128 rows";
    const double floor = k == 2048 ? 0.45 : 0.55;
    compare_top(title, k, length, 128, floor, [k](const whole_gpu& gpu, auto all, auto... out) {
      cohort::top_k(gpu, cohort::rows{all, length}, k, out...);
    });
    compare_top(title + " by{less}", k, length, 128, floor, [k](const whole_gpu& gpu, auto all, auto... out) {
      cohort::top_k(gpu, cohort::rows{all, length}, k, out..., cohort::by{users_less{}});
    });
  }
  compare_thresholds();
  compare_with_sort(13);
  compare_with_sort(64);
}

const topic registered{"6 top-k, against a read", run};

}  // namespace
}  // namespace bench::selections
