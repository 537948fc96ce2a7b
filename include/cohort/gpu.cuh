// The whole GPU as a group, for calls from the host. It brings all of cohort.cuh, and is not for NVRTC.
#pragma once

#include <cohort/cohort.cuh>
#include <cohort/gpu/whole_gpu.cuh>
