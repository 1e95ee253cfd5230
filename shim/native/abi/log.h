// What the core prints, and the environment variables that switch things on.
#pragma once

#include "api.h"

namespace compat {

// Returns whether an environment variable is set to anything but 0 or the empty string.
bool is_switched_on(const char* variable) noexcept;

// Prints a line on standard error, whether or not the log is on.
void print_problem(const char* text) noexcept;

// Prints a line on standard error if CUDNN_COMPAT_LOG is on.
void log_note(const char* text) noexcept;

// Prints how a call ended if CUDNN_COMPAT_LOG is on. `reason` is null unless the core itself refused the call.
void log_call(const char* function, cudnnStatus_t status, const char* reason) noexcept;

}  // namespace compat
