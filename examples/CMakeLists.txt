# Each example checks itself. NAME.cu becomes sim_example_NAME and gpu_example_NAME.
file(GLOB examples CONFIGURE_DEPENDS *.cu)

find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
find_library(NCCL_LIBRARY nccl HINTS "${CUDAToolkit_LIBRARY_DIR}")

# Holds the precompiled header that the simulator builds share.
file(CONFIGURE OUTPUT prelude.cpp CONTENT "")
add_library(example_prelude OBJECT "${CMAKE_CURRENT_BINARY_DIR}/prelude.cpp")
target_link_libraries(example_prelude PUBLIC sim_flags)
target_compile_options(example_prelude PUBLIC -Og)
target_precompile_headers(example_prelude PRIVATE <cohort/sim.hpp>)

set(byte_histogram_arguments "${PROJECT_SOURCE_DIR}/LICENSE")

foreach(source IN LISTS examples)
  cmake_path(GET source STEM name)
  cohort_add_sim_program(sim_example_${name} "${source}")
  target_link_libraries(sim_example_${name} PRIVATE example_prelude)
  target_precompile_headers(sim_example_${name} REUSE_FROM example_prelude)
  cohort_add_test(sim_example_${name} sim sim_example_${name} ${${name}_arguments})

  if(name MATCHES "^nccl_" AND NOT (NCCL_INCLUDE_DIR AND NCCL_LIBRARY))
    continue()
  endif()
  cohort_add_gpu_program(gpu_example_${name} "${source}")
  target_compile_options(gpu_example_${name} PRIVATE -O2)
  cohort_add_test(gpu_example_${name} gpu "${with_gpu}" $<TARGET_FILE:gpu_example_${name}> ${${name}_arguments})
  if(name MATCHES "^nccl_")
    target_include_directories(gpu_example_${name} SYSTEM PRIVATE "${NCCL_INCLUDE_DIR}")
    target_link_libraries(gpu_example_${name} PRIVATE "${NCCL_LIBRARY}")
  endif()
  cohort_add_ptx(gpu_example_${name} "${source}")
endforeach()
