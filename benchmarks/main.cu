// cohort_bench [FILTER] [--json FILE] [--peers FILE]
//
// Runs the rows whose "topic/name" contains FILTER. --peers names the times of outside peers, which torch_peers.py
// supplies. Exits with 1 if a result is wrong, and with 2 if the run could not go on; a missed floor is only reported.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cuda/std/version>
#include <fstream>
#include <map>
#include <stdexcept>
#include <utility>

#include "harness.cuh"

namespace bench {
namespace {

struct outside_time {
  std::string label;
  double milliseconds;
};

struct run_state {
  std::multimap<std::string, void (*)()> topics;
  std::string filter;
  std::string json_path;
  std::multimap<std::string, outside_time> outside_times;
  std::multimap<std::size_t, void*> spare_memory;
  std::string running = "start-up";
  std::vector<std::string> json_rows;
  unsigned missed = 0;
  unsigned wrong = 0;
};

run_state& state() {
  static run_state shared;
  return shared;
}

struct refused_launch : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class... Args>
std::string text(const char* format, Args... args) {
  std::string line(static_cast<std::size_t>(std::snprintf(nullptr, 0, format, args...)), ' ');
  std::snprintf(line.data(), line.size() + 1, format, args...);
  return line;
}

__global__ void wait_cycles(long long cycles) {
  const long long start = clock64();
  while (clock64() - start < cycles) {
  }
}

// The launches queue up behind a kernel that waits so many cycles for each, so that the host's own time is not
// measured.
double median_milliseconds(const action& launch, unsigned repetitions, cudaStream_t queue = nullptr,
                           long long cycles_to_queue_one = 100'000) {
  static std::vector<cudaEvent_t> events;
  while (events.size() <= repetitions) require(cudaEventCreate(&events.emplace_back()));
  wait_cycles<<<1, 1, 0, queue>>>(cycles_to_queue_one * repetitions);
  require(cudaEventRecord(events[0], queue));
  for (unsigned i = 1; i <= repetitions; ++i) {
    launch();
    require(cudaEventRecord(events[i], queue));
  }
  require(cudaEventSynchronize(events[repetitions]));
  std::vector<float> times(repetitions);
  for (unsigned i = 0; i < repetitions; ++i) require(cudaEventElapsedTime(&times[i], events[i], events[i + 1]));
  std::sort(times.begin(), times.end());
  return times[repetitions / 2];
}

// The first run warms up and decides how many follow. For a very slow one, warming up makes no difference.
double time_launch(const action& launch) {
  const double first = median_milliseconds(launch, 1);
  if (first > 30) return first;
  return median_milliseconds(launch, first > 2 ? 3 : 9);
}

double time_in_series(const action& launch, timing method, unsigned calls) {
  const auto series = [&] {
    for (unsigned i = 0; i < calls; ++i) launch();
  };
  if (method == timing::on_stream) return median_milliseconds(series, 9, stream(), 0) / calls;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t runnable = nullptr;
  require(cudaStreamBeginCapture(stream(), cudaStreamCaptureModeGlobal));
  series();
  require(cudaStreamEndCapture(stream(), &graph));
  require(cudaGraphInstantiate(&runnable, graph));
  const double each = median_milliseconds([&] { require(cudaGraphLaunch(runnable, stream())); }, 9, stream()) / calls;
  require(cudaGraphExecDestroy(runnable));
  require(cudaGraphDestroy(graph));
  return each;
}

// A block that has all of an SM's shared memory has the SM to itself. It gives up after about a second.
__global__ void hold_an_sm(const volatile int* released) {
  const long long start = clock64();
  while (*released == 0 && clock64() - start < 2'000'000'000) __nanosleep(1000);
}

double time_beside_busy(const action& launch) {
  const buffer<int> released(1);
  released.clear();
  launch();
  require(cudaDeviceSynchronize());
  cudaStream_t other = nullptr;
  require(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
  bench::launch({.blocks = 2, .threads = 1024, .shared_bytes = card().sharedMemPerBlockOptin, .queue = other},
                hold_an_sm, released.data());
  const double milliseconds = time_launch(launch);
  released.spoil();
  require(cudaStreamSynchronize(other));
  require(cudaStreamDestroy(other));
  return milliseconds;
}

double time_trial(const action& launch, timing method, unsigned calls, side who) {
  if (method == timing::on_stream || method == timing::in_graph) return time_in_series(launch, method, calls);
  return method == timing::beside_busy && who != side::limit ? time_beside_busy(launch) : time_launch(launch);
}

std::string figure(const trial* t) {
  if (t == nullptr) return "-";
  return text(t->value < 10 ? "%.2f" : t->value < 1000 ? "%.1f" : "%.0f", t->value);
}

std::string cell(const char* format, double value) { return value > 0 ? text(format, value) : "-"; }
std::string json_number(double value) { return value > 0 ? text("%.6g", value) : "null"; }

std::string json_trial(const trial* t) {
  if (t == nullptr) return "null";
  constexpr const char* sides[] = {"ours", "peer", "limit"};
  return text(R"({"side": "%s", "label": "%s", "value": %s, "right": %s})", sides[static_cast<int>(t->who)],
              t->label.c_str(), json_number(t->value).c_str(), t->right ? "true" : "false");
}

constexpr const char* table_line = "%-40s %6s %6s %-4s %5s %5s %5s %5s %-7s %s\n";

std::string cccl_version() { return text("%d.%d.%d", CCCL_MAJOR_VERSION, CCCL_MINOR_VERSION, CCCL_PATCH_VERSION); }
std::string cuda_version() { return text("%d.%d", CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10); }

void print_heading() {
  std::printf("%s, CUDA %s, CCCL %s. Medians. ratio: our speed over the peer's; limit: over a plain read or copy.\n",
              card().name, cuda_version().c_str(), cccl_version().c_str());
  std::printf(table_line, "", "ours", "peer", "", "ratio", "floor", "limit", "floor", "", "fastest: ours | peer");
}

// Called after each row, so that a run that is cut short keeps what it has measured.
void write_json(const std::string& path) {
  std::ofstream file(path);
  file << text(R"({"card": "%s", "cuda": "%s", "cccl": "%s", "rows": [)", card().name, cuda_version().c_str(),
               cccl_version().c_str());
  const char* separator = "\n";
  for (const std::string& line : state().json_rows) file << std::exchange(separator, ",\n") << line;
  if (!(file << "\n]}\n" << std::flush)) throw std::runtime_error("cannot write " + path);
}

// Each line is a row's name, a label and milliseconds, between tabs.
void read_outside_times(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot read " + path);
  std::string name;
  outside_time time{};
  while (std::getline(file >> std::ws, name, '\t') && std::getline(file, time.label, '\t') &&
         file >> time.milliseconds) {
    state().outside_times.emplace(name, time);
  }
}

int run_topics() {
  print_heading();
  try {
    for (const auto& [name, run] : state().topics) run();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "cohort_bench: stopped at or after %s: %s\n", state().running.c_str(), error.what());
    return 2;
  }
  if (state().json_rows.empty()) throw std::runtime_error("no row's name contains '" + state().filter + "'");
  std::printf("%zu rows: %u below their floor, %u wrong\n", state().json_rows.size(), state().missed, state().wrong);
  return state().wrong == 0 ? 0 : 1;
}

int run_program(const std::vector<std::string>& arguments) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const bool has_value = i + 1 < arguments.size();
    if (arguments[i] == "--json" && has_value) {
      state().json_path = arguments[++i];
    } else if (arguments[i] == "--peers" && has_value) {
      read_outside_times(arguments[++i]);
    } else if (!arguments[i].starts_with("--") && state().filter.empty()) {
      state().filter = arguments[i];
    } else {
      throw std::runtime_error("usage: cohort_bench [FILTER] [--json FILE] [--peers FILE]");
    }
  }
  return run_topics();
}

}  // namespace

void require(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

const cudaDeviceProp& card() {
  static const cudaDeviceProp properties = [] {
    cudaDeviceProp found{};
    require(cudaGetDeviceProperties(&found, 0));
    return found;
  }();
  return properties;
}

cudaStream_t stream() {
  static cudaStream_t shared = [] {
    cudaStream_t created = nullptr;
    require(cudaStreamCreate(&created));
    return created;
  }();
  return shared;
}

bool wanted(const std::string& name) { return name.find(state().filter) != std::string::npos; }

topic::topic(const char* name, void (*run)()) { state().topics.emplace(name, run); }

void* acquire(std::size_t bytes) {
  auto& spare = state().spare_memory;
  if (const auto found = spare.find(bytes); found != spare.end()) return spare.extract(found).mapped();
  void* memory = nullptr;
  if (cudaMalloc(&memory, bytes) == cudaSuccess) return memory;
  cudaGetLastError();
  for (const auto& [size, unused] : std::exchange(spare, {})) require(cudaFree(unused));
  require(cudaMalloc(&memory, bytes));
  return memory;
}

void release(void* memory, std::size_t bytes) { state().spare_memory.emplace(bytes, memory); }

void launch_kernel(const launch_shape& shape, const void* kernel, void** arguments) {
  cudaLaunchAttribute attribute{};
  cudaLaunchConfig_t config{};
  config.gridDim = static_cast<unsigned>(shape.blocks);
  config.blockDim = shape.threads;
  config.dynamicSmemBytes = shape.shared_bytes;
  config.stream = shape.queue;
  config.attrs = &attribute;
  config.numAttrs = shape.cooperative || shape.cluster > 1 ? 1 : 0;
  if (shape.cooperative) {
    attribute.id = cudaLaunchAttributeCooperative;
    attribute.val.cooperative = 1;
  } else {
    attribute.id = cudaLaunchAttributeClusterDimension;
    attribute.val.clusterDim = {shape.cluster, 1, 1};
  }
  const auto shared_bytes = static_cast<int>(shape.shared_bytes);
  if ((shared_bytes > 0 &&
       cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes) != cudaSuccess) ||
      cudaLaunchKernelExC(&config, kernel, arguments) != cudaSuccess) {
    throw refused_launch(cudaGetErrorString(cudaGetLastError()));
  }
}

bool same_bytes(const void* a, const void* b, std::size_t bytes) {
  return holds_for_all((bytes + 3) / 4, [=] __device__(std::size_t word) {
    if (word * 4 + 4 <= bytes) return static_cast<const unsigned*>(a)[word] == static_cast<const unsigned*>(b)[word];
    bool equal = true;
    for (std::size_t i = word * 4; i < bytes; ++i) {
      equal = equal && static_cast<const char*>(a)[i] == static_cast<const char*>(b)[i];
    }
    return equal;
  });
}

row::row(std::string name, metric measure, floors goal) : name_(std::move(name)), measure_(measure), goal_(goal) {
  const auto [first, last] = state().outside_times.equal_range(name_);
  for (auto at = first; at != last; ++at)
    record({side::peer, at->second.label, to_value(at->second.milliseconds), true});
}

double row::to_value(double milliseconds) const {
  return measure_.is_rate ? measure_.scale / milliseconds : measure_.scale * milliseconds;
}

unsigned fetch(const unsigned* value) {
  static unsigned* pinned = nullptr;
  if (pinned == nullptr) require(cudaMallocHost(&pinned, sizeof(unsigned)));
  require(cudaMemcpyAsync(pinned, value, sizeof(unsigned), cudaMemcpyDeviceToHost, stream()));
  require(cudaStreamSynchronize(stream()));
  return *pinned;
}

void row::run(side who, const std::string& label, const action& launch) {
  state().running = name_ + " (" + label + ")";
  if (reset) reset();
  try {
    const double value = to_value(time_trial(launch, method, calls, who));
    const bool right = who == side::limit || check(who);
    if (!right) std::printf("wrong result: %s\n", state().running.c_str());
    record({who, label, value, right});
  } catch (const refused_launch& error) {
    std::printf("cannot launch %s: %s\n", state().running.c_str(), error.what());
    record({who, label, 0, false});
  }
}

const trial* row::best(side who) const {
  const trial* found = nullptr;
  for (const trial& t : trials_) {
    if (t.who != who || t.value <= 0) continue;
    if (found == nullptr || (measure_.is_rate ? t.value > found->value : t.value < found->value)) found = &t;
  }
  return found;
}

double row::speedup_over(side who) const {
  const trial* own = best(side::ours);
  const trial* other = best(who);
  if (own == nullptr || other == nullptr) return 0;
  return measure_.is_rate ? own->value / other->value : other->value / own->value;
}

void row::report() {
  const trial* own = best(side::ours);
  const trial* rival = best(side::peer);
  const double of_peer = speedup_over(side::peer);
  const double of_limit = speedup_over(side::limit);

  const char* verdict = goal_.of_peer > 0 || goal_.of_limit > 0 ? "met" : "-";
  if (!std::all_of(trials_.begin(), trials_.end(), [](const trial& t) { return t.right; })) {
    verdict = "WRONG";
    ++state().wrong;
  } else if (own == nullptr) {
    verdict = "skipped";
  } else if ((rival != nullptr && of_peer < goal_.of_peer) || of_limit < goal_.of_limit) {
    verdict = "MISSED";
    ++state().missed;
  } else if (rival == nullptr && goal_.of_peer > 0) {
    verdict = "no peer";
  }

  const std::string winners = (own != nullptr ? own->label : "-") + " | " + (rival != nullptr ? rival->label : "-");
  std::printf(table_line, name_.c_str(), figure(own).c_str(), figure(rival).c_str(), measure_.unit,
              cell(of_peer < 100 ? "%.2f" : "%.0f", of_peer).c_str(), cell("%.2f", goal_.of_peer).c_str(),
              cell("%.0f%%", of_limit * 100).c_str(), cell("%.0f%%", goal_.of_limit * 100).c_str(), verdict,
              winners.c_str());
  std::fflush(stdout);

  std::string json = text(R"({"name": "%s", "unit": "%s", "verdict": "%s")", name_.c_str(), measure_.unit, verdict) +
                     R"(, "ratio": )" + json_number(of_peer) + R"(, "floor": )" + json_number(goal_.of_peer) +
                     R"(, "of_limit": )" + json_number(of_limit) + R"(, "limit_floor": )" +
                     json_number(goal_.of_limit) + R"(, "ours": )" + json_trial(own) + R"(, "peer": )" +
                     json_trial(rival) + R"(, "trials": [)";
  const char* separator = "";
  for (const trial& t : trials_) json += std::exchange(separator, ", ") + json_trial(&t);
  state().json_rows.push_back(json + "]}");
  if (!state().json_path.empty()) write_json(state().json_path);
}

}  // namespace bench

int main(int argc, char** argv) {
  setenv("CUDA_MODULE_LOADING", "EAGER", 1);  // or a kernel's first run would include loading it
  try {
    return bench::run_program({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "cohort_bench: %s\n", error.what());
    return 2;
  }
}
