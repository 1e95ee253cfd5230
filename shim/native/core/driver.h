// The few calls of CUDA's driver that replay needs. They are found at run time, so that the core builds without CUDA.
#pragma once

#include <cstddef>
#include <cstdint>

#include "api.h"

namespace compat {

constexpr int kRelaxedCapture = 2;

// Each returns 0 on success. Contexts, graphs and nodes are opaque.
struct Driver {
  int (*current_context)(void** context);
  int (*set_context)(void* context);
  int (*context_id)(void* context, uint64_t* id);
  int (*pointer_attribute)(void* value, int attribute, const void* pointer);
  int (*create_stream)(cudaStream_t* stream, unsigned flags);
  int (*destroy_stream)(cudaStream_t stream);
  int (*is_capturing)(cudaStream_t stream, int* status);
  int (*begin_capture)(cudaStream_t stream, int mode);
  int (*end_capture)(cudaStream_t stream, void** graph);
  int (*nodes)(void* graph, void** nodes, size_t* count);
  int (*node_type)(void* node, int* type);
  int (*copy_parameters)(void* node, void* parameters);
  int (*destroy_graph)(void* graph);
  int (*instantiate)(void** executable, void* graph, uint64_t flags);
  int (*launch)(void* executable, cudaStream_t stream);
  int (*destroy_executable)(void* executable);
  int (*create_event)(void** event, unsigned flags);
  int (*record_event)(void* event, cudaStream_t stream);
  int (*elapsed)(float* milliseconds, void* start, void* end);
  int (*destroy_event)(void* event);
  int (*exchange_capture_mode)(int* mode);
};

// Null where there is no driver, or one older than CUDA 12.
const Driver* driver() noexcept;

}  // namespace compat
