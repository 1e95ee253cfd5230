#include "abi/log.h"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "abi/libraries.h"
#include "abi/numbering.h"
#include "v8.h"

namespace compat {
namespace {

bool is_logging() {
  static const bool is_on = is_switched_on("CUDNN_COMPAT_LOG");
  return is_on;
}

}  // namespace

bool is_switched_on(const char* variable) noexcept {
  const char* value = std::getenv(variable);
  return value != nullptr && *value != '\0' && std::string_view(value) != "0";
}

void print_problem(const char* text) noexcept { std::fprintf(stderr, "cudnn-compat: %s\n", text); }

void log_note(const char* text) noexcept {
  if (is_logging()) print_problem(text);
}

void log_call(const char* function, cudnnStatus_t status, const char* reason) noexcept {
  if (!is_logging()) return;
  if (status == CUDNN_STATUS_SUCCESS) {
    std::fprintf(stderr, "cudnn-compat: %s: ok\n", function);
    return;
  }
  const char* status_name = v8::status_name(status_on_8(status));
  if (reason != nullptr) {
    std::fprintf(stderr, "cudnn-compat: %s: %s: %s\n", function, status_name, reason);
    return;
  }
  std::array<char, 512> message{};
  cudnn9().cudnnGetLastErrorString(message.data(), message.size());
  std::fprintf(stderr, "cudnn-compat: %s: %s: cuDNN 9 refused it. %s\n", function, status_name, message.data());
}

}  // namespace compat
