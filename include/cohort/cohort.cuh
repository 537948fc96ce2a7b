// All groups and collectives. barrier.cuh and cooperative_groups.cuh need heavy includes, and are left out.
#pragma once

#include <cohort/gather.cuh>
#include <cohort/group.cuh>
#include <cohort/histogram.cuh>
#include <cohort/load_store.cuh>
#include <cohort/ragged.cuh>
#include <cohort/reduce.cuh>
#include <cohort/scan.cuh>
#include <cohort/search.cuh>
#include <cohort/select.cuh>
#include <cohort/shuffle.cuh>
#include <cohort/sort.cuh>
#include <cohort/vote.cuh>
