// The C boundary. Inside the core a failure is an exception; here it becomes a status and a line in the log.
#pragma once

#include <exception>
#include <new>

#include "api.h"

#define COMPAT_EXPORT extern "C" __attribute__((visibility("default")))

namespace compat {

class Refusal : public std::exception {
 public:
  // `reason` must outlive the call. It is null where cuDNN 9 refused, not the core.
  Refusal(cudnnStatus_t status, const char* reason) : status_(status), reason_(reason) {}
  [[nodiscard]] cudnnStatus_t status() const { return status_; }
  [[nodiscard]] const char* reason() const { return reason_; }

 private:
  cudnnStatus_t status_;
  const char* reason_;
};

inline void require(bool condition, const char* reason, cudnnStatus_t status = CUDNN_STATUS_BAD_PARAM) {
  if (!condition) throw Refusal(status, reason);
}

inline void support(bool condition, const char* reason) { require(condition, reason, CUDNN_STATUS_NOT_SUPPORTED); }

template <class... Pointers>
void require_given(const Pointers*... pointers) {
  require((... && (pointers != nullptr)), "a handle, descriptor or result pointer is NULL");
}

// Passes on the failure of a call to cuDNN 9.
inline void check(cudnnStatus_t status) {
  if (status != CUDNN_STATUS_SUCCESS) throw Refusal(status, nullptr);
}

// Whether an environment variable is there, and is neither empty nor 0.
bool is_set(const char* variable) noexcept;

// A line in the log, if that is on.
void log_note(const char* text) noexcept;

// Logs a call's outcome, keeps the reason for a failure, and returns `status`.
cudnnStatus_t conclude(const char* function, cudnnStatus_t status, const char* reason) noexcept;

template <class Body>
cudnnStatus_t guard(const char* function, Body body) noexcept {
  try {
    body();
    return conclude(function, CUDNN_STATUS_SUCCESS, nullptr);
  } catch (const Refusal& refusal) {
    return conclude(function, refusal.status(), refusal.reason());
  } catch (const std::bad_alloc&) {
    return conclude(function, CUDNN_STATUS_ALLOC_FAILED, "out of host memory");
  } catch (...) {
    return conclude(function, CUDNN_STATUS_INTERNAL_ERROR, "unexpected exception");
  }
}

}  // namespace compat
