#include "replay.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "driver.h"
#include "graph_cache.h"
#include "impl.h"
#include "library.h"
#include "studio_pool.h"
#include "tensors.h"

namespace compat {
namespace {

std::atomic<bool> has_been_used{false};
std::atomic<unsigned> fills_seen{0};
constexpr unsigned kBothFills = 3;

std::atomic<bool>& switch_position() {
  static std::atomic<bool> is_on{is_set("CUDNN_COMPAT_REPLAY")};
  return is_on;
}

GraphCache& cache() {
  static auto* const instance = new GraphCache;  // never destroyed: the driver may be gone by then
  return *instance;
}

StudioPool& studios() {
  static auto* const instance = new StudioPool;
  return *instance;
}

template <class Value>
void append(Key& key, const Value& value) {
  constexpr size_t kBytes = sizeof(Value);  // NOLINT(bugprone-sizeof-expression): pointers are values
  const size_t end = key.size();
  key.resize(end + ((kBytes + sizeof(key[0]) - 1) / sizeof(key[0])));
  std::memcpy(&key[end], &value, kBytes);
}

// An address can be freed and given out again, so the allocation's id counts too.
void append_memory(Key& key, const void* pointer) {
  constexpr int kBufferId = 7;
  uint64_t id = 0;
  if (pointer != nullptr) driver()->pointer_attribute(&id, kBufferId, pointer);
  append(key, pointer);
  append(key, id);
}

bool append_sequences(Key& key, cudnnRNNDataDescriptor_t descriptor) {
  thread_local std::vector<int> lengths;
  const Sequences data = read_sequences(descriptor, &lengths);
  for (const int number : std::array<int, 5>{data.type, data.layout, data.steps, data.batch, data.width})
    append(key, number);
  append(key, data.fill);
  key.insert(key.end(), lengths.begin(), lengths.end());
  return data.layout == CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED || data.fill != 0 || fills_seen != kBothFills;
}

bool append_dropout(Key& key, cudnnHandle_t handle, cudnnDropoutDescriptor_t descriptor) {
  float rate = 0;
  void* states = nullptr;
  unsigned long long seed = 0;
  if (descriptor != nullptr &&
      cudnn9().cudnnGetDropoutDescriptor(descriptor, handle, &rate, &states, &seed) != CUDNN_STATUS_SUCCESS) {
    return false;
  }
  append(key, rate);
  append(key, seed);
  append_memory(key, states);
  return true;
}

// Descriptors count by what they hold, so a change to one is seen whoever makes it.
bool describe(Key& key, const Work& work, Context context) {
  key.clear();
  append(key, work.handle);
  append(key, work.descriptor);
  append(key, context.id);
  key.insert(key.end(), work.numbers);
  append(key, work.settings);
  for (const void* pointer : work.pointers) append_memory(key, pointer);
  return append_sequences(key, work.x) && append_sequences(key, work.y) &&
         append_dropout(key, work.handle, work.settings.dropout);
}

}  // namespace

bool is_replay_on() { return switch_position().load(std::memory_order_relaxed); }

bool replay(const Work& work, const Launch& launch) {
  // The persistent algorithms launch few kernels, so they have nothing to gain.
  if (work.settings.algo != CUDNN_RNN_ALGO_STANDARD) return false;
  const Driver* cuda = driver();
  if (cuda == nullptr) log_note("replay: it needs the driver of CUDA 12.4 or later, so the call is made directly");
  Context context;
  cudaStream_t stream = nullptr;
  int is_in_callers_capture = 0;
  thread_local Key key;
  if (cuda == nullptr || cuda->current_context(&context.address) != 0 || context.address == nullptr ||
      cuda->context_id(context.address, &context.id) != 0 ||
      cudnn9().cudnnGetStream(work.handle, &stream) != CUDNN_STATUS_SUCCESS ||
      cuda->is_capturing(stream, &is_in_callers_capture) != 0 || is_in_callers_capture != 0 ||
      !describe(key, work, context)) {
    return false;
  }
  has_been_used.store(true, std::memory_order_relaxed);
  auto [graph, should_capture] = cache().look_up(key);
  if (auto studio = should_capture ? studios().lease(work.handle, context) : nullptr) {
    graph = Graph::capture(std::move(studio), launch);
    if (graph) cache().add(key, graph);
  }
  return graph && graph->launch(stream);
}

void drop_graphs(const void* owner) {
  if (owner != nullptr && has_been_used) cache().drop(owner);
}

void note_padding_fill(bool is_given) { fills_seen |= is_given ? 1U : 2U; }

void impl::cudnnDestroy(cudnnHandle_t handle) {
  drop_graphs(handle);
  studios().release(handle);
  check(cudnn9().cudnnDestroy(handle));
}

// Returns the position that the switch had. Turning it off keeps the graphs, for when it is turned on again.
COMPAT_EXPORT int ccompat_set_replay(int is_on) { return static_cast<int>(switch_position().exchange(is_on != 0)); }

COMPAT_EXPORT void ccompat_replay_counts(GraphCache::Counts* counts) { *counts = cache().counts(); }

}  // namespace compat
