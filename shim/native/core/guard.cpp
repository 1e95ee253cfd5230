#include "guard.h"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "library.h"
#include "numbering.h"
#include "v8.h"

namespace compat {
namespace {

using Text = std::array<char, 512>;

struct LastRefusal {
  const char* function = nullptr;
  const char* reason = nullptr;
};
thread_local LastRefusal last_refusal;

bool logging() {
  static const bool enabled = is_set("CUDNN_COMPAT_LOG");
  return enabled;
}

void log_call(const char* function, cudnnStatus_t status, const char* reason) {
  if (status == CUDNN_STATUS_SUCCESS) {
    std::fprintf(stderr, "cudnn-compat: %s: ok\n", function);
    return;
  }
  Text message{};
  if (reason == nullptr) cudnn9().cudnnGetLastErrorString(message.data(), message.size());
  std::fprintf(stderr, "cudnn-compat: %s: %s: %s%s\n", function, v8::status_name(status_on_8(status)),
               reason != nullptr ? reason : "cuDNN 9 refused it. ", message.data());
}

}  // namespace

bool is_set(const char* variable) noexcept {
  const char* value = std::getenv(variable);
  return value != nullptr && *value != '\0' && std::strcmp(value, "0") != 0;
}

void log_note(const char* text) noexcept {
  if (logging()) std::fprintf(stderr, "cudnn-compat: %s\n", text);
}

cudnnStatus_t conclude(const char* function, cudnnStatus_t status, const char* reason) noexcept {
  if (status != CUDNN_STATUS_SUCCESS) last_refusal = {function, reason};
  if (logging()) log_call(function, status, reason);
  return status;
}

// For the Python door: why the core refused this thread's latest call of `function`. Null if it was cuDNN 9 that did.
COMPAT_EXPORT const char* ccompat_refusal_reason(const char* function) {
  const bool is_about_it = last_refusal.function != nullptr && std::strcmp(last_refusal.function, function) == 0;
  return is_about_it ? last_refusal.reason : nullptr;
}

}  // namespace compat
