// Moving one value between the members of a group: the shuffles, broadcast and invoke_one.
#pragma once

#include <cohort/shuffle/broadcast.cuh>
#include <cohort/shuffle/invoke_one.cuh>
#include <cohort/shuffle/shuffle.cuh>
