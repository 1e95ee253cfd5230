#include "workbench.h"

#include <climits>

namespace compat {

Workbench::RnnEntry& Workbench::rnn_entry(const Settings& settings) {
  return rnns_.get([&](const RnnEntry& entry) { return entry.settings == settings; },
                   [&](RnnEntry& entry) {
                     write_settings(entry.descriptor.get(), settings);
                     entry.settings = settings;
                     entry.is_built = false;
                   });
}

cudnnRNNDescriptor_t Workbench::rnn(const Settings& settings) { return rnn_entry(settings).descriptor.get(); }

cudnnRNNDescriptor_t Workbench::built_rnn(cudnnHandle_t handle, const Settings& settings) {
  RnnEntry& entry = rnn_entry(settings);
  if (!entry.is_built) check(cudnn9().cudnnBuildRNNDynamic(handle, entry.descriptor.get(), settings.plan_batch));
  entry.is_built = true;
  return entry.descriptor.get();
}

cudnnRNNDataDescriptor_t Workbench::packed(DataEntries& entries, cudnnDataType_t type, int width) {
  const auto matches = [&](const DataEntry& entry) {
    return entry.type == type && entry.width == width && entry.batches == batches_;
  };
  const auto fill = [&](DataEntry& entry) {
    // A sequence ends at the first step whose batch no longer includes it.
    const int steps = static_cast<int>(batches_.size());
    std::vector<int>& lengths = lengths_[0];
    lengths.clear();
    for (int step = steps; step > 0; --step) lengths.resize(batches_[step - 1], step);
    check(cudnn9().cudnnSetRNNDataDescriptor(entry.descriptor.get(), type, CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED,
                                             steps, batches_.front(), width, lengths.data(), nullptr));
    entry.type = type;
    entry.width = width;
    entry.batches = batches_;
  };
  return entries.get(matches, fill).descriptor.get();
}

cudnnRNNDataDescriptor_t Workbench::output(const Settings& settings) {
  const auto width = static_cast<int>(settings.output_width());
  return packed(width == settings.width ? inputs_ : outputs_, settings.type, width);
}

Workbench::States Workbench::states(const Settings& settings, int batch) {
  const auto matches = [&](const StateEntry& entry) {
    return entry.type == settings.type && entry.layers == settings.pseudo_layers() && entry.batch == batch &&
           entry.projection == settings.projection && entry.hidden == settings.hidden;
  };
  const auto describe = [&](OwnedTensor& state, int width) {
    support(settings.pseudo_layers() <= INT_MAX && int64_t{batch} * width <= INT_MAX, "the state is too large");
    const std::array<int, 3> dims = {static_cast<int>(settings.pseudo_layers()), batch, width};
    const std::array<int, 3> strides = {batch * width, width, 1};
    check(cudnn9().cudnnSetTensorNdDescriptor(state.get(), settings.type, 3, dims.data(), strides.data()));
  };
  const auto fill = [&](StateEntry& entry) {
    describe(entry.hidden_state, settings.projection);
    describe(entry.cell_state, settings.hidden);
    entry.type = settings.type;
    entry.layers = static_cast<int>(settings.pseudo_layers());
    entry.batch = batch;
    entry.projection = settings.projection;
    entry.hidden = settings.hidden;
  };
  StateEntry& entry = states_.get(matches, fill);
  return {entry.hidden_state.get(), entry.cell_state.get()};
}

}  // namespace compat
