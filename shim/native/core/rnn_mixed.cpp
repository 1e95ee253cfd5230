// The calls that cuDNN 9 still has, for when they meet a descriptor that a legacy setter configured.
#include "impl.h"
#include "replay.h"
#include "rnn.h"
#include "tensors.h"
#include "trace.h"

namespace compat {
namespace {

// These calls show no input, so cuDNN 8 refuses them too.
void require_input_known(cudnnRNNDescriptor_t descriptor) {
  require(settings_of(descriptor).knows_input(), "this call needs a descriptor set by cudnnSetRNNDescriptor_v8",
          CUDNN_STATUS_NOT_INITIALIZED);
}

enum class Needs : uint8_t { kPlan, kNoPlan, kSizes };

// cuDNN 8 gives sizes even where the math precision would stop the call. Those of the standard algorithm serve.
Settings sizable(Settings settings, cudnnDataType_t type) {
  if (!precision_fits(settings.precision, type)) settings.precision = type;
  const bool is_dynamic_double = settings.algo == CUDNN_RNN_ALGO_PERSIST_DYNAMIC && type == CUDNN_DATA_DOUBLE;
  if (settings.precision != CUDNN_DATA_FLOAT && !is_dynamic_double) settings.algo = CUDNN_RNN_ALGO_STANDARD;
  return settings;
}

template <class Body>
void with_real_descriptor(cudnnHandle_t handle, cudnnRNNDescriptor_t descriptor, cudnnRNNDataDescriptor_t x,
                          Needs needs, Body body) {
  const Settings settings = settings_of(descriptor);
  const bool needs_build = needs == Needs::kPlan && settings.algo == CUDNN_RNN_ALGO_PERSIST_DYNAMIC;
  const bool is_size_of_unset = needs == Needs::kSizes && settings.hidden == 0;  // which both versions answer
  if ((settings.knows_input() && !needs_build) || is_size_of_unset) {
    check(body(descriptor));
    return;
  }
  require_given(handle);
  Rnn rnn(descriptor);
  const Sequences input = read_sequences(x);
  const Settings wanted =
      with_input(needs == Needs::kSizes ? sizable(settings, input.type) : settings, input.type, input.width);
  check(body(needs == Needs::kPlan ? rnn.runnable(handle, wanted, input.batch) : rnn.configured(wanted)));
}

}  // namespace

void impl::cudnnDestroyRNNDescriptor(cudnnRNNDescriptor_t rnnDesc) {
  forget(rnnDesc);
  check(cudnn9().cudnnDestroyRNNDescriptor(rnnDesc));
}

void impl::cudnnSetRNNDescriptor_v8(cudnnRNNDescriptor_t rnnDesc, cudnnRNNAlgo_t algo, cudnnRNNMode_t cellMode,
                                    cudnnRNNBiasMode_t biasMode, cudnnDirectionMode_t dirMode,
                                    cudnnRNNInputMode_t inputMode, cudnnDataType_t dataType, cudnnDataType_t mathPrec,
                                    cudnnMathType_t mathType, int32_t inputSize, int32_t hiddenSize, int32_t projSize,
                                    int32_t numLayers, cudnnDropoutDescriptor_t dropoutDesc, uint32_t auxFlags) {
  check(cudnn9().cudnnSetRNNDescriptor_v8(rnnDesc, algo, cellMode, biasMode, dirMode, inputMode, dataType, mathPrec,
                                          mathType, inputSize, hiddenSize, projSize, numLayers, dropoutDesc, auxFlags));
  note_built(rnnDesc, 0);
  drop_graphs(rnnDesc);
}

void impl::cudnnGetRNNDescriptor_v8(cudnnRNNDescriptor_t rnnDesc, cudnnRNNAlgo_t* algo, cudnnRNNMode_t* cellMode,
                                    cudnnRNNBiasMode_t* biasMode, cudnnDirectionMode_t* dirMode,
                                    cudnnRNNInputMode_t* inputMode, cudnnDataType_t* dataType,
                                    cudnnDataType_t* mathPrec, cudnnMathType_t* mathType, int32_t* inputSize,
                                    int32_t* hiddenSize, int32_t* projSize, int32_t* numLayers,
                                    cudnnDropoutDescriptor_t* dropoutDesc, uint32_t* auxFlags) {
  require_input_known(rnnDesc);
  check(cudnn9().cudnnGetRNNDescriptor_v8(rnnDesc, algo, cellMode, biasMode, dirMode, inputMode, dataType, mathPrec,
                                          mathType, inputSize, hiddenSize, projSize, numLayers, dropoutDesc, auxFlags));
}

void impl::cudnnBuildRNNDynamic(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, int miniBatch) {
  require_input_known(rnnDesc);
  check(cudnn9().cudnnBuildRNNDynamic(handle, rnnDesc, miniBatch));
  note_built(rnnDesc, miniBatch);
}

void impl::cudnnGetRNNWeightSpaceSize(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, size_t* weightSpaceSize) {
  require_input_known(rnnDesc);
  check(cudnn9().cudnnGetRNNWeightSpaceSize(handle, rnnDesc, weightSpaceSize));
}

void impl::cudnnGetRNNWeightParams(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, int32_t pseudoLayer,
                                   size_t weightSpaceSize, const void* weightSpace, int32_t linLayerID,
                                   cudnnTensorDescriptor_t mDesc, void** mAddr, cudnnTensorDescriptor_t bDesc,
                                   void** bAddr) {
  require(pseudoLayer < settings_of(rnnDesc).pseudo_layers(), "pseudoLayer is out of range");
  require_input_known(rnnDesc);
  check(cudnn9().cudnnGetRNNWeightParams(handle, rnnDesc, pseudoLayer, weightSpaceSize, weightSpace, linLayerID, mDesc,
                                         mAddr, bDesc, bAddr));
}

void impl::cudnnGetRNNTempSpaceSizes(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, cudnnForwardMode_t fwdMode,
                                     cudnnRNNDataDescriptor_t xDesc, size_t* workSpaceSize, size_t* reserveSpaceSize) {
  with_real_descriptor(handle, rnnDesc, xDesc, Needs::kSizes, [&](cudnnRNNDescriptor_t real) {
    return cudnn9().cudnnGetRNNTempSpaceSizes(handle, real, fwdMode, xDesc, workSpaceSize, reserveSpaceSize);
  });
}

void impl::cudnnRNNForward(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, cudnnForwardMode_t fwdMode,
                           const int32_t* devSeqLengths, cudnnRNNDataDescriptor_t xDesc, const void* x,
                           cudnnRNNDataDescriptor_t yDesc, void* y, cudnnTensorDescriptor_t hDesc, const void* hx,
                           void* hy, cudnnTensorDescriptor_t cDesc, const void* cx, void* cy, size_t weightSpaceSize,
                           const void* weightSpace, size_t workSpaceSize, void* workSpace, size_t reserveSpaceSize,
                           void* reserveSpace) {
  with_real_descriptor(handle, rnnDesc, xDesc, Needs::kPlan, [&](cudnnRNNDescriptor_t real) {
    return cudnn9().cudnnRNNForward(handle, real, fwdMode, devSeqLengths, xDesc, x, yDesc, y, hDesc, hx, hy, cDesc, cx,
                                    cy, weightSpaceSize, weightSpace, workSpaceSize, workSpace, reserveSpaceSize,
                                    reserveSpace);
  });
  if (is_tracing()) trace_rnn(handle, settings_of(rnnDesc), xDesc, false, hx);
}

void impl::cudnnRNNBackwardData_v8(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, const int32_t* devSeqLengths,
                                   cudnnRNNDataDescriptor_t yDesc, const void* y, const void* dy,
                                   cudnnRNNDataDescriptor_t xDesc, void* dx, cudnnTensorDescriptor_t hDesc,
                                   const void* hx, const void* dhy, void* dhx, cudnnTensorDescriptor_t cDesc,
                                   const void* cx, const void* dcy, void* dcx, size_t weightSpaceSize,
                                   const void* weightSpace, size_t workSpaceSize, void* workSpace,
                                   size_t reserveSpaceSize, void* reserveSpace) {
  with_real_descriptor(handle, rnnDesc, xDesc, Needs::kPlan, [&](cudnnRNNDescriptor_t real) {
    return cudnn9().cudnnRNNBackwardData_v8(handle, real, devSeqLengths, yDesc, y, dy, xDesc, dx, hDesc, hx, dhy, dhx,
                                            cDesc, cx, dcy, dcx, weightSpaceSize, weightSpace, workSpaceSize, workSpace,
                                            reserveSpaceSize, reserveSpace);
  });
}

void impl::cudnnRNNBackwardWeights_v8(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, cudnnWgradMode_t addGrad,
                                      const int32_t* devSeqLengths, cudnnRNNDataDescriptor_t xDesc, const void* x,
                                      cudnnTensorDescriptor_t hDesc, const void* hx, cudnnRNNDataDescriptor_t yDesc,
                                      const void* y, size_t weightSpaceSize, void* dweightSpace, size_t workSpaceSize,
                                      void* workSpace, size_t reserveSpaceSize, void* reserveSpace) {
  with_real_descriptor(handle, rnnDesc, xDesc, Needs::kNoPlan, [&](cudnnRNNDescriptor_t real) {
    return cudnn9().cudnnRNNBackwardWeights_v8(handle, real, addGrad, devSeqLengths, xDesc, x, hDesc, hx, yDesc, y,
                                               weightSpaceSize, dweightSpace, workSpaceSize, workSpace,
                                               reserveSpaceSize, reserveSpace);
  });
}

}  // namespace compat
