# Defines cohort::cohort and cohort::sim for the headers in cohort_INCLUDE_DIR. The source tree and the installed
# package both run this file, so the toolkit and the CMake version that count are always the consumer's.
if(NOT CMAKE_CXX_COMPILER_LOADED)
  enable_language(CXX) # CMake 3.25 cannot find the toolkit with CUDA alone
endif()
include(CMakeFindDependencyMacro)
find_dependency(CUDAToolkit 12.9)
find_dependency(CCCL CONFIG COMPONENTS libcudacxx HINTS "${CUDAToolkit_LIBRARY_DIR}/cmake")

add_library(cohort::cohort INTERFACE IMPORTED GLOBAL)
target_include_directories(cohort::cohort INTERFACE "${cohort_INCLUDE_DIR}")
target_link_libraries(cohort::cohort INTERFACE libcudacxx::libcudacxx)
if(CMAKE_VERSION VERSION_LESS 3.25.2) # which first knows that nvcc has C++20
  target_compile_options(cohort::cohort INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>)
else()
  target_compile_features(cohort::cohort INTERFACE cuda_std_20)
endif()

add_library(cohort::sim INTERFACE IMPORTED GLOBAL)
target_include_directories(cohort::sim INTERFACE "${cohort_INCLUDE_DIR}" ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(cohort::sim INTERFACE libcudacxx::libcudacxx -pthread)
target_compile_options(cohort::sim INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-fstack-clash-protection>)
target_compile_features(cohort::sim INTERFACE cxx_std_20)
