#include "replay/graph.h"

#include <algorithm>
#include <future>
#include <system_error>

#include "abi/log.h"
#include "replay/driver.h"
#include "replay/memset_nodes.h"

namespace compat::replay {
namespace {

constexpr int kRelaxedCapture = 2;

bool copies_from_device(void* node) {
  constexpr int kDeviceMemory = 2;
  constexpr int kUnifiedMemory = 4;
  constexpr int kMemoryTypeAttribute = 2;
  CopyNode copy{};
  if (driver()->copy_parameters(node, &copy) != 0) return false;
  if (copy.source_type == kUnifiedMemory) {
    driver()->pointer_attribute(&copy.source_type, kMemoryTypeAttribute, copy.device_source);
  }
  return copy.source_type == kDeviceMemory;
}

// A graph would read host memory each time that it runs. By then that memory may have changed, or be gone.
bool is_independent_of_host(void* node) {
  const NodeType type = type_of(node);
  if (type == kCopy) return copies_from_device(node);
  return type == kKernel || type == kMemset || type == kEmpty || type == kAllocate || type == kFree;
}

// Returns the graph of the call, or null if the call or the capture fails.
void* record(const CaptureContext& context, const DirectCall& direct_call) {
  const Driver& cuda = *driver();
  if (cuda.begin_capture(context.stream(), kRelaxedCapture) != 0) return nullptr;
  const cudnnStatus_t status = direct_call(context.handle());
  void* graph = nullptr;
  if (cuda.end_capture(context.stream(), &graph) != 0) return nullptr;
  if (status == CUDNN_STATUS_SUCCESS) return graph;
  cuda.destroy_graph(graph);
  return nullptr;
}

}  // namespace

const char* Graph::build(const DirectCall& direct_call) {
  constexpr const char* kFailed = "replay: the capture failed, so the call is made directly";
  const std::scoped_lock lock(context_->mutex());
  if (!context_->enter()) return "replay: no green context could be set up, so the call is made directly";
  const Driver& cuda = *driver();
  const std::unique_ptr<void, int (*)(void*)> graph(record(*context_, direct_call), cuda.destroy_graph);
  if (!graph) {
    context_->discard_handle();
    return kFailed;
  }
  const auto nodes = list_nodes(cuda.nodes, graph.get());
  if (!nodes) return kFailed;
  if (!std::all_of(nodes->begin(), nodes->end(), is_independent_of_host)) {
    return "replay: the call depends on the host, so it is made directly";
  }
  if (!turn_memsets_into_kernels(graph.get())) return kFailed;

  // The graph will be launched in the caller's context, so it is instantiated there.
  void* executable = nullptr;
  if (cuda.set_context(context_->primary().address) != 0) return kFailed;
  if (cuda.instantiate(&executable, graph.get(), 0) != 0) return kFailed;
  executable_ = executable;
  nodes_ = nodes->size();
  return "replay: captured";
}

// A failed capture leaves an error in each CUDA runtime that it went through, and the thread's next call would report
// that error as its own. So each capture runs on a new thread, and those errors end with it.
std::shared_ptr<Graph> Graph::capture(std::shared_ptr<CaptureContext> context, const DirectCall& direct_call) {
  auto graph = std::make_shared<Graph>(std::move(context));
  const auto build_on_new_thread = [&] {
    // In any other mode, this thread's allocating and loading of code could break another thread's capture.
    int mode = kRelaxedCapture;
    driver()->exchange_capture_mode(&mode);
    return graph->build(direct_call);
  };
  try {
    log_note(std::async(std::launch::async, build_on_new_thread).get());
  } catch (const std::system_error&) {
    log_note("replay: no thread could be started for the capture, so the call is made directly");
  }
  return graph->executable_ != nullptr ? graph : nullptr;
}

bool Graph::launch(cudaStream_t stream) const { return driver()->launch(executable_, stream) == 0; }

// The driver waits for a launch that is still running. If the context is gone, its graphs were destroyed with it.
Graph::~Graph() {
  if (executable_ != nullptr && context_->primary().is_alive()) driver()->destroy_executable(executable_);
}

}  // namespace compat::replay
