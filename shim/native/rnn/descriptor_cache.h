// The core's own descriptors, which take the place of the caller's in the calls to cuDNN 9.
#pragma once

#include <array>
#include <vector>

#include "descriptors/owned.h"
#include "rnn/dynamic_builds.h"
#include "rnn/lru_cache.h"
#include "rnn/settings.h"

namespace compat {

// Only one call uses a cache at a time. A descriptor that it returns is valid until the end of that call.
class DescriptorCache {
 public:
  struct States {
    cudnnTensorDescriptor_t hidden;
    cudnnTensorDescriptor_t cell;
  };

  // Returns an RNN descriptor with these settings. The dynamic persistent algorithm is not built for it.
  cudnnRNNDescriptor_t rnn(const Settings& settings);
  // Returns an RNN descriptor with these settings, with that algorithm built for this batch size.
  cudnnRNNDescriptor_t dynamic_rnn(cudnnHandle_t handle, const Settings& settings, int batch) {
    return dynamic_builds_.get(handle, settings, batch);
  }

  // These two return packed data descriptors for the steps whose batch sizes are in step_batches().
  cudnnRNNDataDescriptor_t input(const Settings& settings) { return packed(inputs_, settings.type, settings.width); }
  cudnnRNNDataDescriptor_t output(const Settings& settings);

  States states(const Settings& settings, int batch);

  // These three are scratch space. They live here so that a repeated call allocates nothing.
  std::vector<int>& step_batches() { return step_batches_; }
  std::array<std::vector<int>, 2>& lengths() { return lengths_; }
  std::array<OwnedTensor, 2>& weight_shapes() { return weight_shapes_; }

 private:
  struct RnnEntry {
    Settings settings;
    OwnedRnn descriptor;
  };
  struct DataEntry {
    cudnnDataType_t type{};
    int width = 0;
    std::vector<int> step_batches;
    OwnedData descriptor;
  };
  struct StateEntry {
    cudnnDataType_t type{};
    int64_t pseudo_layers = 0;
    int batch = 0;
    int projection = 0;
    int hidden = 0;
    OwnedTensor hidden_state;
    OwnedTensor cell_state;
  };
  using DataEntries = LruCache<DataEntry, 32>;

  cudnnRNNDataDescriptor_t packed(DataEntries& entries, cudnnDataType_t type, int width);

  LruCache<RnnEntry, 32> rnns_;
  DynamicBuilds dynamic_builds_;
  DataEntries inputs_;
  DataEntries outputs_;
  LruCache<StateEntry, 32> states_;
  std::vector<int> step_batches_;
  std::array<std::vector<int>, 2> lengths_;
  std::array<OwnedTensor, 2> weight_shapes_;
};

}  // namespace compat
