// Precompiled, and included first in everything that the tests compile for the simulator.
#pragma once

#include <cohort/sim.hpp>

#include <cuda/barrier>
#include <cuda/functional>
#include <cuda/std/array>
#include <cuda/std/bit>
#include <cuda/std/functional>
#include <cuda/std/limits>
#include <cuda/std/optional>
#include <cuda/std/span>
