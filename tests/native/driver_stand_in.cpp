#include "driver_stand_in.h"

// With this, cuda.h declares each version of a function under the name that the driver exports.
#define __CUDA_API_VERSION_INTERNAL  // NOLINT(bugprone-reserved-identifier)
#include <cuda.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <list>
#include <vector>

struct CUgraphNode_st {
  CUgraph graph;
  CUgraphNodeType type;
  std::vector<CUgraphNode> before;
};
struct CUgraph_st {
  std::list<CUgraphNode_st> nodes;
};
struct CUgraphExec_st {
  std::string chain;
};
struct CUstream_st {};
struct CUctx_st {};
struct CUgreenCtx_st {};
struct CUlib_st {};
struct CUkern_st {};
struct CUfunc_st {};

namespace {

thread_local driver_stand_in::Launches launched;
thread_local CUcontext current;
template <class Object>
std::atomic<long> live;
CUctx_st green;

template <class Body>
CUresult unless_failing(const char* function, Body body) {
  if (driver_stand_in::script().failing == function) return CUDA_ERROR_UNKNOWN;
  body();
  return CUDA_SUCCESS;
}
#define ANSWER(...) return unless_failing(__func__, [&] { __VA_ARGS__; })

template <class Object>
Object* the() {
  static Object only;
  return &only;
}

template <class Object>
Object* create() {
  ++live<Object>;
  return new Object;
}

template <class Object>
void destroy(Object* object) {
  --live<Object>;
  delete object;
}

CUgraphNode add(CUgraph graph, CUgraphNodeType type, std::vector<CUgraphNode> before) {
  return &graph->nodes.emplace_back(CUgraphNode_st{graph, type, std::move(before)});
}

CUgraph captured() {
  auto* graph = create<CUgraph_st>();
  CUgraphNode last = add(graph, CU_GRAPH_NODE_TYPE_KERNEL, {});
  for (const auto type : {CU_GRAPH_NODE_TYPE_MEMSET, CU_GRAPH_NODE_TYPE_MEMSET, CU_GRAPH_NODE_TYPE_MEMCPY})
    last = add(graph, type, {last});
  if (driver_stand_in::script().allocates) add(graph, CU_GRAPH_NODE_TYPE_MEM_ALLOC, {last});
  return graph;
}

template <class Wanted>
std::vector<CUgraphNode> nodes_of(CUgraph graph, Wanted is_wanted) {
  std::vector<CUgraphNode> found;
  for (CUgraphNode_st& node : graph->nodes) {
    if (is_wanted(node)) found.push_back(&node);
  }
  return found;
}

std::vector<CUgraphNode> after(CUgraphNode first) {
  return nodes_of(first->graph, [&](auto& node) { return std::count(node.before.begin(), node.before.end(), first); });
}

void give(const std::vector<CUgraphNode>& found, CUgraphNode* nodes, size_t* count) {
  if (nodes != nullptr) std::copy_n(found.begin(), *count, nodes);
  *count = found.size();
}

// Returns a letter for each node, in order. The result ends in a question mark if the graph is not one chain.
std::string chain_of(CUgraph graph) {
  std::string chain;
  for (auto next = nodes_of(graph, [](auto& node) { return node.before.empty(); }); next.size() == 1;
       next = after(next[0])) {
    chain += next[0]->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC ? 'A' : "KCM"[next[0]->type];
  }
  return chain.size() == graph->nodes.size() ? chain : chain + '?';
}

void remove(CUgraphNode node) {
  for (CUgraphNode next : after(node)) next->before.erase(std::find(next->before.begin(), next->before.end(), node));
  node->graph->nodes.remove_if([&](auto& other) { return &other == node; });
}

}  // namespace

driver_stand_in::Script& driver_stand_in::script() { return *the<Script>(); }
const driver_stand_in::Launches& driver_stand_in::launches() { return launched; }
long driver_stand_in::live_graphs() { return live<CUgraph_st> + live<CUgraphExec_st>; }
long driver_stand_in::live_contexts_and_streams() { return live<CUgreenCtx_st> + live<CUstream_st>; }

extern "C" {

CUresult cuCtxGetCurrent(CUcontext* context) { ANSWER(*context = the<CUctx_st>()); }
CUresult cuCtxSetCurrent(CUcontext context) { ANSWER(current = context); }
CUresult cuCtxGetId(CUcontext /*context*/, unsigned long long* id) {
  ANSWER(*id = driver_stand_in::script().context_id);
}
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* /*mode*/) { ANSWER(); }
CUresult cuCtxGetDevice(CUdevice* device) { ANSWER(*device = 0); }
CUresult cuDevicePrimaryCtxGetState(CUdevice /*device*/, unsigned* /*flags*/, int* is_active) {
  ANSWER(*is_active = 1);
}
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice /*device*/) {
  ANSWER(*context = driver_stand_in::script().is_primary ? the<CUctx_st>() : nullptr);
}
CUresult cuDevicePrimaryCtxRelease_v2(CUdevice /*device*/) { ANSWER(); }
CUresult cuCtxGetDevResource(CUcontext /*context*/, CUdevResource* resource, CUdevResourceType /*type*/) {
  ANSWER(*resource = {});
}
CUresult cuDevResourceGenerateDesc(CUdevResourceDesc* /*made*/, CUdevResource* /*resources*/, unsigned /*count*/) {
  ANSWER();
}
CUresult cuGreenCtxCreate(CUgreenCtx* made, CUdevResourceDesc /*resources*/, CUdevice /*device*/, unsigned /*flags*/) {
  ANSWER(*made = create<CUgreenCtx_st>());
}
CUresult cuGreenCtxDestroy(CUgreenCtx made) { ANSWER(destroy(made)); }
CUresult cuCtxSynchronize() { ANSWER(); }
CUresult cuCtxFromGreenCtx(CUcontext* context, CUgreenCtx /*made*/) { ANSWER(*context = &green); }

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute /*attribute*/, CUdeviceptr /*pointer*/) {
  ANSWER(*static_cast<unsigned long long*>(value) = driver_stand_in::script().allocation);
}

CUresult cuStreamCreate(CUstream* stream, unsigned /*flags*/) { ANSWER(*stream = create<CUstream_st>()); }
CUresult cuStreamDestroy_v2(CUstream stream) { ANSWER(destroy(stream)); }
CUresult cuStreamIsCapturing(CUstream /*stream*/, CUstreamCaptureStatus* status) { ANSWER(*status = {}); }
CUresult cuStreamBeginCapture_v2(CUstream /*stream*/, CUstreamCaptureMode /*mode*/) {
  ANSWER(if (current != &green) std::abort());
}
CUresult cuStreamEndCapture(CUstream /*stream*/, CUgraph* graph) { ANSWER(*graph = captured()); }

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  ANSWER(give(nodes_of(graph, [](auto&) { return true; }), nodes, count));
}
CUresult cuGraphNodeGetDependencies(CUgraphNode node, CUgraphNode* nodes, size_t* count) {
  ANSWER(give(node->before, nodes, count));
}
CUresult cuGraphNodeGetDependentNodes(CUgraphNode node, CUgraphNode* nodes, size_t* count) {
  ANSWER(give(after(node), nodes, count));
}
CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType* type) { ANSWER(*type = node->type); }
CUresult cuGraphMemsetNodeGetParams(CUgraphNode /*node*/, CUDA_MEMSET_NODE_PARAMS* parameters) {
  ANSWER(*parameters = {}, parameters->elementSize = 1, parameters->width = 4, parameters->height = 1);
}
CUresult cuGraphMemcpyNodeGetParams(CUgraphNode /*node*/, CUDA_MEMCPY3D* copy) {
  ANSWER(copy->srcMemoryType = driver_stand_in::script().copies_from_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
}
CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* before, size_t count,
                              const CUDA_KERNEL_NODE_PARAMS_v1* /*kernel*/) {
  ANSWER(*node = add(graph, CU_GRAPH_NODE_TYPE_KERNEL, {before, before + count}));
}
CUresult cuGraphAddDependencies(CUgraph /*graph*/, const CUgraphNode* from, const CUgraphNode* to, size_t count) {
  ANSWER(for (size_t i = 0; i < count; ++i) to[i]->before.push_back(from[i]));
}
CUresult cuGraphDestroyNode(CUgraphNode node) { ANSWER(remove(node)); }
CUresult cuGraphDestroy(CUgraph graph) { ANSWER(destroy(graph)); }

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long /*flags*/) {
  ANSWER((*executable = create<CUgraphExec_st>())->chain = chain_of(graph));
}
CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  ANSWER(launched = {launched.count + 1, stream, executable->chain});
}
CUresult cuGraphExecDestroy(CUgraphExec executable) { ANSWER(destroy(executable)); }

CUresult cuLibraryLoadData(CUlibrary* library, const void* /*code*/, CUjit_option* /*jit_options*/,
                           void** /*jit_values*/, unsigned /*jit_count*/, CUlibraryOption* /*options*/,
                           void** /*values*/, unsigned /*count*/) {
  ANSWER(*library = the<CUlib_st>());
}
CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary /*library*/, const char* /*name*/) {
  ANSWER(*kernel = the<CUkern_st>());
}
CUresult cuKernelGetFunction(CUfunction* function, CUkernel /*kernel*/) { ANSWER(*function = the<CUfunc_st>()); }
}
