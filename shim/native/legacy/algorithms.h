// The objects behind cudnnAlgorithmDescriptor_t and cudnnAlgorithmPerformance_t, which cuDNN 9 does not have.
#pragma once

#include "api.h"

struct cudnnAlgorithmStruct {
  cudnnAlgorithm_t value{};
};

struct cudnnAlgorithmPerformanceStruct {
  // A record is created with a descriptor of its own. `algorithm` is that one until the caller sets another.
  cudnnAlgorithmDescriptor_t original = nullptr;
  cudnnAlgorithmDescriptor_t algorithm = nullptr;
  cudnnStatus_t status = CUDNN_STATUS_SUCCESS;
  float time = 0;
  size_t memory = 0;
};
