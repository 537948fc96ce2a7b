// Everything a kernel test needs. See docs/testing.md.
#pragma once

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "buffer.hpp"
#include "launch.hpp"
#include "random.hpp"
#include "sizes.hpp"
