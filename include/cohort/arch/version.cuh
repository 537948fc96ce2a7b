// The release. CMake and the Python package read it from here.
#pragma once

#define COHORT_VERSION_MAJOR 0
#define COHORT_VERSION_MINOR 3
#define COHORT_VERSION_PATCH 0

// As in CCCL_VERSION: 3000 is 0.3.0.
#define COHORT_VERSION (COHORT_VERSION_MAJOR * 1000000 + COHORT_VERSION_MINOR * 1000 + COHORT_VERSION_PATCH)

// The inline namespace, such as v0_3, which lets one program link code that was built with two releases.
#define COHORT_ABI COHORT_ABI_OF(COHORT_VERSION_MAJOR, COHORT_VERSION_MINOR)
#define COHORT_ABI_OF(major, minor) COHORT_ABI_NAME(major, minor)
#define COHORT_ABI_NAME(major, minor) v##major##_##minor
