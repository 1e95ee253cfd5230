// The few calls of CUDA's driver that replay needs. They are found at run time, so that the core builds without CUDA.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

using cudaStream_t = struct CUstream_st*;

namespace compat::replay {

enum NodeType : int { kUnknownNode = -1, kKernel = 0, kCopy = 1, kMemset = 2, kEmpty = 5, kAllocate = 10, kFree = 11 };

// This has the layout of CUDA_KERNEL_NODE_PARAMS_v1.
struct KernelNode {
  void* function;
  std::array<unsigned, 3> grid, block;
  unsigned shared_bytes;
  void** arguments;
  void** extra;
};

// This has the layout of CUDA_MEMSET_NODE_PARAMS.
struct MemsetNode {
  uint64_t start;
  size_t pitch;
  unsigned value, element_bytes;
  size_t width, height;
};

// This has the layout of CUDA_MEMCPY3D, as far as the core reads it.
struct CopyNode {
  std::array<size_t, 4> source_place;
  int source_type;
  const void* host_source;
  const void* device_source;
  std::array<size_t, 32> rest;
};

using NodeQuery = int (*)(void* graph_or_node, void** nodes, size_t* count);

// Each function returns 0 on success. Contexts, graphs and nodes are opaque.
struct Driver {
  int (*current_context)(void** context);
  int (*set_context)(void* context);
  int (*context_id)(void* context, uint64_t* id);
  int (*current_device)(int* device);
  int (*primary_state)(int device, unsigned* flags, int* is_active);
  int (*retain_primary)(void** context, int device);
  int (*release_primary)(int device);
  int (*context_resource)(void* context, void* resource, int type);
  int (*describe_resources)(void** description, void* resources, unsigned count);
  int (*create_green)(void** green, void* description, int device, unsigned flags);
  int (*context_of_green)(void** context, void* green);
  int (*destroy_green)(void* green);
  int (*synchronize)();
  int (*pointer_attribute)(void* value, int attribute, const void* pointer);
  int (*create_stream)(cudaStream_t* stream, unsigned flags);
  int (*destroy_stream)(cudaStream_t stream);
  int (*is_capturing)(cudaStream_t stream, int* status);
  int (*begin_capture)(cudaStream_t stream, int mode);
  int (*end_capture)(cudaStream_t stream, void** graph);
  NodeQuery nodes, dependencies, dependents;
  int (*node_type)(void* node, NodeType* type);
  int (*copy_parameters)(void* node, CopyNode* parameters);
  int (*memset_parameters)(void* node, MemsetNode* parameters);
  int (*add_kernel)(void** node, void* graph, void* const* dependencies, size_t count, const KernelNode* parameters);
  int (*add_edges)(void* graph, void* const* from, void* const* to, size_t count);
  int (*destroy_node)(void* node);
  int (*destroy_graph)(void* graph);
  int (*instantiate)(void** executable, void* graph, uint64_t flags);
  int (*launch)(void* executable, cudaStream_t stream);
  int (*destroy_executable)(void* executable);
  int (*load_library)(void** library, const void* code, int* jit_options, void** jit_values, unsigned jit_count,
                      int* options, void** values, unsigned count);
  int (*library_kernel)(void** kernel, void* library, const char* name);
  int (*kernel_function)(void** function, void* kernel);
  int (*exchange_capture_mode)(int* mode);
};

// Returns null if there is no driver, or if it is older than CUDA 12.4.
const Driver* driver() noexcept;

// Returns all the nodes that a query lists, or nothing if the driver refuses it.
std::optional<std::vector<void*>> list_nodes(NodeQuery query, void* graph_or_node);
NodeType type_of(void* node);

}  // namespace compat::replay
