// Gives cuDNN 9's statuses the numbers that a program built for cuDNN 8 expects.
#pragma once

#include "api.h"

namespace compat {

cudnnStatus_t status_on_8(cudnnStatus_t status) noexcept;

// Renumbers the status of a call that ranks convolution algorithms, and the status inside each of its results.
template <class Result>
cudnnStatus_t ranking_on_8(cudnnStatus_t status, const int* count, Result* results) noexcept {
  if (status == CUDNN_STATUS_SUCCESS && count != nullptr && results != nullptr) {
    for (int i = 0; i < *count; ++i) results[i].status = status_on_8(results[i].status);
  }
  return status_on_8(status);
}

}  // namespace compat
