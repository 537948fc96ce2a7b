// Ragged data: the forms segments and rows, the scan options heads and by_key, and reduce_by_key, unique and expand. It
// brings the reductions and scans that take them.
#pragma once

#include <cohort/ragged/expand.cuh>
#include <cohort/ragged/reduce.cuh>
#include <cohort/ragged/reduce_by_key.cuh>
#include <cohort/ragged/scan.cuh>
#include <cohort/ragged/unique.cuh>
