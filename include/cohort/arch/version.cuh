// The release. CMake and the Python package read it from here.
#pragma once

#define COHORT_VERSION_MAJOR 0
#define COHORT_VERSION_MINOR 2
#define COHORT_VERSION_PATCH 0

// As in CCCL_VERSION: 2000 is 0.2.0.
#define COHORT_VERSION (COHORT_VERSION_MAJOR * 1000000 + COHORT_VERSION_MINOR * 1000 + COHORT_VERSION_PATCH)
