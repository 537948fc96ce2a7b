// Rearranging columns of memory by one map: gather and scatter.
#pragma once

#include <cohort/move/gather.cuh>
#include <cohort/move/scatter.cuh>
