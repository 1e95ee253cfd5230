// Which studio serves which of the caller's handles. Any thread may use it.
#pragma once

#include <list>
#include <memory>
#include <mutex>

#include "studio.h"

namespace compat {

class StudioPool {
 public:
  // The studio serves no other handle while a copy of the pointer lives. So graphs that may run at once share nothing,
  // and a green context has one thread at a time, as it must. Null if it is too soon to open one.
  std::shared_ptr<Studio> lease(cudnnHandle_t callers, Context context);

  // With a context's last handle its studios close, because a device that has a green context cannot be reset.
  void release(cudnnHandle_t callers);

 private:
  // Opening a studio is slow, and closing it does not give all its memory back. So a program that keeps losing its last
  // handle must ask twice as often for each further one.
  static constexpr unsigned kFreeClosings = 8;

  struct Lease {
    cudnnHandle_t holder;
    std::shared_ptr<Studio> studio;
  };

  bool may_reopen();

  std::mutex mutex_;
  std::list<Lease> leases_;
  unsigned closings_ = 0;
  uint64_t requests_ = 0;  // since the last closing
};

}  // namespace compat
