#include "descriptors/filters.h"

#include "abi/errors.h"
#include "abi/libraries.h"
#include "descriptors/tensors.h"
#include "inline/functions.h"

namespace compat {
namespace {

constexpr Dims kClearedDims = {1, 1, 1, 1, 1, 1, 1, CUDNN_COMPAT_CLEARED_DIMENSION};

struct FilterShape {
  cudnnDataType_t type{};
  cudnnTensorFormat_t format{};
  int rank = 0;
  Dims dims{};
};

FilterShape read_shape(cudnnFilterDescriptor_t descriptor) {
  FilterShape shape;
  check(cudnn9().cudnnGetFilterNdDescriptor(descriptor, CUDNN_DIM_MAX, &shape.type, &shape.format, &shape.rank,
                                            shape.dims.data()));
  return shape;
}

}  // namespace

Filter read_filter(cudnnFilterDescriptor_t descriptor) {
  require(descriptor != nullptr, "the weights' descriptor is NULL");
  const FilterShape shape = read_shape(descriptor);
  Filter filter{shape.type, 0};
  if (shape.rank == 3 && (shape.type == CUDNN_DATA_FLOAT || shape.type == CUDNN_DATA_HALF)) {
    // This is the common case. Computing the size here saves a call into cuDNN.
    filter.bytes = element_bytes(shape.type) * shape.dims[0] * shape.dims[1] * shape.dims[2];
  } else if (cudnn_compat_is_cleared(descriptor) == 0) {
    check(cudnn9().cudnnGetFilterSizeInBytes(descriptor, &filter.bytes));
  }
  return filter;
}

void clear_filter(cudnnFilterDescriptor_t descriptor) {
  if (read_shape(descriptor).rank == 0) return;
  check(cudnn9().cudnnSetFilterNdDescriptor(descriptor, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, CUDNN_DIM_MAX,
                                            kClearedDims.data()));
}

}  // namespace compat
