#include "studio_pool.h"

#include <algorithm>

namespace compat {

bool StudioPool::may_reopen() {
  return closings_ <= kFreeClosings || (++requests_ >> std::min(closings_ - kFreeClosings, 63U)) > 0;
}

// Any studio with no graphs is taken over, so that handles destroyed behind the core's back leave few behind.
std::shared_ptr<Studio> StudioPool::lease(cudnnHandle_t callers, Context context) {
  const std::scoped_lock lock(mutex_);
  Lease* idle = nullptr;
  bool is_open = false;
  for (Lease& lease : leases_) {
    if (lease.studio->primary().id != context.id) continue;
    if (lease.holder == callers) return lease.studio;
    if (lease.studio.use_count() == 1) idle = &lease;
    is_open = true;
  }
  if (!is_open && !may_reopen()) return nullptr;
  if (idle == nullptr) idle = &leases_.emplace_back(Lease{nullptr, std::make_shared<Studio>(context)});
  idle->holder = callers;
  return idle->studio;
}

void StudioPool::release(cudnnHandle_t callers) {
  std::list<Lease> closed;  // destroyed after the lock is released
  const std::scoped_lock lock(mutex_);
  for (Lease& lease : leases_) {
    if (lease.holder == callers) lease.holder = nullptr;
  }
  for (auto next = leases_.begin(); next != leases_.end();) {
    const auto lease = next++;
    const bool is_needed = std::any_of(leases_.begin(), leases_.end(), [&](const Lease& other) {
      return other.holder != nullptr && other.studio->primary().id == lease->studio->primary().id;
    });
    if (!is_needed) closed.splice(closed.end(), leases_, lease);
  }
  if (closed.empty()) return;
  ++closings_;
  requests_ = 0;
}

}  // namespace compat
