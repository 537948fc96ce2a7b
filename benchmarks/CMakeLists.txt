file(GLOB sources CONFIGURE_DEPENDS *.cu)
if(sources)
  cohort_add_gpu_program(cohort_bench ${sources})
  target_compile_options(cohort_bench PRIVATE -O3 $<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:--extended-lambda>)
  target_compile_definitions(cohort_bench PRIVATE NDEBUG)
  list(FILTER sources EXCLUDE REGEX "_peers\\.cu$") # they hold none of cohort's code
  cohort_add_ptx(cohort_bench ${sources})
endif()

cohort_add_sim_program(cohort_bench_simulator "${CMAKE_CURRENT_SOURCE_DIR}/simulator.cpp")
target_compile_options(cohort_bench_simulator PRIVATE -O2 "SHELL:-include cohort/sim.hpp")
