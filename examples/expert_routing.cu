// Routing for a mixture of experts. A warp picks each token's best 8 of 256 experts and renormalises their weights.
// Then the choices are grouped by expert, in the order of the tokens, with each group padded to whole tiles of a matrix
// product. One block does that for a batch; for many thousands of tokens, pass a whole_gpu to the same call.
#include <algorithm>
#include <cmath>
#include <cohort/cohort.cuh>
#include <cstdio>
#include <numeric>
#include <random>
#include <vector>

constexpr unsigned experts = 256;
constexpr unsigned choices = 8;    // a token
constexpr unsigned tile = 16;      // rows of the product
constexpr unsigned threads = 256;  // a block

// Writes each token's choices, best first. Their weights are the softmax of their logits alone.
__global__ void __launch_bounds__(threads)
    choose_experts(const float* logits, unsigned tokens, unsigned* chosen, float* weights) {
  const cohort::this_warp warp{cohort::block_dims<threads>()};
  const std::size_t token = warp.rank(cohort::grid);
  if (token >= tokens) return;

  float scores[experts / 32];
  cohort::load(warp, cohort::range{logits + token * experts, experts}, scores, cohort::striped_by<4>);
  const auto best = cohort::top_k(warp, scores, choices, cohort::striped_by<4>);  // rank i gets the i-th
  const float highest = cohort::broadcast(warp, best ? best->value : 0.0F);
  const float weight = best ? expf(best->value - highest) : 0.0F;
  const float sum = cohort::reduce(warp, weight);
  if (best) {
    chosen[token * choices + warp.thread_rank()] = best->index;
    weights[token * choices + warp.thread_rank()] = weight / sum;
  }
}

// Expert e has `grouped` from offsets[e] up to offsets[e + 1]: the numbers of its choices, and then -1.
__global__ void __launch_bounds__(threads)
    group_by_expert(cohort::range<unsigned*> chosen, unsigned* offsets, cohort::range<int*> grouped) {
  const cohort::this_block block{cohort::block_dims<threads>()};
  cohort::fill(block, grouped, -1);
  block.sync();
  cohort::partition_by(block, chosen, cohort::range{offsets, experts + 1}, cohort::column{cohort::positions, grouped},
                       cohort::pad_to{tile});
}

template <class T>
T* managed(std::size_t count) {
  T* memory = nullptr;
  if (cudaMallocManaged(&memory, count * sizeof(T)) != cudaSuccess) std::exit((std::puts("no memory"), 1));
  return memory;
}

int main() {
  constexpr unsigned tokens = 203;
  constexpr unsigned blocks = (tokens * 32 + threads - 1) / threads;
  constexpr unsigned room = tokens * choices + experts * (tile - 1);
  auto* logits = managed<float>(tokens * experts);
  auto* weights = managed<float>(tokens * choices);
  auto* offsets = managed<unsigned>(experts + 1);
  const cohort::range chosen{managed<unsigned>(tokens * choices), tokens * choices};
  const cohort::range grouped{managed<int>(room), room};
  std::mt19937 engine;  // NOLINT(bugprone-random-generator-seed): the same data on every run
  std::normal_distribution<float> normal;
  std::generate_n(logits, tokens * experts, [&] { return std::round(16 * normal(engine)) / 16; });  // with ties

#ifdef COHORT_SIMULATOR
  cohort::sim::launch({.grid = blocks, .block = threads}, choose_experts, logits, tokens, chosen.first, weights);
  cohort::sim::launch({.block = threads}, group_by_expert, chosen, offsets, grouped);
#else
  choose_experts<<<blocks, threads>>>(logits, tokens, chosen.first, weights);
  group_by_expert<<<1, threads>>>(chosen, offsets, grouped);
#endif
  bool right = cudaDeviceSynchronize() == cudaSuccess;

  std::vector<std::vector<int>> of_expert(experts);
  for (unsigned token = 0; right && token < tokens; ++token) {
    const auto weight = [&](unsigned expert) { return std::exp(logits[token * experts + expert]); };
    std::vector<unsigned> order(experts);
    std::iota(order.begin(), order.end(), 0U);
    std::ranges::stable_sort(order, std::greater{}, weight);
    const float sum = std::transform_reduce(order.begin(), order.begin() + choices, 0.0F, std::plus{}, weight);
    for (unsigned i = 0; i < choices; ++i) {
      of_expert[order[i]].push_back(static_cast<int>(token * choices + i));
      right = right && std::abs(weights[token * choices + i] - weight(order[i]) / sum) < 1e-5F;
    }
  }
  for (unsigned expert = 0; right && expert < experts; ++expert) {
    std::vector<int>& own = of_expert[expert];
    own.resize((own.size() + tile - 1) / tile * tile, -1);
    right = std::equal(own.begin(), own.end(), grouped.first + offsets[expert], grouped.first + offsets[expert + 1]);
  }
  std::printf("%u tokens to %u of %u experts: %s\n", tokens, choices, experts, right ? "correct" : "WRONG");
  for (void* memory : std::initializer_list<void*>{logits, weights, offsets, chosen.first, grouped.first})
    cudaFree(memory);
  return right ? 0 : 1;
}
