include(FetchContent)
FetchContent_Declare(Catch2 GIT_REPOSITORY https://github.com/catchorg/Catch2.git GIT_TAG v3.6.0 GIT_SHALLOW ON
  SYSTEM FIND_PACKAGE_ARGS 3.3 GLOBAL)
FetchContent_MakeAvailable(Catch2)

set(common_sources buffer.cpp main.cpp random.cpp)

add_library(support_gpu OBJECT ${common_sources} failure_gpu.cpp launch_gpu.cpp)
target_link_libraries(support_gpu PUBLIC gpu_flags Catch2::Catch2 CUDA::cudart_static)
target_include_directories(support_gpu PUBLIC ..)
target_compile_definitions(support_gpu PUBLIC COHORT_CHECKS=$<BOOL:${COHORT_TEST_CHECKS}>)
target_compile_options(support_gpu INTERFACE $<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:--extended-lambda>)

add_library(support_sim OBJECT ${common_sources} launch_sim.cpp)
target_link_libraries(support_sim PUBLIC sim_flags Catch2::Catch2)
target_include_directories(support_sim PUBLIC ..)
target_compile_definitions(support_sim PUBLIC COHORT_SIM_ARCH=${COHORT_SIM_ARCH})
target_precompile_headers(support_sim PRIVATE sim_prelude.hpp test.cuh <algorithm> <cuda_bf16.h> <cuda_fp16.h> <numeric>)
