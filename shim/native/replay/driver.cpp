#include "replay/driver.h"

#include "platform/platform.h"

namespace compat::replay {
namespace {

std::optional<Driver> load() noexcept {
  platform::Library library = platform::open_library(platform::kDriverLibrary);
  bool is_complete = true;
  const auto find = [&](auto& function, const char* name) {
    if (!platform::find_function(library, name, function)) is_complete = false;
  };
  Driver found{};
  find(found.current_context, "cuCtxGetCurrent");
  find(found.set_context, "cuCtxSetCurrent");
  find(found.context_id, "cuCtxGetId");
  find(found.current_device, "cuCtxGetDevice");
  find(found.primary_state, "cuDevicePrimaryCtxGetState");
  find(found.retain_primary, "cuDevicePrimaryCtxRetain");
  find(found.release_primary, "cuDevicePrimaryCtxRelease_v2");
  find(found.context_resource, "cuCtxGetDevResource");
  find(found.describe_resources, "cuDevResourceGenerateDesc");
  find(found.create_green, "cuGreenCtxCreate");
  find(found.context_of_green, "cuCtxFromGreenCtx");
  find(found.destroy_green, "cuGreenCtxDestroy");
  find(found.synchronize, "cuCtxSynchronize");
  find(found.pointer_attribute, "cuPointerGetAttribute");
  find(found.create_stream, "cuStreamCreate");
  find(found.destroy_stream, "cuStreamDestroy_v2");
  find(found.is_capturing, "cuStreamIsCapturing");
  find(found.begin_capture, "cuStreamBeginCapture_v2");
  find(found.end_capture, "cuStreamEndCapture");
  find(found.nodes, "cuGraphGetNodes");
  find(found.dependencies, "cuGraphNodeGetDependencies");
  find(found.dependents, "cuGraphNodeGetDependentNodes");
  find(found.node_type, "cuGraphNodeGetType");
  find(found.copy_parameters, "cuGraphMemcpyNodeGetParams");
  find(found.memset_parameters, "cuGraphMemsetNodeGetParams");
  find(found.add_kernel, "cuGraphAddKernelNode");
  find(found.add_edges, "cuGraphAddDependencies");
  find(found.destroy_node, "cuGraphDestroyNode");
  find(found.destroy_graph, "cuGraphDestroy");
  find(found.instantiate, "cuGraphInstantiateWithFlags");
  find(found.launch, "cuGraphLaunch");
  find(found.destroy_executable, "cuGraphExecDestroy");
  find(found.load_library, "cuLibraryLoadData");
  find(found.library_kernel, "cuLibraryGetKernel");
  find(found.kernel_function, "cuKernelGetFunction");
  find(found.exchange_capture_mode, "cuThreadExchangeStreamCaptureMode");
  return is_complete ? std::optional(found) : std::nullopt;
}

}  // namespace

const Driver* driver() noexcept {
  static const std::optional<Driver> loaded = load();
  return loaded ? &*loaded : nullptr;
}

std::optional<std::vector<void*>> list_nodes(NodeQuery query, void* graph_or_node) {
  size_t count = 0;
  if (query(graph_or_node, nullptr, &count) != 0) return std::nullopt;
  std::vector<void*> nodes(count);
  if (count > 0 && query(graph_or_node, nodes.data(), &count) != 0) return std::nullopt;
  return nodes;
}

NodeType type_of(void* node) {
  NodeType type = kUnknownNode;
  driver()->node_type(node, &type);
  return type;
}

}  // namespace compat::replay
