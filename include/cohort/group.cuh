// Levels, hierarchies and groups, without the collectives.
#pragma once

#include <cohort/group/groups.cuh>
