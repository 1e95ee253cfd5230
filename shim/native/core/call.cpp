#include "call.h"

#include <algorithm>

#include "filters.h"
#include "replay.h"
#include "tensors.h"
#include "trace.h"

namespace compat {
namespace {

enum Pass : size_t { kInference, kTraining, kBackwardData, kBackwardWeights };

// cuDNN 8 hands a NULL tensor to cuBLAS, and reports its refusal so. Passing it on would leave the handle unusable.
void require_data(std::initializer_list<const void*> tensors) {
  require(std::find(tensors.begin(), tensors.end(), nullptr) == tensors.end(), "the input or output is NULL",
          CUDNN_STATUS_INTERNAL_ERROR);
}

// A long sequence's descriptors have left the cache since the last call. This overlaps the waits for them.
void prefetch(const cudnnTensorDescriptor_t* steps, size_t count) {
  constexpr size_t kCacheLine = 64;
  for (size_t i = 0; i < count && steps[i] != nullptr; ++i) {
    __builtin_prefetch(steps[i]);
    __builtin_prefetch(reinterpret_cast<const char*>(steps[i]) + kCacheLine);
  }
}

}  // namespace

Call::Call(cudnnHandle_t handle, cudnnRNNDescriptor_t descriptor, Steps x, Purpose purpose)
    : handle_(handle), rnn_(descriptor), purpose_(purpose), has_steps_(true) {
  require_given(handle, x.descriptors);
  require(x.count > 0, "seqLength must be positive");
  std::vector<int>& batches = rnn_.bench().batches();
  batches.clear();
  prefetch(x.descriptors, x.count);
  const Tensor first = read_packed(x.descriptors[0]);
  for (int i = 0; i < x.count; ++i) {
    const Tensor step = read_packed(x.descriptors[i]);
    require(step.type == first.type && step.dims[1] == first.dims[1], "the steps differ in type or width");
    require(i == 0 || step.dims[0] <= batches.back(), "the batch grows from one step to the next");
    batches.push_back(step.dims[0]);
  }
  const bool is_unset = batches.back() == 0;
  require(!is_unset || purpose == Purpose::kSize, "the input's descriptors are not set");
  if (is_unset) batches.assign(x.count, 1);
  is_ragged_ = batches.back() != batches.front();
  set_input(first.type, std::max(first.dims[1], 1), batches.front());
  require(settings_.input_mode == CUDNN_LINEAR_INPUT || settings_.width == settings_.hidden,
          "with CUDNN_SKIP_INPUT, the input's width must be hiddenSize");
  if (purpose != Purpose::kSearch) use_algorithm(settings_.algo);
  x_ = rnn_.bench().input(settings_);
}

Call::Call(cudnnHandle_t handle, cudnnRNNDescriptor_t descriptor, cudnnRNNDataDescriptor_t x)
    : handle_(handle), rnn_(descriptor), x_(x) {
  require_given(handle);
  const Sequences input = read_sequences(x);
  set_input(input.type, input.width, input.batch);
}

void Call::set_input(cudnnDataType_t type, int width, int batch) {
  settings_ = with_input(rnn_.settings(), type, width);
  batch_ = batch;
}

void Call::use_algorithm(cudnnRNNAlgo_t algo) {
  support(algo == CUDNN_RNN_ALGO_STANDARD || !is_ragged_, "a persistent algorithm needs the same batch at every step");
  settings_.algo = algo;
}

void Call::output(const cudnnTensorDescriptor_t* y) {
  require_given(y);
  const std::vector<int>& batches = rnn_.bench().batches();
  prefetch(y, batches.size());
  for (size_t i = 0; i < batches.size(); ++i) {
    const Tensor step = read_packed(y[i]);
    require(step.type == settings_.type, "the output and the input differ in type");
    require(step.dims[0] == batches[i], "the output and the input differ in batch size");
    require(step.dims[1] == settings_.output_width(), "the output's width does not fit the RNN");
  }
  y_ = rnn_.bench().output(settings_);
}

// cuDNN 9 holds the output against the input itself. It has no descriptor for the gradient, so compare that here.
void Call::output(cudnnRNNDataDescriptor_t y) {
  require(y != nullptr, "an RNN data descriptor is NULL");
  if (y_ == nullptr || y_ == y) {
    y_ = y;
    return;
  }
  auto& [lengths, gradient_lengths] = rnn_.bench().lengths();
  const Sequences a = read_sequences(y_, &lengths);
  const Sequences b = read_sequences(y, &gradient_lengths);
  require(std::tie(a.type, a.layout, a.steps, a.width, lengths) ==
              std::tie(b.type, b.layout, b.steps, b.width, gradient_lengths),
          "the output and its gradient differ in shape");
}

// cuDNN 8 looks at a state's descriptor only when the state is there, and never at its type.
void Call::check_state(State state, int width) {
  if (state.data == nullptr) return;
  const Tensor tensor = read_packed(state.descriptor);
  const std::array<int, 3>& dims = tensor.dims;
  require(dims[0] == settings_.pseudo_layers() && dims[1] == batch_ && dims[2] == width,
          "a state's shape is not [layers * directions, batch, width]");
}

// Only the size counts: any shape and any type will do.
void Call::weights(cudnnFilterDescriptor_t descriptor, const void* data) {
  require(data != nullptr, "the weights are NULL");
  support(reinterpret_cast<uintptr_t>(data) % element_bytes(settings_.type) == 0, "the weights are misaligned");
  weight_bytes_ = read_filter(descriptor).bytes;
}

SpaceSizes Call::space_sizes(cudnnForwardMode_t mode) {
  SpaceSizes sizes{};
  check(cudnn9().cudnnGetRNNTempSpaceSizes(handle_, rnn_.configured(settings_), mode, x_, &sizes.work, &sizes.reserve));
  return sizes;
}

template <class Direct>
void Call::run(std::initializer_list<const void*> pointers, std::initializer_list<size_t> numbers, Direct direct) {
  const bool is_replayed = purpose_ == Purpose::kRun && is_replay_on() &&
                           replay({handle_, rnn_.descriptor(), settings_, x_, y_, pointers, numbers}, std::ref(direct));
  if (!is_replayed) check(direct(handle_));
}

// The three calls pass no devSeqLengths: cuDNN 9 does not need them, so nothing is copied to the device.
void Call::forward(cudnnForwardMode_t mode, const void* x, const void* hx, const void* cx, const void* w, void* y,
                   void* hy, void* cy, Space work, Space reserve) {
  require_data({x, y});
  auto* const rnn = rnn_.runnable(handle_, settings_, batch_);
  const Workbench::States states = rnn_.bench().states(settings_, batch_);
  run({x, hx, cx, w, y, hy, cy, work.data, reserve.data},
      {mode == CUDNN_FWD_MODE_TRAINING ? kTraining : kInference, weight_bytes_, work.bytes, reserve.bytes},
      [&](cudnnHandle_t handle) {
        return cudnn9().cudnnRNNForward(handle, rnn, mode, nullptr, x_, x, y_, y, states.hidden, hx, hy, states.cell,
                                        cx, cy, weight_bytes_, w, work.bytes, work.data, reserve.bytes, reserve.data);
      });
  if (purpose_ == Purpose::kRun) trace_rnn(handle_, settings_, x_, has_steps_, hx);
}

void Call::backward_data(const void* y, const void* dy, const void* dhy, const void* dcy, const void* w, const void* hx,
                         const void* cx, void* dx, void* dhx, void* dcx, Space work, Space reserve) {
  require_data({dy, dx});
  auto* const rnn = rnn_.runnable(handle_, settings_, batch_);
  const Workbench::States states = rnn_.bench().states(settings_, batch_);
  run({y, dy, dhy, dcy, w, hx, cx, dx, dhx, dcx, work.data, reserve.data},
      {kBackwardData, weight_bytes_, work.bytes, reserve.bytes}, [&](cudnnHandle_t handle) {
        return cudnn9().cudnnRNNBackwardData_v8(handle, rnn, nullptr, y_, y, dy, x_, dx, states.hidden, hx, dhy, dhx,
                                                states.cell, cx, dcy, dcx, weight_bytes_, w, work.bytes, work.data,
                                                reserve.bytes, reserve.data);
      });
}

void Call::backward_weights(const void* x, const void* hx, const void* y, void* dw, Space work, Space reserve) {
  require_data({x, y});
  auto* const rnn = rnn_.configured(settings_);
  const Workbench::States states = rnn_.bench().states(settings_, batch_);
  run({x, hx, y, dw, work.data, reserve.data}, {kBackwardWeights, weight_bytes_, work.bytes, reserve.bytes},
      [&](cudnnHandle_t handle) {
        return cudnn9().cudnnRNNBackwardWeights_v8(handle, rnn, CUDNN_WGRAD_MODE_ADD, nullptr, x_, x, states.hidden, hx,
                                                   y_, y, weight_bytes_, dw, work.bytes, work.data, reserve.bytes,
                                                   reserve.data);
      });
}

}  // namespace compat
