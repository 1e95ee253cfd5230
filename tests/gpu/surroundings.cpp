// Replay amid what else a program does with the GPU. Each scenario needs a process in which nothing was captured yet.
#include <atomic>
#include <future>
#include <iostream>
#include <map>
#include <memory>

#include "../../benchmarks/rnn_problem.h"

extern "C" int ccompat_set_replay(int is_on);

namespace {

constexpr Shape kShape = {"", CUDNN_LSTM, CUDNN_DATA_FLOAT, 256, 16, 60, 2};

cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "cudaStreamCreateWithFlags");
  return stream;
}

class Training {
 public:
  explicit Training(const Library& shim) : handle_(shim, stream_), problem_(shim, true, kShape, buffers_, handle_) {
    buffers_.allocate_spaces();
    check(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
  }

  // Makes three captures for each new `place`.
  void compare(size_t place) {
    const std::vector<char> expected = step(false, place);
    for (int i = 0; i < 5; ++i) check(step(true, place) == expected ? 0 : 1, "the comparison");
  }

  std::vector<char> step(bool is_replayed, size_t place) {
    std::vector<char> dx(sizeof(float) * kShape.hidden * kShape.batch * kShape.steps);
    ccompat_set_replay(is_replayed ? 1 : 0);
    check(cudaMemsetAsync(buffers_.dx, 0, dx.size(), stream_), "cudaMemsetAsync");
    problem_.run(true, 256 * place);
    check(cudaMemcpyAsync(dx.data(), buffers_.dx, dx.size(), cudaMemcpyDeviceToHost, stream_), "cudaMemcpyAsync");
    check(cudaStreamSynchronize(stream_), "cudaStreamSynchronize");
    return dx;
  }

 private:
  cudaStream_t stream_ = new_stream();
  Buffers buffers_{kShape};
  Handle handle_;
  Problem problem_;
};

// Other threads wait for the whole device, allocate, and use the default stream.
void synchronising(const Library& shim) {
  std::atomic<bool> is_done{false};
  const auto repeat = [&](auto action) {
    return std::async(std::launch::async, [&is_done, action] {
      while (!is_done) action();
    });
  };
  auto waiting = repeat([] { check(cudaDeviceSynchronize(), "another thread's cudaDeviceSynchronize"); });
  auto allocating = repeat([] {
    void* memory = nullptr;
    check(cudaMalloc(&memory, 256), "another thread's cudaMalloc");
    check(cudaMemset(memory, 0, 256), "another thread's cudaMemset");
    check(cudaFree(memory), "another thread's cudaFree");
  });
  const std::unique_ptr<std::atomic<bool>, void (*)(std::atomic<bool>*)> stop(&is_done,
                                                                              [](auto* flag) { *flag = true; });
  for (int i = 0; i < 4; ++i) {
    Training training(shim);
    for (size_t place = 0; place < 5; ++place) training.compare(place);
  }
  is_done = true;
  waiting.get();
  allocating.get();
}

// Another stream is in a capture of the strictest kind, while replay sets itself up and captures.
void capturing(const Library& shim) {
  Buffers buffers(kShape);
  const Handle handle(shim, new_stream());
  Problem problem(shim, true, kShape, buffers, handle);
  buffers.allocate_spaces();
  problem.run(true, 0);
  cudaStream_t other = new_stream();
  check(cudaStreamBeginCapture(other, cudaStreamCaptureModeGlobal), "cudaStreamBeginCapture");
  ccompat_set_replay(1);
  std::async(std::launch::async, [&] {
    check(cudaSetDevice(0), "cudaSetDevice");
    for (int i = 0; i < 5; ++i) problem.run(true, 0);
  }).get();
  cudaGraph_t graph = nullptr;
  check(cudaStreamEndCapture(other, &graph), "cudaStreamEndCapture");
  check(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
}

void reset(const Library& shim) {
  for (int i = 0; i < 2; ++i) {
    Training(shim).compare(0);
    check(cudaDeviceReset(), "cudaDeviceReset");
  }
}

void own_context(const Library& shim) {
  const Library driver("libcuda.so.1");
  struct CUctx_st* context = nullptr;  // NOLINT(misc-const-correctness): the driver writes it
  check(driver.find<int(unsigned)>("cuInit")(0), "cuInit");
  check(driver.find<int(CUctx_st**, unsigned, int)>("cuCtxCreate_v2")(&context, 0, 0), "cuCtxCreate");
  Training(shim).compare(0);
}

}  // namespace

int main(int /*count*/, char** words) {
  try {
    const std::map<std::string, void (*)(const Library&)> scenarios = {
        {"synchronising", synchronising}, {"capturing", capturing}, {"reset", reset}, {"own-context", own_context}};
    scenarios.at(words[2])(Library(words[1]));
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
  return 0;
}
