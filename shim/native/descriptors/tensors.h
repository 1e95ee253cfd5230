// Reads the caller's tensor descriptors. Nothing is remembered about one, so a change is seen whoever makes it.
#pragma once

#include <array>

#include "api.h"

namespace compat {

using Dims = std::array<int, CUDNN_DIM_MAX>;

// A tensor descriptor as cuDNN's getter reports it. One that was never set has a rank of 0 and dimensions of 0.
struct Tensor {
  cudnnDataType_t type{};
  int rank = 0;
  Dims dims{};
  Dims strides{};
};

// Refuses a NULL descriptor.
Tensor read_tensor(cudnnTensorDescriptor_t descriptor);
// Refuses a NULL descriptor, and a tensor with gaps between its elements.
Tensor read_packed_tensor(cudnnTensorDescriptor_t descriptor);

// Refuses a type that an RNN cannot have.
void require_rnn_type(cudnnDataType_t type);
// Returns the size of one element. Refuses a type that an RNN cannot have.
size_t element_bytes(cudnnDataType_t type);

}  // namespace compat
