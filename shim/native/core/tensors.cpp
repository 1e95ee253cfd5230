#include "tensors.h"

#include <algorithm>
#include <functional>

#include "impl.h"
#include "library.h"
#include "replay.h"

namespace compat {

Tensor read_any(cudnnTensorDescriptor_t descriptor) {
  require(descriptor != nullptr, "a tensor descriptor is NULL");
  Tensor tensor{};
  int rank = 0;
  std::array<int, CUDNN_DIM_MAX> dims{};
  std::array<int, CUDNN_DIM_MAX> strides{};
  check(
      cudnn9().cudnnGetTensorNdDescriptor(descriptor, CUDNN_DIM_MAX, &tensor.type, &rank, dims.data(), strides.data()));
  // Packed means that the elements span no more than their number. Any order of dimensions will do, and any stride on a
  // dimension of 1.
  uint64_t count = 1;
  uint64_t span = 1;
  for (int i = 0; i < rank; ++i) {
    count *= dims.at(i);
    span += static_cast<uint64_t>(dims.at(i) - 1) * strides.at(i);
  }
  tensor.is_packed = span == count;
  std::copy_n(dims.begin(), tensor.dims.size(), tensor.dims.begin());
  return tensor;
}

Tensor read_packed(cudnnTensorDescriptor_t descriptor) {
  const Tensor tensor = read_any(descriptor);
  require(tensor.is_packed, "a tensor is not fully packed");
  return tensor;
}

Sequences read_sequences(cudnnRNNDataDescriptor_t descriptor, std::vector<int>* lengths) {
  require(descriptor != nullptr, "an RNN data descriptor is NULL");
  Sequences data;
  const auto read = [&](int count, int* into) {
    check(cudnn9().cudnnGetRNNDataDescriptor(descriptor, &data.type, &data.layout, &data.steps, &data.batch,
                                             &data.width, count, into, &data.fill));
  };
  read(0, nullptr);
  require(data.batch > 0, "an RNN data descriptor is not set");
  if (lengths != nullptr) {
    lengths->resize(data.batch);
    read(data.batch, lengths->data());
  }
  return data;
}

size_t element_bytes(cudnnDataType_t type) {
  if (type == CUDNN_DATA_HALF) return 2;
  if (type == CUDNN_DATA_DOUBLE) return sizeof(double);
  support(type == CUDNN_DATA_FLOAT, "the data type must be half, float or double");
  return sizeof(float);
}

// cuDNN 8 takes packed lengths in any order, and computes as if they were sorted. Later releases of 9 refuse them.
void impl::cudnnSetRNNDataDescriptor(cudnnRNNDataDescriptor_t rnnDataDesc, cudnnDataType_t dataType,
                                     cudnnRNNDataLayout_t layout, int maxSeqLength, int batchSize, int vectorSize,
                                     const int* seqLengthArray, void* paddingFill) {
  if (layout != CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED) note_padding_fill(paddingFill != nullptr);
  std::vector<int> sorted;
  if (layout == CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED && seqLengthArray != nullptr && batchSize > 0 &&
      !std::is_sorted(seqLengthArray, seqLengthArray + batchSize, std::greater<>())) {
    sorted.assign(seqLengthArray, seqLengthArray + batchSize);
    std::sort(sorted.begin(), sorted.end(), std::greater<>());
    seqLengthArray = sorted.data();
  }
  check(cudnn9().cudnnSetRNNDataDescriptor(rnnDataDesc, dataType, layout, maxSeqLength, batchSize, vectorSize,
                                           seqLengthArray, paddingFill));
}

}  // namespace compat
