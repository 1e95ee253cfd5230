// Drives the core over the stand-in, through the overlay. tests/shim/test_sanitizers.py runs each scenario by name.
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <new>
#include <string>
#include <thread>
#include <vector>

#include "stand_in.h"

// cuDNN 9's own function, which the overlay hides: what code built without the overlay calls.
extern "C" decltype(cudnnSetRNNDescriptor_v8) direct_set __asm__("cudnnSetRNNDescriptor_v8");

#define EXPECT(...) expect((__VA_ARGS__), #__VA_ARGS__, __LINE__)
#define OK(...) EXPECT((__VA_ARGS__) == CUDNN_STATUS_SUCCESS)

namespace {

std::atomic<long> allocations;
std::atomic<long> allocations_until_failure{-1};

void expect(bool condition, const char* text, int line) {
  if (condition) return;
  std::fprintf(stderr, "line %d: %s\n", line, text);
  std::_Exit(1);
}

// Addresses to tell the arguments apart by. Nothing reads them.
struct {
  double handle, x, y, hx, hy, cx, cy, w, dx, dy, dhx, dhy, dcx, dcy, dw, work, reserve;
} at;
auto* const handle = reinterpret_cast<cudnnHandle_t>(&at.handle);

constexpr int kHidden = 8;
constexpr int kProjection = 6;
constexpr int kWeights = 5000;
using Pointers = decltype(stand_in::Call::pointers);

class Rnn {
 public:
  explicit Rnn(cudnnRNNAlgo_t algo = CUDNN_RNN_ALGO_STANDARD) {
    OK(cudnnCreateRNNDescriptor(&descriptor_));
    OK(cudnnSetRNNDescriptor_v6(handle, descriptor_, kHidden, 2, nullptr, CUDNN_LINEAR_INPUT, CUDNN_BIDIRECTIONAL,
                                CUDNN_LSTM, algo, CUDNN_DATA_FLOAT));
  }
  Rnn(const Rnn&) = delete;
  Rnn& operator=(const Rnn&) = delete;
  ~Rnn() { OK(cudnnDestroyRNNDescriptor(descriptor_)); }
  operator cudnnRNNDescriptor_t() const { return descriptor_; }  // NOLINT(misc-explicit-constructor)

 private:
  cudnnRNNDescriptor_t descriptor_ = nullptr;
};

// The descriptors of one input, with a legacy call for each pass.
class Input {
 public:
  Input(int width, const std::vector<int>& batches, int projection = kHidden)
      : steps_(static_cast<int>(batches.size())),
        h_(tensor(4, batches[0], projection)),
        c_(tensor(4, batches[0], kHidden)) {
    for (const int batch : batches) {
      x_.push_back(tensor(batch, width, 1));
      y_.push_back(tensor(batch, 2 * projection, 1));
    }
    const std::array dims = {kWeights, 1, 1};
    OK(cudnnCreateFilterDescriptor(&w_));
    OK(cudnnSetFilterNdDescriptor(w_, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 3, dims.data()));
  }
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;
  ~Input() {
    for (cudnnTensorDescriptor_t descriptor : owned_) cudnnDestroyTensorDescriptor(descriptor);
    cudnnDestroyFilterDescriptor(w_);
  }

  cudnnStatus_t sizes(cudnnRNNDescriptor_t rnn, size_t* work, size_t* reserve) const {
    OK(cudnnGetRNNWorkspaceSize(handle, rnn, steps_, x_.data(), work));
    return cudnnGetRNNTrainingReserveSize(handle, rnn, steps_, x_.data(), reserve);
  }
  cudnnStatus_t infer(cudnnRNNDescriptor_t rnn) const {
    return cudnnRNNForwardInference(handle, rnn, steps_, x_.data(), &at.x, h_, &at.hx, c_, &at.cx, w_, &at.w, y_.data(),
                                    &at.y, h_, &at.hy, c_, &at.cy, &at.work, 1);
  }
  cudnnStatus_t train(cudnnRNNDescriptor_t rnn) const {
    return cudnnRNNForwardTraining(handle, rnn, steps_, x_.data(), &at.x, h_, &at.hx, c_, &at.cx, w_, &at.w, y_.data(),
                                   &at.y, h_, &at.hy, c_, &at.cy, &at.work, 1, &at.reserve, 2);
  }
  cudnnStatus_t backward_data(cudnnRNNDescriptor_t rnn) const {
    return cudnnRNNBackwardData(handle, rnn, steps_, y_.data(), &at.y, y_.data(), &at.dy, h_, &at.dhy, c_, &at.dcy, w_,
                                &at.w, h_, &at.hx, c_, &at.cx, x_.data(), &at.dx, h_, &at.dhx, c_, &at.dcx, &at.work, 1,
                                &at.reserve, 2);
  }
  cudnnStatus_t backward_weights(cudnnRNNDescriptor_t rnn) const {
    return cudnnRNNBackwardWeights(handle, rnn, steps_, x_.data(), &at.x, h_, &at.hx, y_.data(), &at.y, &at.work, 1, w_,
                                   &at.dw, &at.reserve, 2);
  }

 private:
  cudnnTensorDescriptor_t tensor(int first, int second, int third) {
    const std::array dims = {first, second, third};
    const std::array strides = {second * third, third, 1};
    OK(cudnnCreateTensorDescriptor(&owned_.emplace_back()));
    OK(cudnnSetTensorNdDescriptor(owned_.back(), CUDNN_DATA_FLOAT, 3, dims.data(), strides.data()));
    return owned_.back();
  }

  std::vector<cudnnTensorDescriptor_t> owned_, x_, y_;
  int steps_;
  cudnnTensorDescriptor_t h_, c_;
  cudnnFilterDescriptor_t w_ = nullptr;
};

void arguments_reach_cudnn_9() {
  const Rnn rnn;
  OK(cudnnSetRNNProjectionLayers(handle, rnn, kProjection, 0));
  OK(cudnnSetRNNMatrixMathType(rnn, CUDNN_FMA_MATH));
  OK(cudnnSetRNNBiasMode(rnn, CUDNN_RNN_SINGLE_REC_BIAS));
  OK(cudnnSetRNNPaddingMode(rnn, CUDNN_RNN_PADDED_IO_ENABLED));
  OK(cudnnRNNSetClip_v9(rnn, CUDNN_RNN_CLIP_MINMAX, -1, 2));
  const Input input(5, {4, 3, 3, 1}, kProjection);
  const stand_in::Call& call = stand_in::last_call();

  OK(input.infer(rnn));
  EXPECT(call.mode == CUDNN_FWD_MODE_INFERENCE && call.device_lengths == nullptr);
  EXPECT(call.rnn.width == 5 && call.rnn.hidden == kHidden && call.rnn.projection == kProjection);
  EXPECT(call.rnn.math == CUDNN_FMA_MATH && call.rnn.bias == CUDNN_RNN_SINGLE_REC_BIAS && call.rnn.flags == 1);
  EXPECT(call.rnn.clip_mode == CUDNN_RNN_CLIP_MINMAX && call.rnn.clip_low == -1 && call.rnn.clip_high == 2);
  EXPECT(call.x.layout == CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED && call.x.steps == 4 && call.x.batch == 4);
  EXPECT(call.x.lengths == std::array<int, 16>{4, 3, 3, 1} && call.y.lengths == call.x.lengths);
  EXPECT(call.y.width == 2 * kProjection && call.h.dims[2] == kProjection && call.c.dims[2] == kHidden);
  EXPECT(call.pointers == Pointers{&at.x, &at.y, &at.hx, &at.hy, &at.cx, &at.cy, &at.w, &at.work});
  OK(input.train(rnn));
  EXPECT(call.mode == CUDNN_FWD_MODE_TRAINING && call.pointers[8] == &at.reserve);
  EXPECT(call.sizes == std::array<size_t, 3>{kWeights * sizeof(float), 1, 2});
  OK(input.backward_data(rnn));
  EXPECT(call.pointers == Pointers{&at.y, &at.dy, &at.dx, &at.hx, &at.dhy, &at.dhx, &at.cx, &at.dcy, &at.dcx, &at.w,
                                   &at.work, &at.reserve});
  OK(input.backward_weights(rnn));
  EXPECT(call.mode == CUDNN_WGRAD_MODE_ADD);
  EXPECT(call.pointers == Pointers{&at.x, &at.hx, &at.y, &at.dw, &at.work, &at.reserve});
  size_t work = 0;
  size_t reserve = 0;
  OK(input.sizes(rnn, &work, &reserve));
  EXPECT(work == stand_in::kInferenceWorkspace && reserve == stand_in::kReserveSpace);
}

void steady_state_allocates_and_sets_nothing() {
  const Rnn rnn;
  const Input first(5, {4, 3, 3, 1});
  const Input second(7, {2, 2});
  const auto step = [&] {
    for (const Input* input : {&first, &second}) {
      OK(input->infer(rnn));
      OK(input->train(rnn));
      OK(input->backward_data(rnn));
      OK(input->backward_weights(rnn));
    }
  };
  const long at_start = allocations;
  step();
  const std::array<long, 2> warm = {allocations, stand_in::changes()};
  EXPECT(warm[0] > at_start);  // so the counter does see the core
  for (int i = 0; i < 100; ++i) step();
  EXPECT(warm == std::array<long, 2>{allocations, stand_in::changes()});
}

void changing_shapes_stay_right_and_bounded() {
  const Rnn rnn;
  for (int i = 0; i < 3000; ++i) {
    const int width = 1 + (i % 101);
    const int batch = 1 + (i % 13);
    OK(Input(width, {batch, 1 + (i % batch)}).infer(rnn));
    const stand_in::Call& call = stand_in::last_call();
    EXPECT(call.rnn.width == width && call.x.width == width && call.x.batch == batch && call.h.dims[1] == batch);
    EXPECT(call.x.lengths.at(i % batch) == 2 && call.x.lengths.at((i % batch) + 1) < 2);
    EXPECT(stand_in::live_descriptors() < 200);
    // A refusal half-way through filling a cache entry must not leave it to be found.
    EXPECT(Input(width, {17}).infer(rnn) == CUDNN_STATUS_NOT_SUPPORTED_SHAPE);
  }
}

void one_descriptor_serves_many_threads() {
  const Rnn shared;
  std::vector<std::thread> threads;
  threads.reserve(8);
  for (int width = 1; width <= 8; ++width) {
    threads.emplace_back([&, width] {
      const Input input(width, {width, 1});
      for (int i = 0; i < 2000; ++i) {
        OK(input.train(shared));
        EXPECT(stand_in::last_call().rnn.width == width && stand_in::last_call().x.batch == width);
        OK(cudnnSetRNNMatrixMathType(shared, CUDNN_DEFAULT_MATH));
        if (i % 8 == 0) OK(input.infer(Rnn()));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

void a_plan_is_built_once_for_each_batch() {
  const Rnn rnn(CUDNN_RNN_ALGO_PERSIST_DYNAMIC);
  const Input input(5, {3, 3});
  EXPECT(input.infer(rnn) == 2001);  // CUDNN_STATUS_INVALID_VALUE
  cudnnPersistentRNNPlan_t plan = nullptr;
  OK(cudnnCreatePersistentRNNPlan(rnn, 3, CUDNN_DATA_FLOAT, &plan));
  OK(cudnnSetPersistentRNNPlan(rnn, plan));
  OK(input.infer(rnn));
  EXPECT(stand_in::last_call().rnn.built_batch == 3);
  const long changes = stand_in::changes();
  OK(input.train(rnn));
  EXPECT(stand_in::changes() == changes);
  OK(Input(5, {2, 2}).infer(rnn));
  EXPECT(stand_in::last_call().rnn.built_batch == 2);
  OK(cudnnDestroyPersistentRNNPlan(plan));
}

void direct_calls_to_cudnn_9_are_noticed() {
  const Rnn rnn;
  const Input input(5, {3, 3});
  OK(input.infer(rnn));
  OK(direct_set(rnn, CUDNN_RNN_ALGO_STANDARD, CUDNN_GRU, CUDNN_RNN_NO_BIAS, CUDNN_BIDIRECTIONAL, CUDNN_LINEAR_INPUT,
                CUDNN_DATA_FLOAT, CUDNN_DATA_FLOAT, CUDNN_DEFAULT_MATH, 5, kHidden, kHidden, 2, nullptr, 0));
  OK(input.infer(rnn));
  EXPECT(stand_in::last_call().rnn.cell == CUDNN_GRU && stand_in::last_call().rnn.bias == CUDNN_RNN_NO_BIAS);
}

void running_out_of_memory_is_a_status() {
  const Input input(5, {3, 3});
  cudnnStatus_t status = CUDNN_STATUS_ALLOC_FAILED;
  long allowed = 0;
  for (; status != CUDNN_STATUS_SUCCESS; ++allowed) {
    EXPECT(status == CUDNN_STATUS_ALLOC_FAILED);
    const Rnn rnn;
    allocations_until_failure = allowed;
    status = input.infer(rnn);
    allocations_until_failure = -1;
    OK(input.infer(rnn));
  }
  EXPECT(allowed > 5);
}

void algorithm_records_free_what_they_hold() {
  std::array<cudnnAlgorithmPerformance_t, 2> records{};
  std::array<cudnnAlgorithmDescriptor_t, 2> own{};
  OK(cudnnCreateAlgorithmPerformance(records.data(), 2));
  for (size_t i = 0; i < own.size(); ++i) {
    OK(cudnnCreateAlgorithmDescriptor(&own.at(i)));
    OK(cudnnSetAlgorithmPerformance(records.at(i), own.at(i), CUDNN_STATUS_SUCCESS, 1, 2));
  }
  OK(cudnnDestroyAlgorithmDescriptor(own[0]));
  OK(cudnnDestroyAlgorithmPerformance(records.data(), 2));
  OK(cudnnDestroyAlgorithmDescriptor(own[1]));
  EXPECT(records[0] == nullptr && records[1] == nullptr);
}

}  // namespace

void* operator new(size_t size) {
  ++allocations;
  void* memory = allocations_until_failure-- == 0 ? nullptr : std::malloc(size);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept { std::free(memory); }

int main(int /*count*/, char** words) {
  const std::map<std::string, void (*)()> scenarios = {
      {"arguments", arguments_reach_cudnn_9},
      {"steady-state", steady_state_allocates_and_sets_nothing},
      {"changing-shapes", changing_shapes_stay_right_and_bounded},
      {"threads", one_descriptor_serves_many_threads},
      {"plans", a_plan_is_built_once_for_each_batch},
      {"direct-calls", direct_calls_to_cudnn_9_are_noticed},
      {"out-of-memory", running_out_of_memory_is_a_status},
      {"algorithms", algorithm_records_free_what_they_hold},
  };
  scenarios.at(words[1])();
  EXPECT(stand_in::live_descriptors() == 0);
}
