// Drives the core over the stand-in, through the overlay. tests/shim/test_sanitizers.py runs each scenario by name.
#include <atomic>
#include <cstdlib>
#include <map>
#include <new>
#include <string>
#include <thread>
#include <vector>

#include "legacy_calls.h"

namespace {

std::atomic<long> allocations;
std::atomic<long> allocations_until_failure{-1};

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
  EXPECT(warm[0] > at_start);  // This shows that the counter does see the core's allocations.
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
    // A refusal half-way through writing a cache entry must not leave it to be found.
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

// Here the steps are set by cuDNN itself, as the overlay has it, so the core cannot know that they change.
void descriptors_are_read_afresh() {
  const Rnn rnn;
  const Input input(5, {3});
  const std::array dims = {3, 7, 1};
  OK(input.infer(rnn));
  OK(cudnnSetTensorNdDescriptor(input.x()[0], CUDNN_DATA_FLOAT, 3, dims.data(), std::array{7, 1, 1}.data()));
  OK(input.infer(rnn));
  EXPECT(stand_in::last_call().x.width == 7);
  OK(cudnnSetTensorNdDescriptor(input.x()[0], CUDNN_DATA_FLOAT, 3, dims.data(), std::array{8, 1, 1}.data()));
  EXPECT(input.infer(rnn) == CUDNN_STATUS_BAD_PARAM);
}

void each_distinct_descriptor_is_read_through_its_getter() {
  const Rnn rnn;
  const Input input(5, {3, 3, 3});
  OK(input.infer(rnn));
  const long before = stand_in::tensor_reads();
  OK(input.infer(rnn));
  constexpr long kStepsStatesAndWeights = 3 + 3 + 4 + 1;
  EXPECT(stand_in::tensor_reads() - before == kStepsStatesAndWeights);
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
      {"steady-state", steady_state_allocates_and_sets_nothing},
      {"changing-shapes", changing_shapes_stay_right_and_bounded},
      {"threads", one_descriptor_serves_many_threads},
      {"changed-descriptors", descriptors_are_read_afresh},
      {"getters", each_distinct_descriptor_is_read_through_its_getter},
      {"old-address", a_descriptor_at_an_old_address_starts_afresh},
      {"out-of-memory", running_out_of_memory_is_a_status},
      {"algorithms", algorithm_records_free_what_they_hold},
  };
  scenarios.at(words[1])();
  EXPECT(stand_in::live_descriptors() == 0);
}
