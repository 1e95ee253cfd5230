#include "rnn/algorithm_search.h"

#include <algorithm>
#include <chrono>

#include "impl.h"
#include "legacy/algorithms.h"

namespace compat {
namespace {

constexpr int kTimedRuns = 3;

struct Trial {
  cudnnRNNAlgo_t algo;
  float milliseconds;
  size_t memory;
};

// This is cuDNN's own way to wait for a handle's stream, and so needs no library of CUDA's.
void synchronize(cudnnHandle_t handle) {
  cudnnStatus_t ignored{};
  check(cudnn9().cudnnQueryRuntimeError(handle, &ignored, CUDNN_ERRQUERY_BLOCKING, nullptr));
}

// Returns the shortest of a few runs, in milliseconds.
float best_time(cudnnHandle_t handle, const std::function<void()>& run) {
  using Clock = std::chrono::steady_clock;
  run();  // The first run loads and builds kernels, so it is not timed.
  auto best = Clock::duration::max();
  synchronize(handle);
  for (int i = 0; i < kTimedRuns; ++i) {
    const auto start = Clock::now();
    run();
    synchronize(handle);
    best = std::min(best, Clock::now() - start);
  }
  return std::chrono::duration<float, std::milli>(best).count();
}

void count_algorithms(cudnnRNNDescriptor_t descriptor, int* count) {
  require_given(descriptor, count);
  *count = CUDNN_RNN_ALGO_COUNT;
}

}  // namespace

void rank_algorithms(cudnnHandle_t handle, LegacyCall& call, cudnnForwardMode_t mode, SpaceSizes available,
                     Ranking ranking, const std::function<void()>& run) {
  require_given(ranking.returned, ranking.results);
  require(ranking.requested > 0, "requestedAlgoCount must be positive");
  // The descriptor's own algorithm goes last, so that what the search leaves in the reserve space is of use to it.
  const cudnnRNNAlgo_t own = call.settings().algo;
  std::array order = {CUDNN_RNN_ALGO_PERSIST_DYNAMIC, CUDNN_RNN_ALGO_PERSIST_STATIC_SMALL_H,
                      CUDNN_RNN_ALGO_PERSIST_STATIC, CUDNN_RNN_ALGO_STANDARD};
  for (cudnnRNNAlgo_t& algo : order) {
    if (algo == own) std::swap(algo, order.back());
  }

  std::vector<Trial> trials;
  Refusal standard_refusal(CUDNN_STATUS_INTERNAL_ERROR, nullptr);
  for (const cudnnRNNAlgo_t algo : order) {
    try {
      call.use_algorithm(algo);
      const SpaceSizes needed = call.space_sizes(mode);
      require(needed.work <= available.work && needed.reserve <= available.reserve,
              "the workspace or reserve space is too small for any algorithm", CUDNN_STATUS_ALLOC_FAILED);
      trials.push_back({algo, best_time(handle, run), needed.work + needed.reserve});
    } catch (const Refusal& refusal) {
      if (algo == CUDNN_RNN_ALGO_STANDARD) standard_refusal = refusal;
    }
  }
  if (trials.empty()) throw Refusal(standard_refusal);

  std::sort(trials.begin(), trials.end(),
            [](const Trial& a, const Trial& b) { return a.milliseconds < b.milliseconds; });
  trials.resize(std::min<size_t>(trials.size(), ranking.requested));
  for (size_t i = 0; i < trials.size(); ++i) {
    cudnnAlgorithmPerformance_t result = ranking.results[i];
    require_given(result);
    cudnnAlgorithmDescriptor_t algorithm = result->algorithm != nullptr ? result->algorithm : result->original;
    algorithm->value.algo.RNNAlgo = trials[i].algo;
    *result = {result->original, algorithm, CUDNN_STATUS_SUCCESS, trials[i].milliseconds, trials[i].memory};
  }
  *ranking.returned = static_cast<int>(trials.size());
}

// cuDNN 8 takes a NULL handle in these four.
void impl::cudnnGetRNNForwardInferenceAlgorithmMaxCount(cudnnHandle_t /*handle*/, cudnnRNNDescriptor_t rnnDesc,
                                                        int* count) {
  count_algorithms(rnnDesc, count);
}

void impl::cudnnGetRNNForwardTrainingAlgorithmMaxCount(cudnnHandle_t /*handle*/, cudnnRNNDescriptor_t rnnDesc,
                                                       int* count) {
  count_algorithms(rnnDesc, count);
}

void impl::cudnnGetRNNBackwardDataAlgorithmMaxCount(cudnnHandle_t /*handle*/, cudnnRNNDescriptor_t rnnDesc,
                                                    int* count) {
  count_algorithms(rnnDesc, count);
}

void impl::cudnnGetRNNBackwardWeightsAlgorithmMaxCount(cudnnHandle_t /*handle*/, cudnnRNNDescriptor_t rnnDesc,
                                                       int* count) {
  count_algorithms(rnnDesc, count);
}

}  // namespace compat
