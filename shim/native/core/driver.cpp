#include "driver.h"

#include <dlfcn.h>

#include <optional>
#include <type_traits>

namespace compat {
namespace {

std::optional<Driver> load() noexcept {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return std::nullopt;
  bool is_complete = true;
  const auto find = [&](auto& function, const char* name) {
    function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(dlsym(library, name));
    is_complete = is_complete && function != nullptr;
  };
  Driver found{};
  find(found.current_context, "cuCtxGetCurrent");
  find(found.set_context, "cuCtxSetCurrent");
  find(found.context_id, "cuCtxGetId");
  find(found.pointer_attribute, "cuPointerGetAttribute");
  find(found.create_stream, "cuStreamCreate");
  find(found.destroy_stream, "cuStreamDestroy_v2");
  find(found.is_capturing, "cuStreamIsCapturing");
  find(found.begin_capture, "cuStreamBeginCapture_v2");
  find(found.end_capture, "cuStreamEndCapture");
  find(found.nodes, "cuGraphGetNodes");
  find(found.node_type, "cuGraphNodeGetType");
  find(found.copy_parameters, "cuGraphMemcpyNodeGetParams");
  find(found.destroy_graph, "cuGraphDestroy");
  find(found.instantiate, "cuGraphInstantiateWithFlags");
  find(found.launch, "cuGraphLaunch");
  find(found.destroy_executable, "cuGraphExecDestroy");
  find(found.create_event, "cuEventCreate");
  find(found.record_event, "cuEventRecord");
  find(found.elapsed, "cuEventElapsedTime");
  find(found.destroy_event, "cuEventDestroy_v2");
  find(found.exchange_capture_mode, "cuThreadExchangeStreamCaptureMode");
  return is_complete ? std::optional(found) : std::nullopt;
}

}  // namespace

const Driver* driver() noexcept {
  static const std::optional<Driver> loaded = load();
  return loaded ? &*loaded : nullptr;
}

}  // namespace compat
