// No call of cuDNN 9's can take a filter's dimensions away again. So a cleared descriptor holds a shape that no program
// would use, and the three getters report that shape as none.
#include "filters.h"

#include <algorithm>

#include "impl.h"
#include "library.h"
#include "shapes.h"
#include "tensors.h"

namespace compat {
namespace {

constexpr Dims kCleared = {1, 1, 1, 1, 1, 1, 1, 0x0C1EA4ED};

bool is_cleared(cudnnFilterDescriptor_t descriptor) {
  const Shape shape = shape_of(descriptor);
  return shape.rank == CUDNN_DIM_MAX && std::equal(kCleared.begin(), kCleared.end(), shape.dims);
}

}  // namespace

Filter read_filter(cudnnFilterDescriptor_t descriptor) {
  require(descriptor != nullptr, "the weights' descriptor is NULL");
  const Shape shape = shape_of(descriptor);
  Filter filter{shape.type, 0};
  if (shape.rank == 3 && (shape.type == CUDNN_DATA_FLOAT || shape.type == CUDNN_DATA_HALF)) {  // the usual, at no call
    filter.bytes = element_bytes(shape.type) * shape.dims[0] * shape.dims[1] * shape.dims[2];
  } else {
    impl::cudnnGetFilterSizeInBytes(descriptor, &filter.bytes);
  }
  return filter;
}

void clear_filter(cudnnFilterDescriptor_t descriptor) {
  if (shape_of(descriptor).rank == 0) return;
  check(cudnn9().cudnnSetFilterNdDescriptor(descriptor, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, CUDNN_DIM_MAX,
                                            kCleared.data()));
}

void impl::cudnnGetFilterNdDescriptor(cudnnFilterDescriptor_t filterDesc, int nbDimsRequested,
                                      cudnnDataType_t* dataType, cudnnTensorFormat_t* format, int* nbDims,
                                      int* filterDimA) {
  check(cudnn9().cudnnGetFilterNdDescriptor(filterDesc, nbDimsRequested, dataType, format, nbDims, filterDimA));
  if (!is_cleared(filterDesc)) return;
  if (nbDims != nullptr) *nbDims = 0;
  if (filterDimA != nullptr) std::fill_n(filterDimA, std::min<int>(nbDimsRequested, CUDNN_DIM_MAX), 0);
}

void impl::cudnnGetFilter4dDescriptor(cudnnFilterDescriptor_t filterDesc, cudnnDataType_t* dataType,
                                      cudnnTensorFormat_t* format, int* k, int* c, int* h, int* w) {
  if (filterDesc == nullptr || !is_cleared(filterDesc)) {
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
  if (is_cleared(filterDesc)) *size = 0;
}

}  // namespace compat
