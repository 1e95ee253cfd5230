#include "descriptors/tensors.h"

#include "abi/errors.h"
#include "abi/libraries.h"

namespace compat {
namespace {

// A tensor is packed if its elements span no more places than their number. Any order of dimensions will do, and so
// will any stride on a dimension of 1.
bool is_packed(const Tensor& tensor) {
  uint64_t count = 1;
  uint64_t span = 1;
  for (int i = 0; i < tensor.rank; ++i) {
    count *= tensor.dims[i];
    span += static_cast<uint64_t>(tensor.dims[i] - 1) * tensor.strides[i];
  }
  return span == count;
}

}  // namespace

Tensor read_tensor(cudnnTensorDescriptor_t descriptor) {
  require(descriptor != nullptr, "a tensor descriptor is NULL");
  Tensor tensor;
  check(cudnn9().cudnnGetTensorNdDescriptor(descriptor, CUDNN_DIM_MAX, &tensor.type, &tensor.rank, tensor.dims.data(),
                                            tensor.strides.data()));
  return tensor;
}

Tensor read_packed_tensor(cudnnTensorDescriptor_t descriptor) {
  const Tensor tensor = read_tensor(descriptor);
  require(is_packed(tensor), "a tensor is not fully packed");
  return tensor;
}

void require_rnn_type(cudnnDataType_t type) {
  require_supported(type == CUDNN_DATA_HALF || type == CUDNN_DATA_FLOAT || type == CUDNN_DATA_DOUBLE,
                    "the data type must be half, float or double");
}

size_t element_bytes(cudnnDataType_t type) {
  require_rnn_type(type);
  if (type == CUDNN_DATA_HALF) return 2;
  return type == CUDNN_DATA_FLOAT ? sizeof(float) : sizeof(double);
}

}  // namespace compat
