// The size of an RNN's weights, and the address of each matrix and bias among them.
#include <algorithm>
#include <cstdint>

#include "filters.h"
#include "impl.h"
#include "rnn.h"
#include "tensors.h"

namespace compat {
namespace {

// The settings that decide the layout. cuDNN 8 answers these queries even for an RNN that could not run.
Settings layout_for(const Settings& settings, const Tensor& x) {
  Settings layout;
  layout.cell = settings.cell;
  layout.bias = settings.bias;
  layout.direction = settings.direction;
  layout.hidden = settings.hidden;
  layout.projection = settings.projection;
  layout.layers = settings.layers;
  layout.type = layout.precision = x.type;
  const bool has_input_matrices = settings.input_mode == CUDNN_LINEAR_INPUT && x.dims[1] > 0;
  layout.input_mode = has_input_matrices ? CUDNN_LINEAR_INPUT : CUDNN_SKIP_INPUT;
  layout.width = has_input_matrices ? x.dims[1] : settings.hidden;
  return layout;
}

// Computed here because cuDNN 8 answers without a handle, and cuDNN 9 does not.
size_t weight_bytes(const Settings& layout) {
  const size_t hidden = layout.hidden;
  const size_t layers = layout.layers;
  const size_t first_input = layout.input_mode == CUDNN_SKIP_INPUT ? 0 : layout.width;
  const size_t inputs = first_input + ((std::max<size_t>(layers, 1) - 1) * layout.output_width());
  const size_t biases =
      layout.bias == CUDNN_RNN_DOUBLE_BIAS ? 2 : static_cast<size_t>(layout.bias != CUDNN_RNN_NO_BIAS);
  const size_t gates = layout.gates() * hidden * (inputs + (layers * (layout.projection + biases)));
  const size_t projections = layout.projection < layout.hidden ? layers * hidden * layout.projection : 0;
  return (gates + projections) * layout.directions() * element_bytes(layout.type);
}

enum Part : uint8_t { kMatrix, kBias };

void locate(Part part, cudnnHandle_t handle, cudnnRNNDescriptor_t descriptor, int pseudo_layer,
            cudnnTensorDescriptor_t x_desc, cudnnFilterDescriptor_t w_desc, const void* w, int id,
            cudnnFilterDescriptor_t part_desc, void** address) {
  require_given(handle, x_desc, part_desc, address);
  Rnn rnn(descriptor);
  const Settings layout = layout_for(rnn.settings(), read_any(x_desc));
  const Filter weights = read_filter(w_desc);
  require(pseudo_layer >= 0 && pseudo_layer < layout.pseudo_layers(), "pseudoLayer is out of range");
  require(weights.type == layout.type, "the weights and the input differ in type");
  // One id past the gates is the projection, which has a matrix but no bias.
  const int projection_id = 2 * layout.gates();
  require(id >= 0 && (id < projection_id || (id == projection_id && part == kMatrix)), "linLayerID is out of range");
  const size_t element = element_bytes(layout.type);
  const auto base = reinterpret_cast<uintptr_t>(w);
  require(base % element == 0, "the weights are misaligned");

  // With a NULL `w` cuDNN 8 gives offsets, where cuDNN 9 refuses. So always ask about an address that is never read.
  alignas(256) static char origin = 0;
  std::array<void*, 2> found{};
  auto& shapes = rnn.bench().weight_shapes();
  if (id < projection_id || layout.projection < layout.hidden) {
    check(cudnn9().cudnnGetRNNWeightParams(handle, rnn.bench().rnn(layout), pseudo_layer, weight_bytes(layout), &origin,
                                           id, shapes[kMatrix].get(), &found[kMatrix], shapes[kBias].get(),
                                           &found[kBias]));
  }
  if (found.at(part) == nullptr) {
    clear_filter(part_desc);
    *address = nullptr;
    return;
  }
  const std::array<int, 3> dims = read_any(shapes.at(part).get()).dims;
  const uintptr_t offset = reinterpret_cast<uintptr_t>(found.at(part)) - reinterpret_cast<uintptr_t>(&origin);
  require(offset + (element * dims[1] * dims[2]) <= weights.bytes, "the weights' descriptor ends before this part does",
          CUDNN_STATUS_INVALID_VALUE);
  check(cudnn9().cudnnSetFilterNdDescriptor(part_desc, layout.type, CUDNN_TENSOR_NCHW, 3, dims.data()));
  *address = reinterpret_cast<void*>(base + offset);  // NOLINT(performance-no-int-to-ptr): `w` may be NULL
}

}  // namespace

void impl::cudnnGetRNNParamsSize(cudnnHandle_t /*handle*/, cudnnRNNDescriptor_t rnnDesc, cudnnTensorDescriptor_t xDesc,
                                 size_t* sizeInBytes, cudnnDataType_t dataType) {
  require_given(sizeInBytes);
  const Settings settings = settings_of(rnnDesc);
  const Tensor x = read_packed(xDesc);
  require(x.type == dataType, "dataType is not the input's type");
  require_input_fits(settings, x.type, x.dims[1]);
  *sizeInBytes = weight_bytes(layout_for(settings, x));
}

void impl::cudnnGetRNNLinLayerMatrixParams(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, int pseudoLayer,
                                           cudnnTensorDescriptor_t xDesc, cudnnFilterDescriptor_t wDesc, const void* w,
                                           int linLayerID, cudnnFilterDescriptor_t linLayerMatDesc,
                                           void** linLayerMat) {
  locate(kMatrix, handle, rnnDesc, pseudoLayer, xDesc, wDesc, w, linLayerID, linLayerMatDesc, linLayerMat);
}

void impl::cudnnGetRNNLinLayerBiasParams(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, int pseudoLayer,
                                         cudnnTensorDescriptor_t xDesc, cudnnFilterDescriptor_t wDesc, const void* w,
                                         int linLayerID, cudnnFilterDescriptor_t linLayerBiasDesc,
                                         void** linLayerBias) {
  locate(kBias, handle, rnnDesc, pseudoLayer, xDesc, wDesc, w, linLayerID, linLayerBiasDesc, linLayerBias);
}

}  // namespace compat
