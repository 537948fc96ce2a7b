// Sorting the items that a group holds: sort, sort_by_key and argsort. It brings the votes too.
#pragma once

#include <cohort/sort/argsort.cuh>
#include <cohort/sort/sort.cuh>
#include <cohort/sort/sort_by_key.cuh>
#include <cohort/vote/ballot.cuh>
#include <cohort/vote/votes.cuh>
