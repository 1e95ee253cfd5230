// Where the GPU and not the host is the limit, a graph can be slower than the call itself. So once a graph has proved
// useful, both are timed a few times in turn. The times come from events, and nothing waits for them.
#pragma once

#include <array>

#include "driver.h"

namespace compat {

class Trial {
 public:
  // Before each use of the graph: whether to make this call directly. `end` must follow the launch.
  bool begin(cudaStream_t stream);
  void end(cudaStream_t stream);
  void free_events();

 private:
  static constexpr size_t kFirstTimed = 8;
  static constexpr size_t kTimed = 6;  // the even ones are replays

  [[nodiscard]] bool is_timed() const { return uses_ >= kFirstTimed && uses_ < kFirstTimed + kTimed; }
  void record(size_t side, cudaStream_t stream);
  void judge();

  size_t uses_ = 0;
  bool is_judged_ = false;
  bool is_direct_faster_ = false;
  std::array<std::array<void*, 2>, kTimed> events_{};
};

}  // namespace compat
