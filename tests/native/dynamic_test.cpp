// The dynamic persistent algorithm must be compiled for each shape, and only once.
#include <map>
#include <string>

#include "direct_calls.h"
#include "driver_stand_in.h"

namespace {

void set_plan(cudnnRNNDescriptor_t rnn, int batch) {
  cudnnPersistentRNNPlan_t plan = nullptr;
  OK(cudnnCreatePersistentRNNPlan(rnn, batch, CUDNN_DATA_FLOAT, &plan));
  OK(cudnnSetPersistentRNNPlan(rnn, plan));
  OK(cudnnDestroyPersistentRNNPlan(plan));
}

// Runs a training step on each of `count` shapes, starting at shape `first`. Returns how many builds that took.
long builds_for_shapes(cudnnRNNDescriptor_t rnn, int first, int count) {
  const long before = stand_in::builds();
  for (int shape = first; shape < first + count; ++shape) {
    const int batch = 1 + (shape % 16);
    const int width = 1 + (shape / 16);
    const Input input(width, {batch});
    set_plan(rnn, batch);
    OK(input.train(rnn));
    OK(input.backward_data(rnn));
    EXPECT(stand_in::last_call().rnn.built_batch == batch && stand_in::last_call().rnn.width == width);
    OK(input.backward_weights(rnn));
  }
  return stand_in::builds() - before;
}

void a_plan_is_built_once_for_each_batch() {
  const Rnn rnn(CUDNN_RNN_ALGO_PERSIST_DYNAMIC);
  const Input input(5, {3, 3});
  EXPECT(input.infer(rnn) == 2001);  // This is CUDNN_STATUS_INVALID_VALUE, whose name cuDNN 9 deprecates.
  set_plan(rnn, 3);
  OK(input.infer(rnn));
  EXPECT(stand_in::last_call().rnn.built_batch == 3);
  const long changes = stand_in::changes();
  OK(input.train(rnn));
  EXPECT(stand_in::changes() == changes);
  OK(Input(5, {2, 2}).infer(rnn));
  EXPECT(stand_in::last_call().rnn.built_batch == 2);
}

void cycling_through_shapes_builds_each_once() {
  for (const int shapes : {17, 256}) {
    const Rnn rnn(CUDNN_RNN_ALGO_PERSIST_DYNAMIC);
    EXPECT(builds_for_shapes(rnn, 0, shapes) == shapes);
    EXPECT(builds_for_shapes(rnn, 0, shapes) == 0);
  }
}

void past_the_limit_most_builds_are_still_used() {
  const Rnn rnn(CUDNN_RNN_ALGO_PERSIST_DYNAMIC);
  builds_for_shapes(rnn, 0, 260);
  for (int round = 0; round < 10; ++round) EXPECT(builds_for_shapes(rnn, 0, 260) <= 10);
  EXPECT(builds_for_shapes(rnn, 1000, 20) == 20);
  EXPECT(builds_for_shapes(rnn, 1000, 20) == 0);
  builds_for_shapes(rnn, 2000, 1000);
  EXPECT(stand_in::live_descriptors() < 500);
}

void a_build_serves_only_its_own_context() {
  const Rnn rnn(CUDNN_RNN_ALGO_PERSIST_DYNAMIC);
  EXPECT(builds_for_shapes(rnn, 0, 1) == 1);
  driver_stand_in::script().context_id = 2;
  EXPECT(builds_for_shapes(rnn, 0, 1) == 1);
  driver_stand_in::script().failing = "cuCtxGetId";
  EXPECT(builds_for_shapes(rnn, 0, 1) == 0);
}

void after_cudnn_build_no_call_compiles() {
  const Rnn rnn;
  set_v8(cudnnSetRNNDescriptor_v8, rnn, CUDNN_LSTM, CUDNN_RNN_ALGO_PERSIST_DYNAMIC);
  OK(cudnnBuildRNNDynamic(handle, rnn, 3));
  EXPECT(static_cast<cudnnRNNDescriptor_t>(rnn)->built_batch == 3);
  const long builds = stand_in::builds();
  OK(Input(5, {3, 3}).infer(rnn));
  EXPECT(stand_in::builds() == builds);
}

}  // namespace

int main(int /*count*/, char** words) {
  const std::map<std::string, void (*)()> scenarios = {
      {"plans", a_plan_is_built_once_for_each_batch},
      {"cycling", cycling_through_shapes_builds_each_once},
      {"past-the-limit", past_the_limit_most_builds_are_still_used},
      {"contexts", a_build_serves_only_its_own_context},
      {"built-ahead", after_cudnn_build_no_call_compiles},
  };
  scenarios.at(words[1])();
  EXPECT(stand_in::live_descriptors() == 0);
}
