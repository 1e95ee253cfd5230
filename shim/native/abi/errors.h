// Inside the core, a failure is an exception. abi/guard.h turns it into a status at the C boundary.
#pragma once

#include <exception>

#include "api.h"

namespace compat {

// A call was refused, either by the core or by cuDNN 9.
class Refusal : public std::exception {
 public:
  // `reason` must be a string literal. It is null if cuDNN 9 refused the call.
  Refusal(cudnnStatus_t status, const char* reason) : status_(status), reason_(reason) {}
  [[nodiscard]] cudnnStatus_t status() const { return status_; }
  [[nodiscard]] const char* reason() const { return reason_; }

 private:
  cudnnStatus_t status_;
  const char* reason_;
};

// Refuses the call unless the condition holds.
inline void require(bool condition, const char* reason, cudnnStatus_t status = CUDNN_STATUS_BAD_PARAM) {
  if (!condition) throw Refusal(status, reason);
}

// Refuses the call with CUDNN_STATUS_NOT_SUPPORTED unless the condition holds.
inline void require_supported(bool condition, const char* reason) {
  require(condition, reason, CUDNN_STATUS_NOT_SUPPORTED);
}

// Refuses the call if any of the pointers is NULL.
template <class... Pointers>
void require_given(const Pointers*... pointers) {
  require((... && (pointers != nullptr)), "a handle, descriptor or result pointer is NULL");
}

// Passes on the failure of a call to cuDNN 9.
inline void check(cudnnStatus_t status) {
  if (status != CUDNN_STATUS_SUCCESS) throw Refusal(status, nullptr);
}

}  // namespace compat
