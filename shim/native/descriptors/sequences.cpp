#include "descriptors/sequences.h"

#include "abi/errors.h"
#include "abi/libraries.h"

namespace compat {

Sequences read_sequences(cudnnRNNDataDescriptor_t descriptor, std::vector<int>* lengths) {
  require(descriptor != nullptr, "an RNN data descriptor is NULL");
  Sequences data;
  const auto read = [&](int length_count, int* length_array) {
    check(cudnn9().cudnnGetRNNDataDescriptor(descriptor, &data.type, &data.layout, &data.steps, &data.batch,
                                             &data.width, length_count, length_array, &data.padding_bits));
  };
  read(0, nullptr);
  require(data.batch > 0, "an RNN data descriptor is not set");
  if (lengths != nullptr) {
    lengths->resize(data.batch);
    read(data.batch, lengths->data());
  }
  return data;
}

}  // namespace compat
