// Reductions: reduce, reduce_each, reduce_scatter, arg_max and arg_min.
#pragma once

#include <cohort/reduce/arg_extreme.cuh>
#include <cohort/reduce/reduce.cuh>
#include <cohort/reduce/reduce_each.cuh>
#include <cohort/reduce/reduce_scatter.cuh>
