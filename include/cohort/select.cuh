// Selecting some of the data: top_k and compact. It brings the shuffles and the votes too.
#pragma once

#include <cohort/select/compact.cuh>
#include <cohort/select/top_k.cuh>
#include <cohort/shuffle/invoke_one.cuh>
#include <cohort/shuffle/shuffle.cuh>
#include <cohort/vote/ballot.cuh>
#include <cohort/vote/votes.cuh>
