// RNN descriptors for which the dynamic persistent algorithm has been compiled.
#pragma once

#include <memory>
#include <vector>

#include "descriptors/owned.h"
#include "rnn/settings.h"

namespace compat {

// One compilation takes as long as thousands of calls, so these descriptors are not left to a small cache.
class DynamicBuilds {
 public:
  // Returns a descriptor with these settings that is built for this batch size in the current CUDA context.
  cudnnRNNDescriptor_t get(cudnnHandle_t handle, Settings settings, int batch);

 private:
  static constexpr size_t kMaxBuilds = 256;

  struct Build {
    Settings settings;
    uint64_t context_id = 0;
    OwnedRnn descriptor;
  };

  std::vector<std::unique_ptr<Build>> builds_;
  size_t replacements_ = 0;
};

}  // namespace compat
