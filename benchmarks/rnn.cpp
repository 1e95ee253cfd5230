// Times RNN calls for benchmarks/rnn.py: on real cuDNN 8, or on direct cuDNN 9, the shim, and the shim with replay.
//
// The two versions export internal statics under the same names, so each needs a process of its own, and the two take
// turns. A request is a shape's index, whether to train, and a seed. The answer is a line for each variant, with
// pairs of total and host microseconds, and then an empty line.
#include <chrono>
#include <functional>
#include <iostream>
#include <list>
#include <optional>

#include "rnn_problem.h"

extern "C" int ccompat_set_replay(int is_on);

namespace {

using Clock = std::chrono::steady_clock;

constexpr std::array<Shape, 8> kShapes = {{
    {"LSTM 128, 1, 1, 1", CUDNN_LSTM, CUDNN_DATA_FLOAT, 128, 1, 1, 1},
    {"LSTM 128, 1, 100, 1", CUDNN_LSTM, CUDNN_DATA_FLOAT, 128, 1, 100, 1},
    {"LSTM 256, 16, 150, 1", CUDNN_LSTM, CUDNN_DATA_FLOAT, 256, 16, 150, 1},
    {"LSTM 512, 32, 25, 2", CUDNN_LSTM, CUDNN_DATA_FLOAT, 512, 32, 25, 2},
    {"GRU 1024, 32, 200, 1", CUDNN_GRU, CUDNN_DATA_FLOAT, 1024, 32, 200, 1},
    {"LSTM half 1024, 64, 50, 4", CUDNN_LSTM, CUDNN_DATA_HALF, 1024, 64, 50, 4},
    {"LSTM half 2048, 128, 25, 1", CUDNN_LSTM, CUDNN_DATA_HALF, 2048, 128, 25, 1},
    {"ever-changing", CUDNN_LSTM, CUDNN_DATA_FLOAT, 256, 16, 40, 1},
}};
constexpr int kWarmUps = 2;
constexpr int kRounds = 12;

struct Variant {
  std::string name;
  Library library;
  bool is_legacy;
};

double microseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::micro>(Clock::now() - start).count();
}

class ShapeTimer {
 public:
  ShapeTimer(const Shape& shape, const std::vector<Variant>& variants, cudaStream_t stream)
      : shape_(shape), stream_(stream), buffers_(shape), handle_(variants.back().library, stream) {
    for (const Variant& one : variants) {
      timed_variants_.push_back(
          {one.name, &problems_.emplace_back(one.library, one.is_legacy, shape, buffers_, handle_), ""});
    }
    buffers_.allocate_spaces();
  }

  void run(bool is_training, unsigned seed) {
    const bool changes = &shape_ == &kShapes.back();
    std::mt19937 inputs(seed);
    std::mt19937 order(seed);
    std::vector<TimedVariant> shuffled = timed_variants_;
    std::vector<int> lengths(shape_.batch);
    for (int round = -kWarmUps; round < kRounds; ++round) {
      for (int& length : lengths) length = 1 + static_cast<int>(inputs() % shape_.steps);
      std::sort(lengths.begin(), lengths.end(), std::greater<>());
      const size_t shift = changes ? inputs() % (Buffers::kSlack / 256) * 256 : 0;
      std::shuffle(shuffled.begin(), shuffled.end(), order);
      for (TimedVariant& timed : shuffled) {
        ccompat_set_replay(timed.name == "replay" ? 1 : 0);
        if (changes) timed.problem->set_lengths(lengths);
        const auto start = Clock::now();
        timed.problem->run(is_training, shift);
        const double host = microseconds_since(start);
        check(cudaStreamSynchronize(stream_), "cudaStreamSynchronize");
        const double total = microseconds_since(start);
        if (round >= 0) timed.samples += "\t" + std::to_string(total) + "\t" + std::to_string(host);
      }
    }
    for (const TimedVariant& timed : shuffled) std::cout << shape_.name << '\t' << timed.name << timed.samples << '\n';
  }

 private:
  struct TimedVariant {
    std::string name;
    Problem* problem;
    std::string samples;
  };

  const Shape& shape_;
  cudaStream_t stream_;
  Buffers buffers_;
  Handle handle_;
  std::list<Problem> problems_;
  std::vector<TimedVariant> timed_variants_;
};

// Times a call that the drop-in only passes on, and that does next to nothing.
void time_getter(const Library& library, const char* name) {
  constexpr int kCalls = 20'000;
  cudnnConvolutionDescriptor_t descriptor = nullptr;
  check(cudnnCreateConvolutionDescriptor(&descriptor), "cudnnCreateConvolutionDescriptor");
  auto* const get = library.find<decltype(cudnnGetConvolutionGroupCount)>("cudnnGetConvolutionGroupCount");
  int groups = 0;
  const auto start = Clock::now();
  for (int i = 0; i < kCalls; ++i) get(descriptor, &groups);
  const double each = microseconds_since(start) / kCalls;
  std::cout << "getter\t" << name << '\t' << each << '\t' << each << '\n';
  cudnnDestroyConvolutionDescriptor(descriptor);
}

// `paths` is cuDNN 8, or cuDNN 9 and the drop-in.
void serve(const std::vector<std::string>& paths) {
  const bool is_8 = paths.size() == 1;
  std::vector<Variant> variants = {{is_8 ? "cuDNN 8" : "cuDNN 9", Library(paths.at(0)), is_8}};
  if (!is_8) variants.insert(variants.end(), {{"shim", Library(paths[1]), true}, {"replay", Library(paths[1]), true}});
  cudaStream_t stream = nullptr;
  check(cudaStreamCreate(&stream), "cudaStreamCreate");
  std::optional<ShapeTimer> timer;
  size_t shape = 0;
  bool is_training = false;
  unsigned seed = 0;
  for (size_t current = 0; std::cin >> shape >> is_training >> seed; current = shape) {
    if (shape < kShapes.size()) {
      if (!timer || shape != current) timer.emplace(kShapes.at(shape), variants, stream);
      timer->run(is_training, seed);
    } else if (!is_8) {
      time_getter(variants[0].library, "cuDNN 9");
      time_getter(variants[1].library, "shim");
    }
    std::cout << '\n' << std::flush;
  }
}

}  // namespace

int main(int count, char** words) {
  try {
    serve({words + 1, words + count});
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
  return 0;
}
