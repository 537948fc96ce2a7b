# Each example checks itself. NAME.cu becomes gpu_example_NAME and sim_example_NAME; NAME_gpu.cu only the first.
file(GLOB examples CONFIGURE_DEPENDS *.cu)

find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
find_library(NCCL_LIBRARY nccl HINTS "${CUDAToolkit_LIBRARY_DIR}")
if(NOT NCCL_INCLUDE_DIR OR NOT NCCL_LIBRARY)
  list(FILTER examples EXCLUDE REGEX "/nccl_[^/]*$")
endif()

# Holds the precompiled header that the simulator builds share.
file(CONFIGURE OUTPUT prelude.cpp CONTENT "")
add_library(example_prelude OBJECT "${CMAKE_CURRENT_BINARY_DIR}/prelude.cpp")
target_link_libraries(example_prelude PUBLIC sim_flags)
target_compile_options(example_prelude PUBLIC -Og)
target_precompile_headers(example_prelude PRIVATE <cohort/sim.hpp>)

set(byte_histogram_arguments "${PROJECT_SOURCE_DIR}/LICENSE")

foreach(source IN LISTS examples)
  cmake_path(GET source STEM stem)
  string(REGEX REPLACE "_gpu$" "" name ${stem})

  cohort_add_gpu_program(gpu_example_${name} "${source}")
  target_compile_options(gpu_example_${name} PRIVATE -O2)
  cohort_add_test(gpu_example_${name} gpu "${with_gpu}" $<TARGET_FILE:gpu_example_${name}> ${${name}_arguments})
  if(name MATCHES "^nccl_")
    target_include_directories(gpu_example_${name} SYSTEM PRIVATE "${NCCL_INCLUDE_DIR}")
    target_link_libraries(gpu_example_${name} PRIVATE "${NCCL_LIBRARY}")
  endif()
  cohort_add_ptx(gpu_example_${name})

  if(name STREQUAL stem)
    cohort_add_sim_program(sim_example_${name} "${source}")
    target_link_libraries(sim_example_${name} PRIVATE example_prelude)
    target_precompile_headers(sim_example_${name} REUSE_FROM example_prelude)
    cohort_add_test(sim_example_${name} sim sim_example_${name} ${${name}_arguments})
  endif()
endforeach()
