// Histograms: histogram, histogram_add, histogram_clear and histogram_accumulator. It brings the verbs of
// load_store.cuh, scan.cuh, shuffle.cuh, sort.cuh and vote.cuh too.
#pragma once

#include <cohort/histogram/accumulator.cuh>
#include <cohort/histogram/clear.cuh>
#include <cohort/histogram/histogram.cuh>
#include <cohort/move/load.cuh>
#include <cohort/move/store.cuh>
#include <cohort/shuffle/invoke_one.cuh>
#include <cohort/vote/ballot.cuh>
#include <cohort/vote/votes.cuh>
