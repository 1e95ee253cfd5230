#include "graph.h"

#include <algorithm>
#include <future>
#include <system_error>

#include "driver.h"
#include "fills.h"
#include "guard.h"

namespace compat {
namespace {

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

void* record(const Studio& studio, const Launch& direct) {
  const Driver& cuda = *driver();
  if (cuda.begin_capture(studio.stream(), kRelaxedCapture) != 0) return nullptr;
  const cudnnStatus_t status = direct(studio.handle());
  void* graph = nullptr;
  if (cuda.end_capture(studio.stream(), &graph) != 0) return nullptr;
  if (status == CUDNN_STATUS_SUCCESS) return graph;
  cuda.destroy_graph(graph);
  return nullptr;
}

}  // namespace

const char* Graph::build(const Launch& direct) {
  if (!studio_->enter()) return "replay: no green context could be set up, so the call is made directly";
  const Driver& cuda = *driver();
  const std::unique_ptr<void, int (*)(void*)> graph(record(*studio_, direct), cuda.destroy_graph);
  const auto nodes = graph ? list_nodes(cuda.nodes, graph.get()) : std::nullopt;
  if (nodes && !std::all_of(nodes->begin(), nodes->end(), is_self_contained))
    return "replay: the call depends on the host, so it is made directly";
  void* executable = nullptr;
  if (!nodes || !turn_fills_into_kernels(graph.get()) || cuda.set_context(studio_->primary().address) != 0 ||
      cuda.instantiate(&executable, graph.get(), 0) != 0) {
    return "replay: the capture failed, so the call is made directly";
  }
  executable_ = executable;
  nodes_ = nodes->size();
  return "replay: captured";
}

// A failed capture leaves an error in each CUDA runtime that it went through, which the thread's next call would report
// as its own. So it gets a thread of its own, which takes those with it.
std::shared_ptr<Graph> Graph::capture(std::shared_ptr<Studio> studio, const Launch& direct) {
  auto made = std::make_shared<Graph>(std::move(studio));
  const auto aside = [&] {
    int mode = kRelaxedCapture;  // or allocating and loading code could break another thread's capture
    driver()->exchange_capture_mode(&mode);
    return made->build(direct);
  };
  try {
    log_note(std::async(std::launch::async, aside).get());
  } catch (const std::system_error&) {
    log_note("replay: no thread could be started for the capture, so the call is made directly");
  }
  return made->executable_ != nullptr ? made : nullptr;
}

bool Graph::launch(cudaStream_t stream) const { return driver()->launch(executable_, stream) == 0; }

// The driver waits for a launch in flight. A context that is gone took its graphs with it.
Graph::~Graph() {
  if (executable_ != nullptr && studio_->primary().is_alive()) driver()->destroy_executable(executable_);
}

}  // namespace compat
