// Drawing the next token of each row of logits: among the k likeliest, and among the likeliest that make up a share p
// of the probability. A block takes a row. The same random number always gives the same token.
#include <algorithm>
#include <cmath>
#include <cohort/cohort.cuh>
#include <cstdio>
#include <numeric>
#include <random>
#include <vector>

constexpr unsigned rows = 3;
constexpr unsigned vocabulary = 20'011;
constexpr unsigned threads = 256;
constexpr unsigned k = 20;
constexpr float p = 0.9F;

// Each row has a random number from 0 up to 1.
__global__ void __launch_bounds__(threads) sample_top_k(float* logits, const float* random, unsigned* tokens) {
  const cohort::this_block block{cohort::block_dims<threads>()};
  const cohort::range row{logits + std::size_t{blockIdx.x} * vocabulary, vocabulary};
  const auto best = cohort::top_k(block, row, k, cohort::max_k<k>);  // rank i gets the i-th
  const float highest = cohort::broadcast(block, best ? best->value : 0.0F);
  const float weight = best ? expf(best->value - highest) : 0.0F;
  const auto drawn = cohort::find_sum(block, weight, random[blockIdx.x] * cohort::reduce(block, weight));
  if (best && block.thread_rank() == drawn.value_or(0)) tokens[blockIdx.x] = best->index;  // rounding may overshoot
}

// The logits become weights.
__global__ void __launch_bounds__(threads) sample_top_p(float* logits, const float* random, unsigned* tokens) {
  const cohort::this_block block{cohort::block_dims<threads>()};
  const cohort::range row{logits + std::size_t{blockIdx.x} * vocabulary, vocabulary};
  const auto best = cohort::arg_max(block, row);
  cohort::copy(block, row, row, cohort::transform{[=](float logit) { return expf(logit - best.value); }});
  block.sync();
  const float least = cohort::nth(block, row, p * cohort::reduce(block, row), cohort::weights{row}, cohort::descending);
  const cohort::transform kept{[=](float weight) { return weight < least ? 0.0F : weight; }};
  const auto drawn = cohort::find_sum(block, row, random[blockIdx.x] * cohort::reduce(block, row, kept), kept);
  if (block.thread_rank() == 0) tokens[blockIdx.x] = drawn.value_or(best.index);
}

// The tokens that the CPU draws, by the top k and by the top p.
std::pair<unsigned, unsigned> expected_tokens(const float* logits, double random) {
  const auto weight = [&](unsigned token) { return std::exp(double{logits[token]}); };
  const auto at_share = [&](const std::vector<unsigned>& among, double share) {
    std::vector<double> sums(among.size());
    std::transform_inclusive_scan(among.begin(), among.end(), sums.begin(), std::plus{}, weight);
    return among[std::ranges::upper_bound(sums, share * sums.back()) - sums.begin()];
  };
  std::vector<unsigned> tokens(vocabulary);
  std::iota(tokens.begin(), tokens.end(), 0U);
  std::vector likeliest = tokens;
  std::ranges::stable_sort(likeliest, std::greater{}, weight);
  std::erase_if(tokens, [&, least = weight(at_share(likeliest, p))](unsigned token) { return weight(token) < least; });
  likeliest.resize(k);
  return {at_share(likeliest, random), at_share(tokens, random)};
}

int main() {
  float* logits = nullptr;
  float* random = nullptr;
  unsigned* tokens = nullptr;
  cudaMallocManaged(&logits, rows * vocabulary * sizeof(float));
  cudaMallocManaged(&random, rows * sizeof(float));
  if (cudaMallocManaged(&tokens, 2 * rows * sizeof(unsigned)) != cudaSuccess) return std::puts("no memory"), 1;
  std::mt19937 engine;  // NOLINT(bugprone-random-generator-seed): the same data on every run
  std::normal_distribution<float> normal{0, 3};
  std::generate_n(logits, rows * vocabulary, [&] { return std::round(8 * normal(engine)) / 8; });  // with ties
  std::fill_n(logits, vocabulary - k / 2, -INFINITY);  // a mask that allows fewer than k
  std::vector<std::pair<unsigned, unsigned>> expected;
  for (unsigned row = 0; row < rows; ++row) {
    random[row] = std::uniform_real_distribution<float>{}(engine);
    expected.push_back(expected_tokens(logits + row * vocabulary, random[row]));
  }

#ifdef COHORT_SIMULATOR
  cohort::sim::launch({.grid = rows, .block = threads}, sample_top_k, logits, random, tokens);
  cohort::sim::launch({.grid = rows, .block = threads}, sample_top_p, logits, random, tokens + rows);
#else
  sample_top_k<<<rows, threads>>>(logits, random, tokens);
  sample_top_p<<<rows, threads>>>(logits, random, tokens + rows);
#endif
  bool right = cudaDeviceSynchronize() == cudaSuccess;
  for (unsigned row = 0; row < rows; ++row)
    right = right && expected[row] == std::pair{tokens[row], tokens[rows + row]};
  std::printf("%u rows by top-k and by top-p: %s\n", rows, right ? "correct" : "WRONG");
  for (void* memory : std::initializer_list<void*>{logits, random, tokens}) cudaFree(memory);
  return right ? 0 : 1;
}
