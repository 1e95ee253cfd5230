// What a tensor or filter descriptor holds, as cuDNN's getter gives it.
//
// A legacy call has up to three descriptors for each step, and the getters alone would add 2% to it. So the core finds
// once where this cuDNN keeps the getter's answer, and reads it from there. Nothing is remembered about a descriptor,
// so a change is seen whoever makes it.
#pragma once

#include <array>

#include "api.h"

namespace compat {

using Dims = std::array<int, CUDNN_DIM_MAX>;

// A view, which lasts until the descriptor changes or this thread asks about another one.
struct Shape {
  cudnnDataType_t type;
  int rank;
  const int* dims;
  const int* strides;  // meaningless for a filter
};

// Neither takes NULL.
Shape shape_of(cudnnTensorDescriptor_t descriptor);
Shape shape_of(cudnnFilterDescriptor_t descriptor);

}  // namespace compat
