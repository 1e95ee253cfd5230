#include "fills.h"

#include <algorithm>
#include <array>

#include "driver.h"

namespace compat {
namespace {

constexpr size_t kMaxBytes = size_t{64} << 10;  // the driver's own fill is better for more
constexpr unsigned kBlock = 256;

// One thread for each byte. The driver compiles it for whatever GPU there is.
constexpr const char* kSource = R"(
.version 6.0
.target sm_50
.address_size 64
.visible .entry cudnn_compat_fill(.param .u64 start, .param .u32 value, .param .u32 count) {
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
                         driver()->library_kernel(&kernel, library, "cudnn_compat_fill") == 0;
  return is_loaded ? kernel : nullptr;
}

// Null where the driver may not compile.
void* fill_function() {
  static void* const kernel = load_kernel();
  void* function = nullptr;
  return kernel != nullptr && driver()->kernel_function(&function, kernel) == 0 ? function : nullptr;
}

bool replace(void* graph, void* node, FillNode fill, void* function) {
  const Driver& cuda = *driver();
  const auto before = list_nodes(cuda.dependencies, node);
  const auto after = list_nodes(cuda.dependents, node);
  auto count = static_cast<unsigned>(fill.width);
  std::array<void*, 3> arguments = {&fill.start, &fill.value, &count};
  const KernelNode kernel = {function, {(count + kBlock - 1) / kBlock, 1, 1}, {kBlock, 1, 1}, 0, arguments.data(), {}};
  void* added = nullptr;
  return before && after && cuda.add_kernel(&added, graph, before->data(), before->size(), &kernel) == 0 &&
         std::all_of(after->begin(), after->end(),
                     [&](void* next) { return cuda.add_edges(graph, &added, &next, 1) == 0; }) &&
         cuda.destroy_node(node) == 0;
}

}  // namespace

bool turn_fills_into_kernels(void* graph) {
  const auto nodes = list_nodes(driver()->nodes, graph);
  // No node can be removed from a graph that allocates.
  const auto allocates = [](void* node) { return type_of(node) == kAllocate || type_of(node) == kFree; };
  if (!nodes || std::any_of(nodes->begin(), nodes->end(), allocates)) return true;
  return std::all_of(nodes->begin(), nodes->end(), [&](void* node) {
    FillNode fill{};
    const bool is_small_fill = type_of(node) == kFill && driver()->fill_parameters(node, &fill) == 0 &&
                               fill.element_bytes == 1 && fill.height == 1 && fill.width <= kMaxBytes;
    void* function = is_small_fill ? fill_function() : nullptr;
    return function == nullptr || replace(graph, node, fill, function);
  });
}

}  // namespace compat
