// Prints the heap in use after a few descriptor life cycles, and after a million. Runs on the real cuDNN 9, with no
// GPU.
#include <cudnn.h>
#include <malloc.h>

#include <array>
#include <cstdio>
#include <cstdlib>

namespace {

void check(cudnnStatus_t status) {
  if (status != CUDNN_STATUS_SUCCESS) std::abort();
}

// These calls check that there is a handle, and never look inside it.
std::array<long, 8192> blank;
auto* const handle = reinterpret_cast<cudnnHandle_t>(blank.data());

void life_cycle(int width, cudnnTensorDescriptor_t x, cudnnFilterDescriptor_t w, cudnnFilterDescriptor_t part) {
  cudnnRNNDescriptor_t rnn = nullptr;
  cudnnPersistentRNNPlan_t plan = nullptr;
  cudnnAlgorithmPerformance_t record = nullptr;
  void* address = nullptr;
  check(cudnnSetTensor4dDescriptor(x, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 2, width, 1, 1));
  check(cudnnCreateRNNDescriptor(&rnn));
  check(cudnnSetRNNDescriptor_v6(handle, rnn, 8, 1, nullptr, CUDNN_LINEAR_INPUT, CUDNN_UNIDIRECTIONAL, CUDNN_LSTM,
                                 CUDNN_RNN_ALGO_PERSIST_DYNAMIC, CUDNN_DATA_FLOAT));
  check(cudnnCreatePersistentRNNPlan(rnn, 2, CUDNN_DATA_FLOAT, &plan));
  check(cudnnSetPersistentRNNPlan(rnn, plan));
  check(cudnnGetRNNLinLayerMatrixParams(handle, rnn, 0, x, w, nullptr, 1, part, &address));
  check(cudnnCreateAlgorithmPerformance(&record, 1));
  check(cudnnDestroyAlgorithmPerformance(&record, 1));
  check(cudnnDestroyPersistentRNNPlan(plan));
  check(cudnnDestroyRNNDescriptor(rnn));
}

}  // namespace

int main() {
  cudnnTensorDescriptor_t x = nullptr;
  cudnnFilterDescriptor_t w = nullptr;
  cudnnFilterDescriptor_t part = nullptr;
  check(cudnnCreateTensorDescriptor(&x));
  check(cudnnCreateFilterDescriptor(&w));
  check(cudnnCreateFilterDescriptor(&part));
  check(cudnnSetFilter4dDescriptor(w, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 1 << 20, 1, 1, 1));
  for (const int cycles : {1000, 1000000}) {
    for (int i = 0; i < cycles; ++i) life_cycle(1 + (i % 500), x, w, part);
    const auto heap = mallinfo2();
    std::printf("%zu\n", heap.uordblks + heap.hblkhd);
  }
}
