// All that the translation needs from NVIDIA's libraries. The files in loader/ define these functions, so the
// translation does not know how the libraries were found.
#pragma once

#include <cstdint>

#include "api.h"

namespace compat {

// Returns cuDNN 9's functions, and loads the library at the first call. Every pointer in the table can be called: a
// function that could not be loaded returns CUDNN_STATUS_NOT_INITIALIZED.
const Cudnn9& cudnn9() noexcept;

// Waits for the work on a stream. Returns false if that fails, or if there is no driver.
bool synchronize_stream(cudaStream_t stream) noexcept;

// Returns a number that tells this thread's CUDA context from every other in the process, or 0 if that is not known.
uint64_t current_context_id() noexcept;

}  // namespace compat
