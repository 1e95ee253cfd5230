// Calls the core from an atexit handler and a static destructor, which run after the core's own destructors would.
// tests/shim/test_sanitizers.py turns replay and tracing on, and reads the trace.
#include "legacy_calls.h"

namespace {

// The third call is the first that replay captures.
void infer_four_times(int width) {
  cudnnHandle_t own_handle = nullptr;
  OK(cudnnCreate(&own_handle));
  const Rnn rnn;
  const Input input(width, {3, 3});
  for (int i = 0; i < 4; ++i) OK(input.infer(rnn, own_handle));
  OK(cudnnDestroy(own_handle));
}

struct CallsWhenDestroyed {
  CallsWhenDestroyed() = default;
  CallsWhenDestroyed(const CallsWhenDestroyed&) = delete;
  CallsWhenDestroyed& operator=(const CallsWhenDestroyed&) = delete;
  ~CallsWhenDestroyed() { infer_four_times(3); }
};
const CallsWhenDestroyed calls_when_destroyed;

}  // namespace

int main() {
  EXPECT(std::atexit([] { infer_four_times(2); }) == 0);
  infer_four_times(1);
}
