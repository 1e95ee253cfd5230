// One RNN problem, and the ways to run it that the benchmark compares.
#pragma once

#include <cudnn.h>
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

inline void check(int status, const char* what) {
  if (status != 0) throw std::runtime_error(std::string(what) + " failed with status " + std::to_string(status));
}

// Functions are looked up, because the process holds cuDNN 9 and the drop-in at once.
class Library {
 public:
  explicit Library(const std::string& path) : file_(dlopen(path.c_str(), RTLD_NOW)) {
    if (file_ == nullptr) throw std::runtime_error(dlerror());
  }

  template <class Function>
  Function* find(const char* name) const {
    void* address = dlsym(file_, name);
    if (address == nullptr) throw std::runtime_error(dlerror());
    return reinterpret_cast<Function*>(address);
  }

 private:
  void* file_;
};

#define FIND(name) library_.find<decltype(name)>(#name)
#define CALL(name, ...) check(FIND(name)(__VA_ARGS__), #name)

struct Shape {
  const char* name;
  cudnnRNNMode_t cell;
  cudnnDataType_t type;
  int hidden, batch, steps, layers;
};

// All variants share the buffers, so that none has better placed memory.
class Buffers {
 public:
  static constexpr size_t kSlack = size_t{1} << 20;

  explicit Buffers(const Shape& shape) {
    const size_t element = shape.type == CUDNN_DATA_HALF ? 2 : 4;
    const size_t step = element * shape.batch * shape.hidden;
    for (char** sequence : {&x, &y, &dx, &dy}) *sequence = random(step * shape.steps, element);
    for (char** state : {&hx, &cx, &hy, &cy, &dhx, &dcx}) *state = random(step * shape.layers, element);
    for (char** weights : {&w, &dw})
      *weights = random(element * shape.layers * 8 * shape.hidden * (shape.hidden + 1), element);
  }
  Buffers(const Buffers&) = delete;
  Buffers& operator=(const Buffers&) = delete;
  ~Buffers() {
    for (void* memory : owned_) cudaFree(memory);
  }

  void allocate_spaces() {
    work = allocate(work_bytes);
    reserve = allocate(reserve_bytes);
  }

  char *x{}, *y{}, *dx{}, *dy{}, *hx{}, *cx{}, *hy{}, *cy{}, *dhx{}, *dcx{}, *w{}, *dw{}, *work{}, *reserve{};
  size_t work_bytes = 0, reserve_bytes = 0;

 private:
  char* allocate(size_t bytes) {
    check(cudaMalloc(&owned_.emplace_back(), bytes), "cudaMalloc");
    return static_cast<char*>(owned_.back());
  }

  // A random sign and mantissa, with the exponent of 1/64.
  char* random(size_t bytes, size_t element) {
    std::vector<uint32_t> words((bytes + kSlack) / 4);
    std::mt19937 bits(owned_.size());
    for (uint32_t& word : words)
      word = element == 2 ? (bits() & 0x83FF83FF) | 0x24002400 : (bits() & 0x807FFFFF) | 0x3C800000;
    char* memory = allocate(words.size() * 4);
    check(cudaMemcpy(memory, words.data(), words.size() * 4, cudaMemcpyHostToDevice), "cudaMemcpy");
    return memory;
  }

  std::vector<void*> owned_;
};

// All variants share the handle too, because two handles differ by up to 2% in speed.
class Handle {
 public:
  Handle(const Library& library, cudaStream_t stream) : library_(library) {
    CALL(cudnnCreate, &handle_);
    CALL(cudnnSetStream, handle_, stream);
  }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { destroy_(handle_); }
  [[nodiscard]] cudnnHandle_t get() const { return handle_; }

 private:
  const Library& library_;
  cudnnHandle_t handle_{};
  decltype(cudnnDestroy)* destroy_ = FIND(cudnnDestroy);
};

// Its descriptors are small, and stay until the program ends.
class Problem {
 public:
  Problem(const Library& library, bool is_legacy, const Shape& shape, Buffers& buffers, const Handle& handle)
      : library_(library), is_legacy_(is_legacy), shape_(shape), b_(buffers), handle_(handle.get()) {
    CALL(cudnnCreateRNNDescriptor, &rnn_);
    for (auto& state : states_) {
      CALL(cudnnCreateTensorDescriptor, &state);
      describe(state, {shape.layers, shape.batch, shape.hidden});
    }
    is_legacy ? describe_legacy() : describe_direct();
  }

  // Longest first, and none empty.
  void set_lengths(const std::vector<int>& lengths) {
    if (!is_legacy_) {
      for (cudnnRNNDataDescriptor_t data : data_) {
        CALL(cudnnSetRNNDataDescriptor, data, shape_.type, CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED, lengths[0],
             shape_.batch, shape_.hidden, lengths.data(), nullptr);
      }
      return;
    }
    length_ = lengths[0];
    for (int step = 0, batch = shape_.batch; step < length_; ++step) {
      while (lengths[batch - 1] <= step) --batch;
      for (const Steps& role : steps_) describe(role[step], {batch, shape_.hidden, 1});
    }
  }

  // `shift` moves the input and the output.
  void run(bool is_training, size_t shift) {
    is_legacy_ ? run_legacy(is_training, b_.x + shift, b_.y + shift)
               : run_direct(is_training, b_.x + shift, b_.y + shift);
  }

 private:
  using Steps = std::vector<cudnnTensorDescriptor_t>;

  void describe(cudnnTensorDescriptor_t descriptor, const std::array<int, 3>& dims) {
    const std::array strides = {dims[1] * dims[2], dims[2], 1};
    CALL(cudnnSetTensorNdDescriptor, descriptor, shape_.type, 3, dims.data(), strides.data());
  }

  [[nodiscard]] cudnnMathType_t math() const {
    return shape_.type == CUDNN_DATA_HALF ? CUDNN_TENSOR_OP_MATH : CUDNN_DEFAULT_MATH;
  }

  void need(size_t work, size_t reserve) {
    b_.work_bytes = std::max(b_.work_bytes, work);
    b_.reserve_bytes = std::max(b_.reserve_bytes, reserve);
  }

  void describe_legacy() {
    CALL(cudnnSetRNNDescriptor_v6, handle_, rnn_, shape_.hidden, shape_.layers, nullptr, CUDNN_LINEAR_INPUT,
         CUDNN_UNIDIRECTIONAL, shape_.cell, CUDNN_RNN_ALGO_STANDARD, CUDNN_DATA_FLOAT);
    CALL(cudnnSetRNNMatrixMathType, rnn_, math());
    for (Steps& role : steps_) {
      role.resize(shape_.steps);
      for (auto& step : role) CALL(cudnnCreateTensorDescriptor, &step);
    }
    set_lengths(std::vector(shape_.batch, shape_.steps));
    CALL(cudnnGetRNNParamsSize, handle_, rnn_, steps_[0][0], &weight_bytes_, shape_.type);
    const std::array dims = {static_cast<int>(weight_bytes_) / (shape_.type == CUDNN_DATA_HALF ? 2 : 4), 1, 1};
    CALL(cudnnCreateFilterDescriptor, &weights_);
    CALL(cudnnSetFilterNdDescriptor, weights_, shape_.type, CUDNN_TENSOR_NCHW, 3, dims.data());
    size_t work = 0;
    size_t reserve = 0;
    CALL(cudnnGetRNNWorkspaceSize, handle_, rnn_, shape_.steps, steps_[0].data(), &work);
    CALL(cudnnGetRNNTrainingReserveSize, handle_, rnn_, shape_.steps, steps_[0].data(), &reserve);
    need(work, reserve);
    legacy_ = {FIND(cudnnRNNForwardInference), FIND(cudnnRNNForwardTraining), FIND(cudnnRNNBackwardData),
               FIND(cudnnRNNBackwardWeights)};
  }

  void describe_direct() {
    CALL(cudnnSetRNNDescriptor_v8, rnn_, CUDNN_RNN_ALGO_STANDARD, shape_.cell, CUDNN_RNN_DOUBLE_BIAS,
         CUDNN_UNIDIRECTIONAL, CUDNN_LINEAR_INPUT, shape_.type, CUDNN_DATA_FLOAT, math(), shape_.hidden, shape_.hidden,
         shape_.hidden, shape_.layers, nullptr, 0);
    for (auto& data : data_) CALL(cudnnCreateRNNDataDescriptor, &data);
    set_lengths(std::vector(shape_.batch, shape_.steps));
    CALL(cudnnGetRNNWeightSpaceSize, handle_, rnn_, &weight_bytes_);
    for (const auto mode : {CUDNN_FWD_MODE_INFERENCE, CUDNN_FWD_MODE_TRAINING}) {
      size_t work = 0;
      size_t reserve = 0;
      CALL(cudnnGetRNNTempSpaceSizes, handle_, rnn_, mode, data_[0], &work, &reserve);
      need(work, reserve);
    }
    direct_ = {FIND(cudnnRNNForward), FIND(cudnnRNNBackwardData_v8), FIND(cudnnRNNBackwardWeights_v8)};
  }

  void run_legacy(bool is_training, const void* x, void* y) {
    const auto& [xs, ys, dxs, dys] = steps_;
    const auto& [hx, cx, hy, cy, dhx, dcx, dhy, dcy] = states_;
    if (!is_training) {
      check(legacy_.infer(handle_, rnn_, length_, xs.data(), x, hx, b_.hx, cx, b_.cx, weights_, b_.w, ys.data(), y, hy,
                          b_.hy, cy, b_.cy, b_.work, b_.work_bytes),
            "inference");
      return;
    }
    check(legacy_.train(handle_, rnn_, length_, xs.data(), x, hx, b_.hx, cx, b_.cx, weights_, b_.w, ys.data(), y, hy,
                        b_.hy, cy, b_.cy, b_.work, b_.work_bytes, b_.reserve, b_.reserve_bytes),
          "forward");
    check(legacy_.data(handle_, rnn_, length_, ys.data(), y, dys.data(), b_.dy, dhy, b_.hy, dcy, b_.cy, weights_, b_.w,
                       hx, b_.hx, cx, b_.cx, dxs.data(), b_.dx, dhx, b_.dhx, dcx, b_.dcx, b_.work, b_.work_bytes,
                       b_.reserve, b_.reserve_bytes),
          "backward data");
    check(legacy_.weights(handle_, rnn_, length_, xs.data(), x, hx, b_.hx, ys.data(), y, b_.work, b_.work_bytes,
                          weights_, b_.dw, b_.reserve, b_.reserve_bytes),
          "backward weights");
  }

  void run_direct(bool is_training, const void* x, void* y) {
    const auto& [xs, ys] = data_;
    auto* const h = states_[0];
    auto* const c = states_[1];
    check(direct_.forward(handle_, rnn_, is_training ? CUDNN_FWD_MODE_TRAINING : CUDNN_FWD_MODE_INFERENCE, nullptr, xs,
                          x, ys, y, h, b_.hx, b_.hy, c, b_.cx, b_.cy, weight_bytes_, b_.w, b_.work_bytes, b_.work,
                          is_training ? b_.reserve_bytes : 0, is_training ? b_.reserve : nullptr),
          "forward");
    if (!is_training) return;
    check(direct_.data(handle_, rnn_, nullptr, ys, y, b_.dy, xs, b_.dx, h, b_.hx, b_.hy, b_.dhx, c, b_.cx, b_.cy,
                       b_.dcx, weight_bytes_, b_.w, b_.work_bytes, b_.work, b_.reserve_bytes, b_.reserve),
          "backward data");
    check(direct_.weights(handle_, rnn_, CUDNN_WGRAD_MODE_ADD, nullptr, xs, x, h, b_.hx, ys, y, weight_bytes_, b_.dw,
                          b_.work_bytes, b_.work, b_.reserve_bytes, b_.reserve),
          "backward weights");
  }

  const Library& library_;
  bool is_legacy_;
  Shape shape_;
  Buffers& b_;
  cudnnHandle_t handle_;
  cudnnRNNDescriptor_t rnn_{};
  std::array<cudnnRNNDataDescriptor_t, 2> data_{};
  cudnnFilterDescriptor_t weights_{};
  // As in most legacy programs, each state and each step of x, y, dx and dy has a descriptor of its own.
  std::array<cudnnTensorDescriptor_t, 8> states_{};
  std::array<Steps, 4> steps_;
  int length_ = 0;
  size_t weight_bytes_ = 0;
  struct {
    decltype(cudnnRNNForwardInference)* infer;
    decltype(cudnnRNNForwardTraining)* train;
    decltype(cudnnRNNBackwardData)* data;
    decltype(cudnnRNNBackwardWeights)* weights;
  } legacy_{};
  struct {
    decltype(cudnnRNNForward)* forward;
    decltype(cudnnRNNBackwardData_v8)* data;
    decltype(cudnnRNNBackwardWeights_v8)* weights;
  } direct_{};
};
