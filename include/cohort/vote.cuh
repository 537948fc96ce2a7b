// Questions about flags: any_of, all_of, none_of, count_if, find_first and ballot.
#pragma once

#include <cohort/vote/ballot.cuh>
#include <cohort/vote/votes.cuh>
