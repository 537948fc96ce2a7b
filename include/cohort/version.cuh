// The COHORT_VERSION macros alone, for any compiler. Every other header brings them too.
#pragma once

#include <cohort/arch/version.cuh>
