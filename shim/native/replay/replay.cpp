#include "replay/replay.h"

#include <atomic>

#include "abi/export.h"
#include "abi/guard.h"
#include "abi/immortal.h"
#include "abi/libraries.h"
#include "abi/log.h"
#include "platform/platform.h"
#include "replay/capture_context_pool.h"
#include "replay/driver.h"
#include "replay/graph_cache.h"

namespace compat::replay {
namespace {

// Until replay has been used there are no graphs, and changing a descriptor need not take the cache's lock.
std::atomic<bool> has_been_used{false};

std::atomic<bool>& on_switch() {
  static std::atomic<bool> value{is_switched_on("CUDNN_COMPAT_REPLAY")};
  return value;
}

GraphCache& cache() {
  static const Immortal<GraphCache> instance;
  return *instance;
}

CaptureContextPool& capture_contexts() {
  static const Immortal<CaptureContextPool> instance;
  return *instance;
}

std::optional<Context> current_context() {
  Context context;
  if (driver()->current_context(&context.address) != 0 || context.address == nullptr) return std::nullopt;
  if (driver()->context_id(context.address, &context.id) != 0) return std::nullopt;
  return context;
}

// Returns the handle's stream, or nothing if the caller is capturing that stream itself.
std::optional<cudaStream_t> stream_for_launch(cudnnHandle_t handle) {
  cudaStream_t stream = nullptr;
  int capture_status = 0;
  if (cudnn9().cudnnGetStream(handle, &stream) != CUDNN_STATUS_SUCCESS) return std::nullopt;
  if (driver()->is_capturing(stream, &capture_status) != 0 || capture_status != 0) return std::nullopt;
  return stream;
}

// Captures the call and adds its graph to the cache. Returns null if that fails.
std::shared_ptr<Graph> capture(const Key& key, cudnnHandle_t handle, Context context, const DirectCall& direct_call) {
  std::shared_ptr<CaptureContext> capture_context = capture_contexts().acquire(handle, context);
  if (!capture_context) return nullptr;
  std::shared_ptr<Graph> graph = Graph::capture(std::move(capture_context), direct_call);
  if (graph) cache().add(key, graph);
  return graph;
}

}  // namespace

bool is_on() { return on_switch().load(std::memory_order_relaxed); }

bool try_to_launch(const Computation& computation, const DirectCall& direct_call) {
  // The persistent algorithms launch few kernels, so they have nothing to gain.
  if (computation.settings.algo != CUDNN_RNN_ALGO_STANDARD) return false;
  if (!platform::kSupportsReplay) {
    print_problem("replay works only on Linux, so it is turned off");
    on_switch() = false;
    return false;
  }
  if (driver() == nullptr) {
    log_note("replay: it needs the driver of CUDA 12.4 or later, so the call is made directly");
    return false;
  }
  const std::optional<Context> context = current_context();
  if (!context) return false;
  const std::optional<cudaStream_t> stream = stream_for_launch(computation.handle);
  if (!stream) return false;
  const std::optional<Key> key = make_key(computation, context->id);
  if (!key) return false;

  has_been_used.store(true, std::memory_order_relaxed);
  auto [graph, should_capture] = cache().look_up(*key);
  if (should_capture) graph = capture(*key, computation.handle, *context, direct_call);
  if (!graph || !graph->launch(*stream)) return false;
  cache().count_launch();
  return true;
}

void forget_descriptor(cudnnRNNDescriptor_t descriptor) {
  if (has_been_used) cache().remove_graphs_of(descriptor);
}

void forget_handle(cudnnHandle_t handle) {
  if (!has_been_used) return;
  cache().remove_graphs_of(handle);
  capture_contexts().release(handle);
}

// Turns replay on or off, and returns whether it was on. Turning it off leaves the graphs, for when it is on again.
COMPAT_EXPORT int ccompat_set_replay(int should_be_on) { return on_switch().exchange(should_be_on != 0) ? 1 : 0; }

COMPAT_EXPORT void ccompat_replay_counts(GraphCache::Counts* counts) { *counts = cache().counts(); }

}  // namespace compat::replay
