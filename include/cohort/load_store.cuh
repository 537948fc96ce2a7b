// Moving items between memory and threads, and between threads: load, store and exchange.
#pragma once

#include <cohort/move/exchange.cuh>
#include <cohort/move/load.cuh>
#include <cohort/move/store.cuh>
