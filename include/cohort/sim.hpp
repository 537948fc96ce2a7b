// Runs CUDA kernels on the CPU. Include this header before any other and compile with g++:
//
//   cohort::sim::launch({.grid = 4, .block = {32, 8}}, kernel, arguments...);
//
// The simulator stands in for the hardware only. It models neither speed, PTX nor weak memory ordering.
#pragma once

#if __cplusplus < 202002L
#error "cohort needs C++20; compile with -std=c++20"
#else

#include <cohort/sim/keywords.hpp>

#include <cohort/sim/atomics.hpp>
#include <cohort/sim/block_barriers.hpp>
#include <cohort/sim/cluster.hpp>
#include <cohort/sim/config.hpp>
#include <cohort/sim/grid_barrier.hpp>
#include <cohort/sim/launch.hpp>
#include <cohort/sim/math.hpp>
#include <cohort/sim/runtime.hpp>
#include <cohort/sim/shared_guards.hpp>
#include <cohort/sim/shared_memory.hpp>
#include <cohort/sim/warp_intrinsics.hpp>

// Last, so that its macros reach libcu++ but not the simulator.
#include <cohort/sim/libcudacxx_hooks.hpp>

#endif
