// No call of cuDNN 9's can take a filter's dimensions away again. So a cleared descriptor holds a shape that no program
// would use, and the three getters below report that shape as none.
#include "descriptors/filters.h"

#include <algorithm>

#include "abi/errors.h"
#include "abi/libraries.h"
#include "descriptors/tensors.h"
#include "impl.h"

namespace compat {
namespace {

constexpr Dims kClearedDims = {1, 1, 1, 1, 1, 1, 1, 0x0C1EA4ED};

struct FilterShape {
  cudnnDataType_t type{};
  cudnnTensorFormat_t format{};
  int rank = 0;
  Dims dims{};

  [[nodiscard]] bool is_cleared() const { return rank == CUDNN_DIM_MAX && dims == kClearedDims; }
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
  } else if (!shape.is_cleared()) {
    check(cudnn9().cudnnGetFilterSizeInBytes(descriptor, &filter.bytes));
  }
  return filter;
}

void clear_filter(cudnnFilterDescriptor_t descriptor) {
  if (read_shape(descriptor).rank == 0) return;
  check(cudnn9().cudnnSetFilterNdDescriptor(descriptor, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, CUDNN_DIM_MAX,
                                            kClearedDims.data()));
}

void impl::cudnnGetFilterNdDescriptor(cudnnFilterDescriptor_t filterDesc, int nbDimsRequested,
                                      cudnnDataType_t* dataType, cudnnTensorFormat_t* format, int* nbDims,
                                      int* filterDimA) {
  check(cudnn9().cudnnGetFilterNdDescriptor(filterDesc, nbDimsRequested, dataType, format, nbDims, filterDimA));
  if (!read_shape(filterDesc).is_cleared()) return;
  if (nbDims != nullptr) *nbDims = 0;
  if (filterDimA != nullptr) std::fill_n(filterDimA, std::min<int>(nbDimsRequested, CUDNN_DIM_MAX), 0);
}

void impl::cudnnGetFilter4dDescriptor(cudnnFilterDescriptor_t filterDesc, cudnnDataType_t* dataType,
                                      cudnnTensorFormat_t* format, int* k, int* c, int* h, int* w) {
  if (filterDesc == nullptr || !read_shape(filterDesc).is_cleared()) {
    check(cudnn9().cudnnGetFilter4dDescriptor(filterDesc, dataType, format, k, c, h, w));
    return;
  }
  require_given(dataType, format, k, c, h, w);
  *dataType = CUDNN_DATA_FLOAT;
  *format = CUDNN_TENSOR_NCHW;
  *k = *c = *h = *w = 0;
}

void impl::cudnnGetFilterSizeInBytes(cudnnFilterDescriptor_t filterDesc, size_t* size) {
  check(cudnn9().cudnnGetFilterSizeInBytes(filterDesc, size));
  if (read_shape(filterDesc).is_cleared()) *size = 0;
}

}  // namespace compat
