// The legacy calls for the gradient of the weights. They add to it.
#include "impl.h"
#include "rnn/algorithm_search.h"
#include "rnn/legacy_call.h"

namespace compat {
namespace {

template <class Output>
void describe(LegacyCall& call, Output y, State hx, cudnnFilterDescriptor_t dw_desc, const void* dw) {
  call.describe_output(y);
  call.check_hidden_states({hx});
  call.describe_weights(dw_desc, dw);
}

// The old prototypes call both spaces const, but the call writes to them on either version.
Space writable(const void* data, size_t bytes) { return {const_cast<void*>(data), bytes}; }

}  // namespace

void impl::cudnnRNNBackwardWeights(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, int seqLength,
                                   const cudnnTensorDescriptor_t* xDesc, const void* x, cudnnTensorDescriptor_t hxDesc,
                                   const void* hx, const cudnnTensorDescriptor_t* yDesc, const void* y,
                                   const void* workSpace, size_t workSpaceSizeInBytes, cudnnFilterDescriptor_t dwDesc,
                                   void* dw, const void* reserveSpace, size_t reserveSpaceSizeInBytes) {
  LegacyCall call(handle, rnnDesc, Steps{seqLength, xDesc});
  describe(call, yDesc, {hxDesc, hx}, dwDesc, dw);
  call.backward_weights(x, hx, y, dw, writable(workSpace, workSpaceSizeInBytes),
                        writable(reserveSpace, reserveSpaceSizeInBytes));
}

void impl::cudnnRNNBackwardWeightsEx(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, cudnnRNNDataDescriptor_t xDesc,
                                     const void* x, cudnnTensorDescriptor_t hxDesc, const void* hx,
                                     cudnnRNNDataDescriptor_t yDesc, const void* y, void* workSpace,
                                     size_t workSpaceSizeInBytes, cudnnFilterDescriptor_t dwDesc, void* dw,
                                     void* reserveSpace, size_t reserveSpaceSizeInBytes) {
  LegacyCall call(handle, rnnDesc, xDesc);
  describe(call, yDesc, {hxDesc, hx}, dwDesc, dw);
  call.backward_weights(x, hx, y, dw, {workSpace, workSpaceSizeInBytes}, {reserveSpace, reserveSpaceSizeInBytes});
}

void impl::cudnnFindRNNBackwardWeightsAlgorithmEx(
    cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, int seqLength, const cudnnTensorDescriptor_t* xDesc,
    const void* x, cudnnTensorDescriptor_t hxDesc, const void* hx, const cudnnTensorDescriptor_t* yDesc, const void* y,
    float /*findIntensity*/, int requestedAlgoCount, int* returnedAlgoCount, cudnnAlgorithmPerformance_t* perfResults,
    const void* workspace, size_t workSpaceSizeInBytes, cudnnFilterDescriptor_t dwDesc, void* dw,
    const void* reserveSpace, size_t reserveSpaceSizeInBytes) {
  LegacyCall call(handle, rnnDesc, Steps{seqLength, xDesc}, Purpose::kSearch);
  describe(call, yDesc, {hxDesc, hx}, dwDesc, dw);
  require_given(workspace, reserveSpace);
  rank_algorithms(handle, call, CUDNN_FWD_MODE_TRAINING, {workSpaceSizeInBytes, reserveSpaceSizeInBytes},
                  Ranking{requestedAlgoCount, returnedAlgoCount, perfResults}, [&] {
                    call.backward_weights(x, hx, y, dw, writable(workspace, workSpaceSizeInBytes),
                                          writable(reserveSpace, reserveSpaceSizeInBytes));
                  });
}

}  // namespace compat
