// The whole GPU as a group, for calls from the host. It brings all of cohort.cuh, and is not for NVRTC.
#pragma once

#include <cohort/cohort.cuh>
#include <cohort/gpu/whole_gpu.cuh>
#include <cohort/histogram/host.cuh>
#include <cohort/move/host.cuh>
#include <cohort/partition/host/compact.cuh>
#include <cohort/partition/host/partition_by.cuh>
#include <cohort/ragged/host/runs.cuh>
#include <cohort/ragged/host/segments.cuh>
#include <cohort/reduce/host/reduce.cuh>
#include <cohort/scan/host/adjacent_difference.cuh>
#include <cohort/scan/host/scan.cuh>
#include <cohort/search/host.cuh>
#include <cohort/select/host/find_sum.cuh>
#include <cohort/select/host/nth.cuh>
#include <cohort/select/host/top_k.cuh>
#include <cohort/sort/host/call.cuh>
#include <cohort/vote/host.cuh>
