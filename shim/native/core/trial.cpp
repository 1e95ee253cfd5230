#include "trial.h"

#include <algorithm>
#include <limits>

#include "guard.h"

namespace compat {

void Trial::record(size_t side, cudaStream_t stream) {
  void*& event = events_.at(uses_ - kFirstTimed).at(side);
  if (driver()->create_event(&event, 0) == 0) driver()->record_event(event, stream);
}

bool Trial::begin(cudaStream_t stream) {
  if (is_timed()) {
    record(0, stream);
    return (uses_ - kFirstTimed) % 2 == 1;
  }
  if (!is_judged_ && uses_ > kFirstTimed) judge();
  return is_direct_faster_;
}

void Trial::end(cudaStream_t stream) {
  if (is_timed()) record(1, stream);
  ++uses_;
}

void Trial::judge() {
  constexpr int kNotReady = 600;
  constexpr float kNoticeableMilliseconds = 0.02F;
  std::array best = {std::numeric_limits<float>::max(), std::numeric_limits<float>::max()};
  int failure = 0;
  int mode = kRelaxedCapture;  // or asking an event would break another thread's capture
  driver()->exchange_capture_mode(&mode);
  for (size_t i = 0; i < kTimed && failure == 0; ++i) {
    float milliseconds = 0;
    failure = driver()->elapsed(&milliseconds, events_.at(i)[0], events_.at(i)[1]);
    best.at(i % 2) = std::min(best.at(i % 2), milliseconds);
  }
  driver()->exchange_capture_mode(&mode);
  if (failure == kNotReady) return;
  is_judged_ = true;
  is_direct_faster_ = failure == 0 && best[1] + kNoticeableMilliseconds < best[0];
  if (is_direct_faster_) log_note("replay: the direct call is faster, so it is used from now on");
  free_events();
}

void Trial::free_events() {
  for (const auto& pair : events_) {
    for (void* event : pair) {
      if (event != nullptr) driver()->destroy_event(event);
    }
  }
  events_ = {};
}

}  // namespace compat
