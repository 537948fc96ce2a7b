// Includes every kind of group.
#pragma once

#include <cohort/arch/memory.cuh>
#include <cohort/group/generic_group.cuh>
#include <cohort/group/group_view.cuh>
#include <cohort/group/this_group.cuh>
