// Drives replay over the stand-ins for cuDNN 9 and the driver. tests/gpu/test_replay.py proves the numbers.
#include <map>
#include <string>
#include <thread>

#include "driver_stand_in.h"
#include "legacy_calls.h"

extern "C" int ccompat_set_replay(int is_on);

namespace {

using driver_stand_in::launches;
using driver_stand_in::live_objects;
using driver_stand_in::script;

// A letter for each call: d if it was made directly, g if a graph was launched. It must be one of the two.
std::string ways(const Rnn& rnn, const Input& input, int calls, cudnnHandle_t on = handle) {
  std::string seen;
  cudaStream_t stream = on->stream;
  for (int i = 0; i < calls; ++i) {
    const long direct = stand_in::forward_calls();
    const long launched = launches().count;
    OK(input.infer(rnn, on));
    EXPECT(stand_in::forward_calls() + launches().count == direct + launched + 1 && on->stream == stream);
    seen += launches().count > launched ? 'g' : 'd';
  }
  return seen;
}

void the_third_call_is_captured_as_a_chain_of_kernels() {
  const Rnn rnn;
  handle->stream = reinterpret_cast<cudaStream_t>(&at);
  EXPECT(ways(rnn, Input(5, {3, 3}), 5) == "ddggg");
  EXPECT(launches().chain == "KKKC" && launches().stream == handle->stream);
  script().allocates = true;
  EXPECT(ways(rnn, Input(5, {3}), 3) == "ddg" && launches().chain == "KFFCA");
  script().copies_from_host = true;
  EXPECT(ways(rnn, Input(5, {2}), 7) == "ddddddd");
}

void a_graph_serves_only_the_same_call() {
  const Rnn rnn;
  const Input input(5, {3, 3});
  cudnnContext other{};
  EXPECT(ways(rnn, input, 3) == "ddg" && ways(rnn, Input(5, {3, 3}), 1) == "g");
  EXPECT(ways(rnn, Input(5, {3, 2}), 3) == "ddg" && ways(rnn, input, 3, &other) == "ddg");
  ++script().allocation;
  EXPECT(ways(rnn, input, 3) == "ddg" && live_objects() == 4);
  OK(cudnnDestroy(&other));
  EXPECT(live_objects() == 3);
  OK(cudnnRNNSetClip_v9(rnn, CUDNN_RNN_CLIP_MINMAX, -1, 2));
  EXPECT(live_objects() == 0 && ways(rnn, input, 3) == "ddg");
  ccompat_set_replay(0);
  OK(cudnnRNNSetClip_v9(rnn, CUDNN_RNN_CLIP_MINMAX, -1, 3));
  ccompat_set_replay(1);
  EXPECT(ways(rnn, input, 3) == "ddg");
}

void any_failure_gives_the_direct_call() {
  int width = 0;
  for (const char* function :
       {"cuCtxGetCurrent", "cuCtxSetCurrent", "cuCtxGetId", "cuStreamCreate", "cuStreamIsCapturing",
        "cuStreamBeginCapture_v2", "cuStreamEndCapture", "cuGraphGetNodes", "cuGraphNodeGetType",
        "cuGraphMemcpyNodeGetParams", "cuGraphNodeGetDependencies", "cuGraphNodeGetDependentNodes",
        "cuGraphAddKernelNode", "cuGraphAddDependencies", "cuGraphDestroyNode", "cuGraphInstantiateWithFlags",
        "cuGraphLaunch"}) {
    const Rnn rnn;
    const Input input(++width, {3, 3});
    script().failing = function;
    expect(ways(rnn, input, 6) == "dddddd", function, __LINE__);
    script().failing = "";
    expect(ways(rnn, input, 3).back() == 'g', function, __LINE__);
  }
}

void with_no_compiler_the_fills_stay() {
  script().failing = "cuLibraryLoadData";
  EXPECT(ways(Rnn(), Input(5, {3, 3}), 3) == "ddg" && launches().chain == "KFFC");
}

void the_cache_is_bounded() {
  const Rnn rnn;
  const Input input(5, {3, 3});
  for (int i = 0; i < 300; ++i, ++script().allocation) EXPECT(ways(rnn, input, 8) == "ddgggggg");
  EXPECT(live_objects() == 256);
  const long paying = launches().count;
  for (int i = 0; i < 2560; ++i, ++script().allocation) ways(rnn, input, 3);
  EXPECT(launches().count - paying <= 128 + (3 * 2560 / 256));
}

void threads_capture_and_drop_at_once() {
  const Rnn shared;
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (int width = 1; width <= 4; ++width) {
    threads.emplace_back([&, width] {
      cudnnContext own{};
      for (int i = 0; i < 50; ++i) {
        EXPECT(ways(shared, Input(width, {3, 3}), 8, &own) == "ddgggggg");
        OK(cudnnDestroy(&own));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

}  // namespace

int main(int /*count*/, char** words) {
  const std::map<std::string, void (*)()> scenarios = {
      {"capture", the_third_call_is_captured_as_a_chain_of_kernels},
      {"same-call", a_graph_serves_only_the_same_call},
      {"failures", any_failure_gives_the_direct_call},
      {"no-compiler", with_no_compiler_the_fills_stay},
      {"bounded", the_cache_is_bounded},
      {"threads", threads_capture_and_drop_at_once},
  };
  ccompat_set_replay(1);
  scenarios.at(words[1])();
  EXPECT(live_objects() == 0 && stand_in::live_descriptors() == 0);
}
