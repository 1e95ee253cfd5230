// Where calls are captured: a handle and a stream of the core's own, in a green context.
//
// A cudaDeviceSynchronize that meets a capture in its context fails, and at times hangs or crashes. A
// green context shares the primary one's memory, code and multiprocessors, but its captures are out of that call's
// sight.
#pragma once

#include <cstdint>

#include "api.h"

namespace compat {

// A context's address can come again after a device reset. Its id cannot.
struct Context {
  void* address = nullptr;
  uint64_t id = 0;

  [[nodiscard]] bool is_alive() const;
};

class Studio {
 public:
  explicit Studio(Context primary) : primary_(primary) {}
  Studio(const Studio&) = delete;
  Studio& operator=(const Studio&) = delete;
  // Waits for the device, since a graph may still be running in the green context.
  ~Studio();

  // Makes what is still missing, and makes the green context current. Fails for a context that is not a primary one.
  bool enter();

  [[nodiscard]] Context primary() const { return primary_; }
  [[nodiscard]] cudnnHandle_t handle() const { return handle_; }
  [[nodiscard]] cudaStream_t stream() const { return stream_; }

 private:
  Context primary_;
  void* green_ = nullptr;
  void* green_as_context_ = nullptr;
  cudnnHandle_t handle_ = nullptr;
  cudaStream_t stream_ = nullptr;
};

}  // namespace compat
