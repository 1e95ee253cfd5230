// cuDNN 7's queries for one convolution algorithm under a workspace limit.
#include <array>
#include <limits>

#include "abi/errors.h"
#include "abi/libraries.h"
#include "impl.h"

namespace compat {
namespace {

// The three preference enums have the same values.
size_t workspace_limit(int preference, size_t limit) {
  if (preference == CUDNN_CONVOLUTION_FWD_NO_WORKSPACE) return 0;
  if (preference == CUDNN_CONVOLUTION_FWD_PREFER_FASTEST) return std::numeric_limits<size_t>::max();
  require(preference == CUDNN_CONVOLUTION_FWD_SPECIFY_WORKSPACE_LIMIT, "unknown preference");
  return limit;
}

// Chooses the best algorithm whose workspace fits the limit.
// `problem` is the handle and the four descriptors, which `rank` and `workspace` both start with.
template <class Result, class Algorithm, class Rank, class Workspace, class... Problem>
void choose(Algorithm* chosen, size_t limit, Algorithm count, Rank rank, Workspace workspace, Problem... problem) {
  require_given(chosen);
  std::array<Result, 32> ranking{};
  int ranked = 0;
  check(rank(problem..., static_cast<int>(ranking.size()), &ranked, ranking.data()));
  // An entry's own status and size may be for another math type. The caller will keep its own, so ask with that.
  const auto choose_if_it_fits = [&](Algorithm algorithm) {
    size_t bytes = 0;
    const bool fits = workspace(problem..., algorithm, &bytes) == CUDNN_STATUS_SUCCESS && bytes <= limit;
    if (fits) *chosen = algorithm;
    return fits;
  };
  for (int i = 0; i < ranked; ++i) {
    if (ranking.at(i).status == CUDNN_STATUS_SUCCESS && choose_if_it_fits(ranking.at(i).algo)) return;
  }
  for (int algorithm = 0; algorithm < count; ++algorithm) {
    if (choose_if_it_fits(static_cast<Algorithm>(algorithm))) return;
  }
  throw Refusal(CUDNN_STATUS_NOT_SUPPORTED, "no algorithm runs this convolution within the workspace limit");
}

}  // namespace

void impl::cudnnGetConvolutionForwardAlgorithm(cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc,
                                               cudnnFilterDescriptor_t wDesc, cudnnConvolutionDescriptor_t convDesc,
                                               cudnnTensorDescriptor_t yDesc,
                                               cudnnConvolutionFwdPreference_t preference, size_t memoryLimitInBytes,
                                               cudnnConvolutionFwdAlgo_t* algo) {
  choose<cudnnConvolutionFwdAlgoPerf_t>(
      algo, workspace_limit(preference, memoryLimitInBytes), CUDNN_CONVOLUTION_FWD_ALGO_COUNT,
      cudnn9().cudnnGetConvolutionForwardAlgorithm_v7, cudnn9().cudnnGetConvolutionForwardWorkspaceSize, handle, xDesc,
      wDesc, convDesc, yDesc);
}

void impl::cudnnGetConvolutionBackwardDataAlgorithm(cudnnHandle_t handle, cudnnFilterDescriptor_t wDesc,
                                                    cudnnTensorDescriptor_t dyDesc,
                                                    cudnnConvolutionDescriptor_t convDesc,
                                                    cudnnTensorDescriptor_t dxDesc,
                                                    cudnnConvolutionBwdDataPreference_t preference,
                                                    size_t memoryLimitInBytes, cudnnConvolutionBwdDataAlgo_t* algo) {
  choose<cudnnConvolutionBwdDataAlgoPerf_t>(
      algo, workspace_limit(preference, memoryLimitInBytes), CUDNN_CONVOLUTION_BWD_DATA_ALGO_COUNT,
      cudnn9().cudnnGetConvolutionBackwardDataAlgorithm_v7, cudnn9().cudnnGetConvolutionBackwardDataWorkspaceSize,
      handle, wDesc, dyDesc, convDesc, dxDesc);
}

void impl::cudnnGetConvolutionBackwardFilterAlgorithm(cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc,
                                                      cudnnTensorDescriptor_t dyDesc,
                                                      cudnnConvolutionDescriptor_t convDesc,
                                                      cudnnFilterDescriptor_t dwDesc,
                                                      cudnnConvolutionBwdFilterPreference_t preference,
                                                      size_t memoryLimitInBytes,
                                                      cudnnConvolutionBwdFilterAlgo_t* algo) {
  choose<cudnnConvolutionBwdFilterAlgoPerf_t>(
      algo, workspace_limit(preference, memoryLimitInBytes), CUDNN_CONVOLUTION_BWD_FILTER_ALGO_COUNT,
      cudnn9().cudnnGetConvolutionBackwardFilterAlgorithm_v7, cudnn9().cudnnGetConvolutionBackwardFilterWorkspaceSize,
      handle, xDesc, dyDesc, convDesc, dwDesc);
}

}  // namespace compat
