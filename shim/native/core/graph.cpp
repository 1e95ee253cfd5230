#include "graph.h"

#include <algorithm>
#include <future>
#include <system_error>

#include "driver.h"
#include "fills.h"
#include "library.h"

namespace compat {
namespace {

constexpr unsigned kNonBlocking = 1;
constexpr int kRelaxedCapture = 2;

// A graph reads host memory when it runs. By then that may have changed, or be gone.
bool is_self_contained(void* node) {
  constexpr int kOnDevice = 2;
  constexpr int kUnified = 4;
  constexpr int kMemoryType = 2;
  const NodeType type = type_of(node);
  if (type != kCopy) return type == kKernel || type == kFill || type == kEmpty || type == kAllocate || type == kFree;
  CopyNode copy{};
  if (driver()->copy_parameters(node, &copy) != 0) return false;
  if (copy.source_type == kUnified) driver()->pointer_attribute(&copy.source_type, kMemoryType, copy.device_source);
  return copy.source_type == kOnDevice;
}

// On a stream of its own: the default stream cannot capture, and the caller's may take other threads' work meanwhile.
void* record(cudnnHandle_t handle, cudaStream_t stream, const Launch& launch) {
  const Driver& cuda = *driver();
  cudaStream_t own = nullptr;
  if (cuda.create_stream(&own, kNonBlocking) != 0) return nullptr;
  void* graph = nullptr;
  if (cudnn9().cudnnSetStream(handle, own) == CUDNN_STATUS_SUCCESS && cuda.begin_capture(own, kRelaxedCapture) == 0) {
    const cudnnStatus_t status = launch();
    if (cuda.end_capture(own, &graph) != 0) graph = nullptr;
    if (graph != nullptr && status != CUDNN_STATUS_SUCCESS) {
      cuda.destroy_graph(graph);
      graph = nullptr;
    }
  }
  cudnn9().cudnnSetStream(handle, stream);
  cuda.destroy_stream(own);
  return graph;
}

}  // namespace

void Graph::build(cudnnHandle_t handle, cudaStream_t stream, const Launch& direct) {
  const Driver& cuda = *driver();
  const std::unique_ptr<void, int (*)(void*)> graph(record(handle, stream, direct), cuda.destroy_graph);
  const auto nodes = graph ? list_nodes(cuda.nodes, graph.get()) : std::nullopt;
  if (nodes && !std::all_of(nodes->begin(), nodes->end(), is_self_contained)) {
    log_note("replay: the call depends on the host, so it is made directly");
  } else if (nodes && turn_fills_into_kernels(graph.get()) && cuda.instantiate(&executable_, graph.get(), 0) == 0) {
    nodes_ = nodes->size();
    log_note("replay: captured");
  } else {
    executable_ = nullptr;
    log_note("replay: the capture failed, so the call is made directly");
  }
}

// A failed capture leaves an error in each CUDA runtime that it went through, which the thread's next call would report
// as its own. So it gets a thread of its own, which takes those with it.
std::shared_ptr<Graph> Graph::capture(Context context, cudnnHandle_t handle, cudaStream_t stream,
                                      const Launch& direct) {
  auto made = std::make_shared<Graph>();
  made->context_ = context;
  try {
    std::async(std::launch::async, [&] {
      int mode = kRelaxedCapture;  // or loading code could break another thread's capture
      driver()->exchange_capture_mode(&mode);
      if (driver()->set_context(context.address) == 0) made->build(handle, stream, direct);
    }).get();
  } catch (const std::system_error&) {
    log_note("replay: no thread could be started for the capture, so the call is made directly");
  }
  return made->executable_ != nullptr ? made : nullptr;
}

bool Graph::launch(cudaStream_t stream) const { return driver()->launch(executable_, stream) == 0; }

// The driver waits for a launch in flight. A context that is gone took its graphs with it.
Graph::~Graph() {
  uint64_t id = 0;
  if (executable_ != nullptr && driver()->context_id(context_.address, &id) == 0 && id == context_.id) {
    driver()->destroy_executable(executable_);
  }
}

}  // namespace compat
