// The objects behind cudnnAlgorithmDescriptor_t and cudnnAlgorithmPerformance_t, which cuDNN 9 does not have.
#pragma once

#include "api.h"

struct cudnnAlgorithmStruct {
  cudnnAlgorithm_t value{};
};

struct cudnnAlgorithmPerformanceStruct {
  cudnnAlgorithmDescriptor_t first = nullptr;      // the one that it was created with
  cudnnAlgorithmDescriptor_t algorithm = nullptr;  // `first`, or the caller's in its place
  cudnnStatus_t status = CUDNN_STATUS_SUCCESS;
  float time = 0;
  size_t memory = 0;
};
