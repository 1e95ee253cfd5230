// The shapes and settings of a program's calls, for `verify --trace`. It never reads device memory.
#pragma once

#include <string>

#include "settings.h"

namespace compat {

bool is_tracing();

// One line of JSON. Each overload of add() takes an argument of the call, under its parameter's name.
class TracedCall {
 public:
  TracedCall(const char* function, cudnnHandle_t handle);
  TracedCall& add(const char* name, int value);
  TracedCall& add(const char* name, cudnnTensorDescriptor_t descriptor);
  TracedCall& add(const char* name, cudnnFilterDescriptor_t descriptor);
  TracedCall& add(const char* name, cudnnConvolutionDescriptor_t descriptor);
  TracedCall& add(const char* name, cudnnPoolingDescriptor_t descriptor);
  TracedCall& add(const char* name, cudnnLRNDescriptor_t descriptor);
  TracedCall& add(const char* name, cudnnDropoutDescriptor_t descriptor);
  TracedCall& add_rnn(const Settings& settings, cudnnRNNDataDescriptor_t x);
  // Unless this process has written the same line already.
  void write();

 private:
  TracedCall& field(const char* name, const std::string& json);

  cudnnHandle_t handle_;
  std::string text_;
};

void report_trace_failure() noexcept;

// Returns `status`, and if it is success, traces the call. A failure to trace does not fail the call.
template <class Describe>
cudnnStatus_t traced(cudnnStatus_t status, Describe describe) noexcept {
  try {
    if (status == CUDNN_STATUS_SUCCESS && is_tracing()) describe();
  } catch (...) {
    report_trace_failure();
  }
  return status;
}

inline void trace_rnn(cudnnHandle_t handle, const Settings& settings, cudnnRNNDataDescriptor_t x, bool has_steps,
                      const void* hx) noexcept {
  traced(CUDNN_STATUS_SUCCESS, [&] {
    TracedCall call("rnn", handle);
    call.add("has_steps", has_steps ? 1 : 0).add("has_states", hx != nullptr ? 1 : 0).add_rnn(settings, x).write();
  });
}

}  // namespace compat
