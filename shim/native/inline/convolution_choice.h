/* cuDNN 7's queries for one convolution algorithm under a workspace limit.
 *
 * This is C, so that the vendored header can hold it and a project that needs nothing else compiles no C++. The core
 * includes it too. CUDNN_COMPAT_REAL(name) gives the real library's function, and CUDNN_COMPAT_REFUSAL(status, reason)
 * a status. */
#pragma once

#include <stddef.h>

enum { CUDNN_COMPAT_MOST_ALGORITHMS = 32 };

/* Defines a query that takes the best algorithm whose workspace fits. The three differ only in their types.
 *
 * A ranked entry's own size may be for another math type. The caller will keep its own, so the size is asked again.
 * If no ranked algorithm fits, the rest are tried in order. The three preference enums have the same values. */
#define CUDNN_COMPAT_DEFINE_CHOICE(Pass, Short, COUNT, First, Second, Result)                                          \
  static inline cudnnStatus_t cudnn_compat_GetConvolution##Pass##Algorithm(                                            \
      cudnnHandle_t handle, First first, Second second, cudnnConvolutionDescriptor_t convolution, Result result,       \
      cudnnConvolution##Short##Preference_t preference, size_t limit, cudnnConvolution##Short##Algo_t* chosen) {       \
    cudnnConvolution##Short##AlgoPerf_t ranking[CUDNN_COMPAT_MOST_ALGORITHMS];                                         \
    cudnnStatus_t status;                                                                                              \
    int ranked = 0;                                                                                                    \
    int place;                                                                                                         \
    if (!chosen) return CUDNN_COMPAT_REFUSAL(CUDNN_STATUS_BAD_PARAM, "the result pointer is NULL");                    \
    if ((unsigned)preference > CUDNN_CONVOLUTION_FWD_SPECIFY_WORKSPACE_LIMIT) {                                        \
      return CUDNN_COMPAT_REFUSAL(CUDNN_STATUS_BAD_PARAM, "unknown preference");                                       \
    }                                                                                                                  \
    if ((int)preference == CUDNN_CONVOLUTION_FWD_NO_WORKSPACE) limit = 0;                                              \
    if ((int)preference == CUDNN_CONVOLUTION_FWD_PREFER_FASTEST) limit = (size_t)-1;                                   \
    status = CUDNN_COMPAT_REAL(cudnnGetConvolution##Pass##Algorithm_v7)(                                               \
        handle, first, second, convolution, result, CUDNN_COMPAT_MOST_ALGORITHMS, &ranked, ranking);                   \
    if (status != CUDNN_STATUS_SUCCESS) return status;                                                                 \
    for (place = 0; place < ranked + (int)(COUNT); ++place) {                                                          \
      const cudnnConvolution##Short##Algo_t algorithm =                                                                \
          place < ranked ? ranking[place].algo : (cudnnConvolution##Short##Algo_t)(place - ranked);                    \
      size_t bytes = 0;                                                                                                \
      if (place < ranked && ranking[place].status != CUDNN_STATUS_SUCCESS) continue;                                   \
      status = CUDNN_COMPAT_REAL(cudnnGetConvolution##Pass##WorkspaceSize)(handle, first, second, convolution, result, \
                                                                           algorithm, &bytes);                         \
      if (status == CUDNN_STATUS_SUCCESS && bytes <= limit) {                                                          \
        *chosen = algorithm;                                                                                           \
        return status;                                                                                                 \
      }                                                                                                                \
    }                                                                                                                  \
    return CUDNN_COMPAT_REFUSAL(CUDNN_STATUS_NOT_SUPPORTED, "no algorithm runs this within the workspace limit");      \
  }

CUDNN_COMPAT_DEFINE_CHOICE(Forward, Fwd, CUDNN_CONVOLUTION_FWD_ALGO_COUNT, cudnnTensorDescriptor_t,
                           cudnnFilterDescriptor_t, cudnnTensorDescriptor_t)
CUDNN_COMPAT_DEFINE_CHOICE(BackwardData, BwdData, CUDNN_CONVOLUTION_BWD_DATA_ALGO_COUNT, cudnnFilterDescriptor_t,
                           cudnnTensorDescriptor_t, cudnnTensorDescriptor_t)
CUDNN_COMPAT_DEFINE_CHOICE(BackwardFilter, BwdFilter, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_COUNT, cudnnTensorDescriptor_t,
                           cudnnTensorDescriptor_t, cudnnFilterDescriptor_t)
