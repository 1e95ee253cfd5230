// Drives replay over the stand-ins for cuDNN 9 and the driver. tests/gpu/test_replay.py proves the numbers.
#include <list>
#include <map>
#include <memory>
#include <string>
#include <thread>

#include "driver_stand_in.h"
#include "legacy_calls.h"

extern "C" int ccompat_set_replay(int is_on);
extern "C" void ccompat_replay_counts(uint64_t* counts);

namespace {

using driver_stand_in::launches;
using driver_stand_in::live_contexts_and_streams;
using driver_stand_in::live_graphs;
using driver_stand_in::script;

struct Handle : std::unique_ptr<cudnnContext, decltype(&cudnnDestroy)> {
  Handle() : unique_ptr(nullptr, cudnnDestroy) {
    cudnnHandle_t made = nullptr;
    OK(cudnnCreate(&made));
    reset(made);
  }
};

// Returns a letter for each call: d if it was made directly, g if a graph was launched. It must be one of the two.
std::string ways(const Rnn& rnn, const Input& input, int calls, const Handle& on) {
  std::string seen;
  cudaStream_t stream = on->stream;
  for (int i = 0; i < calls; ++i) {
    const long direct = stand_in::forward_calls();
    const long launched = launches().count;
    OK(input.infer(rnn, on.get()));
    EXPECT(stand_in::forward_calls() + launches().count == direct + launched + 1 && on->stream == stream);
    seen += launches().count > launched ? 'g' : 'd';
  }
  return seen;
}

void the_third_call_is_captured_as_a_chain_of_kernels() {
  const Handle on;
  const Rnn rnn;
  on->stream = reinterpret_cast<cudaStream_t>(&at);
  EXPECT(ways(rnn, Input(5, {3, 3}), 5, on) == "ddggg");
  EXPECT(launches().chain == "KKKC" && launches().stream == on->stream);
  script().allocates = true;
  EXPECT(ways(rnn, Input(5, {3}), 3, on) == "ddg" && launches().chain == "KMMCA");
  script().copies_from_host = true;
  EXPECT(ways(rnn, Input(5, {2}), 7, on) == "ddddddd");
}

void a_graph_serves_only_the_same_call() {
  const Rnn rnn;
  const Input input(5, {3, 3});
  const Handle on;
  Handle other;
  EXPECT(ways(rnn, input, 3, on) == "ddg" && ways(rnn, Input(5, {3, 3}), 1, on) == "g");
  EXPECT(ways(rnn, Input(5, {3, 2}), 3, on) == "ddg" && ways(rnn, input, 3, other) == "ddg");
  ++script().allocation;
  EXPECT(ways(rnn, input, 3, on) == "ddg" && live_graphs() == 4);
  other.reset();
  EXPECT(live_graphs() == 3);
  OK(cudnnRNNSetClip_v9(rnn, CUDNN_RNN_CLIP_MINMAX, -1, 2));
  EXPECT(live_graphs() == 0 && ways(rnn, input, 3, on) == "ddg");
  ccompat_set_replay(0);
  OK(cudnnRNNSetClip_v9(rnn, CUDNN_RNN_CLIP_MINMAX, -1, 3));
  ccompat_set_replay(1);
  EXPECT(ways(rnn, input, 3, on) == "ddg");
}

void any_failure_gives_the_direct_call() {
  const Rnn rnn;
  std::list<Handle> handles;
  for (const char* function : {"cuCtxGetCurrent",
                               "cuCtxSetCurrent",
                               "cuCtxGetId",
                               "cuCtxGetDevice",
                               "cuDevicePrimaryCtxGetState",
                               "cuDevicePrimaryCtxRetain",
                               "cuCtxGetDevResource",
                               "cuDevResourceGenerateDesc",
                               "cuGreenCtxCreate",
                               "cuCtxFromGreenCtx",
                               "cuStreamCreate",
                               "cuStreamIsCapturing",
                               "cuStreamBeginCapture_v2",
                               "cuStreamEndCapture",
                               "cuGraphGetNodes",
                               "cuGraphNodeGetType",
                               "cuGraphMemcpyNodeGetParams",
                               "cuGraphNodeGetDependencies",
                               "cuGraphNodeGetDependentNodes",
                               "cuGraphAddKernelNode",
                               "cuGraphAddDependencies",
                               "cuGraphDestroyNode",
                               "cuGraphInstantiateWithFlags",
                               "cuGraphLaunch"}) {
    const Handle& on = handles.emplace_back();  // The others still have graphs, so it needs a new capture context.
    const Input input(5, {3, 3});
    script().failing = function;
    expect(ways(rnn, input, 6, on) == "dddddd", function, __LINE__);
    script().failing = "";
    expect(ways(rnn, input, 3, on).back() == 'g', function, __LINE__);
  }
}

uint64_t reported_replays() {
  std::array<uint64_t, 3> counts{};
  ccompat_replay_counts(counts.data());
  return counts[0];
}

void only_launches_count_as_replays() {
  const Handle on;
  const Rnn rnn;
  const Input input(5, {3, 3});
  script().failing = "cuGraphLaunch";
  EXPECT(ways(rnn, input, 6, on) == "dddddd" && reported_replays() == 0);
  script().failing = "";
  EXPECT(ways(rnn, input, 2, on) == "gg" && reported_replays() == 2);
  EXPECT(ways(rnn, Input(5, {3}), 3, on) == "ddg" && reported_replays() == 3);
}

void a_capture_context_serves_one_handle_at_a_time() {
  const Rnn rnn;
  const Input input(5, {3, 3});
  const Handle on;
  EXPECT(ways(rnn, input, 3, on) == "ddg" && ways(rnn, Input(5, {3}), 3, on) == "ddg");
  EXPECT(live_contexts_and_streams() == 2);
  std::array<Handle, 20> others;
  for (const Handle& other : others) EXPECT(ways(Rnn(), input, 3, other) == "ddg" && live_contexts_and_streams() == 4);
  others.back().reset();
  for (int i = 0; i < 20; ++i) EXPECT(ways(rnn, input, 3, Handle()) == "ddg" && live_contexts_and_streams() == 4);
}

void short_lived_handles_open_ever_fewer_capture_contexts() {
  const Rnn rnn;
  const Input input(5, {3, 3});
  int opened = 0;
  for (int i = 0; i < 1000; ++i) {
    opened += ways(rnn, input, 10, Handle()).back() == 'g' ? 1 : 0;
    EXPECT(live_contexts_and_streams() == 0 && (i > 8 || opened == i + 1));
  }
  EXPECT(opened < 20);
  EXPECT(ways(rnn, input, 100'000, Handle()).back() == 'g');
}

void only_a_primary_context_replays() {
  script().is_primary = false;
  EXPECT(ways(Rnn(), Input(5, {3, 3}), 6, Handle()) == "dddddd");
}

void with_no_compiler_the_memsets_stay() {
  script().failing = "cuLibraryLoadData";
  EXPECT(ways(Rnn(), Input(5, {3, 3}), 3, Handle()) == "ddg" && launches().chain == "KMMC");
}

void the_cache_is_bounded() {
  const Handle on;
  const Rnn rnn;
  const Input input(5, {3, 3});
  for (int i = 0; i < 300; ++i, ++script().allocation) EXPECT(ways(rnn, input, 8, on) == "ddgggggg");
  EXPECT(live_graphs() == 256);
  const long paying = launches().count;
  for (int i = 0; i < 2560; ++i, ++script().allocation) ways(rnn, input, 3, on);
  EXPECT(launches().count - paying <= 128 + (3 * 2560 / 256));
}

void threads_capture_and_drop_at_once() {
  const Rnn shared;
  const Handle lasting;
  EXPECT(ways(shared, Input(9, {3}), 3, lasting) == "ddg");
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (int width = 1; width <= 4; ++width) {
    threads.emplace_back([&, width] {
      for (int i = 0; i < 50; ++i) {
        EXPECT(ways(shared, Input(width, {3, 3}), 8, Handle()) == "ddgggggg");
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
      {"counts", only_launches_count_as_replays},
      {"capture-contexts", a_capture_context_serves_one_handle_at_a_time},
      {"short-lived", short_lived_handles_open_ever_fewer_capture_contexts},
      {"own-context", only_a_primary_context_replays},
      {"no-compiler", with_no_compiler_the_memsets_stay},
      {"bounded", the_cache_is_bounded},
      {"threads", threads_capture_and_drop_at_once},
  };
  ccompat_set_replay(1);
  scenarios.at(words[1])();
  EXPECT(live_graphs() == 0 && live_contexts_and_streams() == 0 && stand_in::live_descriptors() == 0);
}
