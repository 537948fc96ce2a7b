// One histogram over all the GPUs of a machine. A process for each GPU counts its shard with cohort, and NCCL sums the
// counts. CUDA does not survive a fork, so only the child processes call it. Link with -lnccl.
#include <nccl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cohort/gpu.cuh>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr unsigned bins = 1000;
constexpr std::size_t total_samples = 10'000'019;

void require(bool condition, const char* otherwise) {
  if (condition) return;
  std::fprintf(stderr, "nccl_histogram: %s\n", otherwise);
  std::exit(EXIT_FAILURE);
}

void check(cudaError_t status) { require(status == cudaSuccess, cudaGetErrorString(status)); }
void check(ncclResult_t status) { require(status == ncclSuccess, ncclGetErrorString(status)); }

// Sample i of the whole data set, in [0, 1).
float sample_at(std::size_t i) {
  const float uniform = static_cast<float>(i * 0x9e3779b97f4a7c15 >> 40) * 0x1p-24F;
  return uniform * uniform;
}

// Rank 0 sends NCCL's id to the others through the pipe.
ncclComm_t join(int rank, int ranks, const int (&pipe_ends)[2]) {
  ncclUniqueId id{};
  if (rank == 0) {
    check(ncclGetUniqueId(&id));
    for (int other = 1; other < ranks; ++other) {
      require(write(pipe_ends[1], &id, sizeof(id)) == sizeof(id), "cannot send NCCL's id");
    }
  } else {
    require(read(pipe_ends[0], &id, sizeof(id)) == sizeof(id), "cannot receive NCCL's id");
  }
  ncclComm_t communicator = nullptr;
  check(ncclCommInitRank(&communicator, ranks, id, rank));
  return communicator;
}

int run_rank(int rank, int ranks, const int (&pipe_ends)[2]) {
  check(cudaSetDevice(rank));
  ncclComm_t communicator = join(rank, ranks, pipe_ends);

  std::vector<float> shard;
  for (std::size_t i = total_samples * rank / ranks; i < total_samples * (rank + 1) / ranks; ++i) {
    shard.push_back(sample_at(i));
  }
  float* samples = nullptr;
  std::uint64_t* counts = nullptr;
  check(cudaMalloc(&samples, shard.size() * sizeof(float)));
  check(cudaMalloc(&counts, bins * sizeof(std::uint64_t)));
  check(cudaMemcpy(samples, shard.data(), shard.size() * sizeof(float), cudaMemcpyHostToDevice));

  cohort::histogram(cohort::whole_gpu{}, cohort::range{samples, shard.size()},
                    cuda::std::span<std::uint64_t, bins>{counts, bins}, cohort::even_bins{0.0F, 1.0F});
  check(ncclAllReduce(counts, counts, bins, ncclUint64, ncclSum, communicator, nullptr));

  std::vector<std::uint64_t> found(bins);
  check(cudaMemcpy(found.data(), counts, bins * sizeof(std::uint64_t), cudaMemcpyDeviceToHost));
  check(ncclCommDestroy(communicator));
  check(cudaFree(samples));
  check(cudaFree(counts));

  std::vector<std::uint64_t> expected(bins);
  for (std::size_t i = 0; i < total_samples; ++i) ++expected[static_cast<unsigned>(double{sample_at(i)} * bins)];
  require(found == expected, "the counts differ from the CPU's");
  return EXIT_SUCCESS;
}

// Starts a process that exits with `body()`.
template <class Body>
pid_t start(Body body) {
  const pid_t child = fork();
  require(child >= 0, "cannot start a process");
  if (child == 0) std::exit(body());
  return child;
}

int visible_gpus() {
  const pid_t child = start([] {
    int gpus = 0;
    return cudaGetDeviceCount(&gpus) == cudaSuccess ? gpus : 0;
  });
  int status = 0;
  require(waitpid(child, &status, 0) == child && WIFEXITED(status), "cannot count the GPUs");
  return WEXITSTATUS(status);
}

int main() {
  const int ranks = visible_gpus();
  if (ranks == 0) {
    std::puts("no GPU");
    return 77;
  }

  setenv("NCCL_SOCKET_IFNAME", "lo", 0);  // the ranks are all on this machine
  int pipe_ends[2] = {};
  require(pipe(pipe_ends) == 0, "cannot make a pipe");
  std::vector<pid_t> running(ranks);
  for (int rank = 0; rank < ranks; ++rank) running[rank] = start([&] { return run_rank(rank, ranks, pipe_ends); });

  bool right = true;
  while (!running.empty()) {
    int status = 0;
    const pid_t ended = wait(&status);
    require(ended > 0, "cannot wait for the ranks");
    running.erase(std::remove(running.begin(), running.end(), ended), running.end());
    right = right && status == 0;
    if (right) continue;
    for (const pid_t child : running) kill(child, SIGKILL);  // they would wait for the failed rank for ever
  }
  std::printf("%zu samples in %u bins on %d GPU%s: %s\n", total_samples, bins, ranks, ranks == 1 ? "" : "s",
              right ? "correct" : "FAILED");
  return right ? 0 : 1;
}
