#include "rnn/descriptor_cache.h"

#include <climits>

namespace compat {
namespace {

void describe_state(cudnnTensorDescriptor_t descriptor, const Settings& settings, int batch, int width) {
  require_supported(settings.pseudo_layers() <= INT_MAX && int64_t{batch} * width <= INT_MAX, "the state is too large");
  const std::array<int, 3> dims = {static_cast<int>(settings.pseudo_layers()), batch, width};
  const std::array<int, 3> strides = {batch * width, width, 1};
  check(cudnn9().cudnnSetTensorNdDescriptor(descriptor, settings.type, 3, dims.data(), strides.data()));
}

}  // namespace

cudnnRNNDescriptor_t DescriptorCache::rnn(const Settings& settings) {
  const auto matches = [&](const RnnEntry& entry) { return entry.settings == settings; };
  const auto overwrite = [&](RnnEntry& entry) {
    write_settings(entry.descriptor.get(), settings);
    entry.settings = settings;
  };
  return rnns_.get(matches, overwrite).descriptor.get();
}

cudnnRNNDataDescriptor_t DescriptorCache::packed(DataEntries& entries, cudnnDataType_t type, int width) {
  const auto matches = [&](const DataEntry& entry) {
    return entry.type == type && entry.width == width && entry.step_batches == step_batches_;
  };
  const auto overwrite = [&](DataEntry& entry) {
    // A sequence ends at the first step whose batch no longer includes it.
    const int steps = static_cast<int>(step_batches_.size());
    std::vector<int>& lengths = lengths_[0];
    lengths.clear();
    for (int step = steps; step > 0; --step) lengths.resize(step_batches_[step - 1], step);
    check(cudnn9().cudnnSetRNNDataDescriptor(entry.descriptor.get(), type, CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED,
                                             steps, step_batches_.front(), width, lengths.data(), nullptr));
    entry.type = type;
    entry.width = width;
    entry.step_batches = step_batches_;
  };
  return entries.get(matches, overwrite).descriptor.get();
}

cudnnRNNDataDescriptor_t DescriptorCache::output(const Settings& settings) {
  // An output that is as wide as the input shares its descriptor, so a new shape has only one to set.
  const auto width = static_cast<int>(settings.output_width());
  return packed(width == settings.width ? inputs_ : outputs_, settings.type, width);
}

DescriptorCache::States DescriptorCache::states(const Settings& settings, int batch) {
  const auto matches = [&](const StateEntry& entry) {
    return entry.type == settings.type && entry.pseudo_layers == settings.pseudo_layers() && entry.batch == batch &&
           entry.projection == settings.projection && entry.hidden == settings.hidden;
  };
  const auto overwrite = [&](StateEntry& entry) {
    describe_state(entry.hidden_state.get(), settings, batch, settings.projection);
    describe_state(entry.cell_state.get(), settings, batch, settings.hidden);
    entry.type = settings.type;
    entry.pseudo_layers = settings.pseudo_layers();
    entry.batch = batch;
    entry.projection = settings.projection;
    entry.hidden = settings.hidden;
  };
  StateEntry& entry = states_.get(matches, overwrite);
  return {entry.hidden_state.get(), entry.cell_state.get()};
}

}  // namespace compat
