// The size of an RNN's weights, and the address of each matrix and bias among them.
#include <algorithm>
#include <cstdint>

#include "descriptors/filters.h"
#include "descriptors/tensors.h"
#include "impl.h"
#include "rnn/state.h"

namespace compat {
namespace {

// Returns only the settings that decide the weights' layout. cuDNN 8 answers these queries even for an RNN that could
// not run.
Settings layout_for(const Settings& settings, const Tensor& x) {
  Settings layout;
  layout.cell = settings.cell;
  layout.bias = settings.bias;
  layout.direction = settings.direction;
  layout.hidden = settings.hidden;
  layout.projection = settings.projection;
  layout.layers = settings.layers;
  layout.type = x.type;
  layout.precision = x.type;
  const bool has_input_matrices = settings.input_mode == CUDNN_LINEAR_INPUT && x.dims[1] > 0;
  layout.input_mode = has_input_matrices ? CUDNN_LINEAR_INPUT : CUDNN_SKIP_INPUT;
  layout.width = has_input_matrices ? x.dims[1] : settings.hidden;
  return layout;
}

size_t biases_per_gate(cudnnRNNBiasMode_t mode) {
  if (mode == CUDNN_RNN_NO_BIAS) return 0;
  return mode == CUDNN_RNN_DOUBLE_BIAS ? 2 : 1;
}

// The size is computed here because cuDNN 8 gives it without a handle, and cuDNN 9 does not.
size_t weight_bytes(const Settings& layout) {
  const size_t hidden = layout.hidden;
  const size_t layers = layout.layers;
  const size_t first_input = layout.input_mode == CUDNN_SKIP_INPUT ? 0 : layout.width;
  const size_t later_inputs = (std::max<size_t>(layers, 1) - 1) * layout.output_width();
  // Each gate has `hidden` rows. Its columns are the input's, the recurrent state's and the biases, in every layer.
  const size_t columns = first_input + later_inputs + (layers * (layout.projection + biases_per_gate(layout.bias)));
  const size_t gate_elements = layout.gates() * hidden * columns;
  const size_t projection_elements = layout.projection < layout.hidden ? layers * hidden * layout.projection : 0;
  return (gate_elements + projection_elements) * layout.directions() * element_bytes(layout.type);
}

enum Part : uint8_t { kMatrix, kBias };

// Finds one matrix or bias among the weights, and gives its shape and its address.
void locate(Part part, cudnnHandle_t handle, cudnnRNNDescriptor_t descriptor, int pseudo_layer,
            cudnnTensorDescriptor_t x_desc, cudnnFilterDescriptor_t w_desc, const void* w, int id,
            cudnnFilterDescriptor_t part_desc, void** address) {
  require_given(handle, x_desc, part_desc, address);
  ActiveRnn rnn(descriptor);
  const Settings layout = layout_for(rnn.settings(), read_tensor(x_desc));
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
  auto& shapes = rnn.cache().weight_shapes();
  if (id < projection_id || layout.projection < layout.hidden) {
    check(cudnn9().cudnnGetRNNWeightParams(handle, rnn.cache().rnn(layout), pseudo_layer, weight_bytes(layout), &origin,
                                           id, shapes[kMatrix].get(), &found[kMatrix], shapes[kBias].get(),
                                           &found[kBias]));
  }
  if (found.at(part) == nullptr) {
    clear_filter(part_desc);
    *address = nullptr;
    return;
  }
  const Dims dims = read_tensor(shapes.at(part).get()).dims;
  const uintptr_t offset = reinterpret_cast<uintptr_t>(found.at(part)) - reinterpret_cast<uintptr_t>(&origin);
  require(offset + (element * dims[1] * dims[2]) <= weights.bytes, "the weights' descriptor ends before this part does",
          CUDNN_STATUS_INVALID_VALUE);
  check(cudnn9().cudnnSetFilterNdDescriptor(part_desc, layout.type, CUDNN_TENSOR_NCHW, 3, dims.data()));
  *address = reinterpret_cast<void*>(base + offset);  // NOLINT(performance-no-int-to-ptr): `w` may be NULL.
}

}  // namespace

void impl::cudnnGetRNNParamsSize(cudnnHandle_t /*handle*/, cudnnRNNDescriptor_t rnnDesc, cudnnTensorDescriptor_t xDesc,
                                 size_t* sizeInBytes, cudnnDataType_t dataType) {
  require_given(sizeInBytes);
  const Settings settings = settings_of(rnnDesc);
  const Tensor x = read_packed_tensor(xDesc);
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
