// Runs overlapping memsets and copies as a graph, before and after turn_memsets_into_kernels.
#include "replay/memset_nodes.h"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "replay/driver.h"

namespace {

constexpr size_t kBytes = size_t{4} << 20;

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::puts(cudaGetErrorString(status));
  std::exit(1);
}

// Each small memset overwrites the end of a long one or of the last, and is then copied away.
cudaGraph_t capture(char* memory, cudaStream_t stream) {
  cudaGraph_t graph = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  check(cudaMemsetAsync(memory, 0x11, kBytes, stream));
  size_t copy = kBytes / 2;
  int value = 0xF0;
  for (const size_t count : {65'537, 65'536, 257, 256, 255, 4, 1}) {
    check(cudaMemsetAsync(memory + kBytes - 70'001, ++value, count, stream));
    copy += 80'000;
    check(cudaMemcpyAsync(memory + copy, memory + kBytes - 80'000, 80'000, cudaMemcpyDeviceToDevice, stream));
  }
  check(cudaMemset2DAsync(memory, 64, 0x22, 7, 5, stream));
  check(cudaStreamEndCapture(stream, &graph));
  return graph;
}

std::vector<char> run(cudaGraph_t graph, char* memory, cudaStream_t stream) {
  cudaGraphExec_t executable = nullptr;
  std::vector<char> bytes(kBytes);
  check(cudaGraphInstantiate(&executable, graph, 0));
  check(cudaMemset(memory, 0, kBytes));
  check(cudaGraphLaunch(executable, stream));
  check(cudaMemcpy(bytes.data(), memory, kBytes, cudaMemcpyDeviceToHost));
  return bytes;
}

long memsets_in(cudaGraph_t graph) {
  const auto nodes = compat::replay::list_nodes(compat::replay::driver()->nodes, graph).value_or(std::vector<void*>());
  return std::count_if(nodes.begin(), nodes.end(),
                       [](void* node) { return compat::replay::type_of(node) == compat::replay::kMemset; });
}

}  // namespace

int main() {
  void* allocated = nullptr;
  cudaStream_t stream = nullptr;
  check(cudaMalloc(&allocated, kBytes));
  check(cudaStreamCreate(&stream));
  auto* const memory = static_cast<char*>(allocated);
  cudaGraph_t graph = capture(memory, stream);
  const long before = memsets_in(graph);
  const std::vector<char> expected = run(graph, memory, stream);
  if (!compat::replay::turn_memsets_into_kernels(graph)) return 1;
  const bool is_same = run(graph, memory, stream) == expected;
  std::printf("%ld memsets became %ld, with %s bytes\n", before, memsets_in(graph), is_same ? "the same" : "other");
}
