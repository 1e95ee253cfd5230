// One legacy call, checked as cuDNN 8 checks it and restated in cuDNN 9's terms.
#pragma once

#include <initializer_list>

#include "rnn.h"
#include "tensors.h"

namespace compat {

// The old calls describe each step with a tensor descriptor; the Ex calls use one data descriptor.
struct Steps {
  int count;
  const cudnnTensorDescriptor_t* descriptors;
};

struct State {
  cudnnTensorDescriptor_t descriptor;
  const void* data;
};

struct Space {
  void* data;
  size_t bytes;
};

struct SpaceSizes {
  size_t work;
  size_t reserve;
};

enum class Purpose : uint8_t {
  kRun,
  kSearch,  // tries every algorithm, so the descriptor's own need not fit
  kSize,    // cuDNN 8 answers a size query even about descriptors that were never set
};

class Call {
 public:
  // `x` is the input, or its gradient.
  Call(cudnnHandle_t handle, cudnnRNNDescriptor_t descriptor, Steps x, Purpose purpose = Purpose::kRun);
  Call(cudnnHandle_t handle, cudnnRNNDescriptor_t descriptor, cudnnRNNDataDescriptor_t x);

  // The output, and then its gradient if the call has one.
  void output(const cudnnTensorDescriptor_t* y);
  void output(cudnnRNNDataDescriptor_t y);
  void hidden_states(std::initializer_list<State> states) {
    for (const State& state : states) check_state(state, settings_.projection);
  }
  void cell_states(std::initializer_list<State> states) {
    for (const State& state : states) check_state(state, settings_.hidden);
  }
  void weights(cudnnFilterDescriptor_t descriptor, const void* data);

  [[nodiscard]] const Settings& settings() const { return settings_; }
  void use_algorithm(cudnnRNNAlgo_t algo);
  SpaceSizes space_sizes(cudnnForwardMode_t mode);

  void forward(cudnnForwardMode_t mode, const void* x, const void* hx, const void* cx, const void* w, void* y, void* hy,
               void* cy, Space work, Space reserve);
  void backward_data(const void* y, const void* dy, const void* dhy, const void* dcy, const void* w, const void* hx,
                     const void* cx, void* dx, void* dhx, void* dcx, Space work, Space reserve);
  void backward_weights(const void* x, const void* hx, const void* y, void* dw, Space work, Space reserve);

 private:
  void check_state(State state, int width);
  void set_input(cudnnDataType_t type, int width, int batch);
  template <class Direct>
  void run(std::initializer_list<const void*> pointers, std::initializer_list<size_t> numbers, Direct direct);

  cudnnHandle_t handle_;
  Rnn rnn_;
  Purpose purpose_ = Purpose::kRun;
  bool has_steps_ = false;
  Settings settings_;
  int batch_ = 0;
  bool is_ragged_ = false;
  cudnnRNNDataDescriptor_t x_ = nullptr;
  cudnnRNNDataDescriptor_t y_ = nullptr;
  size_t weight_bytes_ = 0;
};

}  // namespace compat
