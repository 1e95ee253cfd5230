/* cuDNN 8 reports an RNN's missing matrix as a filter with no dimensions, and no call of cuDNN 9's can take a filter's
 * dimensions away again. So a cleared descriptor holds a shape that no program would use, and these getters report
 * that shape as none.
 *
 * This is C, so that calling a getter does not make a project need the vendored C++. The core includes it too. */
#pragma once

#include <stddef.h>

/* A cleared filter has the most dimensions that there can be, and this is the last. The others are 1. */
enum { CUDNN_COMPAT_CLEARED_DIMENSION = 0x0C1EA4ED };

static inline int cudnn_compat_is_cleared(cudnnFilterDescriptor_t filter) {
  cudnnDataType_t type;
  cudnnTensorFormat_t format;
  int rank = 0;
  int dims[CUDNN_DIM_MAX] = {0};
  if (filter) CUDNN_COMPAT_REAL(cudnnGetFilterNdDescriptor)(filter, CUDNN_DIM_MAX, &type, &format, &rank, dims);
  return rank == CUDNN_DIM_MAX && dims[CUDNN_DIM_MAX - 1] == CUDNN_COMPAT_CLEARED_DIMENSION;
}

static inline cudnnStatus_t cudnn_compat_GetFilterNdDescriptor(cudnnFilterDescriptor_t filter, int requested,
                                                               cudnnDataType_t* type, cudnnTensorFormat_t* format,
                                                               int* rank, int* dims) {
  const cudnnStatus_t status =
      CUDNN_COMPAT_REAL(cudnnGetFilterNdDescriptor)(filter, requested, type, format, rank, dims);
  int index;
  if (status != CUDNN_STATUS_SUCCESS || !cudnn_compat_is_cleared(filter)) return status;
  if (rank) *rank = 0;
  for (index = 0; dims && index < requested && index < (int)CUDNN_DIM_MAX; ++index) dims[index] = 0;
  return status;
}

static inline cudnnStatus_t cudnn_compat_GetFilter4dDescriptor(cudnnFilterDescriptor_t filter, cudnnDataType_t* type,
                                                               cudnnTensorFormat_t* format, int* k, int* c, int* h,
                                                               int* w) {
  if (!cudnn_compat_is_cleared(filter)) {
    return CUDNN_COMPAT_REAL(cudnnGetFilter4dDescriptor)(filter, type, format, k, c, h, w);
  }
  if (!type || !format || !k || !c || !h || !w) return CUDNN_STATUS_BAD_PARAM;
  *type = CUDNN_DATA_FLOAT;
  *format = CUDNN_TENSOR_NCHW;
  *k = *c = *h = *w = 0;
  return CUDNN_STATUS_SUCCESS;
}

static inline cudnnStatus_t cudnn_compat_GetFilterSizeInBytes(cudnnFilterDescriptor_t filter, size_t* size) {
  const cudnnStatus_t status = CUDNN_COMPAT_REAL(cudnnGetFilterSizeInBytes)(filter, size);
  if (status == CUDNN_STATUS_SUCCESS && cudnn_compat_is_cleared(filter)) *size = 0;
  return status;
}
