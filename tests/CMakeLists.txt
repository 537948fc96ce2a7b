# docs/testing.md describes each kind of test.
option(COHORT_TEST_CHECKS "Build the GPU tests with run-time checks" ON)
set(COHORT_SIM_ARCH 900 CACHE STRING "The architecture that the simulator tests run: 750, 800 or 900")
set(COHORT_TEST_SEED 1 CACHE STRING "The seed of the tests' random data and schedules")

if(NOT COHORT_TEST_CHECKS)
  set(gpu_cases "~[trap]") # without checks, their mistakes are undefined
endif()

if(CMAKE_CUDA_FLAGS MATCHES "(^| )-G( |$)")
  string(APPEND gpu_cases "~[large]") # they would take hours
  # nvcc then copies an array of __nv_bfloat162 by an indirect call.
  add_compile_options($<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-Xptxas=-suppress-stack-size-warning>)
endif()

add_subdirectory(support)
add_subdirectory(harness)
add_subdirectory(package)

function(add_gpu_suite topic)
  cohort_add_gpu_program(gpu_${topic} ${ARGN})
  target_link_libraries(gpu_${topic} PRIVATE support_gpu)
  set(gpu_only ${ARGN})
  list(FILTER gpu_only INCLUDE REGEX "_gpu\\.cu$")
  if(gpu_only)
    cohort_add_ptx(gpu_${topic} ${gpu_only})
  endif()
  cohort_add_test(gpu_${topic} gpu gpu_${topic} --rng-seed ${COHORT_TEST_SEED} ${gpu_cases})
endfunction()

function(add_sim_suite topic)
  cohort_add_sim_program(sim_${topic} ${ARGN})
  target_link_libraries(sim_${topic} PRIVATE support_sim)
  target_precompile_headers(sim_${topic} REUSE_FROM support_sim)
  cohort_add_test(sim_${topic} sim sim_${topic} --rng-seed ${COHORT_TEST_SEED})
endfunction()

add_subdirectory(toolchains)

# Every other folder of .cu files is a topic.
file(GLOB topics CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */*.cu)
list(TRANSFORM topics REPLACE "/.*" "")
list(REMOVE_DUPLICATES topics)
list(REMOVE_ITEM topics codegen package refusals toolchains)
foreach(topic IN LISTS topics)
  file(GLOB sources CONFIGURE_DEPENDS ${topic}/*.cu)
  add_gpu_suite(${topic} ${sources})
  list(FILTER sources EXCLUDE REGEX "_gpu\\.cu$")
  if(sources)
    add_sim_suite(${topic} ${sources})
  endif()
endforeach()

# The simulator's own tests.
file(GLOB sources CONFIGURE_DEPENDS sim/*.cpp)
if(NOT COHORT_SANITIZE STREQUAL thread)
  list(FILTER sources EXCLUDE REGEX "/race_[^/]*$")
endif()
add_sim_suite(simulator ${sources})
