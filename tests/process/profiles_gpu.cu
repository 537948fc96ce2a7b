// The ranges that a profiler sees. This file takes the profiler's place, by NVTX's static injection.
#include <cohort/gpu.cuh>
#include <cstdlib>

#include "jobs.cuh"
#include "support/test.cuh"

namespace process::profiles {
namespace {

thread_local std::string last_opened;
thread_local int open_ranges = 0;

int push(const char* name) {
  last_opened = name;
  return open_ranges++;
}

int pop() { return --open_ranges; }

int attach(NvtxGetExportTableFunc_t table_for) {
  NvtxFunctionTable functions = nullptr;
  unsigned count = 0;
  static_cast<const NvtxExportTableCallbacks*>(table_for(NVTX_ETID_CALLBACKS))
      ->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &functions, &count);
  *functions[NVTX_CBID_CORE_RangePushA] = reinterpret_cast<NvtxFunctionPointer>(push);
  *functions[NVTX_CBID_CORE_RangePop] = reinterpret_cast<NvtxFunctionPointer>(pop);
  return 1;
}

// A tool that runs this program, such as compute-sanitizer, names its own library there, which NVTX would prefer.
const bool is_attached = unsetenv("NVTX_INJECTION64_PATH") == 0 && (InitializeInjectionNvtx2_fnptr = attach) != nullptr;

TEST_CASE("a profiler sees a range that is named for the verb, and that ends even if the call throws") {
  REQUIRE(is_attached);
  const cohort::whole_gpu gpu;
  const workload work(1000);
  cohort::inclusive_scan(gpu, work.data(), work.first());
  CHECK(last_opened == "cohort::inclusive_scan");
  CHECK_THROWS(cohort::copy(gpu, work.data(), cohort::range{work.first(), 1}));
  CHECK(last_opened == "cohort::copy");
  CHECK(open_ranges == 0);
}

}  // namespace
}  // namespace process::profiles
