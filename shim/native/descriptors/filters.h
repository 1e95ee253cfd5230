// Reads and clears filter descriptors, which the legacy calls use to describe weights.
#pragma once

#include "api.h"

namespace compat {

struct Filter {
  cudnnDataType_t type;
  size_t bytes;  // This is 0 for a descriptor that is not set.
};

// Refuses a NULL descriptor.
Filter read_filter(cudnnFilterDescriptor_t descriptor);

// Makes a descriptor read as one that was never set, with no dimensions. That is how cuDNN 8 reports a missing matrix.
void clear_filter(cudnnFilterDescriptor_t descriptor);

}  // namespace compat
