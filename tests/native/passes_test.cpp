// Sends each forward and backward function through the core with a distinct value in each argument, and checks that
// every value reaches cuDNN 9 in its right place.
#include <map>
#include <string>

#include "legacy_calls.h"

namespace {

constexpr int kWidth = 5;
constexpr int kSteps = 4;
constexpr int kBatch = 7;
constexpr std::array<int, 16> kLengths = {4, 3, 3, 1, 1, 1, 1};
// Each space is just large enough for its own use, so a search fails if it confuses the two.
constexpr size_t kWorkBytes = stand_in::kInferenceWorkspace + 1;
constexpr size_t kReserveBytes = stand_in::kReserveSpace + 1;
constexpr size_t kWeightBytes = kWeights * sizeof(float);
constexpr int kRequested = 2;

// These are the three ways to call a pass in the legacy API, and the one way in the current API.
enum Form : uint8_t { kPlain, kEx, kFind, kV8 };

struct State {
  cudnnTensorDescriptor_t descriptor;
  void* data;
};

// This holds every argument of every pass. The hidden and cell states differ in width, because the RNN projects.
struct Arguments {
  Rnn rnn;
  Input input{kWidth, {kBatch, 3, 3, 1}, kProjection};
  cudnnRNNDataStruct x{CUDNN_DATA_FLOAT, CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED, kSteps, kBatch, kWidth, kLengths};
  cudnnRNNDataStruct y{x.type, x.layout, kSteps, kBatch, 2 * kProjection, kLengths};
  cudnnRNNDataStruct dy = y;
  cudnnRNNDataStruct attention{};
  State hx = hidden(&at.hx), hy = hidden(&at.hy), dhx = hidden(&at.dhx), dhy = hidden(&at.dhy);
  State cx = cell(&at.cx), cy = cell(&at.cy), dcx = cell(&at.dcx), dcy = cell(&at.dcy);
  std::array<int32_t, 1> device_lengths{};
  std::array<cudnnAlgorithmPerformance_t, kRequested> results{};
  int returned = 0;

  Arguments() {
    OK(cudnnSetRNNProjectionLayers(handle, rnn, kProjection, 0));
    OK(cudnnCreateAlgorithmPerformance(results.data(), kRequested));
  }
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;
  ~Arguments() { OK(cudnnDestroyAlgorithmPerformance(results.data(), kRequested)); }

  State hidden(void* data) { return {input.tensor(4, kBatch, kProjection), data}; }
  State cell(void* data) { return {input.tensor(4, kBatch, kHidden), data}; }
};

cudnnStatus_t forward_v8(Arguments& a, cudnnForwardMode_t mode, size_t reserve_bytes, void* reserve) {
  return cudnnRNNForward(handle, a.rnn, mode, a.device_lengths.data(), &a.x, &at.x, &a.y, &at.y, a.hx.descriptor,
                         a.hx.data, a.hy.data, a.cx.descriptor, a.cx.data, a.cy.data, kWeightBytes, &at.w, kWorkBytes,
                         &at.work, reserve_bytes, reserve);
}

// The macros stand for runs of arguments that the prototypes share.
#define STATE(name) a.name.descriptor, a.name.data
#define FORWARD(x_descriptor, y_descriptor) \
  x_descriptor, &at.x, STATE(hx), STATE(cx), a.input.w(), &at.w, y_descriptor, &at.y, STATE(hy), STATE(cy)
#define BACKWARD_DATA(dx_descriptor) \
  STATE(dhy), STATE(dcy), a.input.w(), &at.w, STATE(hx), STATE(cx), dx_descriptor, &at.dx, STATE(dhx), STATE(dcx)
#define ATTENTION &a.attention, &at.unused
#define SEARCH 0.5F, kRequested, &a.returned, a.results.data()
#define WORK &at.work, kWorkBytes
#define RESERVE &at.reserve, kReserveBytes

cudnnStatus_t infer(Arguments& a, Form form) {
  const auto* x = a.input.x();
  const auto* y = a.input.y();
  if (form == kV8) return forward_v8(a, CUDNN_FWD_MODE_INFERENCE, 0, nullptr);
  if (form == kPlain) return cudnnRNNForwardInference(handle, a.rnn, kSteps, FORWARD(x, y), WORK);
  if (form == kFind) return cudnnFindRNNForwardInferenceAlgorithmEx(handle, a.rnn, kSteps, FORWARD(x, y), SEARCH, WORK);
  return cudnnRNNForwardInferenceEx(handle, a.rnn, FORWARD(&a.x, &a.y), ATTENTION, ATTENTION, ATTENTION, ATTENTION,
                                    WORK);
}

cudnnStatus_t train(Arguments& a, Form form) {
  const auto* x = a.input.x();
  const auto* y = a.input.y();
  if (form == kV8) return forward_v8(a, CUDNN_FWD_MODE_TRAINING, kReserveBytes, &at.reserve);
  if (form == kPlain) return cudnnRNNForwardTraining(handle, a.rnn, kSteps, FORWARD(x, y), WORK, RESERVE);
  if (form == kFind) {
    return cudnnFindRNNForwardTrainingAlgorithmEx(handle, a.rnn, kSteps, FORWARD(x, y), SEARCH, WORK, RESERVE);
  }
  return cudnnRNNForwardTrainingEx(handle, a.rnn, FORWARD(&a.x, &a.y), ATTENTION, ATTENTION, ATTENTION, ATTENTION, WORK,
                                   RESERVE);
}

cudnnStatus_t backward_data(Arguments& a, Form form) {
  const auto* x = a.input.x();
  const auto* y = a.input.y();
  if (form == kV8) {
    return cudnnRNNBackwardData_v8(handle, a.rnn, a.device_lengths.data(), &a.y, &at.y, &at.dy, &a.x, &at.dx, STATE(hx),
                                   a.dhy.data, a.dhx.data, STATE(cx), a.dcy.data, a.dcx.data, kWeightBytes, &at.w,
                                   kWorkBytes, &at.work, kReserveBytes, &at.reserve);
  }
  if (form == kPlain) {
    return cudnnRNNBackwardData(handle, a.rnn, kSteps, y, &at.y, y, &at.dy, BACKWARD_DATA(x), WORK, RESERVE);
  }
  if (form == kFind) {
    return cudnnFindRNNBackwardDataAlgorithmEx(handle, a.rnn, kSteps, y, &at.y, y, &at.dy, BACKWARD_DATA(x), SEARCH,
                                               WORK, RESERVE);
  }
  return cudnnRNNBackwardDataEx(handle, a.rnn, &a.y, &at.y, &a.dy, &at.dy, ATTENTION, BACKWARD_DATA(&a.x), ATTENTION,
                                WORK, RESERVE);
}

cudnnStatus_t backward_weights(Arguments& a, Form form) {
  const auto* x = a.input.x();
  const auto* y = a.input.y();
  auto* const dw = a.input.w();
  if (form == kV8) {
    return cudnnRNNBackwardWeights_v8(handle, a.rnn, CUDNN_WGRAD_MODE_ADD, a.device_lengths.data(), &a.x, &at.x,
                                      STATE(hx), &a.y, &at.y, kWeightBytes, &at.dw, kWorkBytes, &at.work, kReserveBytes,
                                      &at.reserve);
  }
  if (form == kPlain) {
    return cudnnRNNBackwardWeights(handle, a.rnn, kSteps, x, &at.x, STATE(hx), y, &at.y, WORK, dw, &at.dw, RESERVE);
  }
  if (form == kFind) {
    return cudnnFindRNNBackwardWeightsAlgorithmEx(handle, a.rnn, kSteps, x, &at.x, STATE(hx), y, &at.y, SEARCH, WORK,
                                                  dw, &at.dw, RESERVE);
  }
  return cudnnRNNBackwardWeightsEx(handle, a.rnn, &a.x, &at.x, STATE(hx), &a.y, &at.y, WORK, dw, &at.dw, RESERVE);
}

// This says what cuDNN 9 must receive for one pass.
struct Pass {
  cudnnStatus_t (*call)(Arguments&, Form);
  std::string_view function;
  int mode;
  Pointers pointers;
  size_t reserve_bytes;
  // These are the states whose descriptors cuDNN 8 checks.
  std::vector<State Arguments::*> checked_states;
};

// The batch shrinks, which rules out the persistent algorithms. So a search finds only the standard one.
void expect_search_result(const Arguments& a, const Pass& pass) {
  cudnnAlgorithmDescriptor_t algorithm = nullptr;
  cudnnStatus_t status = CUDNN_STATUS_BAD_PARAM;
  float time = -1;
  size_t memory = 0;
  OK(cudnnGetAlgorithmPerformance(a.results[0], &algorithm, &status, &time, &memory));
  EXPECT(a.returned == 1 && status == CUDNN_STATUS_SUCCESS && time >= 0);
  const size_t training_memory = stand_in::kTrainingWorkspace + stand_in::kReserveSpace;
  EXPECT(memory == (pass.call == infer ? stand_in::kInferenceWorkspace : training_memory));
}

void expect_arguments_arrive(const Pass& pass, Form form) {
  Arguments a;
  OK(pass.call(a, form));
  const stand_in::Call& call = stand_in::last_call();
  EXPECT(call.function == pass.function && call.handle == handle && call.mode == pass.mode);
  EXPECT(call.pointers == pass.pointers);
  EXPECT(call.sizes == std::array{kWeightBytes, kWorkBytes, pass.reserve_bytes});
  EXPECT(call.device_lengths == (form == kV8 ? a.device_lengths.data() : nullptr));
  EXPECT(call.rnn.width == kWidth && call.rnn.hidden == kHidden && call.rnn.projection == kProjection);
  EXPECT(call.x.layout == a.x.layout && call.x.steps == kSteps && call.x.batch == kBatch && call.x.width == kWidth);
  EXPECT(call.x.lengths == kLengths && call.y.lengths == kLengths && call.y.width == 2 * kProjection);
  EXPECT(call.h.dims == a.hx.descriptor->dims);
  if (pass.call != backward_weights) EXPECT(call.c.dims == a.cx.descriptor->dims);
  if (form == kEx || form == kV8) EXPECT(call.y_descriptor == &a.y);
  if (form == kFind) expect_search_result(a, pass);
}

// States of one kind have the same shape, so a swap of their descriptors shows only when one of them is different.
void expect_own_descriptor_is_checked(const Pass& pass, Form form, State Arguments::* state) {
  Arguments a;
  (a.*state).descriptor = a.input.tensor(1, 1, 1);
  EXPECT(pass.call(a, form) == CUDNN_STATUS_BAD_PARAM);
  (a.*state).data = nullptr;
  OK(pass.call(a, form));
}

void check_pass(const Pass& pass) {
  for (const Form form : {kPlain, kEx, kFind, kV8}) expect_arguments_arrive(pass, form);
  for (const Form form : {kPlain, kEx, kFind}) {
    for (State Arguments::* const state : pass.checked_states) expect_own_descriptor_is_checked(pass, form, state);
  }
}

void inference() {
  check_pass({infer,
              "cudnnRNNForward",
              CUDNN_FWD_MODE_INFERENCE,
              {&at.x, &at.y, &at.hx, &at.hy, &at.cx, &at.cy, &at.w, &at.work},
              0,
              {&Arguments::hx, &Arguments::hy, &Arguments::cx, &Arguments::cy}});
}

void training() {
  check_pass({train,
              "cudnnRNNForward",
              CUDNN_FWD_MODE_TRAINING,
              {&at.x, &at.y, &at.hx, &at.hy, &at.cx, &at.cy, &at.w, &at.work, &at.reserve},
              kReserveBytes,
              {&Arguments::hx, &Arguments::hy, &Arguments::cx, &Arguments::cy}});
}

void gradients_of_the_data() {
  check_pass({backward_data,
              "cudnnRNNBackwardData_v8",
              0,
              {&at.y, &at.dy, &at.dx, &at.hx, &at.dhy, &at.dhx, &at.cx, &at.dcy, &at.dcx, &at.w, &at.work, &at.reserve},
              kReserveBytes,
              {&Arguments::dhx, &Arguments::dhy, &Arguments::dcx, &Arguments::dcy}});
}

void gradients_of_the_weights() {
  check_pass({backward_weights,
              "cudnnRNNBackwardWeights_v8",
              CUDNN_WGRAD_MODE_ADD,
              {&at.x, &at.hx, &at.y, &at.dw, &at.work, &at.reserve},
              kReserveBytes,
              {&Arguments::hx}});
}

}  // namespace

int main(int /*count*/, char** words) {
  const std::map<std::string, void (*)()> scenarios = {
      {"inference", inference},
      {"training", training},
      {"backward-data", gradients_of_the_data},
      {"backward-weights", gradients_of_the_weights},
  };
  scenarios.at(words[1])();
  EXPECT(stand_in::live_descriptors() == 0);
}
