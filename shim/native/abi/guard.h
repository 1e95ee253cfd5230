// The C boundary. No exception may cross it, so each exported function runs its body inside guard().
#pragma once

#include <new>

#include "abi/errors.h"

namespace compat {

// Logs how a call ended, remembers the reason for a failure, and returns `status`.
cudnnStatus_t finish_call(const char* function, cudnnStatus_t status, const char* reason) noexcept;

// Runs the body of an exported function, and returns the status for whatever it threw.
template <class Body>
cudnnStatus_t guard(const char* function, Body body) noexcept {
  try {
    body();
    return finish_call(function, CUDNN_STATUS_SUCCESS, nullptr);
  } catch (const Refusal& refusal) {
    return finish_call(function, refusal.status(), refusal.reason());
  } catch (const std::bad_alloc&) {
    return finish_call(function, CUDNN_STATUS_ALLOC_FAILED, "out of host memory");
  } catch (...) {
    return finish_call(function, CUDNN_STATUS_INTERNAL_ERROR, "unexpected exception");
  }
}

}  // namespace compat
