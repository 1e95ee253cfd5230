#include "replay/capture_context_pool.h"

#include <algorithm>

namespace compat::replay {

bool CaptureContextPool::may_reopen() {
  if (closings_ <= kClosingsBeforeBackOff) return true;
  const unsigned doublings = std::min(closings_ - kClosingsBeforeBackOff, 63U);
  ++requests_since_closing_;
  return requests_since_closing_ >= uint64_t{1} << doublings;
}

std::shared_ptr<CaptureContext> CaptureContextPool::acquire(cudnnHandle_t handle, Context primary) {
  const std::scoped_lock lock(mutex_);
  Entry* unused = nullptr;
  bool is_any_open = false;
  for (Entry& entry : entries_) {
    if (entry.context->primary().id != primary.id) continue;
    if (entry.handle == handle) return entry.context;
    // A context with no graphs may be taken from its handle, which may have been destroyed without the core's knowing.
    if (entry.context.use_count() == 1) unused = &entry;
    is_any_open = true;
  }
  if (!is_any_open && !may_reopen()) return nullptr;
  if (unused == nullptr) unused = &entries_.emplace_back(Entry{nullptr, std::make_shared<CaptureContext>(primary)});
  unused->handle = handle;
  return unused->context;
}

void CaptureContextPool::release(cudnnHandle_t handle) {
  // Closing waits for the device. This list is declared before the lock, so that it is destroyed after unlocking.
  std::list<Entry> closed;
  const std::scoped_lock lock(mutex_);
  for (Entry& entry : entries_) {
    if (entry.handle == handle) entry.handle = nullptr;
  }
  for (auto next = entries_.begin(); next != entries_.end();) {
    const auto entry = next++;
    const auto serves_same_primary = [&](const Entry& other) {
      return other.handle != nullptr && other.context->primary().id == entry->context->primary().id;
    };
    if (std::none_of(entries_.begin(), entries_.end(), serves_same_primary)) {
      closed.splice(closed.end(), entries_, entry);
    }
  }
  if (closed.empty()) return;
  ++closings_;
  requests_since_closing_ = 0;
}

}  // namespace compat::replay
