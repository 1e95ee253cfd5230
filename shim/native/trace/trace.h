// Writes the shapes and settings of a program's calls to a file, for `verify --trace`. It never reads device memory.
//
// This is the only header of the folder that other code includes.
#pragma once

#include <string>

#include "rnn/settings.h"

namespace compat::trace {

bool is_on();

// One call, as a line of JSON. Each overload of add() takes one of the call's arguments, under its parameter's name.
class Line {
 public:
  Line(const char* function, cudnnHandle_t handle);
  Line& add(const char* name, int value);
  Line& add(const char* name, double value);
  Line& add(const char* name, cudnnTensorDescriptor_t descriptor);
  Line& add(const char* name, cudnnFilterDescriptor_t descriptor);
  Line& add(const char* name, cudnnConvolutionDescriptor_t descriptor);
  Line& add(const char* name, cudnnPoolingDescriptor_t descriptor);
  Line& add(const char* name, cudnnLRNDescriptor_t descriptor);
  Line& add(const char* name, cudnnDropoutDescriptor_t descriptor);
  Line& add(const char* name, cudnnActivationDescriptor_t descriptor);
  Line& add(const char* name, cudnnCTCLossDescriptor_t descriptor);
  Line& add_rnn(const Settings& settings, cudnnRNNDataDescriptor_t x);
  Line& field(const char* name, const std::string& json);
  // Adds the line to the trace, unless this process has already written the same one.
  void write();

 private:
  cudnnHandle_t handle_;
  std::string text_;
};

// Each of these takes the arguments of one of the graph API's calls, once that has succeeded.
void after_create(cudnnBackendDescriptorType_t type, const cudnnBackendDescriptor_t* created);
void after_set(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
               int64_t count, const void* values);
void after_get(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
               int64_t requested, const int64_t* count, const void* values);
void after_execute(cudnnHandle_t handle, cudnnBackendDescriptor_t plan, cudnnBackendDescriptor_t data);

// Says on standard error that a call could not be traced.
void report_failure() noexcept;

// Calls `write_line` if tracing is on and the call succeeded, and returns `status`. A failure to trace is reported, but
// it does not fail the call.
template <class WriteLine>
cudnnStatus_t on_success(cudnnStatus_t status, WriteLine write_line) noexcept {
  try {
    if (status == CUDNN_STATUS_SUCCESS && is_on()) write_line();
  } catch (...) {
    report_failure();
  }
  return status;
}

}  // namespace compat::trace
