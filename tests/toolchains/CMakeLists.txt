# Programs that need flags or libraries of their own.
add_gpu_suite(toolchains cuda_launch.cu fast_math.cu memcpy_async.cu named_barriers.cu)
set_source_files_properties(fast_math.cu PROPERTIES COMPILE_OPTIONS --use_fast_math)

add_gpu_suite(split_warp split_warp.cu)
set_source_files_properties(split_warp.cu PROPERTIES COMPILE_OPTIONS -G)

add_gpu_suite(old_target old_target.cu)
set_target_properties(gpu_old_target PROPERTIES CUDA_ARCHITECTURES 75-virtual)

add_gpu_suite(separate_compilation separate_caller.cu separate_callee.cu)
set_target_properties(gpu_separate_compilation PROPERTIES CUDA_SEPARABLE_COMPILATION ON)

# every_verb.cu under other compilers, which `./dev test toolchains` fetches and names in these variables.
if(NOT (COHORT_CUDA_12_9 AND COHORT_CUDA_13_0 AND COHORT_CUDA_13_2 AND COHORT_CLANG AND COHORT_GCC_13))
  return()
endif()
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
set(source "${CMAKE_CURRENT_SOURCE_DIR}/every_verb.cu")
set(compile -std=c++20 "-I${cohort_INCLUDE_DIR}" -c "${source}")

# add_nvcc_test(VERSION ARCHITECTURE OPTION...)
function(add_nvcc_test version architecture)
  set(name nvcc_${version}_${architecture})
  cohort_add_test(toolchains/${name} toolchains
    "${COHORT_CUDA_${version}}/bin/nvcc" ${compile} -o ${name}.o ${nvcc_warnings} -arch=${architecture} ${ARGN})
endfunction()

# add_nvrtc_test(VERSION ARCHITECTURE OPTION...)
function(add_nvrtc_test version architecture)
  cohort_add_test(toolchains/nvrtc_${version}_${architecture} toolchains
    "${Python3_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/nvrtc.py" "${COHORT_CUDA_${version}}" "${cohort_INCLUDE_DIR}"
    "${source}" -arch=${architecture} ${ARGN})
endfunction()

set(pytorch_flags --expt-relaxed-constexpr -D__CUDA_NO_HALF_OPERATORS__ -D__CUDA_NO_HALF2_OPERATORS__
  -D__CUDA_NO_HALF_CONVERSIONS__ -D__CUDA_NO_BFLOAT16_CONVERSIONS__ -D__CUDA_NO_BFLOAT16_OPERATORS__)

# Each compiler, architecture and option appears at least once; their product would take an hour.
add_nvcc_test(13_0 sm_80 -G -ccbin "${COHORT_GCC_13}")
add_nvcc_test(12_9 sm_75 --use_fast_math -Ofc=max)
add_nvcc_test(12_9 sm_100 -DCOHORT_CHECKS=1 -Ofc=max)
add_nvcc_test(13_2 sm_120 ${pytorch_flags})

# Every host verb, for the GPUs whose SMs hold the fewest threads. The assembler warns of launch bounds that do not fit.
cohort_add_test(toolchains/host_verbs toolchains
  "${COHORT_CUDA_13_0}/bin/nvcc" -std=c++20 "-I${cohort_INCLUDE_DIR}" "-I${PROJECT_SOURCE_DIR}/tests" ${nvcc_warnings}
  -Ofc=max -c "${PROJECT_SOURCE_DIR}/tests/process/jobs.cu" -o host_verbs.o
  -gencode=arch=compute_75,code=sm_75 -gencode=arch=compute_86,code=[sm_86,sm_89] -gencode=arch=compute_120,code=sm_120)

# A kernel with launch bounds must not call a function that may use more registers.
cohort_add_test(toolchains/debug_link toolchains
  "${COHORT_CUDA_13_0}/bin/nvcc" -std=c++20 "-I${cohort_INCLUDE_DIR}" "-I${PROJECT_SOURCE_DIR}/tests"
  -G -rdc=true -arch=sm_90 -dlink "${PROJECT_SOURCE_DIR}/tests/process/jobs.cu" -o debug_link.o)

add_nvrtc_test(12_9 sm_80)
add_nvrtc_test(13_0 sm_75 -DCOHORT_CHECKS=1)
add_nvrtc_test(13_2 sm_90 -ftz=true -DCOHORT_CHECKS=1)
cohort_add_test(toolchains/clang_sm_90 toolchains
  "${COHORT_CLANG}" -x cuda ${compile} -o clang_sm_90.o -O2 ${cxx_warnings} --cuda-gpu-arch=sm_90 -DCOHORT_CHECKS=1
  "--cuda-path=${COHORT_CUDA_13_0}" -isystem "${COHORT_CUDA_13_0}/include/cccl" -Wno-unknown-cuda-version)
