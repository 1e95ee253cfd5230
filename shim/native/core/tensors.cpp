#include "tensors.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "impl.h"
#include "library.h"
#include "replay.h"
#include "shapes.h"

namespace compat {

Tensor read_any(cudnnTensorDescriptor_t descriptor) {
  require(descriptor != nullptr, "a tensor descriptor is NULL");
  const Shape shape = shape_of(descriptor);
  // Packed means that the elements span no more than their number. Any order of dimensions will do, and any stride on a
  // dimension of 1.
  uint64_t count = 1;
  uint64_t span = 1;
  for (int i = 0; i < shape.rank; ++i) {
    count *= shape.dims[i];
    span += static_cast<uint64_t>(shape.dims[i] - 1) * shape.strides[i];
  }
  const auto dim = [&](int i) { return i < shape.rank ? shape.dims[i] : 0; };
  return {shape.type, {dim(0), dim(1), dim(2)}, span == count};
}

Tensor read_packed(cudnnTensorDescriptor_t descriptor) {
  const Tensor tensor = read_any(descriptor);
  require(tensor.is_packed, "a tensor is not fully packed");
  return tensor;
}

// For the Python door: the first tensor's type, and the elements that all hold in their first `rank` dimensions.
COMPAT_EXPORT cudnnStatus_t ccompat_count_elements(const cudnnTensorDescriptor_t* tensors, int count, int rank,
                                                   cudnnDataType_t* type, uint64_t* elements) {
  try {
    *elements = 0;
    for (int i = 0; i < count; ++i) {
      require_given(tensors[i]);
      const Shape shape = shape_of(tensors[i]);
      const int* end = shape.dims + std::min(rank, shape.rank);
      if (i == 0) *type = shape.type;
      if (shape.rank > 0) *elements += std::accumulate(shape.dims, end, uint64_t{1}, std::multiplies<>());
    }
    return CUDNN_STATUS_SUCCESS;
  } catch (const Refusal& refusal) {
    return refusal.status();
  }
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
