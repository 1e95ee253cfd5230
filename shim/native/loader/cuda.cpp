// The two calls of CUDA's driver that the translation needs. The core links no CUDA library, so it looks them up.
#include "abi/libraries.h"
#include "platform/platform.h"

namespace compat {
namespace {

template <class Function>
Function* driver_function(const char* name) {
  Function* function = nullptr;
  platform::find_function(platform::open_library(platform::kDriverLibrary), name, function);
  return function;
}

}  // namespace

bool synchronize_stream(cudaStream_t stream) noexcept {
  static auto* const synchronize = driver_function<int(cudaStream_t)>("cuStreamSynchronize");
  return synchronize != nullptr && synchronize(stream) == 0;
}

uint64_t current_context_id() noexcept {
  // The driver has this call since CUDA 12.0. It takes a null context to mean the current one.
  static auto* const get_id = driver_function<int(void*, uint64_t*)>("cuCtxGetId");
  uint64_t id = 0;
  return get_id != nullptr && get_id(nullptr, &id) == 0 ? id : 0;
}

}  // namespace compat
