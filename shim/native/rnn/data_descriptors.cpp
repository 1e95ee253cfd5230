// Sets an RNN data descriptor as cuDNN 8 does.
#include <algorithm>
#include <functional>
#include <vector>

#include "abi/errors.h"
#include "abi/libraries.h"
#include "impl.h"
#include "rnn/hooks.h"

namespace compat {

void impl::cudnnSetRNNDataDescriptor(cudnnRNNDataDescriptor_t rnnDataDesc, cudnnDataType_t dataType,
                                     cudnnRNNDataLayout_t layout, int maxSeqLength, int batchSize, int vectorSize,
                                     const int* seqLengthArray, void* paddingFill) {
  const bool is_packed = layout == CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED;
  if (!is_packed) hooks::on_padded_layout(paddingFill != nullptr);

  // cuDNN 8 takes packed lengths in any order, and computes as if they were sorted. Later releases of 9 refuse them.
  std::vector<int> sorted;
  const bool has_lengths = seqLengthArray != nullptr && batchSize > 0;
  if (is_packed && has_lengths && !std::is_sorted(seqLengthArray, seqLengthArray + batchSize, std::greater<>())) {
    sorted.assign(seqLengthArray, seqLengthArray + batchSize);
    std::sort(sorted.begin(), sorted.end(), std::greater<>());
    seqLengthArray = sorted.data();
  }
  check(cudnn9().cudnnSetRNNDataDescriptor(rnnDataDesc, dataType, layout, maxSeqLength, batchSize, vectorSize,
                                           seqLengthArray, paddingFill));
}

}  // namespace compat
