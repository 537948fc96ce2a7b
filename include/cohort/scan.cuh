// inclusive_scan and exclusive_scan.
#pragma once

#include <cohort/scan/scan.cuh>
