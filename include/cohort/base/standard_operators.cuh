// The operators and comparisons of libcu++ and of the standard library, without the rest of <cuda/functional> and
// <functional>, which would add a tenth to the compile time of cohort.cuh.
#pragma once

#include <cuda/__functional/maximum.h>
#include <cuda/__functional/minimum.h>
#include <cuda/std/__functional/operations.h>

// Applies a macro to a name in each library that the compiler has.
#ifdef __CUDACC_RTC__
#define COHORT_IN_STANDARD_LIBRARIES(apply, name) apply(::cuda::std::name, name)
#else
#define COHORT_IN_STANDARD_LIBRARIES(apply, name) \
  apply(::cuda::std::name, name);                 \
  apply(::std::name, name)
#if __has_include(<bits/stl_function.h>)
#include <bits/stl_function.h>
#else
#include <functional>
#endif
#endif
