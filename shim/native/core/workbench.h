// The descriptors of cuDNN 9's that stand in for the caller's during a legacy call. One call uses a workbench at a
// time.
#pragma once

#include <array>
#include <vector>

#include "library.h"
#include "recent.h"
#include "settings.h"

namespace compat {

class Workbench {
 public:
  // An RNN descriptor with these settings. The dynamic persistent algorithm is not built for it.
  cudnnRNNDescriptor_t rnn(const Settings& settings);
  // The same, with that algorithm built for the batch size of the settings' plan.
  cudnnRNNDescriptor_t built_rnn(cudnnHandle_t handle, const Settings& settings);

  // Packed data descriptors for the steps whose batch sizes are in batches().
  cudnnRNNDataDescriptor_t input(const Settings& settings) { return packed(inputs_, settings.type, settings.width); }
  cudnnRNNDataDescriptor_t output(const Settings& settings);

  struct States {
    cudnnTensorDescriptor_t hidden, cell;
  };
  States states(const Settings& settings, int batch);

  // Scratch space, kept so that it is allocated once.
  std::vector<int>& batches() { return batches_; }
  std::array<std::vector<int>, 2>& lengths() { return lengths_; }
  std::array<OwnedTensor, 2>& weight_shapes() { return weight_shapes_; }

 private:
  struct RnnEntry {
    Settings settings;
    bool is_built = false;
    OwnedRnn descriptor;
  };
  struct DataEntry {
    cudnnDataType_t type{};
    int width = 0;
    std::vector<int> batches;
    OwnedData descriptor;
  };
  struct StateEntry {
    cudnnDataType_t type{};
    int layers = 0, batch = 0, projection = 0, hidden = 0;
    OwnedTensor hidden_state, cell_state;
  };
  using DataEntries = Recent<DataEntry, 32>;

  RnnEntry& rnn_entry(const Settings& settings);
  cudnnRNNDataDescriptor_t packed(DataEntries& entries, cudnnDataType_t type, int width);

  Recent<RnnEntry, 16> rnns_;
  DataEntries inputs_, outputs_;
  Recent<StateEntry, 32> states_;
  std::vector<int> batches_;
  std::array<std::vector<int>, 2> lengths_;
  std::array<OwnedTensor, 2> weight_shapes_;
};

}  // namespace compat
