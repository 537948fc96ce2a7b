// inclusive_scan, exclusive_scan and adjacent_difference.
#pragma once

#include <cohort/scan/adjacent_difference.cuh>
#include <cohort/scan/scan.cuh>
