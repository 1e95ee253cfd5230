#include "replay/memset_nodes.h"

#include <array>
#include <vector>

#include "replay/driver.h"

namespace compat::replay {
namespace {

// For more bytes than this, the driver's own memset is faster.
constexpr size_t kMaxBytes = size_t{64} << 10;
constexpr unsigned kBlock = 256;

// The kernel has one thread for each byte. The driver compiles it for whatever GPU there is.
constexpr const char* kSource = R"(
.version 6.0
.target sm_50
.address_size 64
.visible .entry cudnn_compat_memset(.param .u64 start, .param .u32 value, .param .u32 count) {
  .reg .pred %inside;
  .reg .b32 %block, %width, %index, %count, %value;
  .reg .b64 %address, %offset;
  mov.u32 %block, %ctaid.x;
  mov.u32 %width, %ntid.x;
  mov.u32 %index, %tid.x;
  mad.lo.u32 %index, %block, %width, %index;
  ld.param.u64 %address, [start];
  ld.param.u32 %value, [value];
  ld.param.u32 %count, [count];
  cvt.u64.u32 %offset, %index;
  add.u64 %address, %address, %offset;
  setp.lt.u32 %inside, %index, %count;
  @%inside st.global.u8 [%address], %value;
  ret;
}
)";

// A library belongs to no context, so one serves every device and outlives a reset.
void* load_kernel() {
  void* library = nullptr;
  void* kernel = nullptr;
  const bool is_loaded = driver()->load_library(&library, kSource, nullptr, nullptr, 0, nullptr, nullptr, 0) == 0 &&
                         driver()->library_kernel(&kernel, library, "cudnn_compat_memset") == 0;
  return is_loaded ? kernel : nullptr;
}

// Returns the kernel's function in the current context, or null if the driver is not allowed to compile it.
void* memset_function() {
  static void* const kernel = load_kernel();
  void* function = nullptr;
  return kernel != nullptr && driver()->kernel_function(&function, kernel) == 0 ? function : nullptr;
}

// Puts a kernel node with the same neighbours in the place of a memset node. Returns whether that worked.
bool replace(void* graph, void* node, MemsetNode parameters, void* function) {
  const Driver& cuda = *driver();
  const auto before = list_nodes(cuda.dependencies, node);
  const auto after = list_nodes(cuda.dependents, node);
  if (!before || !after) return false;

  auto count = static_cast<unsigned>(parameters.width);
  std::array<void*, 3> arguments = {&parameters.start, &parameters.value, &count};
  const unsigned blocks = (count + kBlock - 1) / kBlock;
  const KernelNode kernel = {function, {blocks, 1, 1}, {kBlock, 1, 1}, 0, arguments.data(), nullptr};
  void* added = nullptr;
  if (cuda.add_kernel(&added, graph, before->data(), before->size(), &kernel) != 0) return false;
  for (void* const& next : *after) {
    if (cuda.add_edges(graph, &added, &next, 1) != 0) return false;
  }
  return cuda.destroy_node(node) == 0;
}

bool is_small(const MemsetNode& parameters) {
  return parameters.element_bytes == 1 && parameters.height == 1 && parameters.width <= kMaxBytes;
}

}  // namespace

bool turn_memsets_into_kernels(void* graph) {
  const auto nodes = list_nodes(driver()->nodes, graph);
  if (!nodes) return true;
  std::vector<void*> memsets;
  for (void* node : *nodes) {
    const NodeType type = type_of(node);
    // No node can be removed from a graph that allocates, so such a graph stays as it is.
    if (type == kAllocate || type == kFree) return true;
    if (type == kMemset) memsets.push_back(node);
  }
  for (void* node : memsets) {
    MemsetNode parameters{};
    if (driver()->memset_parameters(node, &parameters) != 0 || !is_small(parameters)) continue;
    void* function = memset_function();
    if (function != nullptr && !replace(graph, node, parameters, function)) return false;
  }
  return true;
}

}  // namespace compat::replay
