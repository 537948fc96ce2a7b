// Selecting and routing: top_k and its accumulator, nth, find_sum, compact and partition_by. It brings the shuffles and
// the votes too.
#pragma once

#include <cohort/partition/compact.cuh>
#include <cohort/partition/partition_by.cuh>
#include <cohort/select/accumulator.cuh>
#include <cohort/select/find_sum.cuh>
#include <cohort/select/nth.cuh>
#include <cohort/select/top_k.cuh>
#include <cohort/shuffle/invoke_one.cuh>
#include <cohort/shuffle/shuffle.cuh>
#include <cohort/vote/ballot.cuh>
#include <cohort/vote/votes.cuh>
