// libcu++'s operators without the rest of <cuda/functional>, which would add 6% to the compile time of cohort.cuh.
#pragma once

#include <cuda/__functional/maximum.h>
#include <cuda/__functional/minimum.h>
#include <cuda/std/__functional/operations.h>
