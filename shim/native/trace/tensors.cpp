#include "trace/tensors.h"

#include <cstring>
#include <numeric>

#include "api.h"

namespace compat::trace {
namespace {

struct Format {
  size_t bytes;
  // An element is NaN or infinite if all these bits are set.
  uint64_t exponent;
};

Format format_of(int type) {
  switch (type) {
    case CUDNN_DATA_DOUBLE:
      return {8, 0x7FF0000000000000};
    case CUDNN_DATA_FLOAT:
      return {4, 0x7F800000};
    case CUDNN_DATA_HALF:
      return {2, 0x7C00};
    case CUDNN_DATA_BFLOAT16:
      return {2, 0x7F80};
    case CUDNN_DATA_FP8_E4M3:
      return {1, 0x7F};
    case CUDNN_DATA_FP8_E5M2:
      return {1, 0x7C};
    case CUDNN_DATA_INT64:
      return {8, 0};
    case CUDNN_DATA_INT32:
      return {4, 0};
    case CUDNN_DATA_INT8:
    case CUDNN_DATA_UINT8:
      return {1, 0};
    default:
      return {0, 0};
  }
}

Layout packed(int64_t type, const std::vector<int64_t>& dims) {
  Layout layout{static_cast<int>(type), dims, std::vector<int64_t>(dims.size(), 1)};
  for (size_t axis = dims.size(); axis-- > 1;) layout.strides[axis - 1] = layout.strides[axis] * dims[axis];
  return layout;
}

template <class Word>
// NOLINTNEXTLINE(misc-no-recursion)
bool is_finite_from(const Layout& layout, size_t axis, const char* first, Word exponent) {
  const int64_t step = layout.strides[axis] * static_cast<int64_t>(sizeof(Word));
  for (int64_t i = 0; i < layout.dims[axis]; ++i, first += step) {
    if (axis + 1 < layout.dims.size()) {
      if (!is_finite_from(layout, axis + 1, first, exponent)) return false;
      continue;
    }
    Word bits = 0;
    std::memcpy(&bits, first, sizeof(bits));
    if ((bits & exponent) == exponent) return false;
  }
  return true;
}

}  // namespace

void Fields::add(const char* name, const int* values, int count) {
  numbers_[name].assign(values, values + count);
  append(name, list(values, count));
}

size_t Layout::bytes() const {
  int64_t last = 0;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] < 1 || strides.at(axis) < 0) return 0;
    last += (dims[axis] - 1) * strides[axis];
  }
  return (last + 1) * format_of(type).bytes;
}

bool Layout::is_finite(const std::string& data) const {
  const Format format = format_of(type);
  if (format.exponent == 0) return true;
  // Without gaps between the elements, they can be read in the order of memory.
  const auto count = static_cast<int64_t>(data.size() / format.bytes);
  const bool is_dense = std::accumulate(dims.begin(), dims.end(), int64_t{1}, std::multiplies()) == count;
  const Layout order = is_dense ? packed(type, {count}) : *this;
  if (format.bytes == 1) return is_finite_from<uint8_t>(order, 0, data.data(), format.exponent);
  if (format.bytes == 2) return is_finite_from<uint16_t>(order, 0, data.data(), format.exponent);
  if (format.bytes == 4) return is_finite_from<uint32_t>(order, 0, data.data(), format.exponent);
  return is_finite_from<uint64_t>(order, 0, data.data(), format.exponent);
}

double read_factor(const void* factor, int data_type) {
  if (factor == nullptr) return 0;
  return data_type == CUDNN_DATA_DOUBLE ? *static_cast<const double*>(factor) : *static_cast<const float*>(factor);
}

Layout layout_of(const Fields& descriptor) {
  if (!descriptor.has("type")) return {};
  const int64_t type = descriptor["type"][0];
  if (descriptor.has("strides")) return {static_cast<int>(type), descriptor["dims"], descriptor["strides"]};
  if (descriptor.has("format")) {
    const std::vector<int64_t>& dims = descriptor["dims"];
    Layout layout = packed(type, dims);
    if (descriptor["format"][0] == CUDNN_TENSOR_NHWC && dims.size() > 2) {
      for (size_t axis = 2; axis < dims.size(); ++axis) layout.strides[axis] *= dims[1];
      layout.strides[1] = 1;
    }
    return layout;
  }
  const int64_t width = descriptor["width"][0];
  const int64_t steps = descriptor["steps"][0];
  const int64_t batch = descriptor["batch"][0];
  if (descriptor["layout"][0] == CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED) return packed(type, {steps, batch, width});
  if (descriptor["layout"][0] == CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED) return packed(type, {batch, steps, width});
  const std::vector<int64_t>& lengths = descriptor["lengths"];
  return packed(type, {std::accumulate(lengths.begin(), lengths.end(), int64_t{0}), width});
}

Layout layout_of_steps(const std::vector<Fields>& steps) {
  int64_t rows = 0;
  for (const Fields& step : steps) {
    if (!step.has("dims") || step["dims"].empty()) return {};
    rows += step["dims"][0];
  }
  if (steps.empty()) return {};
  const std::vector<int64_t>& dims = steps[0]["dims"];
  return packed(steps[0]["type"][0],
                {rows, std::accumulate(dims.begin() + 1, dims.end(), int64_t{1}, std::multiplies())});
}

Layout layout_of_grid(const Fields& images) {
  const Layout layout = layout_of(images);
  if (layout.dims.size() != 4) return {};
  return packed(layout.type, {layout.dims[0], layout.dims[2], layout.dims[3], 2});
}

Layout layout_of_bytes(size_t bytes, int type) {
  if (type < 0 || bytes == 0) return {};
  return packed(type, {static_cast<int64_t>(bytes / std::max<size_t>(format_of(type).bytes, 1))});
}

}  // namespace compat::trace
