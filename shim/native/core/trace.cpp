#include "trace.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <system_error>
#include <unordered_set>

#include "library.h"
#include "tensors.h"

namespace compat {
namespace {

constexpr const char* kVariable = "CUDNN_COMPAT_TRACE";
constexpr size_t kMaxRemembered = 100'000;
using Dims = std::array<int, CUDNN_DIM_MAX>;

// Unlike printf, this does not follow the program's locale.
template <class Number>
std::string json(Number number) {
  if constexpr (std::is_floating_point_v<Number>) {
    std::array<char, 32> text{};
    const double finite = std::clamp<double>(number, -1e300, 1e300);
    return {text.data(), std::to_chars(text.data(), text.data() + text.size(), finite).ptr};
  } else {
    return std::to_string(static_cast<int64_t>(number));
  }
}

template <class Numbers>
std::string list(const Numbers& numbers, int count) {
  std::string text = "[";
  for (int i = 0; i < count; ++i) text += (i > 0 ? "," : "") + json(numbers.at(i));
  return text + "]";
}

std::string object(std::initializer_list<std::pair<const char*, std::string>> fields) {
  std::string text;
  for (const auto& [name, value] : fields) text += (text.empty() ? "{\"" : ",\"") + (name + ("\":" + value));
  return text + "}";
}

// One write to a file opened for appending is not split by another process's.
void append_to_trace(const std::string& line) {
  static const std::string path = [] {
    const char* value = std::getenv(kVariable);
    return value != nullptr ? value : "";
  }();
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  const bool is_written = file >= 0 && ::write(file, line.data(), line.size()) == static_cast<ssize_t>(line.size());
  if (file >= 0) close(file);
  if (!is_written) report_trace_failure();
}

}  // namespace

bool is_tracing() {
  static const bool is_on = is_set(kVariable);
  return is_on;
}

void report_trace_failure() noexcept {
  std::fprintf(stderr, "cudnn-compat: a call could not be written to the trace in %s\n", kVariable);
}

TracedCall::TracedCall(const char* function, cudnnHandle_t handle)
    : handle_(handle), text_(std::string(R"({"format":1,"call":")") + function + '"') {}

TracedCall& TracedCall::field(const char* name, const std::string& json) {
  text_.append(",\"").append(name).append("\":").append(json);
  return *this;
}

TracedCall& TracedCall::add(const char* name, int value) { return field(name, json(value)); }

TracedCall& TracedCall::add(const char* name, cudnnTensorDescriptor_t descriptor) {
  cudnnDataType_t type{};
  int rank = 0;
  Dims dims{};
  Dims strides{};
  if (descriptor == nullptr) return *this;
  check(cudnn9().cudnnGetTensorNdDescriptor(descriptor, CUDNN_DIM_MAX, &type, &rank, dims.data(), strides.data()));
  return field(name, object({{"type", json(type)}, {"dims", list(dims, rank)}, {"strides", list(strides, rank)}}));
}

TracedCall& TracedCall::add(const char* name, cudnnFilterDescriptor_t descriptor) {
  cudnnDataType_t type{};
  cudnnTensorFormat_t format{};
  int rank = 0;
  Dims dims{};
  check(cudnn9().cudnnGetFilterNdDescriptor(descriptor, CUDNN_DIM_MAX, &type, &format, &rank, dims.data()));
  return field(name, object({{"type", json(type)}, {"format", json(format)}, {"dims", list(dims, rank)}}));
}

TracedCall& TracedCall::add(const char* name, cudnnConvolutionDescriptor_t descriptor) {
  cudnnDataType_t type{};
  cudnnConvolutionMode_t mode{};
  cudnnMathType_t math{};
  int rank = 0;
  int groups = 0;
  Dims padding{};
  Dims stride{};
  Dims dilation{};
  check(cudnn9().cudnnGetConvolutionNdDescriptor(descriptor, CUDNN_DIM_MAX - 2, &rank, padding.data(), stride.data(),
                                                 dilation.data(), &mode, &type));
  check(cudnn9().cudnnGetConvolutionGroupCount(descriptor, &groups));
  check(cudnn9().cudnnGetConvolutionMathType(descriptor, &math));
  return field(name, object({{"type", json(type)},
                             {"mode", json(mode)},
                             {"math", json(math)},
                             {"groups", json(groups)},
                             {"padding", list(padding, rank)},
                             {"stride", list(stride, rank)},
                             {"dilation", list(dilation, rank)}}));
}

TracedCall& TracedCall::add(const char* name, cudnnPoolingDescriptor_t descriptor) {
  cudnnPoolingMode_t mode{};
  cudnnNanPropagation_t nan{};
  int rank = 0;
  Dims window{};
  Dims padding{};
  Dims stride{};
  check(cudnn9().cudnnGetPoolingNdDescriptor(descriptor, CUDNN_DIM_MAX - 2, &mode, &nan, &rank, window.data(),
                                             padding.data(), stride.data()));
  return field(name, object({{"mode", json(mode)},
                             {"window", list(window, rank)},
                             {"padding", list(padding, rank)},
                             {"stride", list(stride, rank)}}));
}

TracedCall& TracedCall::add(const char* name, cudnnLRNDescriptor_t descriptor) {
  unsigned size = 0;
  double alpha = 0;
  double beta = 0;
  double k = 0;
  check(cudnn9().cudnnGetLRNDescriptor(descriptor, &size, &alpha, &beta, &k));
  return field(name, object({{"size", json(size)}, {"alpha", json(alpha)}, {"beta", json(beta)}, {"k", json(k)}}));
}

TracedCall& TracedCall::add(const char* name, cudnnDropoutDescriptor_t descriptor) {
  float rate = 0;
  void* states = nullptr;
  unsigned long long seed = 0;
  if (descriptor != nullptr) cudnn9().cudnnGetDropoutDescriptor(descriptor, handle_, &rate, &states, &seed);
  return field(name, object({{"rate", json(rate)}}));
}

TracedCall& TracedCall::add_rnn(const Settings& settings, cudnnRNNDataDescriptor_t x) {
  const Settings& s = settings;
  std::vector<int> lengths;
  const Sequences input = read_sequences(x, &lengths);
  const bool is_clipped = s.clip.mode != CUDNN_RNN_CLIP_NONE && s.cell == CUDNN_LSTM;
  add("cell", s.cell).add("algo", s.algo).add("bias", s.bias).add("direction", s.direction);
  add("input_mode", s.input_mode).add("type", input.type).add("precision", s.precision).add("math", s.math);
  add("width", input.width).add("hidden", s.hidden).add("projection", s.projection).add("layers", s.layers);
  add("dropoutDesc", s.dropout).add("layout", input.layout).field("lengths", list(lengths, input.batch));
  return field("clip", list(is_clipped ? std::array{s.clip.low, s.clip.high} : std::array{0.0, 0.0}, 2));
}

void TracedCall::write() {
  static std::mutex mutex;
  static auto* const written = new std::unordered_set<std::string>;  // never destroyed: static destructors may call
  const std::scoped_lock lock(mutex);
  if (written->size() == kMaxRemembered) written->clear();
  if (written->insert(text_).second) append_to_trace(text_ + "}\n");
}

}  // namespace compat
