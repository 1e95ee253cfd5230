// The legacy calls for the gradients of the input and the states. cuDNN 8 never looks at hxDesc and cxDesc here.
#include "impl.h"
#include "rnn/algorithm_search.h"
#include "rnn/legacy_call.h"

namespace compat {
namespace {

template <class Output>
void describe(LegacyCall& call, Output y, Output dy, State dhy, State dcy, State dhx, State dcx,
              cudnnFilterDescriptor_t w_desc, const void* w) {
  call.describe_output(y);
  call.describe_output(dy);
  call.check_hidden_states({dhy, dhx});
  call.check_cell_states({dcy, dcx});
  call.describe_weights(w_desc, w);
}

}  // namespace

void impl::cudnnRNNBackwardData(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, int seqLength,
                                const cudnnTensorDescriptor_t* yDesc, const void* y,
                                const cudnnTensorDescriptor_t* dyDesc, const void* dy, cudnnTensorDescriptor_t dhyDesc,
                                const void* dhy, cudnnTensorDescriptor_t dcyDesc, const void* dcy,
                                cudnnFilterDescriptor_t wDesc, const void* w, cudnnTensorDescriptor_t /*hxDesc*/,
                                const void* hx, cudnnTensorDescriptor_t /*cxDesc*/, const void* cx,
                                const cudnnTensorDescriptor_t* dxDesc, void* dx, cudnnTensorDescriptor_t dhxDesc,
                                void* dhx, cudnnTensorDescriptor_t dcxDesc, void* dcx, void* workSpace,
                                size_t workSpaceSizeInBytes, void* reserveSpace, size_t reserveSpaceSizeInBytes) {
  LegacyCall call(handle, rnnDesc, Steps{seqLength, dxDesc});
  describe(call, yDesc, dyDesc, {dhyDesc, dhy}, {dcyDesc, dcy}, {dhxDesc, dhx}, {dcxDesc, dcx}, wDesc, w);
  call.backward_data(y, dy, dhy, dcy, w, hx, cx, dx, dhx, dcx, {workSpace, workSpaceSizeInBytes},
                     {reserveSpace, reserveSpaceSizeInBytes});
}

void impl::cudnnRNNBackwardDataEx(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, cudnnRNNDataDescriptor_t yDesc,
                                  const void* y, cudnnRNNDataDescriptor_t dyDesc, const void* dy,
                                  cudnnRNNDataDescriptor_t /*dcDesc*/, const void* /*dcAttn*/,
                                  cudnnTensorDescriptor_t dhyDesc, const void* dhy, cudnnTensorDescriptor_t dcyDesc,
                                  const void* dcy, cudnnFilterDescriptor_t wDesc, const void* w,
                                  cudnnTensorDescriptor_t /*hxDesc*/, const void* hx,
                                  cudnnTensorDescriptor_t /*cxDesc*/, const void* cx, cudnnRNNDataDescriptor_t dxDesc,
                                  void* dx, cudnnTensorDescriptor_t dhxDesc, void* dhx, cudnnTensorDescriptor_t dcxDesc,
                                  void* dcx, cudnnRNNDataDescriptor_t /*dkDesc*/, void* /*dkeys*/, void* workSpace,
                                  size_t workSpaceSizeInBytes, void* reserveSpace, size_t reserveSpaceSizeInBytes) {
  LegacyCall call(handle, rnnDesc, dxDesc);
  describe(call, yDesc, dyDesc, {dhyDesc, dhy}, {dcyDesc, dcy}, {dhxDesc, dhx}, {dcxDesc, dcx}, wDesc, w);
  call.backward_data(y, dy, dhy, dcy, w, hx, cx, dx, dhx, dcx, {workSpace, workSpaceSizeInBytes},
                     {reserveSpace, reserveSpaceSizeInBytes});
}

void impl::cudnnFindRNNBackwardDataAlgorithmEx(
    cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, int seqLength, const cudnnTensorDescriptor_t* yDesc,
    const void* y, const cudnnTensorDescriptor_t* dyDesc, const void* dy, cudnnTensorDescriptor_t dhyDesc,
    const void* dhy, cudnnTensorDescriptor_t dcyDesc, const void* dcy, cudnnFilterDescriptor_t wDesc, const void* w,
    cudnnTensorDescriptor_t /*hxDesc*/, const void* hx, cudnnTensorDescriptor_t /*cxDesc*/, const void* cx,
    const cudnnTensorDescriptor_t* dxDesc, void* dx, cudnnTensorDescriptor_t dhxDesc, void* dhx,
    cudnnTensorDescriptor_t dcxDesc, void* dcx, float /*findIntensity*/, int requestedAlgoCount, int* returnedAlgoCount,
    cudnnAlgorithmPerformance_t* perfResults, void* workspace, size_t workSpaceSizeInBytes, void* reserveSpace,
    size_t reserveSpaceSizeInBytes) {
  LegacyCall call(handle, rnnDesc, Steps{seqLength, dxDesc}, Purpose::kSearch);
  describe(call, yDesc, dyDesc, {dhyDesc, dhy}, {dcyDesc, dcy}, {dhxDesc, dhx}, {dcxDesc, dcx}, wDesc, w);
  require_given(workspace, reserveSpace);
  rank_algorithms(handle, call, CUDNN_FWD_MODE_TRAINING, {workSpaceSizeInBytes, reserveSpaceSizeInBytes},
                  Ranking{requestedAlgoCount, returnedAlgoCount, perfResults}, [&] {
                    call.backward_data(y, dy, dhy, dcy, w, hx, cx, dx, dhx, dcx, {workspace, workSpaceSizeInBytes},
                                       {reserveSpace, reserveSpaceSizeInBytes});
                  });
}

}  // namespace compat
