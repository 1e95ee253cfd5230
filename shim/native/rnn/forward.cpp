// The legacy forward calls. cuDNN 8 ignores the attention arguments of the Ex calls, and so does the core.
#include "impl.h"
#include "rnn/algorithm_search.h"
#include "rnn/legacy_call.h"

namespace compat {
namespace {

template <class Output>
void describe(LegacyCall& call, Output y, State hx, State cx, State hy, State cy, cudnnFilterDescriptor_t w_desc,
              const void* w) {
  call.describe_output(y);
  call.check_hidden_states({hx, hy});
  call.check_cell_states({cx, cy});
  call.describe_weights(w_desc, w);
}

}  // namespace

void impl::cudnnRNNForwardInference(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, int seqLength,
                                    const cudnnTensorDescriptor_t* xDesc, const void* x, cudnnTensorDescriptor_t hxDesc,
                                    const void* hx, cudnnTensorDescriptor_t cxDesc, const void* cx,
                                    cudnnFilterDescriptor_t wDesc, const void* w, const cudnnTensorDescriptor_t* yDesc,
                                    void* y, cudnnTensorDescriptor_t hyDesc, void* hy, cudnnTensorDescriptor_t cyDesc,
                                    void* cy, void* workSpace, size_t workSpaceSizeInBytes) {
  LegacyCall call(handle, rnnDesc, Steps{seqLength, xDesc});
  describe(call, yDesc, {hxDesc, hx}, {cxDesc, cx}, {hyDesc, hy}, {cyDesc, cy}, wDesc, w);
  call.forward(CUDNN_FWD_MODE_INFERENCE, x, hx, cx, w, y, hy, cy, {workSpace, workSpaceSizeInBytes}, {});
}

void impl::cudnnRNNForwardInferenceEx(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc,
                                      cudnnRNNDataDescriptor_t xDesc, const void* x, cudnnTensorDescriptor_t hxDesc,
                                      const void* hx, cudnnTensorDescriptor_t cxDesc, const void* cx,
                                      cudnnFilterDescriptor_t wDesc, const void* w, cudnnRNNDataDescriptor_t yDesc,
                                      void* y, cudnnTensorDescriptor_t hyDesc, void* hy, cudnnTensorDescriptor_t cyDesc,
                                      void* cy, cudnnRNNDataDescriptor_t /*kDesc*/, const void* /*keys*/,
                                      cudnnRNNDataDescriptor_t /*cDesc*/, void* /*cAttn*/,
                                      cudnnRNNDataDescriptor_t /*iDesc*/, void* /*iAttn*/,
                                      cudnnRNNDataDescriptor_t /*qDesc*/, void* /*queries*/, void* workSpace,
                                      size_t workSpaceSizeInBytes) {
  LegacyCall call(handle, rnnDesc, xDesc);
  describe(call, yDesc, {hxDesc, hx}, {cxDesc, cx}, {hyDesc, hy}, {cyDesc, cy}, wDesc, w);
  call.forward(CUDNN_FWD_MODE_INFERENCE, x, hx, cx, w, y, hy, cy, {workSpace, workSpaceSizeInBytes}, {});
}

void impl::cudnnFindRNNForwardInferenceAlgorithmEx(
    cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, int seqLength, const cudnnTensorDescriptor_t* xDesc,
    const void* x, cudnnTensorDescriptor_t hxDesc, const void* hx, cudnnTensorDescriptor_t cxDesc, const void* cx,
    cudnnFilterDescriptor_t wDesc, const void* w, const cudnnTensorDescriptor_t* yDesc, void* y,
    cudnnTensorDescriptor_t hyDesc, void* hy, cudnnTensorDescriptor_t cyDesc, void* cy, float /*findIntensity*/,
    int requestedAlgoCount, int* returnedAlgoCount, cudnnAlgorithmPerformance_t* perfResults, void* workspace,
    size_t workSpaceSizeInBytes) {
  LegacyCall call(handle, rnnDesc, Steps{seqLength, xDesc}, Purpose::kSearch);
  describe(call, yDesc, {hxDesc, hx}, {cxDesc, cx}, {hyDesc, hy}, {cyDesc, cy}, wDesc, w);
  require_given(workspace);
  rank_algorithms(
      handle, call, CUDNN_FWD_MODE_INFERENCE, {workSpaceSizeInBytes, 0},
      Ranking{requestedAlgoCount, returnedAlgoCount, perfResults},
      [&] { call.forward(CUDNN_FWD_MODE_INFERENCE, x, hx, cx, w, y, hy, cy, {workspace, workSpaceSizeInBytes}, {}); });
}

void impl::cudnnRNNForwardTraining(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, int seqLength,
                                   const cudnnTensorDescriptor_t* xDesc, const void* x, cudnnTensorDescriptor_t hxDesc,
                                   const void* hx, cudnnTensorDescriptor_t cxDesc, const void* cx,
                                   cudnnFilterDescriptor_t wDesc, const void* w, const cudnnTensorDescriptor_t* yDesc,
                                   void* y, cudnnTensorDescriptor_t hyDesc, void* hy, cudnnTensorDescriptor_t cyDesc,
                                   void* cy, void* workSpace, size_t workSpaceSizeInBytes, void* reserveSpace,
                                   size_t reserveSpaceSizeInBytes) {
  LegacyCall call(handle, rnnDesc, Steps{seqLength, xDesc});
  describe(call, yDesc, {hxDesc, hx}, {cxDesc, cx}, {hyDesc, hy}, {cyDesc, cy}, wDesc, w);
  call.forward(CUDNN_FWD_MODE_TRAINING, x, hx, cx, w, y, hy, cy, {workSpace, workSpaceSizeInBytes},
               {reserveSpace, reserveSpaceSizeInBytes});
}

void impl::cudnnRNNForwardTrainingEx(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, cudnnRNNDataDescriptor_t xDesc,
                                     const void* x, cudnnTensorDescriptor_t hxDesc, const void* hx,
                                     cudnnTensorDescriptor_t cxDesc, const void* cx, cudnnFilterDescriptor_t wDesc,
                                     const void* w, cudnnRNNDataDescriptor_t yDesc, void* y,
                                     cudnnTensorDescriptor_t hyDesc, void* hy, cudnnTensorDescriptor_t cyDesc, void* cy,
                                     cudnnRNNDataDescriptor_t /*kDesc*/, const void* /*keys*/,
                                     cudnnRNNDataDescriptor_t /*cDesc*/, void* /*cAttn*/,
                                     cudnnRNNDataDescriptor_t /*iDesc*/, void* /*iAttn*/,
                                     cudnnRNNDataDescriptor_t /*qDesc*/, void* /*queries*/, void* workSpace,
                                     size_t workSpaceSizeInBytes, void* reserveSpace, size_t reserveSpaceSizeInBytes) {
  LegacyCall call(handle, rnnDesc, xDesc);
  describe(call, yDesc, {hxDesc, hx}, {cxDesc, cx}, {hyDesc, hy}, {cyDesc, cy}, wDesc, w);
  call.forward(CUDNN_FWD_MODE_TRAINING, x, hx, cx, w, y, hy, cy, {workSpace, workSpaceSizeInBytes},
               {reserveSpace, reserveSpaceSizeInBytes});
}

void impl::cudnnFindRNNForwardTrainingAlgorithmEx(
    cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, int seqLength, const cudnnTensorDescriptor_t* xDesc,
    const void* x, cudnnTensorDescriptor_t hxDesc, const void* hx, cudnnTensorDescriptor_t cxDesc, const void* cx,
    cudnnFilterDescriptor_t wDesc, const void* w, const cudnnTensorDescriptor_t* yDesc, void* y,
    cudnnTensorDescriptor_t hyDesc, void* hy, cudnnTensorDescriptor_t cyDesc, void* cy, float /*findIntensity*/,
    int requestedAlgoCount, int* returnedAlgoCount, cudnnAlgorithmPerformance_t* perfResults, void* workspace,
    size_t workSpaceSizeInBytes, void* reserveSpace, size_t reserveSpaceSizeInBytes) {
  LegacyCall call(handle, rnnDesc, Steps{seqLength, xDesc}, Purpose::kSearch);
  describe(call, yDesc, {hxDesc, hx}, {cxDesc, cx}, {hyDesc, hy}, {cyDesc, cy}, wDesc, w);
  require_given(workspace, reserveSpace);
  rank_algorithms(handle, call, CUDNN_FWD_MODE_TRAINING, {workSpaceSizeInBytes, reserveSpaceSizeInBytes},
                  Ranking{requestedAlgoCount, returnedAlgoCount, perfResults}, [&] {
                    call.forward(CUDNN_FWD_MODE_TRAINING, x, hx, cx, w, y, hy, cy, {workspace, workSpaceSizeInBytes},
                                 {reserveSpace, reserveSpaceSizeInBytes});
                  });
}

}  // namespace compat
