// What the core needs to know about the caller's tensor, filter and RNN data descriptors.
#pragma once

#include <array>
#include <vector>

#include "api.h"

namespace compat {

// cuDNN 8's RNN calls read the first three dimensions and ignore any more.
struct Tensor {
  cudnnDataType_t type;
  std::array<int, 3> dims;  // zeros for a descriptor that was never set
  bool is_packed;
};

Tensor read_any(cudnnTensorDescriptor_t descriptor);
// Refuses a tensor with gaps.
Tensor read_packed(cudnnTensorDescriptor_t descriptor);

// The sequences of a batch, in any layout.
struct Sequences {
  cudnnDataType_t type{};
  cudnnRNNDataLayout_t layout{};
  int steps = 0;
  int batch = 0;
  int width = 0;
  uint64_t fill = 0;  // the bits of the padding's value
};

// Reads the lengths too, if `lengths` is given.
Sequences read_sequences(cudnnRNNDataDescriptor_t descriptor, std::vector<int>* lengths = nullptr);

// Refuses a type that an RNN cannot have.
size_t element_bytes(cudnnDataType_t type);

}  // namespace compat
