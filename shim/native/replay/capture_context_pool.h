// Decides which capture context serves which of the caller's handles. Any thread may use it.
#pragma once

#include <list>
#include <memory>
#include <mutex>

#include "replay/capture_context.h"

namespace compat::replay {

class CaptureContextPool {
 public:
  // Returns the handle's capture context, or null if it is too soon to open one. It serves no other handle while a copy
  // of the pointer lives. So graphs that may run at once share nothing, and each green context is used by one thread at
  // a time, as CUDA requires.
  std::shared_ptr<CaptureContext> acquire(cudnnHandle_t handle, Context primary);

  // Gives up a handle's capture context. When a primary context has lost its last handle, all its capture contexts are
  // closed, because a device that has a green context cannot be reset.
  void release(cudnnHandle_t handle);

 private:
  // Opening a capture context is slow, and closing it does not give all its memory back. So once they have been closed
  // this many times, each further closing doubles the number of requests that it takes to open one again.
  static constexpr unsigned kClosingsBeforeBackOff = 8;

  struct Entry {
    cudnnHandle_t handle;  // This is null while the context serves no handle.
    std::shared_ptr<CaptureContext> context;
  };

  // Counts a request to open the first capture context again, and returns whether to grant it.
  bool may_reopen();

  std::mutex mutex_;
  std::list<Entry> entries_;
  unsigned closings_ = 0;
  uint64_t requests_since_closing_ = 0;
};

}  // namespace compat::replay
