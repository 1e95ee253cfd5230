// The one call of CUDA's driver that the translation needs. The core links no CUDA library, so it looks it up.
#include "abi/libraries.h"
#include "platform/platform.h"

namespace compat {

// A call runs in its thread's current context. The driver has cuCtxGetId since CUDA 12.0.
uint64_t context_id(cudnnHandle_t /*handle*/) noexcept {
  static auto* const get_id = [] {
    int (*function)(void* context_or_null, uint64_t* id) = nullptr;
    platform::find_function(platform::open_library(platform::kDriverLibrary), "cuCtxGetId", function);
    return function;
  }();
  uint64_t id = 0;
  return get_id != nullptr && get_id(nullptr, &id) == 0 ? id : 0;
}

}  // namespace compat
