// A test double for libcudnn.so.9. It keeps descriptors and records calls. It computes nothing, and proves no number.
#pragma once

#include <cudnn.h>

#include <array>

struct cudnnContext {
  cudaStream_t stream;
};

struct cudnnRNNStruct {
  cudnnRNNAlgo_t algo;
  cudnnRNNMode_t cell;
  cudnnRNNBiasMode_t bias;
  cudnnDirectionMode_t direction;
  cudnnRNNInputMode_t input_mode;
  cudnnDataType_t type;
  cudnnDataType_t precision;
  cudnnMathType_t math;
  int width;
  int hidden;
  int projection;
  int layers;
  cudnnDropoutDescriptor_t dropout;
  unsigned flags;
  cudnnRNNClipMode_t clip_mode;
  cudnnNanPropagation_t clip_nan;
  double clip_low;
  double clip_high;
  int built_batch;
};

struct cudnnRNNDataStruct {
  cudnnDataType_t type;
  cudnnRNNDataLayout_t layout;
  int steps;
  int batch;
  int width;
  std::array<int, 16> lengths;
};

struct cudnnTensorStruct {
  cudnnDataType_t type;
  int rank;
  std::array<int, CUDNN_DIM_MAX> dims;
  std::array<int, CUDNN_DIM_MAX> strides;
  std::array<int, 24> rest;
};

struct cudnnFilterStruct : cudnnTensorStruct {};

namespace stand_in {

// The latest forward or backward call on this thread.
struct Call {
  int mode;  // fwdMode or addGrad
  const void* device_lengths;
  cudnnRNNStruct rnn;
  cudnnRNNDataStruct x;
  cudnnRNNDataStruct y;
  cudnnTensorStruct h;
  cudnnTensorStruct c;
  std::array<const void*, 12> pointers;  // every data pointer, in the order of the prototype
  std::array<size_t, 3> sizes;           // weights, workspace, reserve space
};

constexpr size_t kInferenceWorkspace = 300;
constexpr size_t kTrainingWorkspace = 200;
constexpr size_t kReserveSpace = 100;

const Call& last_call();
long live_descriptors();
// How often a descriptor has been created, set or built.
long changes();
long getter_calls();
// Forward calls on this thread.
long forward_calls();
// Keeps strides in a form that only the getter understands, as some later cuDNN might.
void hide_strides(bool should_hide);

}  // namespace stand_in
