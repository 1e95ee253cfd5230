// Reads the caller's RNN data descriptors.
#pragma once

#include <vector>

#include "api.h"

namespace compat {

// The sequences of one batch, in any layout.
struct Sequences {
  cudnnDataType_t type{};
  cudnnRNNDataLayout_t layout{};
  int steps = 0;
  int batch = 0;
  int width = 0;
  uint64_t padding_bits = 0;  // This holds the padding's value, in the data's own type.
};

// Refuses a descriptor that is NULL or was never set. If `lengths` is given, it gets the length of each sequence.
Sequences read_sequences(cudnnRNNDataDescriptor_t descriptor, std::vector<int>* lengths = nullptr);

}  // namespace compat
