// The legacy setters and getters of an RNN descriptor.
#include "descriptors/tensors.h"
#include "impl.h"
#include "legacy/algorithms.h"
#include "rnn/state.h"

// cuDNN 9 compiles for a whole descriptor, which includes the input's width. So a plan only records its batch size, and
// the first call that runs with it compiles.
struct cudnnPersistentRNNPlan {
  int batch;
};

namespace compat {
namespace {

bool within(int value, int first, int last) { return value >= first && value <= last; }

void require_known_rnn_type(cudnnDataType_t type) {
  require(within(type, CUDNN_DATA_FLOAT, CUDNN_DATA_FAST_FLOAT_FOR_FP8), "unknown data type");
  require_rnn_type(type);
}

void set_descriptor(cudnnRNNDescriptor_t descriptor, int hidden, int layers, cudnnDropoutDescriptor_t dropout,
                    cudnnRNNInputMode_t input_mode, cudnnDirectionMode_t direction, cudnnRNNMode_t cell,
                    cudnnRNNAlgo_t algo, cudnnDataType_t precision) {
  require(hidden > 0 && layers > 0, "hiddenSize and numLayers must be positive");
  require(within(input_mode, CUDNN_LINEAR_INPUT, CUDNN_SKIP_INPUT), "unknown input mode");
  require(within(direction, CUDNN_UNIDIRECTIONAL, CUDNN_BIDIRECTIONAL), "unknown direction");
  require(within(cell, CUDNN_RNN_RELU, CUDNN_GRU), "unknown cell");
  require(within(algo, CUDNN_RNN_ALGO_STANDARD, CUDNN_RNN_ALGO_COUNT - 1), "unknown algorithm");
  require_known_rnn_type(precision);
  // The math type, bias mode, padding mode, projection, clipping and plan all go back to their defaults.
  Settings settings;
  settings.hidden = hidden;
  settings.projection = hidden;
  settings.layers = layers;
  settings.dropout = dropout;
  settings.input_mode = input_mode;
  settings.direction = direction;
  settings.cell = cell;
  settings.algo = algo;
  settings.precision = precision;
  store_settings(descriptor, settings);
}

template <class Field>
void set(cudnnRNNDescriptor_t descriptor, Field Settings::* field, Field value) {
  Settings settings = settings_of(descriptor);
  settings.*field = value;
  store_settings(descriptor, settings);
}

template <class Field>
void get(cudnnRNNDescriptor_t descriptor, Field Settings::* field, Field* value) {
  require_given(value);
  *value = settings_of(descriptor).*field;
}

}  // namespace

void impl::cudnnSetRNNDescriptor_v6(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, int hiddenSize, int numLayers,
                                    cudnnDropoutDescriptor_t dropoutDesc, cudnnRNNInputMode_t inputMode,
                                    cudnnDirectionMode_t direction, cudnnRNNMode_t cellMode, cudnnRNNAlgo_t algo,
                                    cudnnDataType_t mathPrec) {
  require_given(handle);
  set_descriptor(rnnDesc, hiddenSize, numLayers, dropoutDesc, inputMode, direction, cellMode, algo, mathPrec);
}

void impl::cudnnSetRNNDescriptor(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, int hiddenSize, int numLayers,
                                 cudnnDropoutDescriptor_t dropoutDesc, cudnnRNNInputMode_t inputMode,
                                 cudnnDirectionMode_t direction, cudnnRNNMode_t mode, cudnnRNNAlgo_t algo,
                                 cudnnDataType_t mathPrec) {
  cudnnSetRNNDescriptor_v6(handle, rnnDesc, hiddenSize, numLayers, dropoutDesc, inputMode, direction, mode, algo,
                           mathPrec);
}

void impl::cudnnSetRNNDescriptor_v5(cudnnRNNDescriptor_t rnnDesc, int hiddenSize, int numLayers,
                                    cudnnDropoutDescriptor_t dropoutDesc, cudnnRNNInputMode_t inputMode,
                                    cudnnDirectionMode_t direction, cudnnRNNMode_t mode, cudnnDataType_t mathPrec) {
  set_descriptor(rnnDesc, hiddenSize, numLayers, dropoutDesc, inputMode, direction, mode, CUDNN_RNN_ALGO_STANDARD,
                 mathPrec);
}

void impl::cudnnGetRNNDescriptor_v6(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, int* hiddenSize, int* numLayers,
                                    cudnnDropoutDescriptor_t* dropoutDesc, cudnnRNNInputMode_t* inputMode,
                                    cudnnDirectionMode_t* direction, cudnnRNNMode_t* cellMode, cudnnRNNAlgo_t* algo,
                                    cudnnDataType_t* mathPrec) {
  require_given(handle, hiddenSize, numLayers, dropoutDesc, inputMode, direction, cellMode, algo, mathPrec);
  const Settings settings = settings_of(rnnDesc);
  *hiddenSize = settings.hidden;
  *numLayers = settings.layers;
  *dropoutDesc = settings.dropout;
  *inputMode = settings.input_mode;
  *direction = settings.direction;
  *cellMode = settings.cell;
  *algo = settings.algo;
  *mathPrec = settings.precision;
}

void impl::cudnnGetRNNDescriptor(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, int* hiddenSize, int* numLayers,
                                 cudnnDropoutDescriptor_t* dropoutDesc, cudnnRNNInputMode_t* inputMode,
                                 cudnnDirectionMode_t* direction, cudnnRNNMode_t* mode, cudnnRNNAlgo_t* algo,
                                 cudnnDataType_t* mathPrec) {
  cudnnGetRNNDescriptor_v6(handle, rnnDesc, hiddenSize, numLayers, dropoutDesc, inputMode, direction, mode, algo,
                           mathPrec);
}

void impl::cudnnSetRNNMatrixMathType(cudnnRNNDescriptor_t rnnDesc, cudnnMathType_t mType) {
  require(within(mType, CUDNN_DEFAULT_MATH, CUDNN_FMA_MATH), "unknown math type");
  set(rnnDesc, &Settings::math, mType);
}

void impl::cudnnGetRNNMatrixMathType(cudnnRNNDescriptor_t rnnDesc, cudnnMathType_t* mType) {
  get(rnnDesc, &Settings::math, mType);
}

void impl::cudnnSetRNNBiasMode(cudnnRNNDescriptor_t rnnDesc, cudnnRNNBiasMode_t biasMode) {
  require(within(biasMode, CUDNN_RNN_NO_BIAS, CUDNN_RNN_SINGLE_REC_BIAS), "unknown bias mode");
  require_supported(biasMode == CUDNN_RNN_DOUBLE_BIAS || settings_of(rnnDesc).algo == CUDNN_RNN_ALGO_STANDARD,
                    "a persistent algorithm needs both biases");
  set(rnnDesc, &Settings::bias, biasMode);
}

void impl::cudnnGetRNNBiasMode(cudnnRNNDescriptor_t rnnDesc, cudnnRNNBiasMode_t* biasMode) {
  get(rnnDesc, &Settings::bias, biasMode);
}

void impl::cudnnSetRNNPaddingMode(cudnnRNNDescriptor_t rnnDesc, unsigned paddingMode) {
  require(paddingMode <= CUDNN_RNN_PADDED_IO_ENABLED, "unknown padding mode");
  set(rnnDesc, &Settings::padding, paddingMode);
}

void impl::cudnnGetRNNPaddingMode(cudnnRNNDescriptor_t rnnDesc, unsigned* paddingMode) {
  get(rnnDesc, &Settings::padding, paddingMode);
}

void impl::cudnnSetRNNProjectionLayers(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, int recProjSize,
                                       int outProjSize) {
  require_given(handle);
  const Settings settings = settings_of(rnnDesc);
  require(recProjSize > 0 && outProjSize >= 0, "recProjSize must be positive, and outProjSize not negative");
  require_supported(recProjSize <= settings.hidden, "the projection is wider than the hidden state");
  // Where cuDNN 8 can project, it accepts any outProjSize and ignores it.
  const bool can_project = settings.cell == CUDNN_LSTM && settings.algo == CUDNN_RNN_ALGO_STANDARD;
  const bool asks_for_projection = recProjSize != settings.hidden || outProjSize != 0;
  require_supported(can_project || !asks_for_projection, "only an LSTM with the standard algorithm can project");
  set(rnnDesc, &Settings::projection, recProjSize);
}

void impl::cudnnGetRNNProjectionLayers(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, int* recProjSize,
                                       int* outProjSize) {
  require_given(handle, outProjSize);
  get(rnnDesc, &Settings::projection, recProjSize);
  *outProjSize = 0;
}

void impl::cudnnRNNSetClip_v8(cudnnRNNDescriptor_t rnnDesc, cudnnRNNClipMode_t clipMode,
                              cudnnNanPropagation_t clipNanOpt, double lclip, double rclip) {
  require(lclip <= rclip, "lclip must be a number no greater than rclip");
  set(rnnDesc, &Settings::clip, Clip{clipMode, clipNanOpt, lclip, rclip});
}

void impl::cudnnRNNSetClip(cudnnHandle_t /*handle*/, cudnnRNNDescriptor_t rnnDesc, cudnnRNNClipMode_t clipMode,
                           cudnnNanPropagation_t clipNanOpt, double lclip, double rclip) {
  // cuDNN 8 takes a NULL handle here.
  impl::cudnnRNNSetClip_v8(rnnDesc, clipMode, clipNanOpt, lclip, rclip);
}

void impl::cudnnRNNSetClip_v9(cudnnRNNDescriptor_t rnnDesc, cudnnRNNClipMode_t clipMode, double lclip, double rclip) {
  if (legacy_settings(rnnDesc)) {
    impl::cudnnRNNSetClip_v8(rnnDesc, clipMode, CUDNN_PROPAGATE_NAN, lclip, rclip);
  } else {
    check(cudnn9().cudnnRNNSetClip_v9(rnnDesc, clipMode, lclip, rclip));
  }
}

// The newer getters skip each result that is NULL.
void impl::cudnnRNNGetClip_v8(cudnnRNNDescriptor_t rnnDesc, cudnnRNNClipMode_t* clipMode,
                              cudnnNanPropagation_t* clipNanOpt, double* lclip, double* rclip) {
  const Clip clip = settings_of(rnnDesc).clip;
  if (clipMode != nullptr) *clipMode = clip.mode;
  if (clipNanOpt != nullptr) *clipNanOpt = clip.nan;
  if (lclip != nullptr) *lclip = clip.low;
  if (rclip != nullptr) *rclip = clip.high;
}

void impl::cudnnRNNGetClip_v9(cudnnRNNDescriptor_t rnnDesc, cudnnRNNClipMode_t* clipMode, double* lclip,
                              double* rclip) {
  impl::cudnnRNNGetClip_v8(rnnDesc, clipMode, nullptr, lclip, rclip);
}

void impl::cudnnRNNGetClip(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, cudnnRNNClipMode_t* clipMode,
                           cudnnNanPropagation_t* clipNanOpt, double* lclip, double* rclip) {
  require_given(handle, clipMode, clipNanOpt, lclip, rclip);
  impl::cudnnRNNGetClip_v8(rnnDesc, clipMode, clipNanOpt, lclip, rclip);
}

void impl::cudnnSetRNNAlgorithmDescriptor(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc,
                                          cudnnAlgorithmDescriptor_t algoDesc) {
  require_given(handle, algoDesc);
  set(rnnDesc, &Settings::algo, algoDesc->value.algo.RNNAlgo);
}

void impl::cudnnCreatePersistentRNNPlan(cudnnRNNDescriptor_t rnnDesc, int minibatch, cudnnDataType_t dataType,
                                        cudnnPersistentRNNPlan_t* plan) {
  require_given(plan);
  const Settings settings = settings_of(rnnDesc);
  require(minibatch > 0, "minibatch must be positive");
  require(!settings.knows_input(), "after cudnnSetRNNDescriptor_v8, use cudnnBuildRNNDynamic",
          CUDNN_STATUS_NOT_INITIALIZED);
  require(settings.is_set(), "the RNN descriptor is not set", CUDNN_STATUS_INTERNAL_ERROR);
  require_known_rnn_type(dataType);
  *plan = new cudnnPersistentRNNPlan{minibatch};
}

void impl::cudnnDestroyPersistentRNNPlan(cudnnPersistentRNNPlan_t plan) { delete plan; }

void impl::cudnnSetPersistentRNNPlan(cudnnRNNDescriptor_t rnnDesc, cudnnPersistentRNNPlan_t plan) {
  require_given(plan);
  const Settings settings = settings_of(rnnDesc);
  require(settings.algo == CUDNN_RNN_ALGO_PERSIST_DYNAMIC, "only the dynamic persistent algorithm takes a plan");
  require(!settings.knows_input(), "after cudnnSetRNNDescriptor_v8, use cudnnBuildRNNDynamic",
          CUDNN_STATUS_NOT_INITIALIZED);
  set(rnnDesc, &Settings::plan_batch, plan->batch);
}

}  // namespace compat
