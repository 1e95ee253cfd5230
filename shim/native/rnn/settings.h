// All that the old and the new setters can say about an RNN.
#pragma once

#include <cstring>
#include <tuple>

#include "api.h"

namespace compat {

struct Clip {
  cudnnRNNClipMode_t mode = CUDNN_RNN_CLIP_NONE;
  cudnnNanPropagation_t nan = CUDNN_NOT_PROPAGATE_NAN;
  double low = 0;
  double high = 0;

  bool operator==(const Clip& other) const {
    return std::tie(mode, nan, low, high) == std::tie(other.mode, other.nan, other.low, other.high);
  }
};

// The defaults are those of a descriptor that cuDNN 8 has just created.
struct Settings {
  cudnnRNNAlgo_t algo = CUDNN_RNN_ALGO_STANDARD;
  cudnnRNNMode_t cell = CUDNN_RNN_RELU;
  cudnnRNNBiasMode_t bias = CUDNN_RNN_DOUBLE_BIAS;
  cudnnDirectionMode_t direction = CUDNN_UNIDIRECTIONAL;
  cudnnRNNInputMode_t input_mode = CUDNN_LINEAR_INPUT;
  cudnnDataType_t precision = CUDNN_DATA_FLOAT;
  cudnnMathType_t math = CUDNN_DEFAULT_MATH;
  int hidden = 0;
  int projection = 0;  // An RNN with no projection has `hidden` here.
  int layers = 0;
  cudnnDropoutDescriptor_t dropout = nullptr;
  Clip clip;
  unsigned padding = CUDNN_RNN_PADDED_IO_DISABLED;
  // The legacy setters do not give the input's type and width. The width is 0 until with_input() sets both.
  cudnnDataType_t type = CUDNN_DATA_FLOAT;
  int width = 0;
  // This is the batch size of the persistent plan, or 0 if no plan is set.
  int plan_batch = 0;

  [[nodiscard]] bool is_set() const { return hidden > 0; }
  [[nodiscard]] bool knows_input() const { return width > 0; }
  [[nodiscard]] int directions() const { return direction == CUDNN_BIDIRECTIONAL ? 2 : 1; }
  [[nodiscard]] int64_t pseudo_layers() const { return int64_t{layers} * directions(); }
  [[nodiscard]] int64_t output_width() const { return int64_t{projection} * directions(); }
  [[nodiscard]] int gates() const {
    if (cell == CUDNN_LSTM) return 4;
    return cell == CUDNN_GRU ? 3 : 1;
  }

  // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): A clipping bound of NaN must equal itself.
  bool operator==(const Settings& other) const { return std::memcmp(this, &other, sizeof(Settings)) == 0; }
  bool operator!=(const Settings& other) const { return !(*this == other); }
};
static_assert(sizeof(Settings) == (16 * sizeof(int)) + sizeof(void*) + (2 * sizeof(double)),
              "Settings are compared as bytes, so they may have no gaps");

// Returns whether an RNN with this math precision can take data of this type.
inline bool precision_fits(cudnnDataType_t precision, cudnnDataType_t type) {
  return precision == type || (type == CUDNN_DATA_HALF && precision == CUDNN_DATA_FLOAT);
}

// Refuses an input other than the one that the settings already know, if they know one.
void require_input_fits(const Settings& settings, cudnnDataType_t type, int width);

// Returns the settings for one call's input. Refuses an input that cuDNN 8 would not run this RNN on.
Settings with_input(Settings settings, cudnnDataType_t type, int width);

// These four read and write a descriptor of cuDNN 9's. One that was never set reads as the defaults.
Settings read_settings(cudnnRNNDescriptor_t descriptor);
void write_settings(cudnnRNNDescriptor_t descriptor, const Settings& settings);
Clip read_clip(cudnnRNNDescriptor_t descriptor);
void write_clip(cudnnRNNDescriptor_t descriptor, const Clip& clip);

}  // namespace compat
