// The Python bindings check each array against its descriptors. A call has one for each step, and reading them one by
// one through ctypes would cost more than the call.
#include <algorithm>
#include <functional>
#include <numeric>

#include "abi/export.h"
#include "abi/guard.h"
#include "descriptors/tensors.h"

namespace compat {

// Gives the first tensor's type, and the number of elements that all the tensors hold in their first `rank` dimensions.
COMPAT_EXPORT cudnnStatus_t ccompat_count_elements(const cudnnTensorDescriptor_t* descriptors, int count, int rank,
                                                   cudnnDataType_t* type, uint64_t* elements) {
  try {
    *elements = 0;
    for (int i = 0; i < count; ++i) {
      const Tensor tensor = read_tensor(descriptors[i]);
      if (i == 0) *type = tensor.type;
      if (tensor.rank == 0) continue;
      const int* dims = tensor.dims.data();
      *elements += std::accumulate(dims, dims + std::min(rank, tensor.rank), uint64_t{1}, std::multiplies<>());
    }
    return CUDNN_STATUS_SUCCESS;
  } catch (const Refusal& refusal) {
    return refusal.status();
  }
}

}  // namespace compat
