// A libcudnn.so.8 with the one fault that FAULT names. All else goes on to the drop-in that it is linked with.
#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "cudnn.h"

namespace {

bool has(std::string_view fault) {
  const char* chosen = std::getenv("FAULT");
  return chosen != nullptr && fault == chosen;
}

size_t bytes_of(cudnnFilterDescriptor_t descriptor) {
  size_t bytes = 0;
  cudnnGetFilterSizeInBytes(descriptor, &bytes);
  return bytes;
}

// A changed copy of some floats on the device. It is never freed.
template <class Change>
const void* changed(const void* data, size_t bytes, Change change) {
  std::vector<float> values(bytes / sizeof(float));
  void* copy = nullptr;
  cudaMemcpy(values.data(), data, bytes, cudaMemcpyDeviceToHost);
  change(values);
  bytes = values.size() * sizeof(float);
  cudaMalloc(&copy, bytes);
  cudaMemcpy(copy, values.data(), bytes, cudaMemcpyHostToDevice);
  return copy;
}

// These follow the graph API: how many plans the current graph has run, and where the next one writes.
int plans_run = 0;
void* output = nullptr;

}  // namespace

#define REAL(name) reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name))

// For an LSTM of one layer, with 8 hidden units.
cudnnStatus_t cudnnRNNForwardInference(cudnnHandle_t handle, cudnnRNNDescriptor_t rnn, int steps,
                                       const cudnnTensorDescriptor_t* xd, const void* x, cudnnTensorDescriptor_t hxd,
                                       const void* hx, cudnnTensorDescriptor_t cxd, const void* cx,
                                       cudnnFilterDescriptor_t wd, const void* w, const cudnnTensorDescriptor_t* yd,
                                       void* y, cudnnTensorDescriptor_t hyd, void* hy, cudnnTensorDescriptor_t cyd,
                                       void* cy, void* work, size_t work_size) {
  w = changed(w, bytes_of(wd), [](std::vector<float>& weights) {
    const auto biases = weights.end() - 64;
    const auto recurrent = biases - 256;
    if (has("swapped-gates")) std::swap_ranges(recurrent, recurrent + 64, recurrent + 64);
    if (has("dropped-bias")) std::fill_n(biases, 8, 0.0F);
  });
  return REAL(cudnnRNNForwardInference)(handle, rnn, steps, xd, x, hxd, hx, cxd, cx, wd, w, yd, y, hyd, hy, cyd, cy,
                                        work, work_size);
}

cudnnStatus_t cudnnRNNBackwardWeights(cudnnHandle_t handle, cudnnRNNDescriptor_t rnn, int steps,
                                      const cudnnTensorDescriptor_t* xd, const void* x, cudnnTensorDescriptor_t hxd,
                                      const void* hx, const cudnnTensorDescriptor_t* yd, const void* y,
                                      const void* work, size_t work_size, cudnnFilterDescriptor_t dwd, void* dw,
                                      const void* reserve, size_t reserve_size) {
  if (has("overwritten-gradient")) cudaMemset(dw, 0, bytes_of(dwd));
  return REAL(cudnnRNNBackwardWeights)(handle, rnn, steps, xd, x, hxd, hx, yd, y, work, work_size, dwd, dw, reserve,
                                       reserve_size);
}

cudnnStatus_t cudnnSetPoolingNdDescriptor(cudnnPoolingDescriptor_t pooling, cudnnPoolingMode_t mode,
                                          cudnnNanPropagation_t nan, int rank, const int* window, const int* padding,
                                          const int* stride) {
  std::vector<int> moved(padding, padding + rank);
  moved[0] += has("padding-off-by-one") ? 1 : 0;
  return REAL(cudnnSetPoolingNdDescriptor)(pooling, mode, nan, rank, window, moved.data(), stride);
}

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t handle, const void* alpha, cudnnTensorDescriptor_t xd,
                                      const void* x, cudnnFilterDescriptor_t wd, const void* w,
                                      cudnnConvolutionDescriptor_t convolution, cudnnConvolutionFwdAlgo_t algo,
                                      void* work, size_t work_size, const void* beta, cudnnTensorDescriptor_t yd,
                                      void* y) {
  w = changed(w, bytes_of(wd), [](std::vector<float>& weights) {
    for (float& weight : weights)
      weight = has("float-in-half") ? static_cast<float>(static_cast<_Float16>(weight)) : weight;
  });
  // cuDNN takes the number of groups from the filter's shape, so the fault must change that.
  int groups = 1;
  cudnnGetConvolutionGroupCount(convolution, &groups);
  if (has("wrong-group-count") && groups == 4) {
    w = changed(w, bytes_of(wd), [](std::vector<float>& weights) { weights.resize(2 * weights.size()); });
    cudnnCreateFilterDescriptor(&wd);
    cudnnSetFilter4dDescriptor(wd, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 8, 8, 3, 3);
    cudnnCreateConvolutionDescriptor(&convolution);
    cudnnSetConvolution2dDescriptor(convolution, 1, 1, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT);
    cudnnSetConvolutionGroupCount(convolution, 2);
  }
  return REAL(cudnnConvolutionForward)(handle, alpha, xd, x, wd, w, convolution, algo, work, work_size, beta, yd, y);
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name,
                                       cudnnBackendAttributeType_t type, int64_t count, const void* values) {
  if (name == CUDNN_ATTR_OPERATIONGRAPH_OPS) plans_run = 0;
  if (name == CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS) {
    output = static_cast<void* const*>(values)[2];
    ++plans_run;
  }
  return REAL(cudnnBackendSetAttribute)(descriptor, name, type, count, values);
}

// The third engine of a forward pass loses a few of its results. The heuristic's first choice stays right.
cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t plan, cudnnBackendDescriptor_t data) {
  const cudnnStatus_t status = REAL(cudnnBackendExecute)(handle, plan, data);
  if (has("one-engine") && plans_run == 3) cudaMemset(output, 0, 32);
  return status;
}
