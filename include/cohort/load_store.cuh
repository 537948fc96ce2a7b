// Moving data in order: load, store and exchange for items, and copy, fill and for_each for ranges.
#pragma once

#include <cohort/move/copy.cuh>
#include <cohort/move/exchange.cuh>
#include <cohort/move/fill.cuh>
#include <cohort/move/for_each.cuh>
#include <cohort/move/load.cuh>
#include <cohort/move/store.cuh>
