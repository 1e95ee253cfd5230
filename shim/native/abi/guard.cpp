#include "abi/guard.h"

#include <cstring>

#include "abi/export.h"
#include "abi/log.h"

namespace compat {
namespace {

struct LastRefusal {
  const char* function = nullptr;
  const char* reason = nullptr;
};
thread_local LastRefusal last_refusal;

}  // namespace

cudnnStatus_t finish_call(const char* function, cudnnStatus_t status, const char* reason) noexcept {
  if (status != CUDNN_STATUS_SUCCESS) last_refusal = {function, reason};
  log_call(function, status, reason);
  return status;
}

// Tells the Python bindings why the core refused this thread's latest call of `function`. Returns null if it was
// cuDNN 9 that refused.
COMPAT_EXPORT const char* ccompat_refusal_reason(const char* function) {
  const bool is_same_function = last_refusal.function != nullptr && std::strcmp(last_refusal.function, function) == 0;
  return is_same_function ? last_refusal.reason : nullptr;
}

}  // namespace compat
