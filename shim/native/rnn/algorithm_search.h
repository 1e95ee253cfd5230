// The search behind the four cudnnFindRNN*AlgorithmEx calls.
#pragma once

#include <functional>

#include "rnn/legacy_call.h"

namespace compat {

// These are the arguments through which a search gives its results.
struct Ranking {
  int requested;
  int* returned;
  cudnnAlgorithmPerformance_t* results;
};

// Times `run` with each algorithm that can do the call in the given spaces, and reports the fastest first.
void rank_algorithms(cudnnHandle_t handle, LegacyCall& call, cudnnForwardMode_t mode, SpaceSizes available,
                     Ranking ranking, const std::function<void()>& run);

}  // namespace compat
