// Sends each removed function that does not compute through the core, with a distinct value in each argument.
// passes_test.cpp has the others, and tests/shim/test_sanitizers.py checks that the two leave none out.
#include <map>
#include <string>
#include <tuple>

#include "legacy_calls.h"

namespace {

auto* const dropout = reinterpret_cast<cudnnDropoutDescriptor_t>(&at.dropout);

// The enumerations are too small for five different values. So each setter gets two sets, and any two fields differ in
// at least one of them.
struct Fields {
  int hidden;
  int layers;
  cudnnDropoutDescriptor_t dropout;
  cudnnRNNInputMode_t input_mode;
  cudnnDirectionMode_t direction;
  cudnnRNNMode_t cell;
  cudnnRNNAlgo_t algo;
  cudnnDataType_t precision;

  [[nodiscard]] auto tied() const {
    return std::tie(hidden, layers, dropout, input_mode, direction, cell, algo, precision);
  }
};

void expect_fields(cudnnRNNDescriptor_t rnn, const Fields& wanted) {
  for (const auto get : {cudnnGetRNNDescriptor, cudnnGetRNNDescriptor_v6}) {
    Fields got{};
    OK(get(handle, rnn, &got.hidden, &got.layers, &got.dropout, &got.input_mode, &got.direction, &got.cell, &got.algo,
           &got.precision));
    EXPECT(got.tied() == wanted.tied());
  }
  // A size query shows what reaches cuDNN 9.
  cudnnTensorStruct step{wanted.precision, 3, {3, wanted.hidden, 1}, {wanted.hidden, 1, 1}};
  cudnnTensorDescriptor_t x = &step;
  size_t bytes = 0;
  OK(cudnnGetRNNWorkspaceSize(handle, rnn, 1, &x, &bytes));
  const cudnnRNNStruct& real = stand_in::last_call().rnn;
  const Fields sent = {real.hidden,    real.layers, real.dropout, real.input_mode,
                       real.direction, real.cell,   real.algo,    real.precision};
  EXPECT(sent.tied() == wanted.tied() && real.projection == wanted.hidden);
}

void the_main_setters_and_getters() {
  const Fields first = {11,
                        5,
                        dropout,
                        CUDNN_SKIP_INPUT,
                        CUDNN_UNIDIRECTIONAL,
                        CUDNN_GRU,
                        CUDNN_RNN_ALGO_PERSIST_STATIC,
                        CUDNN_DATA_HALF};
  const Fields second = {7,
                         9,
                         nullptr,
                         CUDNN_LINEAR_INPUT,
                         CUDNN_BIDIRECTIONAL,
                         CUDNN_LSTM,
                         CUDNN_RNN_ALGO_PERSIST_STATIC_SMALL_H,
                         CUDNN_DATA_FLOAT};
  for (Fields f : {first, second}) {
    for (const auto set : {cudnnSetRNNDescriptor, cudnnSetRNNDescriptor_v6}) {
      const Rnn rnn;
      OK(set(handle, rnn, f.hidden, f.layers, f.dropout, f.input_mode, f.direction, f.cell, f.algo, f.precision));
      expect_fields(rnn, f);
    }
    const Rnn rnn;
    OK(cudnnSetRNNDescriptor_v5(rnn, f.hidden, f.layers, f.dropout, f.input_mode, f.direction, f.cell, f.precision));
    f.algo = CUDNN_RNN_ALGO_STANDARD;
    expect_fields(rnn, f);
  }
}

void the_other_setters_and_getters() {
  const Rnn rnn;
  OK(cudnnSetRNNProjectionLayers(handle, rnn, kProjection, 4));
  OK(cudnnSetRNNMatrixMathType(rnn, CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION));
  OK(cudnnSetRNNBiasMode(rnn, CUDNN_RNN_SINGLE_REC_BIAS));
  OK(cudnnSetRNNPaddingMode(rnn, CUDNN_RNN_PADDED_IO_ENABLED));
  OK(cudnnRNNSetClip(handle, rnn, CUDNN_RNN_CLIP_MINMAX, CUDNN_NOT_PROPAGATE_NAN, -5, 7));

  cudnnRNNStruct got;
  int output_projection = -1;
  OK(cudnnGetRNNProjectionLayers(handle, rnn, &got.projection, &output_projection));
  OK(cudnnGetRNNMatrixMathType(rnn, &got.math));
  OK(cudnnGetRNNBiasMode(rnn, &got.bias));
  OK(cudnnGetRNNPaddingMode(rnn, &got.flags));
  OK(cudnnRNNGetClip(handle, rnn, &got.clip_mode, &got.clip_nan, &got.clip_low, &got.clip_high));
  EXPECT(output_projection == 0);

  OK(Input(5, {3}, kProjection).infer(rnn));
  for (const cudnnRNNStruct& seen : {got, stand_in::last_call().rnn}) {
    EXPECT(seen.projection == kProjection && seen.math == CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION);
    EXPECT(seen.bias == CUDNN_RNN_SINGLE_REC_BIAS && seen.flags == CUDNN_RNN_PADDED_IO_ENABLED);
    EXPECT(seen.clip_mode == CUDNN_RNN_CLIP_MINMAX && seen.clip_nan == CUDNN_NOT_PROPAGATE_NAN);
    EXPECT(seen.clip_low == -5 && seen.clip_high == 7);
  }
  OK(cudnnRNNSetClip_v9(rnn, CUDNN_RNN_CLIP_MINMAX, -1, 2));
  OK(cudnnRNNGetClip_v9(rnn, &got.clip_mode, &got.clip_low, &got.clip_high));
  EXPECT(got.clip_low == -1 && got.clip_high == 2);
}

void the_sizes() {
  const Rnn rnn;
  const Input input(5, {7, 3, 1});
  const stand_in::Call& call = stand_in::last_call();
  size_t bytes = 0;
  OK(cudnnGetRNNWorkspaceSize(handle, rnn, 3, input.x(), &bytes));
  EXPECT(bytes == stand_in::kInferenceWorkspace && call.handle == handle);
  EXPECT(call.x.steps == 3 && call.x.batch == 7 && call.x.width == 5);
  OK(cudnnGetRNNTrainingReserveSize(handle, rnn, 2, input.x(), &bytes));
  EXPECT(bytes == stand_in::kReserveSpace && call.handle == handle);
  EXPECT(call.x.steps == 2 && call.x.batch == 7 && call.x.width == 5);
  OK(cudnnGetRNNParamsSize(handle, rnn, input.x()[0], &bytes, CUDNN_DATA_FLOAT));
  // There are two directions and four gates. Each layer has columns for its input, its state and two biases.
  EXPECT(bytes == sizeof(float) * 2 * 4 * kHidden * ((5 + kHidden + 2) + ((2 * kHidden) + kHidden + 2)));

  for (const auto count_algorithms :
       {cudnnGetRNNForwardInferenceAlgorithmMaxCount, cudnnGetRNNForwardTrainingAlgorithmMaxCount,
        cudnnGetRNNBackwardDataAlgorithmMaxCount, cudnnGetRNNBackwardWeightsAlgorithmMaxCount}) {
    int count = 0;
    OK(count_algorithms(handle, rnn, &count));
    EXPECT(count == CUDNN_RNN_ALGO_COUNT);
  }
}

void the_places_of_the_weights() {
  constexpr int kLayer = 3;
  constexpr int kId = 2;
  const Rnn rnn;
  const Input input(5, {7});
  const std::vector<char> weights(kWeights * sizeof(float));
  const char* matrix = &weights.at(stand_in::matrix_offset(kLayer, kId));
  cudnnFilterStruct part{};
  void* address = nullptr;
  OK(cudnnGetRNNLinLayerMatrixParams(handle, rnn, kLayer, input.x()[0], input.w(), weights.data(), kId, &part,
                                     &address));
  EXPECT(address == matrix && part.dims == decltype(part.dims){1, kHidden, 5});
  OK(cudnnGetRNNLinLayerBiasParams(handle, rnn, kLayer, input.x()[0], input.w(), weights.data(), kId, &part, &address));
  EXPECT(address == matrix + 4 && part.dims == decltype(part.dims){1, kHidden, 1});
  EXPECT(stand_in::last_call().handle == handle && input.w()->dims[0] == kWeights);
}

cudnnAlgorithmDescriptor_t new_algorithm(cudnnRNNAlgo_t algo) {
  cudnnAlgorithmDescriptor_t descriptor = nullptr;
  cudnnAlgorithm_t value{};
  value.algo.RNNAlgo = algo;
  OK(cudnnCreateAlgorithmDescriptor(&descriptor));
  OK(cudnnSetAlgorithmDescriptor(descriptor, value));
  return descriptor;
}

cudnnRNNAlgo_t algorithm_in(cudnnAlgorithmDescriptor_t descriptor) {
  cudnnAlgorithm_t value{};
  OK(cudnnGetAlgorithmDescriptor(descriptor, &value));
  return value.algo.RNNAlgo;
}

void the_algorithm_descriptors() {
  cudnnAlgorithmDescriptor_t source = new_algorithm(CUDNN_RNN_ALGO_PERSIST_DYNAMIC);
  cudnnAlgorithmDescriptor_t copy = new_algorithm(CUDNN_RNN_ALGO_STANDARD);
  cudnnAlgorithmDescriptor_t restored = new_algorithm(CUDNN_RNN_ALGO_PERSIST_STATIC);
  OK(cudnnCopyAlgorithmDescriptor(source, copy));
  size_t bytes = 0;
  OK(cudnnGetAlgorithmSpaceSize(handle, copy, &bytes));
  std::vector<char> space(bytes);
  OK(cudnnSaveAlgorithm(handle, copy, space.data(), space.size()));
  OK(cudnnRestoreAlgorithm(handle, space.data(), space.size(), restored));
  EXPECT(algorithm_in(restored) == CUDNN_RNN_ALGO_PERSIST_DYNAMIC);

  const Rnn rnn;
  cudnnPersistentRNNPlan_t plan = nullptr;
  OK(cudnnSetRNNAlgorithmDescriptor(handle, rnn, restored));
  OK(cudnnCreatePersistentRNNPlan(rnn, 3, CUDNN_DATA_FLOAT, &plan));
  OK(cudnnSetPersistentRNNPlan(rnn, plan));
  OK(Input(5, {3}).infer(rnn));
  EXPECT(stand_in::last_call().rnn.algo == CUDNN_RNN_ALGO_PERSIST_DYNAMIC &&
         stand_in::last_call().rnn.built_batch == 3);
  OK(cudnnDestroyPersistentRNNPlan(plan));
  for (cudnnAlgorithmDescriptor_t descriptor : {source, copy, restored})
    OK(cudnnDestroyAlgorithmDescriptor(descriptor));
}

void the_performance_records() {
  cudnnAlgorithmPerformance_t record = nullptr;
  cudnnAlgorithmDescriptor_t given = new_algorithm(CUDNN_RNN_ALGO_PERSIST_STATIC);
  OK(cudnnCreateAlgorithmPerformance(&record, 1));
  OK(cudnnSetAlgorithmPerformance(record, given, CUDNN_STATUS_NOT_SUPPORTED, 1.5F, 77));
  cudnnAlgorithmDescriptor_t algorithm = nullptr;
  cudnnStatus_t status = CUDNN_STATUS_SUCCESS;
  float time = 0;
  size_t memory = 0;
  OK(cudnnGetAlgorithmPerformance(record, &algorithm, &status, &time, &memory));
  EXPECT(algorithm == given && status == CUDNN_STATUS_NOT_SUPPORTED && time == 1.5F && memory == 77);
  OK(cudnnDestroyAlgorithmPerformance(&record, 1));
}

// The limit admits algorithm 1, but not algorithm 2, which the stand-in ranks first.
template <class Algorithm, class Preference, class Choose, class... Descriptors>
void expect_choice(Choose choose, Preference with_limit, const char* ranking_function, Descriptors... descriptors) {
  Algorithm chosen{};
  OK(choose(handle, descriptors..., with_limit, stand_in::kWorkspacePerAlgorithm + 1, &chosen));
  const stand_in::Call& call = stand_in::last_call();
  EXPECT(chosen == 1 && call.function == ranking_function && call.handle == handle);
  EXPECT(call.pointers == Pointers{descriptors...});
}

void the_convolution_queries() {
  cudnnTensorStruct x{};
  cudnnTensorStruct y{};
  cudnnFilterStruct w{};
  auto* const convolution = reinterpret_cast<cudnnConvolutionDescriptor_t>(&at.unused);
  expect_choice<cudnnConvolutionFwdAlgo_t>(cudnnGetConvolutionForwardAlgorithm,
                                           CUDNN_CONVOLUTION_FWD_SPECIFY_WORKSPACE_LIMIT,
                                           "cudnnGetConvolutionForwardAlgorithm_v7", &x, &w, convolution, &y);
  expect_choice<cudnnConvolutionBwdDataAlgo_t>(cudnnGetConvolutionBackwardDataAlgorithm,
                                               CUDNN_CONVOLUTION_BWD_DATA_SPECIFY_WORKSPACE_LIMIT,
                                               "cudnnGetConvolutionBackwardDataAlgorithm_v7", &w, &y, convolution, &x);
  expect_choice<cudnnConvolutionBwdFilterAlgo_t>(
      cudnnGetConvolutionBackwardFilterAlgorithm, CUDNN_CONVOLUTION_BWD_FILTER_SPECIFY_WORKSPACE_LIMIT,
      "cudnnGetConvolutionBackwardFilterAlgorithm_v7", &x, &y, convolution, &w);
}

void expect_version_check(cudnnStatus_t (*old_check)(), const char* new_check) {
  OK(old_check());
  EXPECT(stand_in::last_call().function == new_check);
}

void the_version_checks() {
  expect_version_check(cudnnOpsInferVersionCheck, "cudnnOpsVersionCheck");
  expect_version_check(cudnnCnnInferVersionCheck, "cudnnCnnVersionCheck");
  expect_version_check(cudnnAdvInferVersionCheck, "cudnnAdvVersionCheck");
  expect_version_check(cudnnOpsTrainVersionCheck, "cudnnOpsVersionCheck");
  expect_version_check(cudnnCnnTrainVersionCheck, "cudnnCnnVersionCheck");
  expect_version_check(cudnnAdvTrainVersionCheck, "cudnnAdvVersionCheck");
}

}  // namespace

int main(int /*count*/, char** words) {
  const std::map<std::string, void (*)()> scenarios = {
      {"main-setters", the_main_setters_and_getters},
      {"other-setters", the_other_setters_and_getters},
      {"sizes", the_sizes},
      {"weights", the_places_of_the_weights},
      {"algorithm-descriptors", the_algorithm_descriptors},
      {"performance-records", the_performance_records},
      {"convolution", the_convolution_queries},
      {"version-checks", the_version_checks},
  };
  scenarios.at(words[1])();
  EXPECT(stand_in::live_descriptors() == 0);
}
