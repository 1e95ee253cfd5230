#include "rnn/settings.h"

#include "abi/errors.h"
#include "abi/libraries.h"
#include "descriptors/tensors.h"

namespace compat {

void require_input_fits(const Settings& settings, cudnnDataType_t type, int width) {
  require(!settings.knows_input() || (settings.width == width && settings.type == type),
          "the input's width or type is not the one given to cudnnSetRNNDescriptor_v8");
}

Settings with_input(Settings settings, cudnnDataType_t type, int width) {
  require(settings.is_set(), "the RNN descriptor is not set", CUDNN_STATUS_INTERNAL_ERROR);
  require_input_fits(settings, type, width);
  require_rnn_type(type);
  require_supported(precision_fits(settings.precision, type), "the data type does not fit the math precision");
  settings.type = type;
  settings.width = width;
  return settings;
}

Settings read_settings(cudnnRNNDescriptor_t descriptor) {
  Settings s;
  const cudnnStatus_t status = cudnn9().cudnnGetRNNDescriptor_v8(
      descriptor, &s.algo, &s.cell, &s.bias, &s.direction, &s.input_mode, &s.type, &s.precision, &s.math, &s.width,
      &s.hidden, &s.projection, &s.layers, &s.dropout, &s.padding);
  if (status != CUDNN_STATUS_NOT_INITIALIZED) check(status);
  s.clip = read_clip(descriptor);
  return s;
}

void write_settings(cudnnRNNDescriptor_t descriptor, const Settings& settings) {
  const Settings& s = settings;
  check(cudnn9().cudnnSetRNNDescriptor_v8(descriptor, s.algo, s.cell, s.bias, s.direction, s.input_mode, s.type,
                                          s.precision, s.math, s.width, s.hidden, s.projection, s.layers, s.dropout,
                                          s.padding));
  write_clip(descriptor, s.clip);
}

Clip read_clip(cudnnRNNDescriptor_t descriptor) {
  Clip clip;
  check(cudnn9().cudnnRNNGetClip_v8(descriptor, &clip.mode, &clip.nan, &clip.low, &clip.high));
  return clip;
}

void write_clip(cudnnRNNDescriptor_t descriptor, const Clip& clip) {
  check(cudnn9().cudnnRNNSetClip_v8(descriptor, clip.mode, clip.nan, clip.low, clip.high));
}

}  // namespace compat
