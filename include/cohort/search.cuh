// Sorted ranges: lower_bound, upper_bound and merge.
#pragma once

#include <cohort/search/bounds.cuh>
#include <cohort/search/merge.cuh>
