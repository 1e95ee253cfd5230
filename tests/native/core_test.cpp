// Drives the core over the stand-in, through the overlay. tests/shim/test_sanitizers.py runs each scenario by name.
#include <atomic>
#include <cstdlib>
#include <map>
#include <new>
#include <string>
#include <thread>
#include <vector>

#include "legacy_calls.h"

// cuDNN 9's own function, which the overlay hides: what code built without the overlay calls.
extern "C" decltype(cudnnSetRNNDescriptor_v8) direct_set __asm__("cudnnSetRNNDescriptor_v8");

namespace {

std::atomic<long> allocations;
std::atomic<long> allocations_until_failure{-1};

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

// Here the steps are set by cuDNN itself, as the overlay has it, so the core cannot know that they change.
void descriptors_are_read_afresh() {
  const Rnn rnn;
  const Input input(5, {3});
  const std::array dims = {3, 7, 1};
  OK(input.infer(rnn));
  OK(cudnnSetTensorNdDescriptor(input.step(0), CUDNN_DATA_FLOAT, 3, dims.data(), std::array{7, 1, 1}.data()));
  OK(input.infer(rnn));
  EXPECT(stand_in::last_call().x.width == 7);
  OK(cudnnSetTensorNdDescriptor(input.step(0), CUDNN_DATA_FLOAT, 3, dims.data(), std::array{8, 1, 1}.data()));
  EXPECT(input.infer(rnn) == CUDNN_STATUS_BAD_PARAM);
}

template <bool IsHidden>
void getters_are_called_only_for_hidden_fields() {
  stand_in::hide_strides(IsHidden);
  descriptors_are_read_afresh();
  const long before = stand_in::getter_calls();
  arguments_reach_cudnn_9();
  EXPECT((stand_in::getter_calls() > before) == IsHidden);
}

void a_descriptor_at_an_old_address_starts_afresh() {
  const Input input(5, {3, 3});
  for (int i = 0; i < 10; ++i) {
    const Rnn rnn;
    if (i % 2 == 1) OK(cudnnSetRNNMatrixMathType(rnn, CUDNN_FMA_MATH));
    std::thread([&] { OK(input.infer(rnn)); }).join();
    OK(input.infer(rnn));
    EXPECT((stand_in::last_call().rnn.math == CUDNN_FMA_MATH) == (i % 2 == 1));
  }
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
      {"plain-fields", getters_are_called_only_for_hidden_fields<false>},
      {"hidden-fields", getters_are_called_only_for_hidden_fields<true>},
      {"old-address", a_descriptor_at_an_old_address_starts_afresh},
      {"out-of-memory", running_out_of_memory_is_a_status},
      {"algorithms", algorithm_records_free_what_they_hold},
  };
  scenarios.at(words[1])();
  EXPECT(stand_in::live_descriptors() == 0);
}
