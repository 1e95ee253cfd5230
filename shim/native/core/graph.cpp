#include "graph.h"

#include <algorithm>
#include <array>
#include <system_error>
#include <thread>
#include <vector>

#include "library.h"

namespace compat {
namespace {

constexpr unsigned kNonBlocking = 1;
enum NodeType : int { kKernel = 0, kCopy = 1, kFill = 2, kEmpty = 5, kAllocate = 10, kFree = 11 };

// CUDA_MEMCPY3D, as far as it is read.
struct Copy {
  std::array<size_t, 4> source_place;
  int source_type;
  const void* host_source;
  const void* device_source;
  std::array<size_t, 32> rest;
};

// A graph reads host memory when it runs. By then that may have changed, or be gone.
bool is_self_contained(void* node) {
  constexpr int kOnDevice = 2;
  constexpr int kUnified = 4;
  constexpr int kMemoryType = 2;
  int type = -1;
  driver()->node_type(node, &type);
  if (type != kCopy) return type == kKernel || type == kFill || type == kEmpty || type == kAllocate || type == kFree;
  Copy copy{};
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

// A failed capture leaves an error in each CUDA runtime that it went through, which the thread's next call would report
// as its own. A thread that ends takes those with it.
void* record_aside(Context context, cudnnHandle_t handle, cudaStream_t stream, const Launch& launch) {
  void* graph = nullptr;
  try {
    std::thread([&] {
      if (driver()->set_context(context.address) == 0) graph = record(handle, stream, launch);
    }).join();
  } catch (const std::system_error&) {
    return nullptr;
  }
  return graph;
}

}  // namespace

std::shared_ptr<Graph> Graph::capture(Context context, cudnnHandle_t handle, cudaStream_t stream,
                                      const Launch& launch) {
  const Driver& cuda = *driver();
  auto made = std::make_shared<Graph>();
  made->context_ = context;
  const std::unique_ptr<void, int (*)(void*)> graph(record_aside(context, handle, stream, launch), cuda.destroy_graph);
  if (!graph || cuda.nodes(graph.get(), nullptr, &made->nodes_) != 0) {
    log_note("replay: the capture failed, so the call is made directly");
    return nullptr;
  }
  std::vector<void*> nodes(made->nodes_);
  if (cuda.nodes(graph.get(), nodes.data(), &made->nodes_) != 0 ||
      !std::all_of(nodes.begin(), nodes.end(), is_self_contained)) {
    log_note("replay: the call depends on the host, so it is made directly");
    return nullptr;
  }
  if (cuda.instantiate(&made->executable_, graph.get(), 0) != 0) return nullptr;
  log_note("replay: captured");
  return made;
}

cudnnStatus_t Graph::run(cudaStream_t stream, const Launch& direct) {
  const bool is_launched = !trial_.begin(stream) && driver()->launch(executable_, stream) == 0;
  const cudnnStatus_t status = is_launched ? CUDNN_STATUS_SUCCESS : direct();
  trial_.end(stream);
  return status;
}

// The driver waits for a launch in flight. A context that is gone took its graphs with it.
Graph::~Graph() {
  uint64_t id = 0;
  if (executable_ != nullptr && driver()->context_id(context_.address, &id) == 0 && id == context_.id) {
    driver()->destroy_executable(executable_);
    trial_.free_events();
  }
}

}  // namespace compat
