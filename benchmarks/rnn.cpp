// Times real cuDNN 8, direct cuDNN 9, the shim, and the shim with replay, interleaved. benchmarks/rnn.py builds and
// runs it. Prints one line for each shape, pass and contender: their names, and then pairs of total and host
// microseconds.
#include <chrono>
#include <cstdio>
#include <functional>
#include <list>
#include <numeric>

#include "rnn_problem.h"

extern "C" int ccompat_set_replay(int is_on);

namespace {

using Clock = std::chrono::steady_clock;

constexpr std::array<Shape, 7> kShapes = {{
    {"LSTM 128, 1, 1, 1", CUDNN_LSTM, CUDNN_DATA_FLOAT, 128, 1, 1, 1},
    {"LSTM 128, 1, 100, 1", CUDNN_LSTM, CUDNN_DATA_FLOAT, 128, 1, 100, 1},
    {"LSTM 256, 16, 150, 1", CUDNN_LSTM, CUDNN_DATA_FLOAT, 256, 16, 150, 1},
    {"LSTM 512, 32, 25, 2", CUDNN_LSTM, CUDNN_DATA_FLOAT, 512, 32, 25, 2},
    {"GRU 1024, 32, 200, 1", CUDNN_GRU, CUDNN_DATA_FLOAT, 1024, 32, 200, 1},
    {"LSTM half 1024, 64, 50, 4", CUDNN_LSTM, CUDNN_DATA_HALF, 1024, 64, 50, 4},
    {"LSTM half 2048, 128, 25, 1", CUDNN_LSTM, CUDNN_DATA_HALF, 2048, 128, 25, 1},
}};
constexpr Shape kChanging = {"ever-changing", CUDNN_LSTM, CUDNN_DATA_FLOAT, 256, 16, 40, 1};
constexpr std::array kContenders = {"cuDNN 8", "cuDNN 9", "shim", "replay"};
constexpr size_t kReplay = 3;
constexpr int kWarmUps = 5;
constexpr int kLeastRounds = 30;

double microseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::micro>(Clock::now() - start).count();
}

void measure(const Shape& shape, bool is_training, const std::vector<Problem*>& problems, cudaStream_t stream,
             double seconds) {
  const bool changes = &shape == &kChanging;
  std::mt19937 random(is_training ? 1 : 0);
  std::array<std::string, kContenders.size()> samples;
  std::array<size_t, kContenders.size()> order = {0, 1, 2, 3};
  std::vector<int> lengths(shape.batch);
  auto begin = Clock::now();
  for (int round = -kWarmUps; round < kLeastRounds || microseconds_since(begin) < seconds * 1e6; ++round) {
    if (round == 0) begin = Clock::now();
    for (int& length : lengths) length = 1 + static_cast<int>(random() % shape.steps);
    std::sort(lengths.begin(), lengths.end(), std::greater<>());
    const size_t shift = changes ? random() % (Buffers::kSlack / 256) * 256 : 0;
    std::shuffle(order.begin(), order.end(), random);
    for (const size_t contender : order) {
      ccompat_set_replay(contender == kReplay ? 1 : 0);
      const auto start = Clock::now();
      if (changes) problems[contender]->set_lengths(lengths);
      problems[contender]->run(is_training, shift);
      const double host = microseconds_since(start);
      check(cudaStreamSynchronize(stream), "cudaStreamSynchronize");
      const double total = microseconds_since(start);
      if (round >= 0) samples.at(contender) += "\t" + std::to_string(total) + "\t" + std::to_string(host);
    }
  }
  for (size_t i = 0; i < samples.size(); ++i) {
    std::printf("%s\t%s\t%s%s\n", shape.name, is_training ? "training" : "inference", kContenders.at(i),
                samples.at(i).c_str());
  }
}

// A call that the drop-in only passes on, and that does next to nothing.
void measure_forwarding(const Library& direct, const Library& drop_in) {
  constexpr int kCalls = 20'000;
  cudnnConvolutionDescriptor_t descriptor = nullptr;
  check(cudnnCreateConvolutionDescriptor(&descriptor), "cudnnCreateConvolutionDescriptor");
  std::array<std::string, 2> samples;
  for (int round = 0; round < 2 * kLeastRounds; ++round) {
    auto* const get = (round % 2 == 0 ? direct : drop_in)
                          .find<decltype(cudnnGetConvolutionGroupCount)>("cudnnGetConvolutionGroupCount");
    int groups = 0;
    const auto start = Clock::now();
    for (int i = 0; i < kCalls; ++i) get(descriptor, &groups);
    const std::string each = "\t" + std::to_string(microseconds_since(start) / kCalls);
    samples.at(round % 2) += each + each;
  }
  std::printf("getter\tforwarded\tcuDNN 9%s\ngetter\tforwarded\tdrop-in%s\n", samples[0].c_str(), samples[1].c_str());
}

void run(const std::vector<std::string>& arguments) {
  const Library eight(arguments.at(0), "");
  const Library nine(arguments.at(1), "");
  const Library shim("libcudnn_compat.so", "ccompat8_");
  check(static_cast<int>(eight.find<size_t()>("cudnnGetVersion")() / 1000) - 8, "loading cuDNN 8");
  cudaStream_t stream = nullptr;
  check(cudaStreamCreate(&stream), "cudaStreamCreate");
  const auto measure_shape = [&](const Shape& shape) {
    Buffers buffers(shape);
    std::list<Problem> owned;
    std::vector<Problem*> problems;
    for (const Library* library : {&eight, &nine, &shim, &shim}) {
      problems.push_back(&owned.emplace_back(*library, library != &nine, shape, buffers, stream));
    }
    buffers.allocate_spaces();
    for (const bool is_training : {false, true})
      measure(shape, is_training, problems, stream, std::stod(arguments.at(3)));
  };
  std::for_each(kShapes.begin(), kShapes.end(), measure_shape);
  measure_shape(kChanging);
  measure_forwarding(nine, Library(arguments.at(2), ""));
}

}  // namespace

int main(int count, char** words) {
  try {
    run({words + 1, words + count});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
  return 0;
}
